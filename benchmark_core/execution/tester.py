"""What the process of a test does: score a saved policy, and make sure that it is the one that was trained."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..discovery.registry import Registry
from ..records.record import Record
from ..training.job import Job
from ..training.recording import Tally
from ..training.trainer import Trainer
from .heartbeat import beating


def test_policy(job: Job, registry: Registry, modules: Sequence[str], folder: Path) -> None:
    def scored(trainer: Trainer) -> Tally:
        assert job.policy
        with beating(trainer, folder):
            trainer.test(registry, job.policy)
        return trainer.meter.tallies[0]

    trainer = Trainer(job, modules, folder)
    if not scored(trainer).error and job.replayed and _circumstances(job.replayed) == _circumstances(job.runs[0]):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            replay = scored(Trainer(replace(job, runs=(job.replayed,)), modules, Path(scratch)))
        if error := replay.error or _mismatch(job.replayed, replay.evaluations[-1][2].returns.mean()):
            trainer.fail(error)
    trainer.write()


def _circumstances(record: Record) -> list[object]:
    """Where these differ, so may rounding, and with it a return."""
    facts, packages = record.provenance, record.provenance.get("packages", {})
    return [*map(facts.get, ("cpu", "gpu", "platform")), *map(packages.get, ("numpy", "gymnasium", "torch"))]


def _mismatch(trained: Record, score: float) -> str | None:
    if math.isclose(score, trained.final_return or 0, rel_tol=1e-5, abs_tol=1e-9):
        return None
    return (
        f"The saved policy scores {score:g} on its run's own evaluation, where the trained one scored "
        f"{trained.final_return:g}. Have {trained.settings.algorithm}'s save and load keep all that act uses; "
        "`stepmark check` tests them"
    )

"""Choosing which runs train now, and grouping them into jobs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

from ..errors import InputError
from ..hardware import Hardware
from ..planning.devices import gpu_bytes, pick_device, stack_size
from ..planning.plan import Pair, Plan
from ..training.job import Job
from .provenance import of_suite
from .status import PairRuns, PlannedRun


@dataclass(frozen=True)
class Selection:
    """What runs now. The plan stays whole."""

    pairs: set[tuple[str, str]]
    shard: int = 1
    shards: int = 1


def select(plan: Plan, only: str | Sequence[str] = (), shard: str | None = None) -> Selection:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", shard or "1/1")
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {shard}: expected I/N with I from 1 to N, such as 1/3")
    return Selection(plan.only([only] if isinstance(only, str) else only), int(match[1]), int(match[2]))


def make_jobs(
    plan: Plan, items: Sequence[PairRuns], selection: Selection, hardware: Hardware, watched: bool = False
) -> list[Job]:
    """The jobs for the runs that are due. Every pair's first seeds come first, for an early comparison."""
    provenance, rounds = of_suite(plan.file, plan.text), defaultdict(list)
    taken: set[str] = set()
    for pair, ours in _selected(items, selection):
        device = pick_device(plan.device, pair.needs, hardware)
        size, libraries = 1 if _trains_alone(pair) else stack_size(pair.needs, device, hardware), _libraries(plan, pair)
        for first in range(0, len(ours), size):
            if due := [run.record for run in ours[first : first + size] if run.due and run.record.run_id not in taken]:
                taken.update(record.run_id for record in due)
                job = Job(
                    tuple(run.model_copy(update={"device": device, "provenance": provenance}) for run in due),
                    plan.plugins,
                    labels=pair.labels,
                    memory_per_run=pair.needs.memory,
                    gpu_memory_per_run=gpu_bytes(pair.needs),
                    timeout=plan.timeout,
                    checkpoint_seconds=plan.checkpoint_seconds,
                    watched=watched,
                    dependencies=pair.dependencies,
                    libraries=libraries,
                    fault=pair.fault,
                )
                rounds[first].append(job)
    return [job for first in sorted(rounds) for job in rounds[first]]


def runs_in(jobs: Sequence[Job], items: Sequence[PairRuns]) -> list[tuple[PairRuns, PlannedRun]]:
    """The run for which each of the jobs' trainings is made."""
    runs = {(item.pair.labels, run.record.run_id): (item, run) for item in reversed(items) for run in item.runs}
    return [runs[job.labels, training_id] for job in jobs for training_id in job.run_ids]


def _selected(items: Sequence[PairRuns], selection: Selection) -> Iterator[tuple[Pair, list[PlannedRun]]]:
    """Runs are dealt to the shards from the whole plan, in blocks that depend on no machine and on nothing done.

    Twins go to the same shards.
    """
    shards = cycle(range(1, selection.shards + 1))
    dealt: dict[tuple, int] = defaultdict(lambda: next(shards))
    for item in items:
        pair, key = item.pair, item.pair.training_key
        block = 1 if _trains_alone(pair) else max(pair.needs.cpu_stack, 1)
        ours = [run for i, run in enumerate(item.runs) if dealt[key, i // block] == selection.shard]
        if pair.labels in selection.pairs:
            yield pair, ours


def _trains_alone(pair: Pair) -> bool:
    return bool(pair.settings.train_wrappers) or pair.external  # one program has one seed


def _libraries(plan: Plan, pair: Pair) -> frozenset[str]:
    """Those worth importing ahead. A wrong guess costs only time."""
    sources = (file.read_bytes() for file in pair.code.modules.values())
    optimises = plan.plugins.classes or any(
        re.search(rb"torch\.optim\b|from torch import.*\boptim\b", s) for s in sources
    )
    return frozenset(pair.code.libraries | ({"torch.optim"} if optimises and "torch" in pair.code.libraries else set()))

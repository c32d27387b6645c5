"""Holding a plan against the records: what is done, and what is left to train."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Literal

from ..errors import InputError
from ..hardware import Hardware
from ..plugin.algorithm import Needs
from ..plugin.fingerprint import digest
from ..store.records import Records
from ..suite.plan import Pair, Plan
from ..training.code import Codebase, fingerprint
from ..training.job import Job
from ..training.record import Record
from .provenance import of_suite

State = Literal["done", "kept", "new", "failed", "stale"]
"""`kept` is stale but reused. The last three need training."""


@dataclass(frozen=True)
class PlannedRun:
    record: Record
    """The stored record if the run is done or kept, else a pending one."""
    state: State
    changes: tuple[str, ...] = ()
    """What made it stale."""

    @property
    def due(self) -> bool:
        return self.state not in ("done", "kept")


@dataclass(frozen=True)
class Item:
    """A pair, with its runs."""

    pair: Pair
    runs: tuple[PlannedRun, ...]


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


def review(plan: Plan, records: Records, keep_stale: bool) -> list[Item]:
    codebase = Codebase(plan.registry)
    earlier = {stored.record.identity: stored.record for stored in records.latest.values() if not stored.record.error}
    items = []
    for pair in plan.pairs:
        code = codebase.behind(pair.settings, pair.dependencies)
        shared: dict[str, Any] = {"settings": pair.settings, "code": code.parts, "fingerprint": fingerprint(code)}
        runs = []
        for seed, identity in plan.identities(pair).items():
            run_id = digest([identity, shared["fingerprint"]])
            if records.completed(run_id):
                runs.append(PlannedRun(records.latest[run_id].record, "done"))
                continue
            pending = Record(run_id=run_id, identity=identity, seed=seed, **shared)
            if old := earlier.get(identity):
                changes = _changes(old.code, code.parts)
                runs.append(PlannedRun(old, "kept", changes) if keep_stale else PlannedRun(pending, "stale", changes))
            else:
                runs.append(PlannedRun(pending, "failed" if run_id in records.latest else "new"))
        items.append(Item(pair, tuple(runs)))
    return items


def _changes(old: dict[str, str], new: dict[str, str]) -> tuple[str, ...]:
    changed = [name for name in new if new[name] not in old.values()] or [name for name in old if name not in new]
    return tuple(
        f"{name} changed" + (f" from {old[name]} to {new[name]}" if "." in old.get(name, "") and name in new else "")
        for name in changed
    )


def make_jobs(
    plan: Plan, items: Sequence[Item], selection: Selection, hardware: Hardware, watched: bool = False
) -> list[Job]:
    """The jobs for the runs that are due. Every pair's first seeds come first, for an early comparison.

    Groups are cut from the whole plan and dealt to the shards in turn, so neither depends on what is already done.
    """
    provenance = of_suite(plan.file, plan.text)
    shards, rounds = cycle(range(1, selection.shards + 1)), defaultdict(list)
    for item in items:
        pair = item.pair
        device = pick_device(plan.device, pair.needs, hardware)
        external = plan.registry.environments[pair.settings.environment].external  # one program has one seed
        size = 1 if pair.settings.train_wrappers or external else stack_size(pair.needs, device, hardware)
        for first in range(0, len(item.runs), size):
            due = [run.record for run in item.runs[first : first + size] if run.due]
            if next(shards) == selection.shard and pair.labels in selection.pairs and due:
                runs = tuple(run.model_copy(update={"device": device, "provenance": provenance}) for run in due)
                job = Job(
                    runs,
                    plugin_files=plan.plugin_files,
                    plugin_classes=plan.plugin_classes,
                    labels=pair.labels,
                    memory_per_run=pair.needs.memory,
                    timeout=plan.timeout,
                    watched=watched,
                    dependencies=pair.dependencies,
                    fault=pair.fault,
                )
                rounds[first].append(job)
    return [job for first in sorted(rounds) for job in rounds[first]]


def pick_device(asked: str, needs: Needs, hardware: Hardware) -> str:
    if not needs.uses_device:
        return "cpu"
    if asked == "auto":
        return "cuda" if needs.prefers_gpu and hardware.has_gpu() else "cpu"
    return asked


def stack_size(needs: Needs, device: str, hardware: Hardware) -> int:
    """As many seeds as the learner offers to stack, while their buffers fill at most half of the device's memory."""
    offered = needs.cpu_stack if device == "cpu" else needs.gpu_stack
    return max(1, min(offered, hardware.capacity(device) // 2 // max(needs.memory, 1)))


def as_stored(plan: Plan, items: Sequence[Item]) -> dict[str, Any]:
    """The plan as the results folder keeps it. Its keys are the columns that they fill."""
    pairs = []
    for item in items:
        pair, settings = item.pair, item.pair.settings.model_dump(mode="json")
        win = None if pair.settings.win_above is None else {"return_above": pair.settings.win_above}
        pairs.append(
            {
                "algorithm": pair.algorithm,
                "environment": pair.environment,
                "plugin": settings["algorithm"],
                "environment_plugin": settings["environment"],
                **{key: settings[key] for key in ("observation", "budget", "params", "environment_params")},
                "settings": {key: settings[key] for key in ("evaluation", "wrappers", "train_wrappers", "normalize")}
                | {"win": win},
                "tuning": pair.tuning,
                "trial": pair.trial,
                "threshold": pair.threshold,
                "reference_low": pair.reference and pair.reference.low,
                "reference_high": pair.reference and pair.reference.high,
                "runs": [
                    run.record.model_dump(include={"run_id", "seed", "fingerprint"}) | {"stale": run.state == "kept"}
                    for run in item.runs
                ],
            }
        )
    return {
        "suite": plan.suite,
        "baseline": plan.baseline,
        "suite_text": plan.text,
        "is_tuning": plan.is_tuning,
        "pairs": pairs,
    }

"""Choosing which runs train now, and grouping them into jobs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from ..errors import InputError
from ..hardware import Hardware
from ..planning.devices import gpu_bytes, pick_device, stack_size
from ..planning.plan import Pair, Plan
from ..training.job import Job
from .provenance import of_suite
from .status import PairRuns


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
    """The jobs for the runs that are due. Every pair's first seeds come first, for an early comparison.

    Runs are dealt to the shards from the whole plan, in blocks that depend on no machine and on nothing that is done.
    """
    provenance = of_suite(plan.file, plan.text)
    shards, rounds = cycle(range(1, selection.shards + 1)), defaultdict(list)
    for item in items:
        pair, alone = item.pair, item.pair.settings.train_wrappers or item.pair.external  # one program has one seed
        device = pick_device(plan.device, pair.needs, hardware)
        block, size = (1, 1) if alone else (max(pair.needs.cpu_stack, 1), stack_size(pair.needs, device, hardware))
        libraries = _libraries(plan, pair)
        blocks = (item.runs[first : first + block] for first in range(0, len(item.runs), block))
        ours = [run for runs in blocks if next(shards) == selection.shard for run in runs]
        for first in range(0, len(ours) if pair.labels in selection.pairs else 0, size):
            if due := [run.record for run in ours[first : first + size] if run.due]:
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


def _libraries(plan: Plan, pair: Pair) -> frozenset[str]:
    """Those worth importing ahead. A wrong guess costs only time."""
    sources = (file.read_bytes() for file in pair.code.modules.values())
    optimises = plan.plugins.classes or any(
        re.search(rb"torch\.optim\b|from torch import.*\boptim\b", s) for s in sources
    )
    return frozenset(pair.code.libraries | ({"torch.optim"} if optimises and "torch" in pair.code.libraries else set()))

"""Choosing which runs train and which tests run now, and grouping them into jobs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, pairwise, product
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..hardware import Hardware
from ..planning.devices import gpu_bytes, pick_device, stack_size
from ..planning.plan import Pair, Plan
from ..records.record import POLICY, Record
from ..store.records import Records
from ..training.job import Job
from .provenance import of_suite
from .status import PairRuns, PlannedRun


@dataclass(frozen=True)
class Selection:
    """What runs now. The plan stays whole."""

    pairs: set[tuple[str, str]]
    shard: int = 1
    shards: int = 1
    rounds: tuple[int, ...] = ()
    """The plan's. Each round's seeds are stacked and dealt apart."""
    tried: frozenset[str] = frozenset()
    """Trainings of this command's earlier rounds, which are not tried again if they failed."""


def select(plan: Plan, only: str | Sequence[str] = (), shard: str | None = None) -> Selection:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", shard or "1/1")
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {shard}: expected I/N with I from 1 to N, such as 1/3")
    return Selection(plan.only([only] if isinstance(only, str) else only), int(match[1]), int(match[2]), plan.rounds)


def make_jobs(
    plan: Plan, items: Sequence[PairRuns], selection: Selection, hardware: Hardware, watched: bool = False
) -> list[Job]:
    """The jobs for the runs that are due. Every pair's first seeds come first, for an early comparison."""
    provenance, rounds = of_suite(plan.file, plan.text), defaultdict(list)
    taken = set(selection.tried)
    for pair, ours in _selected(items, selection):
        device = pick_device(plan.device, pair.needs, hardware)
        size, blank = stack_size(pair.needs, device, hardware), _blank_job(plan, pair)
        for first in range(0, len(ours), size):
            if due := [run.record for run in ours[first : first + size] if run.due and run.record.run_id not in taken]:
                taken.update(record.run_id for record in due)
                runs = tuple(run.model_copy(update={"device": device, "provenance": provenance}) for run in due)
                rounds[first].append(replace(blank, runs=runs, watched=watched))
    return [job for first in sorted(rounds) for job in rounds[first]]


class DueTest(NamedTuple):
    test: Pair
    run: PlannedRun
    record: Record


def due_tests(items: Sequence[PairRuns], selection: Selection, records: Records) -> list[DueTest]:
    """Those of the selected runs that have no result, whether their policies have been trained yet or not."""
    due: dict[str, DueTest] = {}
    for pair, ours in _selected(items, selection):
        for run in ours:
            for test, record in zip(pair.tests, run.tests, strict=True):
                if not (records.completed(run.record.run_id) and records.completed(record.run_id)):
                    due.setdefault(record.run_id, DueTest(test, run, record))
    return list(due.values())


def make_test_jobs(plan: Plan, due: Sequence[DueTest], records: Records, hardware: Hardware) -> list[Job]:
    """A job for each, so that a result never depends on which others were due."""
    provenance, jobs = of_suite(plan.file, plan.text) if due else {}, []
    for test, run, record in due:
        stored, device = records.latest[run.record.run_id], pick_device(plan.device, test.needs, hardware)
        trained, policy = stored.record, stored.folder.resolve() / POLICY
        repeats = run.state != "kept" and len(trained.group_seeds) == 1 and trained.settings.seeding != "none"
        moved = {"device": device, "settings": trained.settings.from_folder(plan.plugins.folder or Path())}
        cure = f"to train it again, delete {stored.folder} too"
        job = replace(
            _blank_job(plan, test),
            runs=(record.model_copy(update={"device": device, "provenance": provenance}),),
            labels=(test.algorithm, f"{test.environment}, test {test.variant.test}"),
            policy=policy,
            replayed=trained.model_copy(update=moved) if repeats and not test.external else None,
        )
        is_gone = trained.policy_checksums and not any(policy.glob("*"))
        jobs.append(replace(job, fault=f"Its policy has been deleted; {cure}") if is_gone else job)
    return jobs


def _blank_job(plan: Plan, pair: Pair) -> Job:
    return Job(
        (),
        plan.plugins,
        labels=pair.labels,
        memory_per_run=pair.needs.memory,
        gpu_memory_per_run=gpu_bytes(pair.needs),
        splits=pair.needs.splits and not pair.settings.algorithm_wrappers,
        timeout=plan.timeout,
        checkpoint_seconds=plan.checkpoint_seconds,
        dependencies=pair.dependencies,
        libraries=_libraries(plan, pair),
        fault=pair.fault,
    )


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
    for (start, end), item in product(pairwise([0, *selection.rounds, None]), items):
        pair, key = item.pair, item.pair.training_key
        block = max(pair.needs.cpu_stack, 1)
        ours = [run for i, run in enumerate(item.runs[start:end]) if dealt[key, start, i // block] == selection.shard]
        if pair.labels in selection.pairs:
            yield pair, ours


def _libraries(plan: Plan, pair: Pair) -> frozenset[str]:
    """Those worth importing ahead. A wrong guess costs only time."""
    sources = (file.read_bytes() for file in pair.code.modules.values())
    optimises = plan.plugins.classes or any(
        re.search(rb"torch\.optim\b|from torch import.*\boptim\b", s) for s in sources
    )
    return frozenset(pair.code.libraries | ({"torch.optim"} if optimises and "torch" in pair.code.libraries else set()))

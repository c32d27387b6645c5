"""Running a suite: train what is due, and keep the results folder up to date."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError
from ..hardware import Hardware
from ..plugin.fingerprint import digest
from ..plugin.trust import remember
from ..store.database import Held, Unavailable, connect
from ..store.folder import ResultsFolder, new_name, publish
from ..store.loading import update_database
from ..store.records import Records, save_plan
from ..suite.plan import Plan
from .agenda import Assignment, Item, as_stored, assign, review
from .pool import InProcess, Pool
from .progress import Display
from .provenance import gather

_LOAD_EVERY = 5.0


@dataclass(frozen=True)
class Options:
    """What runs now, and how. None of it changes a run's numbers."""

    jobs: int | None
    only: Sequence[str]
    keep_stale: bool
    debug: bool


@dataclass(frozen=True)
class Completion:
    """How a suite's runs stand after `run`. The counts are of its whole plan."""

    suite: str
    results: Path
    planned: int
    completed: int
    failed: int
    pending: int
    trained: int
    """The runs that this call trained, whether they completed or failed."""
    errors: dict[str, str]
    """By run_id, for the runs that failed in this call."""
    changed: bool
    """Whether this call changed what the results show."""


def survey(plan: Plan, results: ResultsFolder, keep_stale: bool, display: Display) -> tuple[Records, list[Item]]:
    """Read the results, without changing them, and say why anything that looks finished will be trained again."""
    for warning in plan.warnings:
        display.note(f"warning: {warning}", "yellow")
    with suppress(Unavailable):
        connect(results.database, read_only=True, patience=0).close()  # refuses a newer format
    records = Records(results)
    records.read()
    items = review(plan, records, keep_stale)
    due = {run.record.run_id for item in items for run in item.runs if run.due}
    for folder in records.damaged:
        if folder.name in due:
            display.note(f"{folder} is damaged; its run will be trained again", "yellow")
    stale = Counter(run.changes for item in items for run in item.runs if run.state in ("stale", "kept"))
    for changes, count in stale.items():
        fate = "kept all the same" if keep_stale else "--keep-stale would reuse them"
        display.note(f"{_runs(count)} stale ({fate}): {'; '.join(changes)}", "yellow")
    return records, items


def run_plan(plan: Plan, results: ResultsFolder, options: Options, display: Display) -> Completion:
    chosen, hardware = plan.only(options.only), Hardware()
    with _exclusive(results, plan.suite, display) as staging:
        records, items = survey(plan, results, options.keep_stale, display)
        provenance = gather(plan.file, plan.text, hardware)
        assignments = assign(plan, [item for item in items if item.pair.labels in chosen], hardware, provenance)
        replanned = save_plan(results, as_stored(plan, items))
        remember({run.record.fingerprint for item in items for run in item.runs}, plan.plugin_files)
        trained = [run.run_id for assignment in assignments for run in assignment.job.runs]
        done = sum(not run.due for item in items for run in item.runs)
        jobs = 0 if options.debug else min(options.jobs or hardware.cores, len(assignments))
        workers = f" on {jobs} worker{'s' * (jobs > 1)}" if jobs else ""
        display.note(f"{plan.suite}: {_runs(plan.n_runs)}, {done:,} already done, {len(trained):,} to train{workers}")
        try:
            if assignments:
                _train(assignments, (InProcess if options.debug else Pool)(jobs, staging, hardware), records, display)
        finally:
            _load(results, display)
    stored = [records.latest.get(run.record.run_id) for item in items for run in item.runs]
    states = Counter(run.record.status if run else "pending" for run in stored)
    errors = {run_id: error for run_id in trained if (error := records.latest[run_id].record.error)}
    return Completion(
        suite=plan.suite,
        results=results.root,
        planned=plan.n_runs,
        completed=states["completed"],
        failed=states["failed"],
        pending=states["pending"],
        trained=len(trained),
        errors=errors,
        changed=replanned or bool(trained),
    )


def _train(assignments: Sequence[Assignment], pool: Pool, records: Records, display: Display) -> None:
    results, newest = records.results, max(records.jobs, default="")
    next_load = 0.0
    display.begin(assignments)
    with closing(pool):
        for landed in pool.run(assignments):
            for flight in landed:
                newest = new_name(after=[newest])
                publish(flight.folder, results.records / newest)
                display.finish(flight, records.read([newest]))
            display.update(pool.flights)
            if time.monotonic() > next_load and (landed or not next_load):
                with suppress(Unavailable):  # put off until the file is free
                    if news := update_database(results, patience=0):
                        display.note(news, "yellow")
                next_load = time.monotonic() + _LOAD_EVERY


def _load(results: ResultsFolder, display: Display) -> None:
    try:
        if news := update_database(results):
            display.note(news, "yellow")
    except Unavailable as error:
        cause = "is open in another program" if isinstance(error, Held) else f"cannot be written ({error})"
        display.note(
            f"{results.database} {cause}, so it lacks the newest runs. Nothing is lost: `stepmark sql` and "
            "`stepmark report` answer from the records, and load them once the file is free.",
            "yellow",
        )


@contextmanager
def _exclusive(results: ResultsFolder, suite: str, display: Display) -> Iterator[Path]:
    """One command at a time runs a suite. Yields its staging folder, cleared of what a killed command left."""
    staging = results.staging / digest(suite)
    try:
        results.staging.mkdir(parents=True, exist_ok=True)
        lock = FileLock(staging.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            display.note(f"waiting for another command, which is running {suite} in {results.root}")
            lock.acquire()
    except OSError as error:
        raise InputError(
            f"{results.root}: cannot keep results here ({error.strerror}); choose another --results"
        ) from None
    try:
        shutil.rmtree(staging, ignore_errors=True)
        yield staging
    finally:
        lock.release()


def _runs(count: int) -> str:
    return f"{count:,} run{'s' * (count != 1)}"

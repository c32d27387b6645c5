"""Running a plan: train what is due, and keep the results folder up to date."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ..discovery.registry import Registry
from ..errors import InputError
from ..hardware import Hardware
from ..planning.plan import Plan
from ..records.record import Record
from ..store.database import Held, Unavailable, refuse_newer_format
from ..store.folder import ResultsFolder
from ..store.loading import update_database
from ..store.naming import name_for, seen_from
from ..store.records import Records, save_plan
from .jobs import Selection, due_tests, make_jobs, make_test_jobs, runs_in
from .locks import Locks
from .pools.base import Pool
from .pools.local import LocalPool
from .progress import Display
from .rounds import current_round, earlier_seeds, pending, progress
from .scheduler import Scheduler
from .status import PairRuns, review
from .stored_plan import as_stored
from .trust import remember
from .watchers import Watchers, switched_on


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
    """The trainings that this call made, whether they completed or failed."""
    errors: dict[str, str]
    """By run_id, for the runs that were due and have failed."""
    tested: int
    """The tests that were due, whether they completed or failed."""
    test_errors: dict[tuple[str, str], str]
    """By run_id and the test's name, for those that failed."""
    plugin_files: tuple[Path, ...]
    """The suite's local plugins that may add to its report."""


def open_pool(jobs: int | None, cluster: str | None, debug: bool, display: Display) -> Pool:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs {jobs}: must be at least 1; leave it out to use every core")
    if cluster and (debug or jobs):
        raise InputError("--cluster: its workers decide how many jobs run, and where; leave out --jobs and --debug")
    if not cluster:
        return LocalPool(jobs, Hardware(), debug)
    try:
        from .pools.dask import ClusterPool
    except ImportError:
        raise InputError('--cluster: it needs Dask; in Stepmark\'s folder, run pip install ".[cluster]"') from None
    return ClusterPool(cluster, display)


def with_own_name(plan: Plan, results: ResultsFolder, display: Display) -> Plan:
    """The plan under a name that takes no other file's results away, unless the suite asks for that by its `name`."""
    if (
        plan.origin
        and not plan.is_named
        and (name := name_for(results, plan.suite, plan.origin, plan.text)) != plan.suite
    ):
        display.once(f"another file's results are named {plan.suite}, so those of {plan.file} are named {name}")
        return replace(plan, suite=name)
    return plan


def survey(plan: Plan, selection: Selection, records: Records, keep_stale: bool, display: Display) -> list[PairRuns]:
    """Read the results, without changing them, and say why anything that looks finished will be trained again."""
    left_out = tuple(f"{' on '.join(pair.labels)}: " for pair in plan.pairs if pair.labels not in selection.pairs)
    for warning in plan.warnings:
        if not warning.startswith(left_out):
            display.once(f"warning: {warning}", "yellow")
    refuse_newer_format(records.results)
    records.read()
    items = current_round(plan, review(plan, records, keep_stale), records)
    for seeds in dict.fromkeys(earlier_seeds(plan, items, records).values()):
        display.once(
            f"warning: some of these runs were compared under seeds: {seeds}. Other seeds are a second chance of a "
            "false winner, which the 5% does not cover. Restore the key, or publish both results",
            "yellow",
        )
    due = {run.record.run_id for item in items for run in item.runs if run.due}
    for folder in records.damaged:
        if folder.name in due:
            display.note(f"{folder} is damaged; its run will be trained again", "yellow")
    for note in (*_sharing(plan, items), *_staleness(items, keep_stale)):
        display.note(*note)
    if any(item.edits and all(edit.key == "evaluation" for edit in item.edits) for item in items):
        display.note(
            "an edit to evaluation trains runs again. To score the stored policies instead, undo it and give the "
            "environment a test, such as tests: {long: {episodes: 100}}, which trains nothing",
            "yellow",
        )
    if plan.rounds:
        display.note(progress(plan, items, records))
    return items


def _sharing(plan: Plan, items: Sequence[PairRuns]) -> Iterator[tuple[str, str | None]]:
    shared = [(item.pair, run) for item in items for run in item.runs if run.lender and not run.due]
    for lender, count in Counter(run.lender for _, run in shared).items():
        yield f"{_runs(count)} shared with {lender}", None
    devices = Counter(run.record.device.partition(":")[0] for pair, run in shared if pair.needs.uses_device)
    for device, count in devices.items():
        if plan.device.partition(":")[0] not in ("auto", device):
            cure = f"to train them on {plan.device}, give another --results"
            yield f"{_runs(count)} of those trained on {device}; {cure}", "yellow"


def _staleness(items: Sequence[PairRuns], keep_stale: bool) -> Iterator[tuple[str, str | None]]:
    stale = Counter((run.changes, run.lender) for item in items for run in item.runs if run.state in ("stale", "kept"))
    for (changes, lender), count in stale.items():
        fate = "kept all the same" if keep_stale else "--keep-stale would reuse them"
        yield f"{_runs(count)}{f' of {lender}' if lender else ''} stale ({fate}): {changes}", "yellow"


class Runner:
    """Runs plans on one pool, into one results folder."""

    def __init__(
        self, results: str | Path, pool: Pool, display: Display, watch: Sequence[str] = (), classes: Sequence[type] = ()
    ) -> None:
        """`watch` names watchers to switch on, and `classes` may hold more."""
        self.records = Records(ResultsFolder(results))
        self.latest: list[list[Record]] = []
        """For each pair of the plan last run, its runs as they now stand."""
        self._pool, self._display, self._watch, self._classes = pool, display, watch, classes

    def run(self, plan: Plan, selection: Selection, keep_stale: bool = False) -> Completion:
        results, display = self.records.results, self._display
        plan = with_own_name(plan, results, display)
        registry = Registry(plan.command_files, self._classes)
        watchers = Watchers(switched_on(registry, self._watch, results.root), plan.suite, display)
        with closing(watchers), Locks(results) as locks:
            items = survey(plan, selection, self.records, keep_stale, display)
            scheduler = Scheduler(self._pool, locks, self.records, display, watchers)
            due: dict[str, str] = {}
            try:
                self._pool.prepare(plan)
                while True:
                    jobs = make_jobs(
                        plan,
                        items,
                        replace(selection, tried=frozenset(due)),
                        self._pool.hardware,
                        watched=bool(watchers.active),
                    )
                    due = watchers.run_ids = due | {run.record.run_id: run.run_id for _, run in runs_in(jobs, items)}
                    self._begin(plan, items, sum(len(job.runs) for job in jobs), locks)
                    scheduler.train(jobs)
                    if not (following := self._next_round(plan, items, keep_stale)):
                        break
                    items = following
                tests = self._test(plan, items, selection, locks)
            except BaseException:
                self._pool.close()  # before the locks is cleared under its jobs
                raise
            finally:
                self._load()
        self.records.read()
        self.latest = [[self.records.current(run.record) for run in item.runs] for item in items]
        states = Counter(record.status for runs in self.latest for record in runs)
        return Completion(
            suite=plan.suite,
            results=results.root,
            planned=states.total(),
            completed=states["completed"],
            failed=states["failed"],
            pending=states["pending"],
            trained=len(scheduler.trained),
            errors={run_id: error for key, run_id in due.items() if (error := self.records.latest[key].record.error)},
            tested=len(tests),
            test_errors={key: record.error for key, record in tests.items() if record.error},
            plugin_files=plan.command_files,
        )

    def _begin(self, plan: Plan, items: Sequence[PairRuns], due: int, locks: Locks) -> None:
        """Make these runs the suite's current plan, and say how they stand."""
        results, display = self.records.results, self._display
        file = seen_from(results.root, plan.origin) if plan.origin else None
        stored = as_stored(plan, items, file, earlier_seeds(plan, items, self.records))
        before = save_plan(results, stored, locks.folder)
        if before and before.get("file", file) != file:
            source = before["file"] and os.path.normpath(results.root / before["file"])
            kept = "The runs that this plan lacks stay in all_runs; to keep both, give one another name"
            display.note(f"{plan.suite} was last run from {source or 'another source'}. {kept}", "yellow")
        for item in items:
            remember(plan, item.pair, item.runs[-1].record)
        runs, where = [run for item in items for run in item.runs], f" {self._pool.description}" * bool(due)
        done = sum(not run.due for run in runs)
        display.note(f"{plan.suite}: {_runs(len(runs))}, {done:,} already done, {due:,} to train{where}")

    def _next_round(self, plan: Plan, items: Sequence[PairRuns], keep_stale: bool) -> list[PairRuns] | None:
        if not plan.rounds or not any(run.due for item in items for run in item.runs):
            return None
        self.records.read()
        following = current_round(plan, review(plan, self.records, keep_stale), self.records)
        is_new = [len(item.runs) for item in following] != [len(item.runs) for item in items]
        if not is_new and (others := pending(following, self.records)):
            cure = "Once they are in these results, run the suite again"
            self._display.note(
                f"the next round waits for {_runs(others)} that --only or --shard left out. {cure}", "yellow"
            )
        else:
            self._display.note(progress(plan, following, self.records))
        return following if is_new else None

    def _test(
        self, plan: Plan, items: Sequence[PairRuns], selection: Selection, locks: Locks
    ) -> dict[tuple[str, str], Record]:
        """Run the tests that are due, of the policies that there are. Gives their records, by run_id and test."""
        records, display = self.records, self._display
        due = [each for each in due_tests(items, selection, records) if records.completed(each.run.record.run_id)]
        if due:
            display.note(f"{plan.suite}: {_counted(len(due), 'test')} of final policies to run")
            scheduler = Scheduler(self._pool, locks, records, display, Watchers([], plan.suite, display))
            scheduler.run(make_test_jobs(plan, due, records, self._pool.hardware))
        return {(run.run_id, test.variant.test or ""): records.current(record) for test, run, record in due}

    def _load(self) -> None:
        try:
            if news := update_database(self.records.results):
                self._display.note(news, "yellow")
        except Unavailable as error:
            cause = "is open in another program" if isinstance(error, Held) else f"cannot be written ({error})"
            self._display.once(
                f"{self.records.results.database} {cause}, so it lacks the newest runs. Nothing is lost: "
                "`stepmark sql` and `stepmark report` answer from the records, and load them once the file is free.",
                "yellow",
            )


def _runs(count: int) -> str:
    return _counted(count, "run")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

"""Validating and running suites, from Python. The commands are thin layers over these.

A suite is a path, a built-in's name, or a dict with a suite's keys. Plugin classes, such as those defined in a notebook
or a script, may stand in such a dict in place of their names, or be given as `plugins`.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .hardware import Hardware
from .planning.devices import pick_device
from .planning.plan import Plan
from .planning.planner import make_plan
from .suite.load import SuiteSource, load_suite

if TYPE_CHECKING:
    from .execution.run import Completion


@dataclass(frozen=True)
class PairStatus:
    """How far one algorithm on one environment has got."""

    algorithm: str
    environment: str
    observation: str
    budget: int
    device: str
    runs: int
    done: int
    to_train: int
    shared: int
    """Those of `done` that it takes over from other suites."""
    why: str
    """Why the runs must train."""
    to_test: int


def validate(
    suite: SuiteSource,
    *,
    overrides: Mapping[str, Any] | None = None,
    device: str | None = None,
    plugins: Sequence[type] = (),
) -> Plan:
    """The plan of a suite. Raises `InputError` with every problem in it."""
    return make_plan(load_suite(suite, overrides, plugins), Hardware(), device)


def run(
    suite: SuiteSource,
    results: str | Path = "results",
    *,
    jobs: int | None = None,
    device: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    only: str | Sequence[str] = (),
    shard: str | None = None,
    keep_stale: bool = False,
    cluster: str | None = None,
    watch: Sequence[str] = (),
    plugins: Sequence[type] = (),
    debug: bool = False,
    quiet: bool = False,
) -> "Completion":
    """Train the runs of a suite that are missing, failed or stale. A run that fails is recorded, not raised."""
    from .execution.jobs import select
    from .execution.progress import Display
    from .execution.run import Runner, open_pool

    loaded = load_suite(suite, overrides, plugins)
    with Display(quiet, bars=not debug) as display, closing(open_pool(jobs, cluster, debug, display)) as pool:
        plan = make_plan(loaded, pool.hardware, device)
        return Runner(results, pool, display, watch, plugins).run(plan, select(plan, only, shard), keep_stale)


def dry_run(
    suite: SuiteSource,
    results: str | Path = "results",
    *,
    device: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    only: str | Sequence[str] = (),
    shard: str | None = None,
    keep_stale: bool = False,
    plugins: Sequence[type] = (),
    quiet: bool = False,
) -> list[PairStatus]:
    """What `run` would do on this machine. Nothing is trained or written."""
    from .execution.jobs import due_tests, make_jobs, runs_in, select
    from .execution.progress import Display
    from .execution.regrouping import regrouped
    from .execution.run import survey, with_own_name
    from .store.folder import ResultsFolder
    from .store.records import Records
    from .training.checkpoints import saved_in

    plan, hardware = validate(suite, overrides=overrides, device=device, plugins=plugins), Hardware()
    plan, selection = with_own_name(plan, ResultsFolder(results), Display(quiet)), select(plan, only, shard)
    items = survey(plan, selection, records := Records(ResultsFolder(results)), keep_stale, Display(quiet))
    saved = list(saved_in(records.results.checkpoints).values())
    regrouped(jobs := make_jobs(plan, items, selection, hardware), saved, hardware, Display(quiet))  # for what it says
    tests = Counter(due.test.labels for due in due_tests(items, selection, records))
    reasons: dict[tuple[str, str], list[str]] = defaultdict(list)
    for item, run in runs_in(jobs, items):
        reasons[item.pair.labels].append(item.why(run))
    return [
        PairStatus(
            *item.pair.labels,
            observation=item.pair.settings.observation,
            budget=item.pair.settings.budget,
            device=pick_device(plan.device, item.pair.needs, hardware),
            runs=len(item.runs),
            done=sum(not run.due for run in item.runs),
            to_train=len(reasons[item.pair.labels]),
            shared=sum(bool(run.lender) and not run.due for run in item.runs),
            why="; ".join(dict.fromkeys(reasons[item.pair.labels])),
            to_test=tests[item.pair.labels],
        )
        for item in items
    ]

"""`stepmark tune`: the same search, with the same effort, for every algorithm on every environment.

Trials are ordinary runs. They are proposed in rounds of a fixed size by a seeded sampler, so the search does not depend
on `--jobs`, and needs no state of its own to resume: it proposes the same trials again, and finds them done.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..execution.jobs import select
from ..execution.progress import Display
from ..execution.run import Runner, open_pool
from ..planning.planner import make_plan, with_plugins
from ..suite.load import SuiteSource, load_suite
from .search import search_spaces, tuned_path, write_tuned
from .study import Study, Winner

ROUND = 4
FIRST_SEED = 1_000_000


@dataclass(frozen=True)
class Tuning:
    suite: Path
    """The suite with the winning settings."""
    winners: list[Winner]
    trained: int


def tune(
    suite: SuiteSource,
    results: str | Path = "results",
    *,
    trials: int | None = None,
    output: str | Path | None = None,
    jobs: int | None = None,
    device: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    cluster: str | None = None,
    plugins: Sequence[type] = (),
    debug: bool = False,
    quiet: bool = False,
) -> Tuning:
    """Search each algorithm's parameters on seeds of their own, and write a suite with the best."""
    if trials is not None and trials < 1:
        raise InputError(f"--trials {trials}: must be at least 1")
    loaded = load_suite(suite, overrides, plugins)
    effort, target = loaded.keys.tune, tuned_path(loaded, output)
    trials, trained = trials or effort.trials, 0
    seeds = tuple(islice((seed for seed in count(FIRST_SEED) if seed not in loaded.keys.all_seeds), effort.seeds))
    with Display(quiet, bars=not debug) as display, closing(open_pool(jobs, cluster, debug, display)) as pool:
        plan = make_plan(loaded, pool.hardware, device)
        spaces = with_plugins(loaded, partial(search_spaces, loaded, plan))
        studies = [Study(loaded, pair, space, effort.steps) for pair, space in spaces]
        runner = Runner(results, pool, display, classes=plugins)
        for first in range(0, trials, ROUND):
            numbers = range(first, min(first + ROUND, trials))
            display.note(f"trials {numbers[0] + 1} to {numbers[-1] + 1} of {trials}")
            proposed = [(study, study.propose(number)) for number in numbers for study in studies]
            batch = replace(plan, seeds=seeds, rounds=(), pairs=tuple(pair for _, pair in proposed), is_tuning=True)
            trained += runner.run(batch, select(batch)).trained
            for (study, pair), runs in zip(proposed, runner.latest, strict=True):
                study.score(pair, [runner.records.latest[run.run_id] for run in runs])
    winners = [study.winner() for study in studies]
    settings = [
        (
            study.pair,
            winner.params,
            {"trials": trials, "steps": study.steps, "seeds": list(seeds), "searched": list(study.space)},
        )
        for study, winner in zip(studies, winners, strict=True)
        if winner.trial is not None
    ]
    return Tuning(write_tuned(loaded, settings, target), winners, trained)

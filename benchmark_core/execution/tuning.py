"""`stepmark tune`: the same search, with the same effort, for every algorithm on every environment.

Trials are ordinary runs. They are proposed in rounds of a fixed size by a seeded sampler, so the search does not depend
on `--jobs`, and needs no state of its own to resume: it proposes the same trials again, and finds them done.
"""

import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..errors import InputError
from ..plugin.algorithm import VectorAlgorithm
from ..plugin.params import Range, Search
from ..store.records import Stored
from ..suite.loading import SuiteSource, load_suite
from ..suite.model import MOST_RUNS
from ..suite.plan import Pair, Plan
from ..suite.planning import make_plan
from ..suite.searches import search_spaces, tuned_path, write_tuned
from ..suite.storing import as_stored
from ..training.record import read_tables
from .agenda import select
from .progress import Display
from .running import Runner, open_pool

ROUND = 4
FIRST_SEED = 1_000_000
_RANDOM_TRIALS = 7
_MOST_INVALID = 100


@dataclass(frozen=True)
class Winner:
    algorithm: str
    environment: str
    trial: int | None
    """None if every trial failed."""
    params: dict[str, Any]
    """What the search changed."""
    final_return: float
    """On the tuning seeds, so it flatters: run the tuned suite for a fair figure."""
    untuned_return: float
    failed_trials: int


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
    seeds = tuple(islice((seed for seed in count(FIRST_SEED) if seed not in loaded.keys.seeds), effort.seeds))
    with Display(quiet, bars=not debug) as display, closing(open_pool(jobs, cluster, debug, display)) as pool:
        with redirect_stdout(sys.stderr):
            plan = make_plan(loaded, pool.hardware, device, pool.examiner)
        studies = [_Study(plan, pair, space, effort.steps) for pair, space in search_spaces(loaded, plan)]
        runner = Runner(results, pool, display)
        for first in range(0, trials, ROUND):
            numbers = range(first, min(first + ROUND, trials))
            display.note(f"trials {numbers[0] + 1} to {numbers[-1] + 1} of {trials}")
            proposed = [(study, study.propose(number)) for number in numbers for study in studies]
            batch = replace(plan, seeds=seeds, pairs=tuple(pair for _, pair in proposed), is_tuning=True)
            trained += runner.run(batch, select(batch)).trained
            for (study, pair), runs in zip(proposed, runner.latest, strict=True):
                study.score(pair, [runner.records.latest[run.run_id] for run in runs])
    winners = [study.winner() for study in studies]
    settings = {
        study.pair.labels: (winner.params, {"trials": trials, "steps": study.steps, "seeds": list(seeds)})
        for study, winner in zip(studies, winners, strict=True)
        if winner.trial is not None
    }
    return Tuning(write_tuned(loaded, settings, target), winners, trained)


class _Study:
    """The search for one algorithm on one environment. Trial 0 has the suite's own settings."""

    def __init__(self, plan: Plan, pair: Pair, space: Mapping[str, Search], steps: int | None) -> None:
        try:
            import optuna
        except ImportError:
            raise InputError('tune needs Optuna; in Stepmark\'s folder, run pip install ".[tune]"') from None
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.pair, self.steps = pair, steps or pair.settings.budget
        self._plugin, self._space = plan.registry.algorithms[pair.settings.algorithm], space
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=_RANDOM_TRIALS)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._asked: dict[int, tuple[Any, dict[str, Any]]] = {0: (None, {})}
        self._scores: dict[int, tuple[float, float]] = {}

    def propose(self, number: int) -> Pair:
        for _ in range(_MOST_INVALID):
            if number:
                trial = self._study.ask()
                self._asked[number] = trial, {name: _suggest(trial, name, part) for name, part in self._space.items()}
            try:
                return self._with(self._asked[number][1], number)
            except ValidationError:  # values that are each allowed, but not together
                self._study.tell(trial, -math.inf)
        raise InputError(f"{self.pair.algorithm}: its search keeps giving parameters that are not allowed; narrow it")

    def score(self, pair: Pair, runs: list[Stored]) -> None:
        """By the final return. Among equals, such as several that solve the task, the quicker learner wins."""
        final = objective = -math.inf
        if not any(run.record.error for run in runs):
            curve = sum(read_tables(run.folder)["evaluations"]["mean_return"] for run in runs) / len(runs)
            final = float(curve[-1])  # type: ignore[index]
            objective = final + 1e-3 * np.nan_to_num(curve, nan=0, posinf=0, neginf=0).mean()
        self._scores[pair.trial or 0] = objective, final
        if trial := self._asked[pair.trial or 0][0]:
            self._study.tell(trial, objective)

    def winner(self) -> Winner:
        best = max(self._scores, key=self._scores.__getitem__)
        failed = sum(final == -math.inf for _, final in self._scores.values())
        trial = None if failed == len(self._scores) else best
        return Winner(*self.pair.labels, trial, self._asked[best][1], self._scores[best][1], self._scores[0][1], failed)

    def _with(self, values: dict[str, Any], number: int) -> Pair:
        base = self.pair.settings
        params = self._plugin.Params.model_validate(base.params | values)
        needs = (
            self._plugin.needs(params, replace(self.pair.task, budget=self.steps))
            if self.pair.task
            else self.pair.needs
        )
        changes = {
            "params": as_stored(params),
            "budget": self.steps,
            "copies": needs.copies if issubclass(self._plugin, VectorAlgorithm) else 1,
            "evaluation": base.evaluation.model_copy(update={"every": max(self.steps // 5, 1)}),
        }
        twin = self.pair.twin * MOST_RUNS + number  # two trials may draw the same settings
        return replace(self.pair, settings=base.model_copy(update=changes), needs=needs, trial=number, twin=twin)


def _suggest(trial: Any, name: str, search: Search) -> Any:
    if not isinstance(search, Range):
        return search[trial.suggest_categorical(name, range(len(search)))]  # by index, so that a choice may be a list
    if isinstance(search.low, int) and isinstance(search.high, int):
        return trial.suggest_int(name, search.low, search.high, log=search.log)
    rounded = float(f"{trial.suggest_float(name, search.low, search.high, log=search.log):.4g}")
    return min(max(rounded, search.low), search.high)

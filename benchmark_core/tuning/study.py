"""The search for one algorithm's settings on one environment."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..discovery.plugins import Plugins
from ..errors import InputError
from ..planning.needs import needs_of
from ..planning.plan import Pair
from ..planning.planner import with_plugins
from ..plugin.params import Range, Search
from ..records.tables import read_evaluations
from ..store.records import Stored
from ..suite.keys import MOST_RUNS
from ..suite.load import LoadedSuite
from ..suite.stored_params import as_stored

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


class Study:
    """The search for one algorithm on one environment. Trial 0 has the suite's own settings."""

    def __init__(self, suite: LoadedSuite, pair: Pair, space: Mapping[str, Search], steps: int | None) -> None:
        try:
            import optuna
        except ImportError:
            raise InputError('tune needs Optuna; in Stepmark\'s folder, run pip install ".[tune]"') from None
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.pair, self.steps = pair, steps or pair.settings.budget
        self._suite, self.space = suite, space
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=_RANDOM_TRIALS)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._asked: dict[int, tuple[Any, dict[str, Any]]] = {0: (None, {})}
        self._scores: dict[int, tuple[float, float]] = {}

    def propose(self, number: int) -> Pair:
        for _ in range(_MOST_INVALID):
            if number:
                trial = self._study.ask()
                self._asked[number] = trial, {name: _suggest(trial, name, part) for name, part in self.space.items()}
            changed = partial(_changed, self._suite.plugins, self.pair, self._asked[number][1], self.steps)
            if pair := with_plugins(self._suite, changed):
                return replace(
                    pair, tests=(), trial=number, twin=pair.twin * MOST_RUNS + number
                )  # two trials may draw the same
            self._study.tell(trial, -math.inf)
        raise InputError(f"{self.pair.algorithm}: its search keeps giving parameters that are not allowed; narrow it")

    def score(self, pair: Pair, runs: list[Stored]) -> None:
        """By the final return. Among equals, such as several that solve the task, the quicker learner wins."""
        final = objective = -math.inf
        if not any(run.record.error for run in runs):
            curve = sum(read_evaluations(run.folder)["mean_return"] for run in runs) / len(runs)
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


def _changed(plugins: Plugins, pair: Pair, values: dict[str, Any], steps: int) -> Pair | None:
    """None if the values are each allowed, but not together."""
    base, plugin = pair.settings, plugins.load().algorithms[pair.settings.algorithm]
    try:
        params = plugin.Params.model_validate(base.params | values)
    except ValidationError:
        return None
    needs = (
        needs_of(plugin, params, replace(pair.task.open(), budget=steps), base.normalize) if pair.task else pair.needs
    )
    changes = {
        "params": as_stored(params),
        "budget": steps,
        "copies": needs.copies,
        "discount": needs.discount,
        "evaluation": base.evaluation.model_copy(update={"every": max(steps // 5, 1)}),
    }
    return replace(pair, settings=base.model_copy(update=changes), needs=needs)


def _suggest(trial: Any, name: str, search: Search) -> Any:
    if not isinstance(search, Range):
        return search[trial.suggest_categorical(name, range(len(search)))]  # by index, so that a choice may be a list
    if isinstance(search.low, int) and isinstance(search.high, int):
        return trial.suggest_int(name, search.low, search.high, log=search.log)
    rounded = float(f"{trial.suggest_float(name, search.low, search.high, log=search.log):.4g}")
    return min(max(rounded, search.low), search.high)

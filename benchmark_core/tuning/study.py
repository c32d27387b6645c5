"""The search for one algorithm's settings on one environment."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from ..errors import InputError
from ..planning.plan import Pair, Plan
from ..plugin.algorithm import VectorAlgorithm
from ..plugin.params import Range, Search
from ..records.record import read_tables
from ..store.records import Stored
from ..suite.keys import MOST_RUNS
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

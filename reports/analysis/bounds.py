"""Keeping intervals within the returns that a game can give.

The true mean lies within true bounds, so cutting an interval to them costs no coverage. That does not hold for the
highest return seen, nor for a reference score.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from benchmark_core import Curve, Estimate, Outcome

from ..presentation.phrases import Caveat, listed
from .across_suites import is_described
from .contests import Grid
from .estimates import ANY, Bounds, cut, estimate, finite, series

Extremes = Mapping[tuple[str, str], Bounds]
"""The lowest and highest return of an episode, by run_id and `evaluation` or `training`."""
_SOURCES = ("evaluation", "training")
_ROUNDING = 1e-6


def within_bounds(grid: Grid, extremes: Extremes) -> tuple[dict[str, dict[str, Outcome]], list[str]]:
    """Also gives notes where a return has passed a bound.

    Its environment then has none. But scores from elsewhere lose only their own, since they may be of another game.
    """
    bounded, faults, strangers = {}, [], []
    for name, row in grid.items():
        bounds = {algorithm: _bounds_of(outcome, row.values()) for algorithm, outcome in row.items()}
        passed = {key: found for key in row if (found := next(_contradictions(row[key], bounds[key], extremes), None))}
        own = [found for key, found in passed.items() if is_described(row[key])]
        bounded[name] = {key: row[key] if own or key in passed else _bounded(row[key], bounds[key]) for key in row}
        faults += [f"{name} ({found})" for found in own[:1]]
        strangers += [f"{name} ({found})" for found in passed.values() if not own]
    fault = f"The return_bounds do not hold for {listed(faults)}, so intervals there are not cut to them."
    stranger = f"Imported scores pass what the game can give on {listed(strangers)}, so they may be of another game."
    return bounded, [fault] * bool(faults) + [Caveat(stranger)] * bool(strangers)


def _bounds_of(outcome: Outcome, row: Iterable[Outcome]) -> dict[str, Bounds]:
    """Imported scores that name no plugin are taken to be of the same game as the others, cut by any cap or none."""
    lenders = [other for other in row if is_described(other)]
    if is_described(outcome) or not lenders:
        return {source: _declared(outcome, source) for source in _SOURCES}
    lows, highs = zip(*(_declared(other, source) for other in lenders for source in _SOURCES), strict=True)
    return dict.fromkeys(_SOURCES, (min(lows), max(highs)))


def _declared(outcome: Outcome, source: str) -> Bounds:
    low, high = (outcome.settings.get("return_bounds") or {}).get(source) or ANY
    return -math.inf if low is None else low, math.inf if high is None else high


def _contradictions(outcome: Outcome, bounds: Mapping[str, Bounds], extremes: Extremes) -> Iterator[str]:
    for source, (low, high) in bounds.items():
        for seen in (end for run in outcome.runs for end in extremes.get((run.run_id, source), ())):
            nearest = min(max(seen, low), high)
            if not math.isclose(seen, nearest, rel_tol=_ROUNDING, abs_tol=_ROUNDING):
                yield f"{outcome.algorithm} has a return of {seen:.7g} in {source}, beyond {nearest:.7g}"


def _bounded(outcome: Outcome, bounds: Mapping[str, Bounds]) -> Outcome:
    evaluation = bounds["evaluation"]
    return replace(
        outcome,
        return_bounds=(finite(evaluation[0]), finite(evaluation[1])),
        final_return=_estimate(outcome.final_return, evaluation),
        area_under_curve=_estimate(outcome.area_under_curve, evaluation),
        training_return=_estimate(outcome.training_return, bounds["training"]),
        trials=tuple(replace(each, final_return=_estimate(each.final_return, evaluation)) for each in outcome.trials),
        curves=tuple(
            _curve(curve, bounds[curve.source]) if curve.measure == "return" else curve for curve in outcome.curves
        ),
    )


def _estimate(found: Estimate | None, bounds: Bounds) -> Estimate | None:
    if found is None:
        return None
    value, low, high = np.array([found.value, found.low, found.high], float)
    return estimate(value, low, high, bounds)


def _curve(curve: Curve, bounds: Bounds) -> Curve:
    mean, low, high = np.array([curve.mean, curve.low, curve.high], float)
    low, high = cut(mean, low, high, bounds)
    return replace(curve, low=series(low), high=series(high))

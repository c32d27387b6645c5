"""Keeping intervals within the returns that a game can give.

The true mean lies within true bounds, so cutting an interval to them costs no coverage. That does not hold for the
highest return seen, nor for a reference score.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from benchmark_core import Curve, Estimate, Outcome

from ..presentation.phrases import listed
from .contests import Grid
from .estimates import ANY, Bounds, cut, estimate, finite, series

Extremes = Mapping[tuple[str, str], Bounds]
"""The lowest and highest return of an episode, by run_id and `evaluation` or `training`."""
_ROUNDING = 1e-6


def within_bounds(grid: Grid, extremes: Extremes) -> tuple[dict[str, dict[str, Outcome]], list[str]]:
    """Also gives notes on the environments whose bounds an episode has passed. None of their bounds is used."""
    faults = {name: next(_contradictions(row, extremes), None) for name, row in grid.items()}
    bounded = {
        name: dict(row) if faults[name] else {algorithm: _bounded(outcome) for algorithm, outcome in row.items()}
        for name, row in grid.items()
    }
    wrong = listed(f"{name} ({fault})" for name, fault in faults.items() if fault)
    return bounded, [f"The return_bounds are wrong for {wrong}, so intervals there are not cut to them."] * bool(wrong)


def _declared(outcome: Outcome, source: str) -> Bounds:
    low, high = (outcome.settings.get("return_bounds") or {}).get(source) or ANY
    return -math.inf if low is None else low, math.inf if high is None else high


def _contradictions(row: Mapping[str, Outcome], extremes: Extremes) -> Iterator[str]:
    for outcome in row.values():
        for source in "evaluation", "training":
            low, high = _declared(outcome, source)
            for seen in (end for run in outcome.runs for end in extremes.get((run.run_id, source), ())):
                nearest = min(max(seen, low), high)
                if not math.isclose(seen, nearest, rel_tol=_ROUNDING, abs_tol=_ROUNDING):
                    yield f"an episode of {outcome.algorithm} returned {seen:.7g} in {source}, beyond {nearest:.7g}"


def _bounded(outcome: Outcome) -> Outcome:
    evaluation = _declared(outcome, "evaluation")
    return replace(
        outcome,
        return_bounds=(finite(evaluation[0]), finite(evaluation[1])),
        final_return=_estimate(outcome.final_return, evaluation),
        area_under_curve=_estimate(outcome.area_under_curve, evaluation),
        training_return=_estimate(outcome.training_return, _declared(outcome, "training")),
        trials=tuple(replace(each, final_return=_estimate(each.final_return, evaluation)) for each in outcome.trials),
        curves=tuple(
            _curve(curve, _declared(outcome, curve.source)) if curve.measure == "return" else curve
            for curve in outcome.curves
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

"""From arrays to the plain numbers of a report, in which None stands for anything that is not finite."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from benchmark_core import Estimate

from ..statistics.intervals import ALPHA, Array, mean_interval

Bounds = tuple[float, float]
ANY, SHARE, POSITIVE = (-math.inf, math.inf), (0.0, 1.0), (0.0, math.inf)
"""Bounds that an interval cannot pass."""


def finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def series(values: Array) -> tuple[float | None, ...]:
    return tuple(np.where(np.isfinite(values), values, np.array(None)).tolist())


def cut(value: Any, low: Any, high: Any, bounds: Bounds) -> tuple[Array, Array]:
    """The ends of an interval, within the bounds. A value that rounding has put just beyond one stays inside."""
    limits = np.fmin(bounds[0], value), np.fmax(bounds[1], value)
    return np.clip(low, *limits), np.clip(high, *limits)


def estimate(value: Any, low: Any, high: Any, bounds: Bounds = ANY) -> Estimate:
    return Estimate(float(value), *map(finite, cut(value, low, high, bounds)))


def mean_over_runs(values: Iterable[float | None], bounds: Bounds = ANY, alpha: float = ALPHA) -> Estimate | None:
    """None unless every run has a value: a mean of the others would favour the survivors."""
    found: Sequence[float | None] = list(values)
    if not found or None in found:
        return None
    mean, low, high = mean_interval(np.array(found, float), alpha)
    return estimate(mean, low, high, bounds) if np.isfinite(mean) else None

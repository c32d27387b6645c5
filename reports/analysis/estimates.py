"""From arrays to the plain numbers of a report, in which None stands for anything that is not finite."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from benchmark_core import Estimate

from ..statistics.intervals import Array, mean_interval

ANY, SHARE, POSITIVE = (-math.inf, math.inf), (0.0, 1.0), (0.0, math.inf)
"""Bounds that an interval cannot pass."""


def finite(value: Any) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def series(values: Array) -> tuple[float | None, ...]:
    return tuple(np.where(np.isfinite(values), values, np.array(None)).tolist())


def estimate(value: Any, low: Any, high: Any, bounds: tuple[float, float] = ANY) -> Estimate:
    low, high = (finite(min(max(end, bounds[0]), bounds[1])) for end in (low, high))
    return Estimate(float(value), low, high)


def mean_over_runs(values: Iterable[float | None], bounds: tuple[float, float] = ANY) -> Estimate | None:
    """None unless every run has a value: a mean of the others would favour the survivors."""
    found: Sequence[float | None] = list(values)
    if not found or None in found:
        return None
    mean, low, high = mean_interval(np.array(found, float))
    return estimate(mean, low, high, bounds) if np.isfinite(mean) else None

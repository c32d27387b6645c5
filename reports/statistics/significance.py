"""Is one algorithm better than another? docs/statistics.md explains the choice of tests, and gives their error rates.

Scores are shaped (..., environments, seeds); leading axes hold independent cases.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtr

from .intervals import Array, satterthwaite, variance
from .measures import IQM_TRIM, pooled, trimmed_mean

MOST_SEEDS = 1000
_POWER = 0.8


@dataclass(frozen=True)
class Contrast:
    """What the tests need to know of two algorithms. Arrays of pairs are shaped (..., 2, environments)."""

    difference: Array
    """In the mean on one environment; in the IQM on several."""
    seeds: Array
    variances: Array
    """Of each algorithm's scores, winsorised at its own quartiles for the IQM, as in Yuen's test."""
    kept: float
    """The share of runs that the statistic keeps."""
    joint_differences: Array
    joint_variances: Array
    """For each environment, of scores winsorised at the quartiles of both algorithms together."""

    @classmethod
    def between(cls, scores: Array, others: Array) -> "Contrast":
        trim = _trim(scores)
        seeds, runs = scores.shape[-1], pooled(scores).shape[-1]
        joint = np.split(_winsorised(np.concatenate([scores, others], axis=-1), trim), [seeds], axis=-1)
        return cls(
            difference=lead(scores, others),
            seeds=np.array([[seeds], [others.shape[-1]]]),
            variances=np.stack([variance(_winsorised(side, trim)) for side in (scores, others)], axis=-2),
            kept=1 - 2 * int(trim * runs) / runs,
            joint_differences=joint[0].mean(axis=-1) - joint[1].mean(axis=-1),
            joint_variances=np.stack([variance(side) for side in joint], axis=-2),
        )

    def p_value(self) -> Array:
        """Two-sided. A difference must pass both tests, since each fails where the other holds."""
        return np.maximum(self.welch(), self.shuffle())

    def welch(self) -> Array:
        """Welch's test, which allows for unequal spreads but trusts runs that agree by luck."""
        parts = self._error_variances()
        freedom = satterthwaite(pooled(parts), pooled(np.broadcast_to(self.kept * (self.seeds - 1), parts.shape)))
        return np.asarray(2 * stdtr(freedom, -_ratio(abs(self.difference), pooled(parts).sum(axis=-1))))

    def shuffle(self) -> Array:
        """The normal approximation to shuffling runs between the two algorithms, within each environment.

        Its variance includes the gap itself, so a few runs count for little however far apart they lie.
        """
        within = ((self.seeds - 1) * self.joint_variances).sum(axis=-2)
        spread = (within * (1 / self.seeds).sum(axis=-2) + self.joint_differences**2) / (self.seeds.sum(axis=-2) - 1)
        gap = np.maximum(self.joint_differences.sum(axis=-1) * np.sign(self.difference), 0)
        return np.asarray(2 * ndtr(-_ratio(gap, spread.sum(axis=-1))))

    def seeds_needed(self, level: float) -> int | None:
        """The seeds at which the p-value would pass `level` four times in five, if gap and spreads are as seen."""
        if self.difference == 0:
            return None
        counts = np.unique(np.geomspace(2, MOST_SEEDS, 120).round())
        counts = counts[counts > self.seeds.min()]
        future = replace(self, seeds=counts[:, None, None] * np.ones((2, 1)))
        bad_luck = ndtri(_POWER) * np.sqrt(pooled(future._error_variances()).sum(axis=-1))
        share = np.maximum(1 - bad_luck / abs(self.difference), 0)
        unlucky = replace(
            future, difference=share * self.difference, joint_differences=share[:, None] * self.joint_differences
        )
        enough = counts[unlucky.p_value() <= level]
        return int(enough[0]) if enough.size else None

    def _error_variances(self) -> Array:
        return np.asarray(self.variances / self.seeds / (self.kept * self.variances.shape[-1]) ** 2)


def lead(scores: Array, others: Array) -> Array:
    """The difference in the mean on one environment, or in the IQM on several."""
    first, second = (trimmed_mean(side, _trim(side)) for side in (scores, others))
    return np.where(is_tie(first, second), 0, first - second)


def least_p_value(seeds: int) -> float:
    """What the shuffle test gives on one environment when two algorithms lie infinitely far apart."""
    return float(2 * ndtr(-np.sqrt(2 * seeds - 1)))


def is_tie(first: Array | float, second: Array | float) -> NDArray[np.bool_]:
    """Whether scores differ by no more than the order in which their rewards were summed."""
    return np.isclose(first, second, rtol=1e-9, atol=0)


def holm(p_values: Array) -> Array:
    """Holm's adjusted p-values, over the last axis."""
    order = np.argsort(p_values, axis=-1, kind="stable")
    scaled = np.take_along_axis(p_values, order, axis=-1) * np.arange(p_values.shape[-1], 0, -1)
    adjusted = np.minimum(np.maximum.accumulate(scaled, axis=-1), 1)
    return np.take_along_axis(adjusted, np.argsort(order, axis=-1), axis=-1)


def _trim(scores: Array) -> float:
    return IQM_TRIM if scores.shape[-2] > 1 else 0.0


def _winsorised(scores: Array, trim: float) -> Array:
    ordered = np.sort(pooled(scores), axis=-1)
    cut = int(trim * ordered.shape[-1])
    return np.clip(scores, ordered[..., cut, None, None], ordered[..., -1 - cut, None, None])


def _ratio(gap: Array, error_variance: Array) -> Array:
    """The gap in standard errors. With no spread, a gap is infinite and no gap is none."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(gap > 0, gap / np.sqrt(error_variance), 0)

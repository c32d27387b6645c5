"""95% intervals across runs. Scores are shaped (..., environments, seeds); leading axes hold independent cases."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit  # not scipy.stats, which takes most of a second to import

Array = NDArray[np.float64]

ALPHA = 0.05
ENOUGH_SEEDS = 10
"""From here up, bootstrap intervals are the plain percentile ones that the field publishes."""
_BLOCK = 250  # resamples at a time, which bounds the memory


def mean_interval(values: Array, alpha: float = ALPHA) -> tuple[Array, Array, Array]:
    """The mean over the last axis and the ends of Student's interval, which are NaN for a single value."""
    n = values.shape[-1]
    mean = np.where(np.ptp(values, axis=-1) == 0, values[..., 0], values.mean(axis=-1))
    margin = stdtrit(n - 1, 1 - alpha / 2) * np.sqrt(variance(values) / n) if n > 1 else np.nan
    return mean, mean - margin, mean + margin


def variance(values: Array) -> Array:
    """The sample variance over the last axis; exactly 0 for identical values."""
    return np.asarray((values - values[..., :1]).var(axis=-1, ddof=1))


def bootstrap_interval(
    statistic: Callable[..., Array], *samples: Array, resamples: int, alpha: float = ALPHA
) -> tuple[Array, Array, Array]:
    """A statistic of (environments, seeds) samples, and the ends of its stratified bootstrap interval."""
    value = statistic(*samples)
    seeds = min(sample.shape[-1] for sample in samples)
    if seeds < 2:
        return value, value * np.nan, value * np.nan
    low, high = percentile_interval(statistic, *samples, resamples=resamples, alpha=alpha)
    extra = (high - low) / 2 * (_widening(samples, alpha) - 1) if seeds < ENOUGH_SEEDS else 0
    return value, low - extra, high + extra


def percentile_interval(
    statistic: Callable[..., Array], *samples: Array, resamples: int, alpha: float = ALPHA
) -> tuple[Array, Array]:
    """Resample the runs within each environment. The draws are fixed, so equal scores give equal intervals."""
    rng = np.random.default_rng(0)
    ordered = [np.sort(sample, axis=-1) for sample in samples]
    blocks = [min(_BLOCK, resamples - start) for start in range(0, resamples, _BLOCK)]
    draws = np.concatenate([statistic(*(_resample(sample, size, rng) for sample in ordered)) for size in blocks])
    low, high = np.quantile(draws, [alpha / 2, 1 - alpha / 2], axis=0)
    return low, high


def satterthwaite(variances: Array, freedom: Array | float) -> Array:
    """The degrees of freedom of a sum, over the last axis, of variances that have `freedom` each."""
    total = variances.sum(axis=-1, keepdims=True)
    shares = np.divide(variances, total, out=np.ones_like(variances), where=total > 0)
    return np.asarray(1 / (shares**2 / freedom).sum(axis=-1))


def _resample(scores: Array, size: int, rng: np.random.Generator) -> Array:
    environments, seeds = scores.shape
    return scores.take(rng.integers(seeds, size=(size, environments, seeds)) + seeds * np.arange(environments)[:, None])


def _widening(samples: tuple[Array, ...], alpha: float) -> float:
    """Undo the bootstrap's two faults with few runs: it divides a variance by n, and treats it as known."""
    seeds = min(sample.shape[-1] for sample in samples)
    freedom = satterthwaite(np.concatenate([variance(sample) for sample in samples]), seeds - 1)
    quantile = 1 - alpha / 2
    return float(np.sqrt(seeds / (seeds - 1)) * stdtrit(max(freedom, seeds - 1), quantile) / ndtri(quantile))

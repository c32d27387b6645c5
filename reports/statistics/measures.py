"""Summaries of normalised scores shaped (..., environments, seeds), defined as in rliable."""

import numpy as np

from .intervals import Array

IQM_TRIM = 0.25


def pooled(scores: Array) -> Array:
    return scores.reshape(*scores.shape[:-2], -1)


def trimmed_mean(scores: Array, trim: float) -> Array:
    """The mean of all runs, less the share `trim` at each end."""
    ordered = np.sort(pooled(scores), axis=-1)
    cut = int(trim * ordered.shape[-1])
    return np.asarray(ordered[..., cut : ordered.shape[-1] - cut].mean(axis=-1))


def iqm(scores: Array) -> Array:
    return trimmed_mean(scores, IQM_TRIM)


def aggregates(scores: Array) -> Array:
    """IQM, mean, median and optimality gap, along a new last axis."""
    means = scores.mean(axis=-1)
    gap = 1 - pooled(np.minimum(scores, 1)).mean(axis=-1)
    return np.stack([iqm(scores), means.mean(axis=-1), np.median(means, axis=-1), gap], axis=-1)


def profile(scores: Array, levels: Array) -> Array:
    """The share of runs above each level."""
    runs = pooled(scores)
    return np.asarray(np.count_nonzero(runs[..., None, :] > levels[:, None], axis=-1) / runs.shape[-1])


def probability_of_improvement(scores: Array, others: Array) -> Array:
    """The share of pairs of runs on one environment that `scores` wins. A tie counts half."""
    lead = sum(np.sign(scores - others[..., [seed]]) for seed in range(others.shape[-1]))
    return np.asarray((np.mean(lead, axis=(-2, -1)) / others.shape[-1] + 1) / 2)

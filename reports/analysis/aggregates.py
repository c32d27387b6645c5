"""Final normalised scores across environments: aggregates, performance profiles and probabilities of improvement."""

from functools import partial
from itertools import combinations

import numpy as np

from benchmark_core import Aggregate, Estimate

from ..statistics import measures
from ..statistics.intervals import Array, bootstrap_interval
from .contests import Contest
from .estimates import ANY, POSITIVE, SHARE, estimate

RESAMPLES = 10_000
_COSTLY_RESAMPLES = 2_000  # for profiles and pairs; rliable's default for them too


def aggregate(contest: Contest) -> tuple[Aggregate, ...]:
    ranked = contest.ranked
    if not ranked:
        return ()
    improvement: dict[str, dict[str, Estimate]] = {algorithm: {} for algorithm in ranked}
    for first, second in combinations(ranked, 2):
        samples = ranked[first], ranked[second]
        value, low, high = bootstrap_interval(
            measures.probability_of_improvement, *samples, resamples=_COSTLY_RESAMPLES
        )
        improvement[first][second] = estimate(value, low, high, SHARE)
        improvement[second][first] = estimate(1 - value, 1 - high, 1 - low, SHARE)
    levels = _levels(np.concatenate([scores.ravel() for scores in ranked.values()]))
    observations = {entrant.algorithm: entrant.observation for entrant in contest.entrants}
    return tuple(
        _aggregate(name, observations[name], scores, levels, improvement[name]) for name, scores in ranked.items()
    )


def _aggregate(name: str, observation: str, scores: Array, levels: Array, beats: dict[str, Estimate]) -> Aggregate:
    summaries = bootstrap_interval(measures.aggregates, scores, resamples=RESAMPLES)
    iqm, mean, median, gap = map(estimate, *summaries, (ANY, ANY, ANY, POSITIVE))
    shares = bootstrap_interval(partial(measures.profile, levels=levels), scores, resamples=_COSTLY_RESAMPLES)
    profile = dict(zip(levels.tolist(), map(partial(estimate, bounds=SHARE), *shares), strict=True))
    return Aggregate(name, observation, iqm, mean, median, gap, profile, beats)


def _levels(scores: Array) -> Array:
    """From 0 to 1, and further to take in all scores but stray ones."""
    low, high = np.quantile(scores, [0.02, 0.98], method="nearest")
    return np.linspace(min(np.floor(low * 10) / 10, 0), max(np.ceil(high * 10) / 10, 1), 51).round(9)

"""Final normalised scores across environments: aggregates, performance profiles and probabilities of improvement."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from benchmark_core import Aggregate, Estimate

from ..statistics import measures
from ..statistics.intervals import Array, bootstrap_interval
from ..statistics.sequential import level
from .contests import Contest, Entrant
from .estimates import SHARE, estimate

RESAMPLES = 10_000
_COSTLY_RESAMPLES = 2_000  # for profiles and pairs; rliable's default for them too


def aggregate(contest: Contest) -> tuple[Aggregate, ...]:
    ranked = contest.ranked
    if not ranked:
        return ()
    entrants = {entrant.algorithm: entrant for entrant in contest.entrants}
    improvement: dict[str, dict[str, Estimate]] = {algorithm: {} for algorithm in ranked}
    for first, second in combinations(ranked, 2):
        samples = ranked[first], ranked[second]
        alpha = min(level(entrants[name].rounds) for name in (first, second))
        value, low, high = bootstrap_interval(
            measures.probability_of_improvement, *samples, resamples=_COSTLY_RESAMPLES, alpha=alpha
        )
        improvement[first][second] = estimate(value, low, high, SHARE)
        improvement[second][first] = estimate(1 - value, 1 - high, 1 - low, SHARE)
    levels = _levels(np.concatenate([scores.ravel() for scores in ranked.values()]))
    return tuple(_aggregate(entrants[name], scores, levels, improvement[name]) for name, scores in ranked.items())


def reach(statistic: Callable[[Array], Array], entrant: Entrant) -> Array:
    """The least and the most that a monotone statistic can be, along a new last axis."""
    extremes = np.repeat(entrant.bounds.T[..., None], 4, axis=-1)  # four runs have exact quartiles
    return np.sort(statistic(extremes), axis=0).T


def _aggregate(entrant: Entrant, scores: Array, levels: Array, beats: dict[str, Estimate]) -> Aggregate:
    interval = partial(bootstrap_interval, alpha=level(entrant.rounds))
    summaries = interval(measures.aggregates, scores, resamples=RESAMPLES)
    iqm, mean, median, gap = map(estimate, *summaries, reach(measures.aggregates, entrant))
    above = partial(measures.profile, levels=levels)
    shares = map(partial(estimate, bounds=SHARE), *interval(above, scores, resamples=_COSTLY_RESAMPLES))
    profile = dict(zip(levels.tolist(), shares, strict=True))
    return Aggregate(entrant.algorithm, entrant.observation, iqm, mean, median, gap, profile, beats)


def _levels(scores: Array) -> Array:
    """From 0 to 1, and further to take in all scores but stray ones."""
    low, high = np.quantile(scores, [0.02, 0.98], method="nearest")
    return np.linspace(min(np.floor(low * 10) / 10, 0), max(np.ceil(high * 10) / 10, 1), 51).round(9)

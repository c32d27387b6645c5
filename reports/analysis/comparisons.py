"""Rankings and verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from benchmark_core import Comparison, Estimate, Standing, Verdict

from ..statistics.intervals import ALPHA, Array, bootstrap_interval, mean_interval
from ..statistics.measures import iqm
from ..statistics.significance import Contrast, holm, is_tie
from .aggregates import RESAMPLES
from .contests import Contest
from .estimates import estimate


def compare(contests: Sequence[Contest], baseline: str | None) -> tuple[Comparison, ...]:
    """All verdicts form one family for Holm's correction, so the whole report has the 5% error rate.

    A question that twins repeat counts once in the family, and twins are tied with each other without a test.
    """
    contrasts = {
        (index, first, second): (contest.question(first, second), Contrast.between(scores, others))
        for index, contest in enumerate(contests)
        for (first, scores), (second, others) in combinations(contest.ranked.items(), 2)
        if baseline in (None, first, second) and min(scores.shape[-1], others.shape[-1]) > 1
    }
    p_values = {question: contrast.p_value() for question, contrast in contrasts.values() if question}
    adjusted = dict(zip(p_values, holm(np.array([*p_values.values()])), strict=True))
    next_level = ALPHA / max(sum(p > ALPHA for p in adjusted.values()), 1)
    verdicts: list[list[Verdict]] = [[] for _ in contests]
    for (index, first, second), (question, contrast) in contrasts.items():
        p, adjusted_p = (p_values[question], adjusted[question]) if question else (1, 1)
        seeds = None if adjusted_p <= ALPHA else contrast.seeds_needed(next_level)
        verdict = Verdict(first, second, "inconclusive", float(contrast.difference), float(p), float(adjusted_p), seeds)
        mirrored = replace(verdict, algorithm=second, other=first, difference=0 - verdict.difference)
        verdicts[index] += map(_decided, (verdict, mirrored))
    return tuple(map(_comparison, contests, verdicts))


def _comparison(contest: Contest, verdicts: list[Verdict]) -> Comparison:
    standings = tuple(_standings(contest))
    places = {standing.algorithm: place for place, standing in enumerate(standings)}
    ordered = sorted(verdicts, key=lambda verdict: (places[verdict.algorithm], places[verdict.other]))
    return Comparison(contest.environments, contest.shared_marks, contest.unequal_budgets, standings, tuple(ordered))


def _decided(verdict: Verdict) -> Verdict:
    if verdict.adjusted_p_value > ALPHA:
        return verdict
    return replace(verdict, verdict="better" if verdict.difference > 0 else "worse")


def _standings(contest: Contest) -> Iterator[Standing]:
    scores = {algorithm: _score(sample) for algorithm, sample in contest.ranked.items()}
    values = np.array([score.value for score in scores.values()])
    ranks = {name: 1 + int(((values > s.value) & ~is_tie(values, s.value)).sum()) for name, s in scores.items()}
    for entrant in sorted(contest.entrants, key=lambda entrant: ranks.get(entrant.algorithm, np.inf)):
        name = entrant.algorithm
        yield Standing(name, entrant.observation, ranks.get(name), scores.get(name), entrant.unranked_because)


def _score(scores: Array) -> Estimate:
    if len(scores) == 1:
        return estimate(*mean_interval(scores[0]))
    return estimate(*bootstrap_interval(iqm, scores, resamples=RESAMPLES))

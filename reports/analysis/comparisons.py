"""Rankings and verdicts."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from benchmark_core import Comparison, Estimate, Standing, Verdict

from ..statistics.intervals import ALPHA, Array, bootstrap_interval, mean_interval
from ..statistics.measures import iqm
from ..statistics.sequential import Rounds, in_common, level, over_rounds
from ..statistics.significance import Contrast, holm, is_tie, lead
from .aggregates import RESAMPLES, reach
from .contests import Contest, Entrant
from .estimates import estimate


@dataclass(frozen=True)
class Duel:
    """The test of two algorithms in a contest."""

    contest: Contest
    sides: tuple[Entrant, Entrant]
    question: Hashable
    contrast: Contrast
    rounds: Rounds
    seeds: int | None
    """Those of the round in which it is tested."""
    difference: float
    """Over all their runs, as the ranking has it."""
    p_value: float
    adjusted_p_value: float = 1

    @property
    def is_open(self) -> bool:
        return self.question is not None and self.adjusted_p_value > ALPHA

    @property
    def next_seeds(self) -> int | None:
        """None once it is settled, or has had its last round."""
        return next((seeds for seeds in self.rounds if seeds > (self.seeds or 0) and self.is_open), None)


def duels(contests: Sequence[Contest], baseline: str | None) -> list[Duel]:
    """All form one family for Holm's correction, so the whole report has the 5% error rate.

    A question that twins repeat counts once in the family, and twins are tied with each other without a test.
    """
    held = [
        _duel(contest, one, other)
        for contest in contests
        for one, other in combinations((e for e in contest.entrants if e.seeds > 1), 2)
        if baseline in (None, one.algorithm, other.algorithm)
    ]
    p_values = {duel.question: duel.p_value for duel in held if duel.question}
    adjusted = dict(zip(p_values, holm(np.array([*p_values.values()])).tolist(), strict=True))
    return [replace(duel, adjusted_p_value=adjusted.get(duel.question, 1.0)) for duel in held]


def compare(contests: Sequence[Contest], held: Sequence[Duel]) -> tuple[Comparison, ...]:
    next_level = ALPHA / max(len({duel.question for duel in held if duel.is_open}), 1)
    return tuple(
        _comparison(contest, [v for duel in held if duel.contest is contest for v in _verdicts(duel, next_level)])
        for contest in contests
    )


def _duel(contest: Contest, one: Entrant, other: Entrant) -> Duel:
    """Where seeds come in rounds, it is tested in the last that both sides have had."""
    sides, question = (one, other), contest.question(one.algorithm, other.algorithm)
    rounds = in_common(side.rounds for side in sides)
    seeds = min((side.seeds for side in sides if side.rounds), default=None)
    scores = [np.asarray(side.scores) for side in sides]
    contrast = Contrast.between(
        *(x[:, : seeds if side.rounds else None] for x, side in zip(scores, sides, strict=True))
    )
    difference = float(lead(*scores) if rounds else contrast.difference)
    agrees = np.sign(difference) == np.sign(contrast.difference)  # so that no verdict contradicts the ranking
    p_value = float(over_rounds(contrast.p_value(), rounds)) if question and agrees else 1.0
    return Duel(contest, sides, question, contrast, rounds, seeds, difference, p_value)


def _verdicts(duel: Duel, next_level: float) -> Iterator[Verdict]:
    needed = duel.contrast.seeds_needed(next_level) if duel.is_open and not duel.rounds else None
    for (one, other), difference in (duel.sides, duel.difference), (duel.sides[::-1], 0 - duel.difference):
        yield Verdict(
            algorithm=one.algorithm,
            other=other.algorithm,
            verdict="inconclusive" if duel.adjusted_p_value > ALPHA else "better" if difference > 0 else "worse",
            difference=difference,
            p_value=duel.p_value,
            adjusted_p_value=duel.adjusted_p_value,
            seeds_needed=needed,
            seeds=duel.seeds,
            fixed_seeds=next((side.seeds for side in duel.sides if duel.rounds and not side.rounds), None),
            twins=duel.question is None,
        )


def _comparison(contest: Contest, verdicts: list[Verdict]) -> Comparison:
    standings = tuple(_standings(contest))
    places = {standing.algorithm: place for place, standing in enumerate(standings)}
    ordered = sorted(verdicts, key=lambda verdict: (places[verdict.algorithm], places[verdict.other]))
    terms = contest.environments, contest.shared_marks, contest.unequal_budgets
    return Comparison(*terms, standings, tuple(ordered), unknown_budgets=contest.unknown_budgets)


def _standings(contest: Contest) -> Iterator[Standing]:
    scores = {each.algorithm: _score(each, each.scores) for each in contest.entrants if each.scores is not None}
    values = np.array([score.value for score in scores.values()])
    ranks = {name: 1 + int(((values > s.value) & ~is_tie(values, s.value)).sum()) for name, s in scores.items()}
    for entrant in sorted(contest.entrants, key=lambda entrant: ranks.get(entrant.algorithm, np.inf)):
        name = entrant.algorithm
        yield Standing(name, entrant.observation, ranks.get(name), scores.get(name), entrant.unranked_because)


def _score(entrant: Entrant, scores: Array) -> Estimate:
    alpha, bounds = level(entrant.rounds), tuple(reach(iqm, entrant))
    if len(scores) == 1:
        return estimate(*mean_interval(scores[0], alpha), bounds)
    return estimate(*bootstrap_interval(iqm, scores, resamples=RESAMPLES, alpha=alpha), bounds)

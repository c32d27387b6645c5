"""The result in words. It claims no more than the verdicts do."""

from collections.abc import Iterator, Sequence

from benchmark_core import Comparison, Verdict

from ..presentation import phrases
from ..presentation.phrases import listed

_MOST_PARAGRAPHS = 5


def answer(comparisons: Sequence[Comparison], baseline: str | None) -> tuple[str, ...]:
    """A paragraph for each comparison, in order; of many, only for those across environments."""
    overall = [comparison for comparison in comparisons if len(comparison.environments) > 1]
    told = overall if overall and len(comparisons) > _MOST_PARAGRAPHS else comparisons
    return tuple(" ".join(_sentences(comparison, baseline)) for comparison in told)


def _sentences(comparison: Comparison, baseline: str | None) -> Iterator[str]:
    scope, measure = phrases.scope(comparison), phrases.measure(comparison)
    ranked = [standing for standing in comparison.standings if standing.rank]
    leaders = [standing.algorithm for standing in ranked if standing.rank == 1]
    if not ranked:
        yield f"{scope}, no algorithm can be ranked."
    elif len(ranked) == 1:
        yield f"{scope}, only {leaders[0]} is ranked; its {measure} is {phrases.with_interval(ranked[0].score)}."
    else:
        lead = "tie for" if len(leaders) > 1 else "has"
        yield f"{scope}, {listed(leaders)} {lead} the highest {measure}, {phrases.point(ranked[0].score)}."
        yield from _verdicts(comparison, leaders, baseline)
    unranked = [f"{s.algorithm} ({s.unranked_because})" for s in comparison.standings if not s.rank]
    if unranked:
        yield f"Not ranked: {listed(unranked, most=4)}."


def _verdicts(comparison: Comparison, leaders: list[str], baseline: str | None) -> Iterator[str]:
    if baseline and not any(s.algorithm == baseline and s.rank for s in comparison.standings):
        yield f"Without the baseline, {baseline}, there is no verdict."
    elif not comparison.verdicts:
        yield "One seed gives no verdict."
    elif baseline:
        against = [verdict for verdict in comparison.verdicts if verdict.other == baseline]
        parts = [
            f"{listed(names)} {'is' if len(names) == 1 else 'are'} {word}"
            for word in ("better", "worse")
            if (names := [verdict.algorithm for verdict in against if verdict.verdict == word])
        ]
        if open_ := {verdict.algorithm: verdict for verdict in against if verdict.verdict == "inconclusive"}:
            parts.append(f"the verdict is inconclusive for {_with_advice(open_)}")
        yield f"Against the baseline ({baseline}), {'; '.join(parts)}."
    else:
        own = [v for v in comparison.verdicts if v.algorithm in leaders and v.other not in leaders]
        open_ = {verdict.other: verdict for verdict in own if verdict.verdict == "inconclusive"}
        if beaten := [verdict.other for verdict in own if verdict.other not in open_]:
            yield f"{'It' if len(leaders) == 1 else 'Each'} is better than {listed(beaten)}."
        if open_:
            yield f"The lead is inconclusive against {_with_advice(open_)}."


def _with_advice(verdicts: dict[str, Verdict]) -> str:
    """`a (about 12 seeds would settle it) and b (about 40 seeds)`."""
    items = [f"{name} ({phrases.seeds_needed(verdict)})" for name, verdict in verdicts.items()]
    first = next((index for index, verdict in enumerate(verdicts.values()) if verdict.difference), None)
    if first is not None:
        items[first] = items[first][:-1] + " would settle it)"
    return listed(items, most=4)

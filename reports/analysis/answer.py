"""The result in words. It claims no more than the verdicts do."""

from collections.abc import Iterator, Sequence

from benchmark_core import Comparison, Outcome, Verdict

from ..presentation import phrases
from ..presentation.phrases import listed

_MOST_PARAGRAPHS = 5


def answer(comparisons: Sequence[Comparison], baseline: str | None, outcomes: Sequence[Outcome]) -> tuple[str, ...]:
    """A paragraph for each comparison, in order; of many, only for those across environments."""
    overall = [comparison for comparison in comparisons if len(comparison.environments) > 1]
    told = overall if overall and len(comparisons) > _MOST_PARAGRAPHS else comparisons
    return tuple(" ".join(_sentences(comparison, baseline, outcomes)) for comparison in told)


def leaders_of(comparison: Comparison) -> list[str]:
    return [standing.algorithm for standing in comparison.standings if standing.rank == 1]


def untested_rivals(comparison: Comparison) -> list[str]:
    """Those ranked below a leader that has no verdict against them."""
    tested = {(verdict.algorithm, verdict.other) for verdict in comparison.verdicts}
    rivals = [standing.algorithm for standing in comparison.standings if (standing.rank or 0) > 1]
    return [rival for rival in rivals if any((leader, rival) not in tested for leader in leaders_of(comparison))]


def _sentences(comparison: Comparison, baseline: str | None, outcomes: Sequence[Outcome]) -> Iterator[str]:
    scope, measure, scores = phrases.scope(comparison), phrases.measure(comparison), phrases.scores(comparison)
    ranked, leaders = [s.algorithm for s in comparison.standings if s.rank], leaders_of(comparison)
    if not ranked:
        yield f"{scope}, no algorithm can be ranked."
    elif len(ranked) == 1:
        yield f"{scope}, only {leaders[0]} is ranked; its {measure} is {scores[leaders[0]]}."
    else:
        lead = "tie for" if len(leaders) > 1 else "has"
        yield f"{scope}, {listed(leaders)} {lead} the highest {measure}, {scores[leaders[0]].point}."
        if baseline and baseline not in ranked:
            yield f"Without the baseline, {baseline}, there is no verdict."
        elif not comparison.verdicts:
            yield "One seed gives no verdict."
        else:
            if untested := untested_rivals(comparison):
                yield f"The lead over {listed(untested)} is untested."
            most = max((outcome.rounds[-1] for outcome in outcomes if outcome.rounds), default=0)
            yield from _against(baseline, comparison, most) if baseline else _lead(comparison, most)
    unranked = [f"{s.algorithm} ({s.unranked_because})" for s in comparison.standings if not s.rank]
    if unranked:
        yield f"Not ranked: {listed(unranked, most=4)}."
    if imported := [o.algorithm for o in outcomes if o.imported and o.environment in comparison.environments]:
        yield f"The scores of {listed(imported)} are imported."


def _against(baseline: str, comparison: Comparison, most: int) -> Iterator[str]:
    against = {verdict.algorithm: verdict for verdict in comparison.verdicts if verdict.other == baseline}
    parts = [
        f"{_settled(found)} {'is' if len(found) == 1 else 'are'} {word}"
        for word in ("better", "worse")
        if (found := {name: verdict for name, verdict in against.items() if verdict.verdict == word})
    ]
    if open_ := {name: verdict for name, verdict in against.items() if verdict.verdict == "inconclusive"}:
        parts.append(f"the verdict is inconclusive for {_open(open_, most)}")
    yield f"Against the baseline ({baseline}), {'; '.join(parts)}."


def _lead(comparison: Comparison, most: int) -> Iterator[str]:
    leaders = leaders_of(comparison)
    left_out = {*leaders, *untested_rivals(comparison)}
    own = [v for v in comparison.verdicts if v.algorithm in leaders and v.other not in left_out]
    open_ = {verdict.other: verdict for verdict in own if verdict.verdict != "better"}
    if beaten := {verdict.other: verdict for verdict in own if verdict.other not in open_}:
        yield f"{'It' if len(leaders) == 1 else 'Each'} is better than {_settled(beaten)}."
    if open_:
        yield f"The lead is inconclusive against {_open(open_, most)}."


def _settled(verdicts: dict[str, Verdict]) -> str:
    """With rounds, `a (on 5 seeds) and b (on 10 seeds)`."""
    return listed(f"{name} (on {phrases.seeds_tested(v)})" if v.seeds else name for name, v in verdicts.items())


def _open(verdicts: dict[str, Verdict], most: int) -> str:
    """`a (about 12 seeds would settle it) and b (about 40 seeds)`. With rounds, more seeds are no longer a cure."""
    remarks = {name: phrases.seeds_needed(verdict) for name, verdict in verdicts.items()}
    tested = {name: verdict for name, verdict in verdicts.items() if verdict.difference and not verdict.twins}
    for name, verdict in tested.items():
        if verdict.seeds:
            remarks[name] = f"after {phrases.seeds_tested(verdict)}" + ", the most allowed" * (verdict.seeds >= most)
    if first := next((name for name, verdict in tested.items() if not verdict.seeds), None):
        remarks[first] += " would settle it" if verdicts[first].seeds_needed else " would be needed"
    return listed((f"{name} ({remark})" for name, remark in remarks.items()), most=4)

"""The table that every paper has: environments by algorithms."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchmark_core import Comparison, Outcome, Report, Table

from . import phrases
from .digits import MISSING, Number, whole
from .phrases import listed

_MOST_COLUMNS = 7  # of algorithms


def main(report: Report) -> Table:
    """A row for each comparison. Where budgets differ, an environment has one at equal steps and one without bold.

    With many algorithms it is turned on its side, if that makes it narrower.
    """
    places: dict[tuple[str, ...], int] = {(name,): place for place, name in enumerate(report.environments)}
    comparisons = sorted(report.comparisons, key=lambda comparison: places.get(comparison.environments, len(places)))
    turned = len(report.algorithms) > max(_MOST_COLUMNS, len(comparisons))
    imported = {outcome.algorithm for outcome in report.outcomes if outcome.imported}
    names = (name + " (imported)" * (name in imported) for name in report.algorithms)
    lines = [("Algorithm" if turned else "Environment", "Steps", *names), *(_row(report, each) for each in comparisons)]
    heading, *rows = zip(*lines, strict=True) if turned else lines
    caption = " ".join(_caption(report, comparisons, "column" if turned else "row"))
    return Table(f"Returns{phrases.in_test(report.test)}", heading, tuple(rows), caption)


def _row(report: Report, comparison: Comparison) -> tuple[str, ...]:
    first, *others = comparison.environments
    outcomes = phrases.outcomes_of(report, comparison)
    scores = phrases.scores(comparison)
    worse = {verdict.algorithm for verdict in comparison.verdicts if verdict.verdict == "worse"}

    def cell(name: str) -> str:
        if name not in scores or not (score := scores[name]).estimate:
            return _gap([outcome for outcome in outcomes if outcome.algorithm == name])
        remark = score.interval or "(one seed)"
        return Number(score.point, remark, score.estimate, bold=_has_bold(comparison) and name not in worse)

    name = "IQM score" if others else first
    return name, _steps(comparison, outcomes), *map(cell, report.algorithms)


def _has_bold(comparison: Comparison) -> bool:
    return bool(comparison.verdicts) and not comparison.unequal_budgets


def _gap(outcomes: Sequence[Outcome]) -> str:
    """What stands in place of a score."""
    planned = sum(outcome.n_planned for outcome in outcomes)
    if failed := sum(outcome.n_failed for outcome in outcomes):
        return f"{failed}/{planned} failed"
    if pending := sum(outcome.n_pending for outcome in outcomes):
        return f"{pending}/{planned} pending"
    return "no score" if outcomes else MISSING


def _steps(comparison: Comparison, outcomes: Sequence[Outcome]) -> str:
    """Of the algorithms that are planned on all of the row's environments."""
    places = Counter(outcome.algorithm for outcome in outcomes)
    budgets = [outcome.budget for outcome in outcomes if places[outcome.algorithm] == len(comparison.environments)]
    if not comparison.shared_marks and None in budgets:
        return "unknown"
    if comparison.unequal_budgets:
        return "unequal"
    if len(comparison.environments) > 1:
        return "equal"
    return whole(max(comparison.shared_marks.values()) if comparison.shared_marks else budgets[0])


def _caption(report: Report, comparisons: Sequence[Comparison], line: str) -> Iterator[str]:
    fewest, most = (pick(outcome.n_planned for outcome in report.outcomes) for pick in (min, max))
    seeds = f"{fewest} to " * (fewest < most) + phrases.counted(most, "seed")
    yield f"Means over {seeds}" + ", with 95% intervals." * (most > 1) + "." * (most == 1)
    if any(outcome.rounds for outcome in report.outcomes):
        yield "Seeds were added in rounds, which the intervals and tests allow for."
    if any(isinstance(note, phrases.UnlikeTerms) for note in report.notes):
        yield "The suites differ in how they trained on or scored an environment."
    if len(report.scales) > 1:
        yield phrases.IQM_MEANING
        if len(report.scales) < len(report.environments):
            yield f"It covers {listed(scale.environment for scale in report.scales)}."
    if bold := list(filter(_has_bold, comparisons)):
        yield f"Bold: the best, and any that no test shows to be worse than another in its {line}"
        yield "(5% level, corrected)."
        if report.baseline and any(map(phrases.has_untested_pairs, bold)):
            yield f"Only pairs with the baseline, {report.baseline}, were tested, so bold scores may differ widely."
        if any(standing.score and standing.score.low is None for each in bold for standing in each.standings):
            yield "A score from one seed is never tested."
        if any(outcome.n_completed < outcome.n_planned for outcome in report.outcomes):
            yield "An algorithm with failed or pending runs is not compared."
        if len(bold) < len(comparisons):
            yield f"{line.title()}s without a test at equal steps have no bold."
    else:
        yield "Nothing is bold, since no two algorithms were tested at equal steps."
    if seen := phrases.by_algorithm(report.outcomes, lambda outcome: outcome.observation or "unknown"):
        groups = (f"{kind} for {listed(names)}" for kind, names in seen.items())
        yield f"Observations: {'; '.join(seen if len(seen) == 1 else groups)}."

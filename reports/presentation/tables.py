"""A report's tables as plain text, which the page, Markdown and LaTeX all show."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, TypeVar

from benchmark_core import Comparison, Estimate, Outcome, Report, Standing, Table, Verdict, error_line

from . import phrases
from .digits import MISSING, apart, number, whole
from .main_table import main as main
from .phrases import IQM_MEANING as IQM_MEANING
from .phrases import in_test, listed

Row = TypeVar("Row")
Columns = dict[str, Callable[[Row], str | Estimate | None]]

_SHARES = {"Win rate", "Wins", "Global win rate", "Probability"}
"""The columns that are in percent."""


def results(report: Report) -> Iterator[Table]:
    """What a paper would print, the widest view first."""
    yield main(report)
    for comparison in report.comparisons:
        if len(comparison.environments) > 1:
            yield from (ranking(comparison, report), verdicts(comparison, report))
    if len(report.scales) > 1:
        yield from (aggregates(report), improvement(report), scales(report))
    for environment in report.environments:
        yield from measures(report, environment)
        for comparison in comparisons_on(report, environment):
            if comparison.shared_marks:
                yield ranking(comparison, report)
            yield verdicts(comparison, report)
    yield from (failures(report), *report.sections)


def comparisons_on(report: Report, environment: str) -> list[Comparison]:
    return [comparison for comparison in report.comparisons if comparison.environments == (environment,)]


def ranked_outcomes(report: Report, environment: str) -> list[tuple[Standing, Outcome]]:
    """In order of final return."""
    outcomes = {outcome.algorithm: outcome for outcome in report.outcomes if outcome.environment == environment}
    final = comparisons_on(report, environment)[-1]
    return [(standing, outcomes[standing.algorithm]) for standing in final.standings]


def verdicts_by_pair(comparison: Comparison) -> dict[tuple[str, str], Verdict]:
    return {(verdict.algorithm, verdict.other): verdict for verdict in comparison.verdicts}


def one_way(comparison: Comparison, baseline: str | None) -> list[Verdict]:
    """Each pair once: against the baseline, or else with the higher-ranked algorithm first."""
    found = verdicts_by_pair(comparison)
    pairs = _pairs([standing.algorithm for standing in comparison.standings], baseline)
    return [found[pair] for pair in pairs if pair in found]


def ranking(comparison: Comparison, report: Report) -> Table:
    columns: Columns[Standing] = {
        "#": lambda standing: str(standing.rank or MISSING),
        **who(phrases.outcomes_of(report, comparison)),
        phrases.heading(phrases.measure(comparison)): lambda standing: standing.score,
        "Not ranked": lambda standing: standing.unranked_because or "",
    }
    note = f"{IQM_MEANING} " * (len(comparison.environments) > 1) + "Intervals are 95%."
    return table(f"{phrases.scope(comparison)}: ranking", columns, comparison.standings, note)


def verdicts(comparison: Comparison, report: Report) -> Table:
    named = _named(report, comparison.environments)
    columns: Columns[Verdict] = {
        "Algorithm": lambda verdict: named[verdict.algorithm],
        "Against": lambda verdict: named[verdict.other],
        "Difference": lambda verdict: number(verdict.difference),
        "p": lambda verdict: phrases.p_value(verdict.adjusted_p_value),
        "Verdict": lambda verdict: verdict.verdict,
        "Seeds": lambda verdict: whole(verdict.seeds),
        "To settle": lambda verdict: "" if verdict.seeds else phrases.seeds_needed(verdict),
    }
    note = f"Differences in {phrases.measure(comparison)}; p is corrected by Holm's method over the whole report."
    if any(verdict.seeds for verdict in comparison.verdicts):
        note += " It allows for the rounds in which seeds were added; Seeds is the round of the test."
    return table(f"{phrases.scope(comparison)}: verdicts", columns, one_way(comparison, report.baseline), note)


def measures(report: Report, environment: str) -> Iterator[Table]:
    outcomes = [outcome for _, outcome in ranked_outcomes(report, environment)]
    note = "Means over runs, with 95% intervals."
    unequal = _about_budgets(comparisons_on(report, environment)[-1])
    threshold = "" if outcomes[0].threshold is None else f" The threshold is a return of {outcomes[0].threshold:.12g}."
    names: Columns[Outcome] = {**who(outcomes), "Runs": phrases.runs}
    final: Columns[Outcome] = {
        "Budget": budget,
        "Final return": lambda outcome: outcome.final_return,
        "Win rate": lambda outcome: outcome.final_win_rate,
        "Capped": lambda outcome: whole(sum(run.final_capped for run in outcome.runs) or None),
    }
    efficiency: Columns[Outcome] = {
        "Area under curve": lambda outcome: outcome.area_under_curve,
        "Steps to threshold": phrases.reached,
    }
    training: Columns[Outcome] = {
        "Mean return": lambda outcome: outcome.training_return,
        "Global win rate": lambda outcome: outcome.training_win_rate,
        "Seconds": lambda outcome: number(without_interval(outcome.train_seconds)),
        "Steps/s": lambda outcome: number(without_interval(outcome.steps_per_second)),
    }
    capped = " Capped counts final episodes that the cap cut." * any(r.final_capped for o in outcomes for r in o.runs)
    title = f"On {environment}{in_test(report.test)}"
    yield table(f"{title}: final policy", names | final, outcomes, note + unequal + capped)
    for topic, columns, remark in ("sample efficiency", efficiency, threshold), ("training episodes", training, ""):
        if not report.test and table("", columns, outcomes).rows:
            yield table(f"{title}: {topic}", names | columns, outcomes, note + unequal + remark)


def aggregates(report: Report) -> Table:
    scaled = {scale.environment for scale in report.scales}
    return table(
        f"Final normalised scores{in_test(report.test)}",
        {
            **who([outcome for outcome in report.outcomes if outcome.environment in scaled]),
            "IQM": lambda row: row.iqm,
            "Mean": lambda row: row.mean,
            "Median": lambda row: row.median,
            "Optimality gap": lambda row: row.optimality_gap,
        },
        sorted(report.aggregates, key=lambda row: -row.iqm.value),
        f"On {listed(scale.environment for scale in report.scales)}, with 95% stratified bootstrap intervals."
        + aggregate_limits(report),
    )


def improvement(report: Report) -> Table:
    ordered = {row.algorithm: row for row in sorted(report.aggregates, key=lambda row: -row.iqm.value)}
    named = _named(report, [scale.environment for scale in report.scales])
    return table(
        f"Probability of improvement{in_test(report.test)}",
        {
            "Algorithm": lambda pair: named[pair[0]],
            "Against": lambda pair: named[pair[1]],
            "Probability": lambda pair: ordered[pair[0]].probability_of_improvement[pair[1]],
        },
        _pairs(list(ordered), report.baseline),
        "That a run's final return beats one of the other's, on an environment drawn at random."
        + aggregate_limits(report),
    )


def scales(report: Report) -> Table:
    sources = {"reference": "reference scores", "observed": "the returns in this report"}
    return table(
        "Scales",
        {
            "Environment": lambda scale: scale.environment,
            "Score 0": lambda scale: apart([scale.low, scale.high])[0],
            "Score 1": lambda scale: apart([scale.low, scale.high])[1],
            "From": lambda scale: sources[scale.source],
        },
        report.scales,
    )


def failures(report: Report) -> Table:
    return table(
        "Failed runs",
        {
            "Algorithm": lambda pair: pair[0].algorithm,
            "Observation": lambda pair: pair[0].observation,
            "Scores": lambda pair: "imported" * pair[0].imported,
            "Environment": lambda pair: pair[0].environment,
            "Seed": lambda pair: str(pair[1].seed),
            "Run": lambda pair: pair[1].run_id,
            "Error": lambda pair: error_line(pair[1].error or ""),
        },
        [(outcome, run) for outcome in report.outcomes for run in outcome.runs if run.status == "failed"],
    )


def provenance(report: Report) -> Table:
    rows = tuple((name, "; ".join(values)) for name, values in report.provenance.items())
    return Table("Provenance", ("Item", "Value"), rows)


def table(
    title: str, columns: Mapping[str, Callable[[Row], str | Estimate | None]], rows: Sequence[Row], note: str = ""
) -> Table:
    """The estimates of a column are printed so that they can be compared. Columns with nothing to show are dropped."""
    kept = {}
    for name, cell in columns.items():
        given = [cell(row) for row in rows]
        scores = apart((None if isinstance(each, str) else each for each in given), share=name in _SHARES)
        cells = [each if isinstance(each, str) else score for each, score in zip(given, scores, strict=True)]
        if set(cells) - {"", MISSING}:
            kept[name] = cells
    return Table(title, tuple(kept), tuple(zip(*kept.values(), strict=True)), note)


def who(outcomes: Sequence[Outcome]) -> Columns[Any]:
    """The columns that say whose row it is, of those who have these outcomes."""
    imported = {outcome.algorithm for outcome in outcomes if outcome.imported}
    return {
        "Algorithm": lambda row: row.algorithm,
        "Observation": lambda row: row.observation,
        "Scores": lambda row: "imported" * (row.algorithm in imported),
    }


def budget(outcome: Outcome) -> str:
    return "unknown" if outcome.budget is None else whole(outcome.budget)


def without_interval(estimate: Estimate | None) -> Estimate | None:
    return estimate and Estimate(estimate.value, None, None)


def _named(report: Report, environments: Sequence[str]) -> dict[str, str]:
    """`ppo (pixels)`, or `ppo (pixels, imported)`: all that `who` says, in one cell."""
    facts: dict[str, dict[str, None]] = {name: {} for name in report.algorithms}
    for outcome in report.outcomes:
        if outcome.environment in environments:
            facts[outcome.algorithm] |= dict.fromkeys(
                filter(None, [outcome.observation, "imported" * outcome.imported])
            )
    return {name: f"{name} ({', '.join(known)})" if known else name for name, known in facts.items()}


def _pairs(ranked: Sequence[str], baseline: str | None) -> list[tuple[str, str]]:
    return [(second, first) if first == baseline else (first, second) for first, second in combinations(ranked, 2)]


def aggregate_limits(report: Report) -> str:
    """What makes the aggregates less than a fair comparison of all algorithms."""
    scaled = tuple(scale.environment for scale in report.scales)
    unequal = "".join(_about_budgets(each) for each in report.comparisons if each.environments == scaled)
    missing = [name for name in report.algorithms if all(row.algorithm != name for row in report.aggregates)]
    left_out = f" Left out, for lack of a full set of completed runs: {listed(missing)}."
    return unequal + left_out * bool(missing)


def _about_budgets(comparison: Comparison) -> str:
    return f" Budgets are {phrases.budgets(comparison)}." * comparison.unequal_budgets

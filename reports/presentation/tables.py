"""A report's tables as plain text, which the page, Markdown and LaTeX all show."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, TypeVar

from benchmark_core import Comparison, Outcome, Report, Standing, Table, Verdict

from . import phrases
from .phrases import MISSING, in_test, listed, with_interval

Row = TypeVar("Row")

IQM_MEANING = "The IQM score is the mean of the middle half of all runs' returns, normalised on each environment."
_WHO: dict[str, Callable[[Any], str]] = {
    "Algorithm": lambda row: row.algorithm,
    "Observation": lambda row: row.observation,
}


def results(report: Report) -> Iterator[Table]:
    """What a paper would print, the widest view first."""
    for comparison in report.comparisons:
        if len(comparison.environments) > 1:
            yield from (ranking(comparison), verdicts(comparison))
    if len(report.scales) > 1:
        yield from (aggregates(report), improvement(report), scales(report))
    for environment in report.environments:
        yield from measures(report, environment)
        for comparison in comparisons_on(report, environment):
            if comparison.shared_marks:
                yield ranking(comparison)
            yield verdicts(comparison)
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


def ranking(comparison: Comparison) -> Table:
    columns: dict[str, Callable[[Standing], str]] = {
        "#": lambda standing: str(standing.rank or MISSING),
        **_WHO,
        phrases.heading(phrases.measure(comparison)): lambda standing: with_interval(standing.score),
        "Not ranked": lambda standing: standing.unranked_because or "",
    }
    note = f"{IQM_MEANING} " * (len(comparison.environments) > 1) + "Intervals are 95%."
    return table(f"{phrases.scope(comparison)}: ranking", columns, comparison.standings, note)


def verdicts(comparison: Comparison) -> Table:
    """Each pair once, the higher-ranked algorithm first."""
    seen = {standing.algorithm: standing.observation for standing in comparison.standings}
    found = verdicts_by_pair(comparison)
    return table(
        f"{phrases.scope(comparison)}: verdicts",
        {
            "Algorithm": lambda verdict: f"{verdict.algorithm} ({seen[verdict.algorithm]})",
            "Against": lambda verdict: f"{verdict.other} ({seen[verdict.other]})",
            "Difference": lambda verdict: phrases.number(verdict.difference),
            "p": lambda verdict: phrases.p_value(verdict.adjusted_p_value),
            "Verdict": lambda verdict: verdict.verdict,
            "To settle": phrases.seeds_needed,
        },
        [found[pair] for pair in combinations(seen, 2) if pair in found],
        f"Differences in {phrases.measure(comparison)}; p is corrected by Holm's method over the whole report.",
    )


def measures(report: Report, environment: str) -> Iterator[Table]:
    outcomes = [outcome for _, outcome in ranked_outcomes(report, environment)]
    note = "Means over runs, with 95% intervals."
    unequal = " Budgets are unequal." * comparisons_on(report, environment)[-1].unequal_budgets
    threshold = "" if outcomes[0].threshold is None else f" The threshold is a return of {outcomes[0].threshold:g}."
    who = {**_WHO, "Runs": phrases.runs}
    final: dict[str, Callable[[Outcome], str]] = {
        "Budget": lambda outcome: f"{outcome.budget:,}",
        "Final return": lambda outcome: with_interval(outcome.final_return),
        "Win rate": lambda outcome: with_interval(outcome.final_win_rate, share=True),
        "Capped": lambda outcome: str(sum(run.final_capped for run in outcome.runs) or MISSING),
    }
    efficiency: dict[str, Callable[[Outcome], str]] = {
        "Area under curve": lambda outcome: with_interval(outcome.area_under_curve),
        "Steps to threshold": phrases.reached,
    }
    training: dict[str, Callable[[Outcome], str]] = {
        "Mean return": lambda outcome: with_interval(outcome.training_return),
        "Global win rate": lambda outcome: with_interval(outcome.training_win_rate, share=True),
        "Seconds": lambda outcome: phrases.point(outcome.train_seconds),
        "Steps/s": lambda outcome: phrases.point(outcome.steps_per_second),
    }
    capped = " Capped counts final episodes that the cap cut." * any(r.final_capped for o in outcomes for r in o.runs)
    yield table(f"On {environment}{in_test(report.test)}: final policy", who | final, outcomes, note + unequal + capped)
    if report.test:
        return
    yield table(f"On {environment}: sample efficiency", who | efficiency, outcomes, note + unequal + threshold)
    yield table(f"On {environment}: training episodes", who | training, outcomes, note + unequal)


def aggregates(report: Report) -> Table:
    return table(
        f"Final normalised scores{in_test(report.test)}",
        {
            **_WHO,
            "IQM": lambda row: with_interval(row.iqm),
            "Mean": lambda row: with_interval(row.mean),
            "Median": lambda row: with_interval(row.median),
            "Optimality gap": lambda row: with_interval(row.optimality_gap),
        },
        sorted(report.aggregates, key=lambda row: -row.iqm.value),
        f"On {listed(scale.environment for scale in report.scales)}, with 95% stratified bootstrap intervals."
        + aggregate_limits(report),
    )


def improvement(report: Report) -> Table:
    ordered = sorted(report.aggregates, key=lambda row: -row.iqm.value)
    return table(
        f"Probability of improvement{in_test(report.test)}",
        {
            "Algorithm": lambda pair: f"{pair[0].algorithm} ({pair[0].observation})",
            "Against": lambda pair: f"{pair[1].algorithm} ({pair[1].observation})",
            "Probability": lambda pair: with_interval(pair[0].probability_of_improvement[pair[1].algorithm], True),
        },
        list(combinations(ordered, 2)),
        "That a run's final return beats one of the other's, on an environment drawn at random."
        + aggregate_limits(report),
    )


def scales(report: Report) -> Table:
    sources = {"reference": "reference scores", "observed": "the returns in this report"}
    return table(
        "Scales",
        {
            "Environment": lambda scale: scale.environment,
            "Score 0": lambda scale: phrases.number(scale.low),
            "Score 1": lambda scale: phrases.number(scale.high),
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
            "Environment": lambda pair: pair[0].environment,
            "Seed": lambda pair: str(pair[1].seed),
            "Run": lambda pair: pair[1].run_id,
            "Error": lambda pair: (pair[1].error or "").strip().rpartition("\n")[2],
        },
        [(outcome, run) for outcome in report.outcomes for run in outcome.runs if run.status == "failed"],
    )


def settings(report: Report) -> Table:
    """One row for all the environments on which an algorithm has the same settings."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for outcome in sorted(report.outcomes, key=lambda outcome: report.algorithms.index(outcome.algorithm)):
        stack = max(len(run.group_seeds) for run in outcome.runs)
        shown = {"budget": outcome.budget, "tuning": outcome.tuning, **outcome.settings}
        shown["seeds_stacked"] = stack if stack > 1 else None
        text = "; ".join(f"{key}: {_flow(value)}" for key, value in shown.items() if value)
        groups.setdefault((outcome.algorithm, outcome.observation, text), []).append(outcome.environment)
    rows = tuple((name, seen, ", ".join(places), text) for (name, seen, text), places in groups.items())
    return Table("Settings", ("Algorithm", "Observation", "Environments", "Settings"), rows)


def provenance(report: Report) -> Table:
    rows = tuple((name, "; ".join(values)) for name, values in report.provenance.items())
    return Table("Provenance", ("Item", "Value"), rows)


def table(title: str, columns: Mapping[str, Callable[[Row], str]], rows: Sequence[Row], note: str = "") -> Table:
    """Columns with nothing to show are dropped."""
    cells = {name: [cell(row) for row in rows] for name, cell in columns.items()}
    kept = {name: column for name, column in cells.items() if set(column) - {"", MISSING}}
    return Table(title, tuple(kept), tuple(zip(*kept.values(), strict=True)), note)


def _flow(value: Any) -> str:
    """As a suite would write it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(part)}" for key, part in value.items()) + "}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def aggregate_limits(report: Report) -> str:
    """What makes the aggregates less than a fair comparison of all algorithms."""
    scaled = tuple(scale.environment for scale in report.scales)
    unequal = any(c.unequal_budgets for c in report.comparisons if c.environments == scaled)
    missing = [name for name in report.algorithms if all(row.algorithm != name for row in report.aggregates)]
    left_out = f" Left out, for lack of a full set of completed runs: {listed(missing)}."
    return " Budgets are unequal." * unequal + left_out * bool(missing)

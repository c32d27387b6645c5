"""One unrounded row for each algorithm on each environment."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO
from typing import Any

from benchmark_core import Estimate, Outcome, Report, Standing, Table, not_a_formula

from ..presentation import tables
from ..presentation.digits import MISSING, Number

_PLAIN = ("algorithm", "environment", "observation", "budget", "n_planned", "n_completed", "n_failed", "n_pending")
_THRESHOLD = ("threshold", "n_reached", "median_steps_to_threshold")
_ESTIMATES = (
    "final_return",
    "final_win_rate",
    "area_under_curve",
    "training_return",
    "training_win_rate",
    "train_seconds",
    "steps_per_second",
)


def render(report: Report) -> str:
    rows = [_row(report, *pair) for name in report.environments for pair in tables.ranked_outcomes(report, name)]
    return _written([rows[0], *(row.values() for row in rows)])


def render_table(table: Table) -> str:
    """For a spreadsheet: numbers are unrounded, and the ends of intervals have columns of their own."""
    columns: list[Sequence[Any]] = []
    for name, *cells in zip(table.columns, *table.rows, strict=True):
        estimates = [cell.estimate if isinstance(cell, Number) else None for cell in cells]
        texts = ["" if cell == MISSING else cell for cell in cells]
        columns.append([name, *(each.value if each else text for each, text in zip(estimates, texts, strict=True))])
        if any(each and each.low is not None for each in estimates):
            columns += [[f"{name} {end}", *(getattr(each, end, None) for each in estimates)] for end in ("low", "high")]
    return _written(zip(*columns, strict=True))


def _written(rows: Iterable[Iterable[Any]]) -> str:
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(not_a_formula, row) for row in rows)
    return text.getvalue()


def _row(report: Report, standing: Standing, outcome: Outcome) -> dict[str, Any]:
    row = {"suite": report.suite, **{name: getattr(outcome, name) for name in _PLAIN}, "rank": standing.rank}
    for name in _ESTIMATES:
        row |= _columns(name, getattr(outcome, name))
    row |= {name: getattr(outcome, name) for name in _THRESHOLD}
    fairest = tables.comparisons_on(report, outcome.environment)[0]
    mark = (fairest.shared_marks or {}).get(outcome.environment)
    score = next(other.score for other in fairest.standings if other.algorithm == outcome.algorithm)
    return row | {
        "shared_mark": mark,
        **_columns("shared_mark_return", score if mark else None),
        "final_capped": sum(run.final_capped for run in outcome.runs),
        "n_stale": sum(run.stale for run in outcome.runs),
        **({"test": report.test} if report.test else {}),
        **({"imported": outcome.imported} if any(each.imported for each in report.outcomes) else {}),
    }


def _columns(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    values = (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))

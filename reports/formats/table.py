"""The comparison for a terminal: plain text that cuts nothing."""

import shutil
import textwrap
from collections.abc import Callable, Iterator

from rich.cells import cell_len, set_cell_size

from benchmark_core import Outcome, Report, Standing, Table, printable

from ..presentation import phrases, tables
from ..presentation.phrases import MISSING

_GAP = "  "


def render(report: Report) -> str:
    width = shutil.get_terminal_size().columns

    def wrapped(text: str, lead: str = "") -> str:
        indent = " " * len(lead)
        return textwrap.fill(
            printable(text), width, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False
        )

    blocks = [
        wrapped(table.title) + "\n" + "\n\n".join(_grids(table, width)) for table in _tables(report) if table.rows
    ]
    notes = "\n".join(wrapped(note, "* ") for note in report.notes)
    return "\n\n".join(filter(None, [*blocks, notes, *map(wrapped, report.answer)])) + "\n"


def _tables(report: Report) -> Iterator[Table]:
    """An environment on which nothing has run yet, as after `--only`, is left to the note on pending runs."""
    begun = {outcome.environment for outcome in report.outcomes if outcome.n_pending < outcome.n_planned}
    for environment in report.environments:
        if environment in begun or not begun:
            yield _final(report, environment)
    for comparison in report.comparisons:
        if comparison.shared_marks or len(comparison.environments) > 1:
            yield tables.ranking(comparison)
    yield from report.sections


def _final(report: Report, environment: str) -> Table:
    rows = tables.ranked_outcomes(report, environment)
    first = rows[0][1]
    unequal = tables.comparisons_on(report, environment)[-1].unequal_budgets
    columns: dict[str, Callable[[tuple[Standing, Outcome]], str]] = {
        "#": lambda row: str(row[0].rank or MISSING),
        "Algorithm": lambda row: row[1].algorithm,
        "Observation": lambda row: row[1].observation,
        "Budget": lambda row: f"{row[1].budget:,}" if unequal else "",
        "Runs": lambda row: phrases.runs(row[1]),
        "Return [95%]": lambda row: phrases.with_interval(row[1].final_return),
        "Wins": lambda row: phrases.point(row[1].final_win_rate, share=True),
        "Reached, median": lambda row: _reached(row[1]),
    }
    budget = "unequal budgets" if unequal else f"{first.budget:,} steps"
    title = f"On {environment}{phrases.in_test(report.test)}, after {budget}"
    if first.threshold is not None:
        title += f"; the threshold is {first.threshold:g}"
    return tables.table(title, columns, rows)


def _reached(outcome: Outcome) -> str:
    return phrases.reached(outcome).replace(" of ", "/").replace(" reached", "").replace("; median", " at")


def _grids(table: Table, width: int) -> Iterator[str]:
    """Columns that do not fit go to a further grid, beside the names again; unless even that would not fit."""
    columns = [_aligned(header, cells) for header, *cells in zip(table.columns, *table.rows, strict=True)]
    names = columns[: table.columns.index("Observation") + 1 if "Observation" in table.columns else 1]
    others = columns[len(names) :]

    def fit(*group: list[str]) -> bool:
        return cell_len(_GAP.join(column[0] for column in group)) <= width

    splitting_helps = all(fit(*names, column) for column in others)
    groups = [names.copy()]
    for column in others:
        if splitting_helps and not fit(*groups[-1], column):
            groups.append(names.copy())
        groups[-1].append(column)
    for group in groups:
        yield "\n".join(_GAP.join(line).rstrip() for line in zip(*group, strict=True))


def _aligned(header: str, cells: list[str]) -> list[str]:
    lines = [printable(text) for text in (header, *cells)]
    width = max(map(cell_len, lines))
    return [set_cell_size(line, width) for line in (lines[0], "-" * width, *lines[1:])]

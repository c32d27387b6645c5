"""The comparison for a terminal: plain text that cuts nothing. The end stays on screen, so the answer comes there."""

import shutil
import textwrap
from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size

from benchmark_core import Outcome, Report, Table, printable

from ..presentation import phrases, tables
from ..presentation.digits import MISSING
from ..presentation.layout import column_groups
from ..presentation.phrases import Caveat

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
    remarks = "\n".join(wrapped(note, "- ") for note in report.notes if not isinstance(note, Caveat))
    caveats = "\n".join(wrapped(note, "* ") for note in report.notes if isinstance(note, Caveat))
    return "\n\n".join(filter(None, [*blocks, remarks, *map(wrapped, report.answer), caveats])) + "\n"


def _tables(report: Report) -> Iterator[Table]:
    """An environment on which nothing has run yet, as after `--only`, is left to the note on pending runs."""
    begun = {outcome.environment for outcome in report.outcomes if outcome.n_pending < outcome.n_planned}
    for environment in report.environments:
        if environment in begun or not begun:
            yield _final(report, environment)
    for comparison in report.comparisons:
        if comparison.shared_marks or len(comparison.environments) > 1:
            yield tables.ranking(comparison, report)
    yield from report.sections


def _final(report: Report, environment: str) -> Table:
    rows = tables.ranked_outcomes(report, environment)
    outcomes, ranks = [outcome for _, outcome in rows], {standing.algorithm: standing.rank for standing, _ in rows}
    first = outcomes[0]
    final = tables.comparisons_on(report, environment)[-1]
    columns: tables.Columns[Outcome] = {
        "#": lambda outcome: str(ranks[outcome.algorithm] or MISSING),
        **tables.who(outcomes),
        "Budget": lambda outcome: tables.budget(outcome) if final.unequal_budgets else "",
        "Runs": phrases.runs,
        "Return [95%]": lambda outcome: outcome.final_return,
        "Wins": lambda outcome: tables.without_interval(outcome.final_win_rate),
        "Reached, median": _reached,
    }
    budget = f"{phrases.budgets(final)} budgets" if final.unequal_budgets else phrases.steps(first.budget)
    title = f"On {environment}{phrases.in_test(report.test)}, after {budget}"
    if first.threshold is not None:
        title += f"; the threshold is {first.threshold:.12g}"
    return tables.table(title, columns, outcomes)


def _reached(outcome: Outcome) -> str:
    return phrases.reached(outcome).replace(" of ", "/").replace(" reached", "").replace("; median", " at")


def _grids(table: Table, width: int) -> Iterator[str]:
    columns = [_aligned(header, cells) for header, *cells in zip(table.columns, *table.rows, strict=True)]
    for group in column_groups(table, [cell_len(column[0] + _GAP) for column in columns], width + len(_GAP)):
        yield "\n".join(_GAP.join(line).rstrip() for line in zip(*(columns[index] for index in group), strict=True))


def _aligned(header: str, cells: list[str]) -> list[str]:
    lines = [printable(text) for text in (header, *cells)]
    width = max(map(cell_len, lines))
    return [set_cell_size(line, width) for line in (lines[0], "-" * width, *lines[1:])]

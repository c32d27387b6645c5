"""The report as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from benchmark_core import Report, Table, printable

from ..presentation import tables
from ..presentation.digits import Number

# Inline markup, and what would turn brackets into a link. No line starts with a label, so none can start a block.
_MARKUP = re.compile(r"[\\`*_<>|&~$#]|(?<=\])[(:]")


def render(report: Report) -> str:
    main, *others = tables.results(report)
    blocks = [
        f"# {escape(report.suite)}",
        _table(main),
        "## Answer",
        *map(escape, report.answer),
        "\n".join(f"- {escape(note)}" for note in report.notes),
        *(_table(table) for table in (*others, tables.provenance(report)) if table.rows),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _cell(cell: str) -> str:
    return f"**{cell.point}** {cell.interval}" if isinstance(cell, Number) and cell.bold else escape(cell)


def _table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(_cell, cells))} |"

    lines = [line(table.columns), "|---" * len(table.columns) + "|", *map(line, table.rows)]
    return "\n\n".join(filter(None, [f"## {escape(table.title)}", "\n".join(lines), escape(table.note)]))

"""The report as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from benchmark_core import Report, Table, printable

from ..presentation import tables

# Inline markup, and what would turn brackets into a link. No line starts with a label, so none can start a block.
_MARKUP = re.compile(r"[\\`*_<>|&~$#]|(?<=\])[(:]")


def render(report: Report) -> str:
    blocks = [
        f"# {escape(report.suite)}",
        *map(escape, report.answer),
        "\n".join(f"- {escape(note)}" for note in report.notes),
        *(_table(table) for table in (*tables.results(report), tables.provenance(report)) if table.rows),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    lines = [line(table.columns), "|---" * len(table.columns) + "|", *map(line, table.rows)]
    return "\n\n".join(filter(None, [f"## {escape(table.title)}", "\n".join(lines), escape(table.note)]))

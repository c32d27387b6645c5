"""Printing rows: as a table for people, or as CSV or JSON for programs."""

import csv
import json
import math
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from ..plugin.text import not_a_formula, printable


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], wrap: bool = False) -> None:
    """With `wrap`, the last column flows to fit a terminal. Nothing is ever cut."""
    rows = list(rows)
    cells = [[_shown(value) for value in row] for row in rows]
    numeric = [all(_is_number(row[i]) or row[i] is None for row in rows) for i in range(len(columns))]
    if wrap and sys.stdout.isatty():
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column in columns:
            table.add_column(Text(column), overflow="fold")
        for row in cells:
            table.add_row(*map(Text, row))
        Console().print(table)
        return
    widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
    for row in [list(columns), ["─" * width for width in widths], *cells]:
        padded = (c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True))
        print("  ".join(padded).rstrip())


def print_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in [columns, *rows]:
        writer.writerow(_to_json(v) if isinstance(v, list | dict | bool) else not_a_formula(v) for v in row)


def print_json(value: Any) -> None:
    print(_to_json(value))


def _to_json(value: Any) -> str:
    return json.dumps(_finite(value), default=lambda v: float(v) if isinstance(v, Decimal) else str(v))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, and null would hide them; so they become text."""
    if isinstance(value, dict):
        return {key: _finite(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(part) for part in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) < 1e6 or abs(value) > 1e15 else f"{value:.0f}"
    if value is None:
        return "NULL"
    return printable(_to_json(value) if isinstance(value, list | dict | bool) else str(value))

"""Fitting a table to a page or a terminal."""

from collections.abc import Sequence
from dataclasses import replace

from benchmark_core import Table

from .digits import Number
from .looks import Looks

_NAMING = ("#", "Algorithm", "Against", "Observation", "Scores", "Environment", "Steps")


def with_short_labels(table: Table, looks: Looks) -> Table:
    """If that changes any, the note says what their initials stand for."""

    def short(texts: Sequence[str]) -> tuple[str, ...]:
        return tuple(text if isinstance(text, Number) else looks.shorten(text) for text in texts)

    title, note = short([table.title, table.note])
    shorter = Table(title, short(table.columns), tuple(map(short, table.rows)), note)
    return (
        replace(shorter, note=f"{note} In labels, {looks.key}.".strip()) if looks.key and shorter != table else shorter
    )


def column_groups(table: Table, widths: Sequence[float], most: float) -> list[list[int]]:
    """Columns that do not fit go to a further group, beside the names again; unless even that would not fit."""
    count = next((index for index, name in enumerate(table.columns) if index and name not in _NAMING), len(widths))
    names, others = list(range(count)), range(count, len(widths))

    def fit(*group: int) -> bool:
        return sum(widths[index] for index in group) <= most

    splitting_helps = all(fit(*names, index) for index in others)
    groups = [names.copy()]
    for index in others:
        if splitting_helps and not fit(*groups[-1], index):
            groups.append(names.copy())
        groups[-1].append(index)
    return groups

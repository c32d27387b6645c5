"""SQL from Python."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb

from ..errors import InputError
from .access import read_results


class Rows(list[dict[str, Any]]):
    """A dict for each row. `pandas.DataFrame(rows)` takes it as it is."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        super().__init__(dict(zip(columns, row, strict=True)) for row in rows)
        self.columns = list(columns)


def sql(query: str, results: str | Path = "results", parameters: Sequence[Any] = ()) -> Rows:
    """Run a read-only query on a results folder or a `.duckdb` file. Each `?` in it takes one of `parameters`."""

    def ask(connection: duckdb.DuckDBPyConnection) -> tuple[Any, list[Any]]:
        cursor = connection.execute(query, parameters)
        return (cursor.description, cursor.fetchall()) if cursor else ([], [])

    try:
        description, rows = read_results(results, ask)
    except duckdb.Error as error:
        raise InputError(f"query: {error}") from None
    names: list[str] = []
    for name, *_ in description:
        names.append(next(n for n in (name, *(f"{name}_{i}" for i in range(1, len(names) + 1))) if n not in names))
    found = Rows(names, rows)
    for name in [name for name, column in zip(names, description, strict=True) if str(column[1]) == "JSON"]:
        for row in found:
            row[name] = row[name] and json.loads(row[name])
    return found

"""A suite's runs, as read from the public views."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from benchmark_core import Source

from ..statistics.intervals import Array
from .labels import parts_of

TRAINING_SPANS = 50
MOST_METRICS = 30
"""Of one pair. Those that it logged most often are kept."""

Columns = dict[str, Array]


@dataclass(frozen=True)
class StoredRun:
    """A row of sql/runs.sql, with its rows of the other queries. NULL has become NaN in those."""

    row: dict[str, Any]
    evaluations: Columns
    training: Columns
    metrics: dict[str, Columns] = field(default_factory=dict)


class Origin(NamedTuple):
    """A pair's labels in its own suite."""

    algorithm: str
    environment: str
    environment_code: dict[str, str]
    """Empty unless one of its runs was trained here."""


def origins_of(runs: Sequence[StoredRun]) -> dict[tuple[str, str], Origin]:
    """By the pair's labels in the report."""
    rows = sorted((run.row for run in runs), key=lambda row: row["environment_code"] is not None)
    return {
        labels: Origin(row["own_algorithm"], row["own_environment"], json.loads(row["environment_code"] or "{}"))
        for labels, row in {(row["algorithm"], row["environment"]): row for row in rows}.items()
    }


def read_sources(connection: DuckDBPyConnection) -> tuple[Source, ...]:
    query = "SELECT suite, suite_text, stored_name, imported, left_out FROM report_suites ORDER BY place"
    return tuple(
        Source(name, text, () if imported else parts_of(stored_name)[1], imported, left_out)
        for name, text, stored_name, imported, left_out in connection.execute(query).fetchall()
    )


def read_runs(connection: DuckDBPyConnection, suite: str) -> list[StoredRun]:
    rows = _rows(connection, "runs", suite=suite)
    ids = [row["run_id"] for row in rows]
    evaluations = _by_run(connection.execute(_query("evaluations"), {"suite": suite}), ids)
    spans = {"suite": suite, "spans": TRAINING_SPANS}
    metrics: dict[str, dict[str, Columns]] = defaultdict(dict)
    with _one_thread(connection):
        training = _by_run(connection.execute(_query("training"), spans), ids)
        logged = connection.execute(_query("metrics"), spans | {"most": MOST_METRICS}).fetchall()
    for run_id, name, steps, means in logged:
        metrics[run_id][name] = {"step": np.array(steps, float), "value": np.array(means, float)}
    return [StoredRun(*parts) for parts in zip(rows, evaluations, training, map(metrics.__getitem__, ids), strict=True)]


def read_trials(connection: DuckDBPyConnection) -> dict[tuple[str, str], list[dict[str, Any]]]:
    """By the labels of the pair that they tuned."""
    trials = defaultdict(list)
    for row in _rows(connection, "trials"):
        trials[row["algorithm"], row["environment"]].append(row)
    return trials


def read_tested_runs(connection: DuckDBPyConnection, suite: str, test: str) -> list[StoredRun]:
    """The runs that have this test, with it as their only evaluation. Their training was in another game."""
    tests = {row["run_id"]: row for row in _rows(connection, "tests", suite=suite, test=test)}
    rows = [row | tests[row["run_id"]] for row in _rows(connection, "runs", suite=suite) if row["run_id"] in tests]
    sources = {"step": "budget", "mean_return": "final_return", "capped": "capped"}
    return [
        StoredRun(
            row,
            {name: np.array([row[key]] * (row["status"] == "completed"), float) for name, key in sources.items()},
            dict.fromkeys(("episodes", "returns", "wins"), np.empty(0)),
        )
        for row in rows
    ]


def read_extremes(
    connection: DuckDBPyConnection, suite: str, test: str | None
) -> dict[tuple[str, str], tuple[float, float]]:
    rows = connection.execute(_query("extremes"), {"suite": suite, "test": test}).fetchall()
    return {(run_id, source): (low, high) for run_id, source, low, high in rows}


def read_test_names(connection: DuckDBPyConnection, suite: str) -> list[str]:
    query = "SELECT DISTINCT test FROM tests WHERE suite = ? ORDER BY test"
    return [name for (name,) in connection.execute(query, [suite]).fetchall()]


def read_suite(connection: DuckDBPyConnection, suite: str) -> tuple[str | None, str]:
    """The baseline and the text of the suite."""
    [(baseline, text)] = connection.execute(
        "SELECT baseline, suite_text FROM suites WHERE suite = ?", [suite]
    ).fetchall()
    return baseline, text or ""


@contextmanager
def _one_thread(connection: DuckDBPyConnection) -> Iterator[None]:
    """Several threads add in a different order each time, and the same file must give the same report."""
    [(threads,)] = connection.execute("SELECT current_setting('threads')").fetchall()
    connection.execute("SET threads = 1")
    try:
        yield
    finally:
        connection.execute("SET threads = ?", [threads])


def _rows(connection: DuckDBPyConnection, query: str, **parameters: str) -> list[dict[str, Any]]:
    cursor = connection.execute(_query(query), parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def _query(name: str) -> str:
    return (files(__package__) / "sql" / f"{name}.sql").read_text(encoding="utf-8")


def _by_run(cursor: DuckDBPyConnection, ids: list[str]) -> list[Columns]:
    """Split a result that is ordered by `run_id`."""
    fetched = cursor.fetchnumpy()
    found, starts, counts = np.unique(np.asarray(fetched.pop("run_id"), str), return_index=True, return_counts=True)
    places = {run: slice(start, start + count) for run, start, count in zip(found, starts, counts, strict=True)}
    columns: Columns = {name: np.ma.filled(np.ma.asarray(values, float), np.nan) for name, values in fetched.items()}
    return [{name: values[places.get(run, slice(0))] for name, values in columns.items()} for run in ids]

"""Loading a results folder's plans and records into DuckDB."""

import json
from contextlib import closing
from typing import Any

import duckdb
import numpy as np
from filelock import FileLock

from ..records.record import read_tables
from .damage import trouble_with
from .database import (
    PATIENCE,
    Connection,
    Held,
    Unavailable,
    connect,
    create,
    not_yet_loaded,
    script,
    set_aside,
)
from .folder import ResultsFolder, new_name, publish
from .records import Records, Stored, read_plans

_ROWS_AT_ONCE = 500_000


def update_database(results: ResultsFolder, patience: float = PATIENCE) -> str | None:
    """Bring the file up to date, or raise `Unavailable`. A damaged file is set aside, and the news of it returned."""
    try:
        _update(results, patience)
    except Unavailable as error:
        if (trouble := trouble_with(results.database)) != "damaged":
            raise Held(str(error)) if trouble == "held" else error from None
        kept = set_aside(results)
        _update(results, patience)
        return f"{results.database} was damaged, and has been rebuilt from the records; the old file is {kept}"
    return None


def _update(results: ResultsFolder, patience: float) -> None:
    try:
        if not results.database.exists():
            _create_once(results)
        with closing(connect(results.database, read_only=False, patience=patience)) as connection:
            load(connection, results)
    except (OSError, duckdb.Error) as error:
        raise Unavailable(str(error)) from error


def _create_once(results: ResultsFolder) -> None:
    results.staging.mkdir(exist_ok=True)
    with FileLock(results.staging / "database.lock"):
        if not results.database.exists():
            results.database.with_suffix(".duckdb.wal").unlink(missing_ok=True)  # left by a file that was deleted
            create(draft := results.staging / f"{new_name()}.duckdb")
            publish(draft, results.database)


def load(connection: Connection, results: ResultsFolder) -> None:
    """Add what the database lacks, in one transaction."""
    plans, jobs = not_yet_loaded(connection, results)
    if not plans and not jobs:
        return
    connection.begin()
    for name, plan in read_plans(results, plans):
        _load_plan(connection, name, plan)
    if attempts := Records(results).read(jobs):
        _load_tables(connection, _load_records(connection, attempts))
    connection.commit()


def _load_plan(connection: Connection, name: str, plan: dict[str, Any]) -> None:
    _insert(connection, "plans", [{**plan, "plan": name, "pairs": None}])
    runs = [{**pair, **run, "runs": None} for pair in plan["pairs"] for run in pair["runs"]]
    _insert(connection, "planned_runs", [{**run, "plan": name, "position": i} for i, run in enumerate(runs)])


def _load_records(connection: Connection, attempts: list[Stored]) -> list[Stored]:
    """Returns the attempts that count: those that are their run's latest."""
    paths = ["/".join(attempt.folder.parts[-3:]) for attempt in attempts]
    earlier = dict(connection.execute("SELECT run_id, record FROM stored_data.records WHERE NOT replaced").fetchall())
    latest = dict(earlier)
    for attempt, path in zip(attempts, paths, strict=True):
        latest[attempt.record.run_id] = max(path, latest.get(attempt.record.run_id, ""))
    if retried := [run_id for run_id, path in earlier.items() if latest[run_id] != path]:
        connection.execute("SET VARIABLE retried = ?", [retried]).execute(script("supersede.sql"))
    rows = [
        attempt.record.model_dump(mode="json", exclude={"settings", "code"})
        | {"record": path, "replaced": latest[attempt.record.run_id] != path}
        for attempt, path in zip(attempts, paths, strict=True)
    ]
    _insert(connection, "records", rows)
    return [attempt for attempt, row in zip(attempts, rows, strict=True) if not row["replaced"]]


def _load_tables(connection: Connection, attempts: list[Stored]) -> None:
    batch: dict[str, dict[str, np.ndarray]] = {}
    rows = 0
    for attempt in attempts:
        tables = batch[attempt.record.run_id] = read_tables(attempt.folder)
        rows += len(tables["episodes"]) + len(tables["metrics"]) + tables["evaluations"]["returns"].size
        if rows < _ROWS_AT_ONCE and attempt is not attempts[-1]:
            continue
        for table in ("episodes", "metrics"):
            _insert_arrays(connection, table, {run_id: tables[table] for run_id, tables in batch.items()})
        evaluations = [
            dict(zip(tables["evaluations"].dtype.names or (), row, strict=True), run_id=run_id)
            for run_id, tables in batch.items()
            for row in tables["evaluations"].tolist()
        ]
        _insert(connection, "evaluations", evaluations)
        batch, rows = {}, 0


def _insert(connection: Connection, table: str, rows: list[dict[str, Any]]) -> None:
    """Rows go over as one JSON text, which is far quicker than binding them. Keys that are not columns are ignored."""
    columns = connection.table(f"stored_data.{table}").description
    structure = json.dumps([{name: str(kind) for name, kind, *_ in columns}])
    statement = f"INSERT INTO stored_data.{table} SELECT unnest(from_json(?, '{structure}'), max_depth := 2)"
    connection.execute(statement, [json.dumps(rows, default=np.ndarray.tolist)])


def _insert_arrays(connection: Connection, table: str, arrays: dict[str, np.ndarray]) -> None:
    """For the long tables: DuckDB scans the arrays where they lie."""
    names = next(iter(arrays.values())).dtype.names or ()
    columns = {name: np.concatenate([array[name] for array in arrays.values()]) for name in names}
    runs = np.repeat(np.arange(1, len(arrays) + 1), [len(array) for array in arrays.values()])
    if not len(runs):
        return
    # The scan reads NaN as NULL.
    selected = ", ".join(f"coalesce({name}, 'NaN')" if columns[name].dtype == float else name for name in names)
    connection.register("arrays", {"run": runs, **columns})
    connection.execute(f"INSERT INTO stored_data.{table} SELECT (?)[run], {selected} FROM arrays", [list(arrays)])
    connection.unregister("arrays")

"""Loading a results folder's plans and records into DuckDB."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from typing import Any

import duckdb
import numpy as np
from filelock import FileLock

from ..records.tables import read_evaluations, read_pieces
from .damage import QUERY_ERRORS, trouble_with
from .database import (
    PATIENCE,
    Connection,
    Held,
    Unavailable,
    connect,
    create,
    create_schema,
    is_current,
    not_yet_loaded,
    script,
    set_aside,
)
from .folder import ResultsFolder, new_name, publish
from .imports import is_whole
from .records import Records, Stored, read_plans

_ROWS_AT_ONCE = 250_000
_MEMORY = "160MB"
"""What DuckDB may keep of the file while it loads. It would otherwise keep all that it writes."""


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
            if not is_current(connection):
                create_schema(connection)
            connection.execute(f"SET memory_limit = '{_MEMORY}'")
            try:
                load(connection, results)
            finally:
                with suppress(duckdb.Error):
                    # Closing would checkpoint without the limit, which other connections of this process share.
                    connection.execute("CHECKPOINT; RESET memory_limit")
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
    """Add what the database lacks, in one transaction. If that fails, whatever cannot be loaded is left out alone."""
    plan_names, jobs = not_yet_loaded(connection, results)
    plans, attempts = list(read_plans(results, plan_names)), Records(results, policies=False).read(jobs)
    if not (plans or attempts) or not _load_together(connection, results, plans, attempts):
        return
    parts: list[Any] = [(results.plans / f"{plan[0]}.json", [plan], []) for plan in plans]
    for path, *part in parts + [(attempt.folder, [], [attempt]) for attempt in attempts]:
        if error := _load_together(connection, results, *part):
            warnings.warn(
                f"{path} cannot be loaded, and is left out ({error}); delete it, and run its suite again", stacklevel=1
            )


def _load_together(connection: Connection, results: ResultsFolder, plans: Any, attempts: Any) -> str | None:
    """Returns what is wrong with them, if anything is. Trouble with the database itself is raised."""
    connection.begin()
    try:
        for name, plan in plans:
            _load_plan(connection, name, plan)
            if plan.get("scores"):
                _load_import(connection, results, plan)
        if attempts:
            _load_tables(connection, _load_records(connection, attempts))
    except Exception as error:
        is_interrupt = type(error) is RuntimeError  # as DuckDB passes one on
        if is_interrupt or (isinstance(error, duckdb.Error) and not isinstance(error, QUERY_ERRORS)):
            raise
        connection.rollback()
        return repr(error)[:200]
    connection.commit()
    return None


def _load_plan(connection: Connection, name: str, plan: dict[str, Any]) -> None:
    _insert(connection, "plans", [{**plan, "plan": name, "pairs": None}])
    runs = [{**pair, **run, "runs": None, "tests": None} for pair in plan["pairs"] for run in pair["runs"]]
    _insert(connection, "planned_runs", [{**run, "plan": name, "position": i} for i, run in enumerate(runs)])
    tests = [test for pair in plan["pairs"] for test in pair.get("tests", ())]
    _insert(connection, "planned_tests", [{**t, **run, "runs": None, "plan": name} for t in tests for run in t["runs"]])


def _load_import(connection: Connection, results: ResultsFolder, plan: dict[str, Any]) -> None:
    if not is_whole(file := results.imports / plan["scores"]):
        raise ValueError(f"{file} is missing or damaged")
    connection.execute(script("import.sql"), {"file": str(file.resolve())})
    known = {run_id for (run_id,) in connection.execute("SELECT run_id FROM stored_data.records").fetchall()}
    runs = (run for pair in plan["pairs"] for run in pair["runs"] if run["training_id"] not in known)
    stored = {"record": f"imports/{file.name}", "replaced": False}
    _insert(connection, "records", [run | stored | {"run_id": run["training_id"]} for run in runs])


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
        | {"environment_code": attempt.record.environment_code}
        for attempt, path in zip(attempts, paths, strict=True)
    ]
    _insert(connection, "records", rows)
    return [attempt for attempt, row in zip(attempts, rows, strict=True) if not row["replaced"]]


def _load_tables(connection: Connection, attempts: list[Stored]) -> None:
    for table in ("episodes", "metrics"):
        pieces = ((each.record.run_id, piece) for each in attempts for piece in read_pieces(each.folder, table))
        for batch in _batches(pieces, lambda item: len(item[1]["step"])):
            _insert_arrays(connection, table, batch)
    tables = ((each.record.run_id, read_evaluations(each.folder)) for each in attempts)
    for batch in _batches(tables, lambda item: item[1]["returns"].size):
        rows = [(run_id, zip(table.dtype.names, row, strict=True)) for run_id, table in batch for row in table.tolist()]
        _insert(connection, "evaluations", [dict(row, run_id=run_id) for run_id, row in rows])


def _batches(items: Iterable[Any], size: Callable[[Any], int]) -> Iterator[list[Any]]:
    batch, rows = [], 0
    for item in items:
        batch.append(item)
        if (rows := rows + size(item)) >= _ROWS_AT_ONCE:
            yield batch
            batch, rows = [], 0
    if rows:
        yield batch


def _insert(connection: Connection, table: str, rows: list[dict[str, Any]]) -> None:
    """Rows go over as one JSON text, which is far quicker than binding them. Keys that are not columns are ignored."""
    columns = connection.table(f"stored_data.{table}").description
    structure = json.dumps([{name: str(kind) for name, kind, *_ in columns}])
    statement = f"INSERT INTO stored_data.{table} SELECT unnest(from_json(?, '{structure}'), max_depth := 2)"
    connection.execute(statement, [json.dumps(rows, default=np.ndarray.tolist)])


def _insert_arrays(connection: Connection, table: str, pieces: list[tuple[str, dict[str, Any]]]) -> None:
    """For the long tables: DuckDB scans the arrays where they lie. Text goes over as indexes into one list."""
    texts = [run_id for run_id, _ in pieces]
    for number, (_, piece) in enumerate(pieces, 1):
        piece["run_id"] = np.full(len(piece["step"]), number)
        if "names" in piece:
            piece["name"] = piece["name"] + len(texts) + 1
            texts += piece.pop("names").tolist()
    arrays = {name: np.concatenate([piece[name] for _, piece in pieces]) for name in pieces[0][1]}
    forms = {"run_id": "$1[{}]", "name": "$1[{}]", "f": "coalesce({}, 'NaN')"}  # the scan reads NaN as NULL
    selected = (f"{forms.get(n, forms.get(c.dtype.kind, '{}')).format(n)} AS {n}" for n, c in arrays.items())
    # DuckDB finds `arrays` among this function's variables. Had it been registered, the transaction would keep it.
    connection.execute(f"INSERT INTO stored_data.{table} BY NAME SELECT {', '.join(selected)} FROM arrays", [texts])

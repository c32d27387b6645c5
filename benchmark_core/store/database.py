"""Opening and creating the DuckDB file.

DuckDB allows one writer or many readers, across processes. So whoever opens the file does so briefly, and waits a
little for the others.
"""

import time
import tomllib
import zlib
from contextlib import closing, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection

from ..records.format import FORMAT_VERSION, check_format
from .folder import ResultsFolder, move, new_name

PATIENCE = 1.5
"""The seconds to wait for another process's load or query."""
_HERE = Path(__file__).parent


class Unavailable(Exception):
    """The file cannot be opened now."""


class Held(Unavailable):
    """Another program has the file open."""


def connect(file: Path, read_only: bool, patience: float = PATIENCE) -> Connection:
    deadline = time.monotonic() + patience
    while True:
        try:
            return _checked(duckdb.connect(file.resolve(), read_only=read_only), file)
        except duckdb.Error as error:
            if time.monotonic() >= deadline or not file.is_file():
                raise Unavailable(str(error)) from error
            time.sleep(0.02)


def refuse_newer_format(results: ResultsFolder) -> None:
    """Call before writing to a folder. A database that is missing, held or damaged is no obstacle."""
    with suppress(Unavailable):
        connect(results.database, read_only=True, patience=0).close()


def set_aside(results: ResultsFolder) -> str:
    """Keep a damaged file under another name, which is returned."""
    kept = results.database.with_name(f"damaged-{new_name()}.duckdb")
    for suffix in (".duckdb", ".duckdb.wal"):
        if (file := results.database.with_suffix(suffix)).exists():
            move(file, kept.with_suffix(suffix))
    return kept.name


def scratch_database() -> Connection:
    return _offline(duckdb.connect())


def in_memory() -> Connection:
    connection = scratch_database()
    create_schema(connection)
    return connection


def create(file: Path) -> None:
    # With DuckDB 2's default, the file would not open in DuckDB 1. The choice stays with the file.
    with closing(duckdb.connect(file.resolve(), config={"storage_compatibility_version": "v1.2.0"})) as connection:
        create_schema(connection)


def is_current(connection: Connection) -> bool:
    return connection.execute("FROM stored_data.format").fetchall() == [_edition()]


def _schema() -> str:
    return "".join(map(script, ("schema.sql", "labels.sql", "views.sql")))


def _edition() -> tuple[int, int]:
    """With the checksum, a view can be mended or added without a new format."""
    return FORMAT_VERSION, zlib.crc32(_schema().encode())


def create_schema(connection: Connection) -> None:
    """Bring a new file, or one of an earlier format, to this format. Tables that its owner has added are left alone."""
    connection.begin()
    connection.execute(_schema())
    connection.execute("DELETE FROM stored_data.format").execute(
        "INSERT INTO stored_data.format VALUES (?, ?)", _edition()
    )
    comments = tomllib.loads(script("comments.toml"))
    statements = []
    for schema, table, kind, columns in connection.execute(script("tables.sql")).fetchall():
        if own := comments["tables"].get(table if schema == "main" else f"{schema}.{table}"):
            statements.append(f"COMMENT ON {kind} {schema}.{table} IS {_quoted(own['about'])}")
            for column in columns:
                comment = own.get(column) or comments["columns"][column]
                statements.append(f'COMMENT ON COLUMN {schema}.{table}."{column}" IS {_quoted(comment)}')
    connection.execute(";".join(statements))
    connection.commit()


def not_yet_loaded(connection: Connection, results: ResultsFolder) -> tuple[list[str], list[str]]:
    """The names of the plans, and of the jobs, that the folder has and the database lacks."""
    loaded = {name for (name,) in connection.execute(script("loaded.sql")).fetchall()}
    return [n for n in results.plan_names() if n not in loaded], [n for n in results.job_names() if n not in loaded]


def script(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _checked(connection: Connection, file: Path) -> Connection:
    try:
        ((version,),) = _offline(connection).execute("SELECT max(version) FROM stored_data.format").fetchall()
        check_format(version or 0, file)
    except BaseException:
        connection.close()
        raise
    return connection


def _offline(connection: Connection) -> Connection:
    """A view in somebody else's file must not make DuckDB download an extension."""
    return connection.execute("SET autoinstall_known_extensions = false; SET enable_progress_bar = false")


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"

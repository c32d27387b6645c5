"""Why the DuckDB file will not open. A file counts as damaged only on evidence, never by the wording of an error."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Literal

import duckdb

from ..processes.worker import in_fresh_process

Trouble = Literal["held", "damaged", "other"]
_TABLES = "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'stored_data'"
QUERY_ERRORS = (duckdb.ProgrammingError, duckdb.DataError, duckdb.IntegrityError)
"""Those that say nothing about the file."""


def trouble_with(file: Path) -> Trouble:
    """In a fresh process, because closing a file drops every lock that this one has on it, a notebook's too."""
    return in_fresh_process(partial(_examine, file)) if file.is_file() and os.access(file, os.W_OK) else "other"


def _examine(file: Path) -> Trouble:
    """It is damaged if the system lets us have it, and DuckDB still cannot read all of it."""
    if not _is_free(file):
        return "held"
    try:
        with duckdb.connect(file.resolve(), read_only=True) as connection:
            for (table,) in [("format",), *connection.execute(_TABLES).fetchall()]:
                connection.table(f"stored_data.{table}").set_alias("row").aggregate("max(hash(row))").fetchall()
    except (duckdb.OutOfMemoryException, duckdb.BinderException):
        pass
    except duckdb.Error:
        return "damaged" if _is_free(file) else "held"
    return "other"


def _is_free(file: Path) -> bool:
    try:
        with file.open("r+b") as stream:  # on Windows, this fails while another program has the file
            if sys.platform != "win32":
                import fcntl

                fcntl.lockf(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True

"""Answering queries, whatever else is happening to the results."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import duckdb

from ..errors import InputError
from .damage import QUERY_ERRORS, trouble_with
from .database import (
    PATIENCE,
    Connection,
    Unavailable,
    connect,
    create_schema,
    in_memory,
    is_current,
    not_yet_loaded,
    set_aside,
)
from .folder import ResultsFolder

Answer = TypeVar("Answer")


def read_results(results: str | Path, read: Callable[[Connection], Answer]) -> Answer:
    """Call `read` with a connection to every finished run of a results folder, or to a lone `.duckdb` file."""
    folder = ResultsFolder(results)
    if not folder.plan_names():
        file = folder.root if folder.root.is_file() else folder.database
        if not file.is_file():
            raise InputError(f"{results}: there are no results here; run a suite first, or point --results at them")
        with _upgraded(file) as connection:
            return read(connection)
    try:
        with closing(_current(folder)) as connection:
            return read(connection)
    except duckdb.Error as error:  # a file's blocks are checked only as they are read
        if isinstance(error, QUERY_ERRORS) or trouble_with(folder.database) != "damaged":
            raise
    with suppress(OSError):
        set_aside(folder)
    with closing(_current(folder)) as connection:
        return read(connection)


@contextmanager
def _upgraded(file: Path) -> Iterator[Connection]:
    """A lone file is never changed, so one of an earlier format is read through a copy."""
    with closing(_lone(file)) as connection:
        if is_current(connection):
            yield connection
            return
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "results.duckdb")
        for suffix in ("", ".wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{file}{suffix}", f"{copy}{suffix}")
        with closing(connect(copy, read_only=False)) as connection:
            create_schema(connection)
        with closing(_lone(copy)) as connection:
            yield connection


def _lone(file: Path) -> Connection:
    try:
        return connect(file, read_only=True)
    except Unavailable as error:
        if trouble_with(file) == "held":
            raise InputError(
                f"{file}: another program has it open for writing; close it there, or read a copy"
            ) from error
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{file}: not a readable Stepmark database ({cause}); give a results folder or file"
        ) from error


def _current(folder: ResultsFolder) -> Connection:
    """The file, if it is up to date or can be brought so. Otherwise the records, loaded into memory."""
    patience = PATIENCE
    try:
        with ExitStack() as stale:
            connection = stale.enter_context(connect(folder.database, read_only=True))
            if is_current(connection) and not any(not_yet_loaded(connection, folder)):
                stale.pop_all()
                return connection
    except Unavailable:
        patience = 0

    from .loading import load, update_database  # brings numpy and pydantic, which a quick query can do without

    with suppress(Unavailable):
        update_database(folder, patience)
        return connect(folder.database, read_only=True)
    load(connection := in_memory(), folder)
    return connection

"""Answering queries, whatever else is happening to the results."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..errors import InputError
from .database import PATIENCE, Connection, Held, Unavailable, connect, in_memory, not_yet_loaded
from .folder import ResultsFolder


@contextmanager
def open_results(results: str | Path) -> Iterator[Connection]:
    """A connection that shows every finished run of a results folder, or what a lone `.duckdb` file holds."""
    folder = ResultsFolder(results)
    if folder.plan_names():
        connection = _current(folder)
    elif folder.root.is_file() or folder.database.is_file():
        connection = _lone(folder.root if folder.root.is_file() else folder.database)
    else:
        raise InputError(f"{results}: there are no results here; run a suite first, or point --results at them")
    with closing(connection):
        yield connection


def _lone(file: Path) -> Connection:
    try:
        return connect(file, read_only=True)
    except Held as error:
        raise InputError(f"{file}: another program has it open for writing; close it there, or read a copy") from error
    except Unavailable as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{file}: not a readable Stepmark database ({cause}); give a results folder or file"
        ) from error


def _current(folder: ResultsFolder) -> Connection:
    """The file, if it is up to date or can be brought so. Otherwise the records, loaded into memory."""
    patience = PATIENCE
    try:
        connection = connect(folder.database, read_only=True)
        if not any(not_yet_loaded(connection, folder)):
            return connection
        connection.close()
    except Unavailable as error:
        patience = 0 if isinstance(error, Held) else patience

    from .loading import load, update_database  # brings numpy and pydantic, which a quick query can do without

    with suppress(Unavailable):
        update_database(folder, patience)
        return connect(folder.database, read_only=True)
    load(connection := in_memory(), folder)
    return connection

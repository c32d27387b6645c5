"""What bringing back a stored run may import, and how its faults read."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..discovery.plugins import Plugins, registered_here
from ..errors import InputError, traceback_of
from ..execution.trust import recall
from ..identity.data import texts_in
from ..processes.worker import Died, Sealed, in_fresh_process
from ..records.settings import Settings
from ..store.records import Stored

T = TypeVar("T")


@contextmanager
def trusted_imports(stored: Stored, files: tuple[Path, ...]) -> Iterator[None]:
    """A record names the modules of its wrappers and its game. They must not be found among files that came with it."""
    path = sys.path.copy()
    if not files and not recall(stored.record):
        sys.path[:] = [entry for entry in path if Path(entry).resolve() != Path.cwd().resolve()]
    try:
        yield
    finally:
        sys.path[:] = path


@contextmanager
def explained(run_id: str, done: str) -> Iterator[None]:
    """Whatever goes wrong says which run cannot be `done`, such as loaded."""
    try:
        yield
    except (InputError, NotImplementedError) as error:
        cause = str(error).removeprefix(f"{run_id}: ")
        raise InputError(f"{run_id}: cannot be {done}: {cause}") from None
    except Exception as error:
        raise InputError(f"{run_id}: cannot be {done}:\n{traceback_of(error)}") from None


def apart(run_id: str, call: Callable[[], T]) -> T:
    """Make the call in a fresh process, as is right for whatever opens a game."""
    try:
        return in_fresh_process(call)
    except Died as error:
        raise InputError(f"{run_id}: {error}; see what it printed above") from None


def travelling(plugins: Plugins, settings: Settings, classes: list[type]) -> Plugins:
    """With what a fresh process lacks: these classes, and a game that the calling script has registered."""
    ids = registered_here(texts_in(settings.environment_params))
    return replace(plugins, classes=Sealed(classes) if classes else None, ids=ids)

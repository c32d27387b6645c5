"""The trainers' process, from Stepmark's side. Only pipes join the two, so it ends when Stepmark's does."""

import atexit
import itertools
import os
import pickle
import subprocess
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmark_core import InputError

from .install import COMMAND, VERSION, python_in
from .remote.pipe import FAILED, REFUSED, Refusal, send

_START = "import sys; sys.path[0] = sys.argv[1]; from remote.main import main; main()"
_PATIENCE = 60
"""The seconds in which a program must show that it is Python."""


class TrainerError(RuntimeError):
    """Its last line is the cause."""


class Session:
    """One trainer or policy. Importing ML-Agents takes seconds, so the sessions of one environment share a process."""

    _numbers = itertools.count()

    def __init__(self, environment: Path) -> None:
        if not (python := python_in(environment)):
            raise _unusable(f"there is no Python environment at {environment}")
        key = os.getpid(), python
        if key not in _processes or not _processes[key].alive:
            _processes[key] = _Process(python)
        self._process, self._number = _processes[key], next(self._numbers)
        weakref.finalize(self, self._process.finished.append, self._number)

    @property
    def alive(self) -> bool:
        return self._process.alive

    def __call__(self, method: str, *arguments: Any) -> Any:
        """Call that method of a `remote.session.Session`."""
        return self._process.request(self._number, method, arguments)


class _Process:
    def __init__(self, python: Path) -> None:
        self.finished: list[int] = []
        self._lock = threading.Lock()
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        try:
            self._popen = subprocess.Popen(
                [python, "-c", _START, Path(__file__).parent],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=variables | {"PYTHONHASHSEED": "0", "PYTHONIOENCODING": "utf-8"},
            )
        except OSError as error:
            raise _unusable(f"{python} cannot be run ({error.strerror})") from None
        atexit.register(self._end)
        if problem := self._fault():
            self._end()
            raise _unusable(f"{python} {problem}")

    @property
    def alive(self) -> bool:
        return self._popen.poll() is None

    def request(self, *request: Any) -> Any:
        """With no request, only take a reply."""
        assert self._popen.stdin
        assert self._popen.stdout
        with self._lock:
            try:
                if request:
                    send(self._popen.stdin, ([self.finished.pop() for _ in range(len(self.finished))], *request))
                outcome, value = pickle.load(self._popen.stdout)
            except BaseException as error:  # a reply that comes later would be taken for another request's
                self._end()
                if not isinstance(error, Exception):
                    raise
                raise TrainerError(
                    f"ML-Agents' process has ended, with code {self._popen.returncode}. It was interrupted, crashed or "
                    "ran out of memory; try again, perhaps with a lower buffer_size"
                ) from None
        if outcome == REFUSED:
            raise Refusal(*value)
        if outcome == FAILED:
            raise TrainerError(f"In ML-Agents' process:\n{value}")
        return value

    def _fault(self) -> str | None:
        (timer := threading.Timer(_PATIENCE, self._popen.kill)).start()
        try:
            version = self.request()
        except TrainerError:
            version = None
        finally:
            timer.cancel()
        if version != VERSION:
            return f"has mlagents {version}, not {VERSION}" if version else "is not a Python that has mlagents"
        try:
            self.request()
        except TrainerError as error:
            return f"cannot import ML-Agents ({str(error).splitlines()[-1]})"
        return None

    def _end(self) -> None:
        self._popen.kill()
        with suppress(OSError), self._popen:  # which closes the pipes, and waits
            pass


_processes: dict[tuple[int, Path], _Process] = {}


def _unusable(cause: str) -> InputError:
    return InputError(
        f"ML-Agents' trainers need a Python environment of their own, and {cause}. Make one with the command "
        f"{COMMAND}, and leave out the parameter python; or run {COMMAND} FOLDER, and set python to that folder"
    )

"""A fresh process for each call, so that nothing that one call leaves behind can reach the next."""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import cloudpickle

from .tether import Tether

T = TypeVar("T")
FORKS = sys.platform == "linux"
THREADS = 1
"""Of each job, always: torch sums differently on one thread and on two, and cores are better spent on more jobs."""
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ENVIRONMENT = {
    **dict.fromkeys(_THREAD_VARIABLES, str(THREADS)),
    "PYTHONHASHSEED": "0",  # or sets of strings would have another order in each process
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # cuBLAS repeats its results only with a fixed workspace
    "PYTHONUNBUFFERED": "1",  # so that the log of a job that crashed is whole
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PYTHONLEGACYWINDOWSSTDIO": "1",  # or Python would go on writing to a console that has become a log
}


class Died(Exception):
    """The process ended without an answer."""


class Sealed(Generic[T]):
    """A value that passes through the command unopened, since unpickling it may import or alter a plugin."""

    def __init__(self, value: T) -> None:
        self._pickle = cloudpickle.dumps(value)

    def open(self) -> T:
        return pickle.loads(self._pickle)


class Worker:
    """Makes one call at a time. `preload` runs ahead of it, in the server, so that its imports are paid for once."""

    def __init__(self) -> None:
        self._next: _Server | None = None
        self.current: _Server | None = None

    def start(self, preload: Callable[[], object]) -> "_Server":
        if not self._next or self._next.process.poll() is not None:
            self._next = _Server(preload)
        return self._next

    def submit(self, call: Callable[[], T], preload: Callable[[], object], console: bool = False) -> Future[T]:
        """With `console`, the call reads and prints through this process's streams, so `breakpoint()` works in it."""
        future: Future[T] = Future()
        self.current = self.start(preload)
        request = _request(preload, pickle.dumps(call), console)
        threading.Thread(target=self.current.answer, args=(request, future), daemon=True).start()
        if not FORKS:  # that server will not take another call, so start the next one ahead
            self._next = None
            self.start(preload)
        return future

    def close(self) -> None:
        for server in filter(None, (self.current, self._next)):
            server.end()


class _Server:
    def __init__(self, preload: Callable[[], object]) -> None:
        self.pid: int | None = None
        """Of the process that makes the call, from when it has begun."""
        self._tether: Tether | None = Tether()
        self._lock = threading.Lock()
        command = [sys.executable, "-P", str(Path(__file__).with_name("server.py")), *self._tether.arguments]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **self._tether.options}
        self.process: Any = subprocess.Popen(command, env=os.environ | _ENVIRONMENT, **pipes)
        self._send(_request(preload, None, False))

    def answer(self, request: tuple, future: Future) -> None:
        """Settle the future only once the call's processes have ended, and so let go of their files."""
        outcome = None
        try:
            self._send(request)
            while (message := pickle.load(self.process.stdout)) != ("ready",):
                outcome = self._hear(*message) or outcome
        except Exception:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            self.end()
        self.pid = None
        match outcome:
            case ("returned", value):
                future.set_result(value)
            case ("raised", error, trace):
                error.__cause__ = RuntimeError(f"in a fresh process:\n{trace}")
                future.set_exception(error)
            case _:
                future.set_exception(Died(_cause_of_death(self.process.poll() or 0)))

    def end(self) -> None:
        with self._lock:
            if self._tether:
                self._tether.cut()
                self._tether = None
                self.process.kill()
                self.process.wait()
                with suppress(OSError):
                    self.process.stdin.close()

    def _hear(self, kind: str, *content: Any) -> tuple | None:
        if kind == "started":
            with self._lock:
                assert self._tether, "ended meanwhile"
                self._tether.attach(content[0])
            self.pid = content[0]
            self._send("go")
        elif kind == "print":
            print(content[1], end="", file=getattr(sys, content[0]), flush=True)
        elif kind == "input":
            try:
                self._send(input() + "\n")
            except EOFError:
                self._send("")
        else:
            return kind, *content
        return None

    def _send(self, message: object) -> None:
        self.process.stdin.write(pickle.dumps(message))
        self.process.stdin.flush()


def _request(preload: Callable[[], object], call: bytes | None, console: bool) -> tuple:
    here = str(Path.cwd())
    return here, [entry or here for entry in sys.path], os.environ | _ENVIRONMENT, pickle.dumps(preload), call, console


def _cause_of_death(status: int) -> str:
    """A signal's number comes negated, or added to 128."""
    number = -status if status < 0 else status - 128
    if sys.platform == "win32" or number not in set(signal.Signals):
        return f"The worker process died with exit status {status:{'#x' if status > 255 else 'd'}}"
    name = signal.Signals(number).name
    return f"The worker process died with {name}" + ", perhaps for lack of memory" * (number == signal.SIGKILL)


_spare: list[Worker] = []
"""The worker of `in_fresh_process`, kept for its next use. Its server has imported libraries, and never a plugin."""
atexit.register(lambda: take_worker().close())
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_spare.clear)


def take_worker() -> Worker:
    with suppress(IndexError):
        return _spare.pop()
    return Worker()


def start_ahead(module: str) -> None:
    """Have the spare worker import a module, while this process goes on with imports of its own."""
    _spare.append(worker := take_worker())
    worker.start(partial(__import__, module))


def in_fresh_process(
    call: Callable[[], T], preload: Callable[[], object] = int, timeout: float = float("inf"), console: bool = False
) -> T:
    """Raises what the call raised, `Died`, or `TimeoutError`. The time of `preload` is no part of the timeout."""
    worker, began = take_worker(), time.monotonic()
    try:
        future = worker.submit(call, preload, console)
        while not wait([future], 0.1).done:  # in short waits, since Windows cannot interrupt one
            if not (worker.current and worker.current.pid):
                began = time.monotonic()
            elif time.monotonic() - began > timeout:
                raise TimeoutError
    except BaseException:
        worker.close()
        raise
    _spare.append(worker)
    return future.result()

"""The script that a `Worker` starts. It imports libraries ahead, and makes each call in a process of its own.

On Linux that process is a fork, so one server takes call after call. Elsewhere a server makes one call itself.
Requests come on stdin and replies go to stdout, as pickles. It imports only the standard library until it is asked to.
"""

import faulthandler
import gc
import importlib
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn


class Caller:
    """The pipes to the process that started this one. Plugins get none of them."""

    def __init__(self) -> None:
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        self._lock = threading.Lock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)  # what plugins print is no result

    def tell(self, *message: Any) -> None:
        with self._lock:
            self._replies.write(pickle.dumps(message))
            self._replies.flush()

    def hear(self) -> Any:
        return pickle.load(self._requests)

    def leave(self) -> None:
        """In a plugin's own fork, which must not keep the caller waiting."""
        self._lock = threading.Lock()
        os.dup2(os.open(os.devnull, os.O_WRONLY), self._replies.fileno())


class Console(io.TextIOBase):
    """One of the caller's standard streams, be that a terminal or a notebook's cell."""

    encoding = "utf-8"

    def __init__(self, caller: Caller, name: str) -> None:
        self._caller, self.name = caller, name

    def write(self, text: str) -> int:
        self._caller.tell("print", self.name, text)
        return len(text)

    def readline(self, size: int | None = -1) -> Any:
        self._caller.tell("input")
        return self._caller.hear()

    def fileno(self) -> int:
        return 2


def serve() -> NoReturn:
    caller, preloaded = Caller(), set()
    faulthandler.enable()
    if sys.platform != "win32":
        _start_keeper(group=os.getpid())
    untouched = _threads_and_files()
    while True:
        folder, sys.path[:], environment, preload, call, console = caller.hear()
        os.chdir(folder)
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        importlib.invalidate_caches()
        if preload not in preloaded:
            preloaded.add(preload)
            pickle.loads(preload)()
            gc.freeze()  # or a fork would copy every page that its garbage collector looks at
        # A fork would lose the threads that an import started, and share its place in the files that one opened.
        if call and untouched and untouched == _threads_and_files():
            _call_in_fork(caller, call, console)
        elif call:
            _call(caller, call, console)
        os.chdir(sys.prefix)  # Windows cannot delete a folder that a process waits in


def _threads_and_files() -> list[int]:
    """Empty where forking is unsafe or impossible."""
    return [len(list(Path("/proc/self", kind).iterdir())) for kind in ("task", "fd")] if sys.platform == "linux" else []


def _start_keeper(group: int) -> subprocess.Popen:
    """A shell that waits on a pipe from the caller, then kills its process group. A thread would need the GIL."""
    return subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdin=int(sys.argv[1]), process_group=group)


def _call_in_fork(caller: Caller, call: bytes, console: bool) -> None:
    if sys.platform == "linux":
        keeper = _start_keeper(group=0)
        if not (pid := os.fork()):
            os.setpgid(0, keeper.pid)
            with suppress(OSError):
                Path("/proc/self/oom_score_adj").write_text("1000")  # out of memory, a job dies rather than the command
            _call(caller, call, console)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        os.killpg(keeper.pid, signal.SIGKILL)
        keeper.wait()
        if status:  # it may have left half a reply, so end too, and pass the status on as a shell would
            os._exit(status if status > 0 else 128 - status)
        caller.tell("ready")


def _call(caller: Caller, call: bytes, console: bool) -> NoReturn:
    caller.tell("started", os.getpid())
    caller.hear()
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=caller.leave)
    if console:
        sys.stdin, sys.stdout, sys.stderr = (Console(caller, name) for name in ("stdin", "stdout", "stderr"))
    try:
        caller.tell("returned", pickle.loads(call)())
    except BaseException as error:
        # The caller could not unpickle a plugin's own kind of exception, and should not obey its SystemExit.
        known = isinstance(error, Exception) and type(error).__module__.startswith(("builtins", "benchmark_core."))
        caller.tell("raised", error if known else RuntimeError(repr(error)), traceback.format_exc())
    gc.collect()  # closes the files that a plugin left open
    os._exit(0)  # without waiting for its threads


if __name__ == "__main__":
    with suppress(EOFError, BrokenPipeError):  # the caller has gone
        serve()
    os._exit(0)

"""Worker processes that start alike, and that leave nothing running however they or their parent end."""

import ctypes
import faulthandler
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import loky
import psutil

THREADS = 1
"""Of each job, always: torch sums differently on one thread and on two, and cores are better spent on more jobs."""
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ENVIRONMENT = {
    **dict.fromkeys(_THREAD_VARIABLES, str(THREADS)),
    "PYTHONHASHSEED": "0",  # or sets of strings would have another order in each worker
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # cuBLAS repeats its results only with a fixed workspace
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # it would take importing torch for a leak; `LocalPool` retires workers itself
    "PYTHONUNBUFFERED": "1",  # so that the log of a job that crashed is whole
}


def new_executor() -> loky.ProcessPoolExecutor:
    """One worker. Each has an executor to itself: in a shared one, a single segfault would fail every job."""
    return loky.ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(),), env=_ENVIRONMENT)


def cause_of_death(error: loky.BrokenProcessPool) -> str:
    code = re.search(r"exit codes of the workers are \{(.+?)\}", str(error))
    cause = f" with {code[1]}" if code else ""
    return f"The worker process died{cause}" + ", perhaps for lack of memory" * ("SIGKILL" in cause)


def resident_memory(executor: loky.ProcessPoolExecutor) -> int:
    with suppress(psutil.Error):
        return sum(psutil.Process(pid).memory_info().rss for pid in list(executor._processes or ()))
    return 0


def _start(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when a worker ends
    faulthandler.enable()
    _take_children_along()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG: unlike the watchdog, it needs no GIL
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")  # out of memory, a job dies rather than the command
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _take_children_along() -> None:
    """A shell waits on a pipe that only this process holds. When that closes, it kills the whole process group."""
    if sys.platform != "win32":
        os.setsid()
        held, holding = os.pipe()
        subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdin=held)
        os.close(held)
        os.register_at_fork(after_in_child=lambda: os.dup2(os.open(os.devnull, os.O_WRONLY), holding))


def _watch(parent: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)

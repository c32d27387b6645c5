"""What runs inside a worker process."""

import ctypes
import faulthandler
import math
import os
import signal
import struct
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import loky
import psutil

from ..plugin.registry import Registry
from ..training.code import Codebase, fingerprint
from ..training.job import Job, Trainer, describe
from ..training.meter import Meter
from ..training.record import LOG
from .provenance import THREADS, complete

PULSE = "pulse"
"""A file that a job rewrites as it goes. Unlike a queue, it cannot be left locked or half-sent by a crash."""
PULSE_FORMAT = struct.Struct("dd")
_ENVIRONMENT = {
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), str(THREADS)
    ),
    "PYTHONHASHSEED": "0",  # or sets of strings would have another order in each worker
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # cuBLAS repeats its results only with a fixed workspace
    "PYTHONUNBUFFERED": "1",  # so that the log of a job that crashed is whole
}


def new_executor() -> loky.ProcessPoolExecutor:
    """One worker. Each has an executor to itself: in a shared one, a single segfault would fail every job."""
    return loky.ProcessPoolExecutor(1, initializer=_start, initargs=(os.getpid(),), env=_ENVIRONMENT)


def _start(parent: int) -> None:
    """The parent decides when a worker ends, and a worker never outlives it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.enable()
    if sys.platform == "linux":  # the watchdog cannot run while C code holds the GIL; the kernel can
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def work(job: Job, folder: Path) -> None:
    """Train a job, and leave its records and its log in the folder."""
    with _output_to(folder / LOG):
        train(job, folder)


def train(job: Job, folder: Path) -> None:
    try:
        registry, unchanged = prepare(job)
        if not unchanged:
            raise RuntimeError("the plugin's code changed while the suite was running; run the suite again")
        job = replace(job, runs=tuple(map(complete, job.runs)))
    except Exception as error:
        fail(job, folder, describe(error))
        return
    trainer = Trainer(job)
    with _pulse(trainer.meter, folder / PULSE):
        trainer.train(registry, folder)


def fail(job: Job, folder: Path, error: str) -> None:
    trainer = Trainer(job)
    trainer.fail(error)
    trainer.write(folder)


def prepare(job: Job) -> tuple[Registry, bool]:
    """Load a job's plugins and libraries. Also says whether their code is what the job was planned with."""
    registry = Registry(job.plugin_files)  # anew for each job, so that a local plugin's globals start afresh
    code = Codebase(registry).behind(job.settings)
    for library in sorted(code.libraries):  # now, since torch's generator can only be seeded once it is imported
        with suppress(Exception):
            import_module(library)
    if job.device != "cpu":
        import_module("torch")
    if torch := sys.modules.get("torch"):  # an earlier job's plugin may have changed these
        torch.set_num_threads(THREADS)
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)
        if job.device != "cpu":
            torch.use_deterministic_algorithms(True, warn_only=True)
    return registry, fingerprint(code) == job.runs[0].fingerprint


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """By file descriptor, which also catches C libraries and child processes."""
    with log.open("ab") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)
    try:
        yield
    finally:  # Windows cannot move a folder while a file in it is open
        with Path(os.devnull).open("ab") as nowhere:
            for descriptor in (1, 2):
                os.dup2(nowhere.fileno(), descriptor)


@contextmanager
def _pulse(meter: Meter, file: Path) -> Iterator[None]:
    """Report the steps and the latest return from a thread, so that the training loop pays nothing for it."""

    def beat() -> None:
        while not finished.wait(0.25):
            latest = [tally.evaluations[-1][2].returns.mean() for tally in meter.tallies if tally.evaluations]
            with suppress(OSError):
                file.write_bytes(PULSE_FORMAT.pack(meter.steps, sum(latest) / len(latest) if latest else math.nan))

    finished = threading.Event()
    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        file.unlink(missing_ok=True)

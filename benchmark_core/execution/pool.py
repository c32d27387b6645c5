"""Running jobs on local worker processes."""

import re
import shutil
import struct
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import loky
import psutil

from ..hardware import Hardware
from ..store.folder import new_name
from ..training.record import LOG
from . import worker
from .agenda import Assignment

WORKER_MEMORY = 500_000_000
"""What a worker takes before its buffers, with torch loaded."""


@dataclass(frozen=True)
class Flight:
    """A job under way, in its staging folder."""

    assignment: Assignment
    folder: Path

    def pulse(self) -> tuple[float, float] | None:
        """Its steps and its latest mean return, if it has reported."""
        with suppress(OSError, struct.error):
            return worker.PULSE_FORMAT.unpack((self.folder / worker.PULSE).read_bytes())
        return None


class Pool:
    """Runs at most `size` jobs at once, and no more than fit in memory."""

    def __init__(self, size: int, staging: Path, hardware: Hardware) -> None:
        self._running: dict[Future, tuple[Flight, loky.ProcessPoolExecutor]] = {}
        self._size, self._staging, self._hardware = size, staging.resolve(), hardware
        self._idle: list[loky.ProcessPoolExecutor] = []
        self._memory = min(psutil.virtual_memory().available, hardware.memory)

    @property
    def flights(self) -> list[Flight]:
        return [flight for flight, _ in self._running.values()]

    def run(self, assignments: Sequence[Assignment]) -> Iterator[list[Flight]]:
        """Yield, several times a second, the jobs that have ended. Each one's folder then holds its records."""
        waiting = deque(assignments)
        self._launch(waiting)
        while self.flights:
            done, _ = wait(self._running, timeout=0.2, return_when=FIRST_COMPLETED)
            landed = [self._land(future) for future in done]
            self._launch(waiting)  # first, so that the workers do not wait while results are stored
            yield landed

    def close(self) -> None:
        for executor in self._idle + [executor for _, executor in self._running.values()]:
            executor.shutdown(kill_workers=True)  # their child processes too
        for flight in self.flights:
            shutil.rmtree(flight.folder, ignore_errors=True)

    def _launch(self, waiting: deque[Assignment]) -> None:
        while waiting and len(self.flights) < self._size and (not self.flights or self._fits(waiting[0])):
            assignment, folder = waiting.popleft(), self._new_folder()
            executor = self._idle.pop() if self._idle else worker.new_executor()
            try:
                future = executor.submit(worker.work, assignment.job, folder)
            except loky.BrokenProcessPool:  # it died while idle
                executor = worker.new_executor()
                future = executor.submit(worker.work, assignment.job, folder)
            self._running[future] = Flight(assignment, folder), executor

    def _new_folder(self) -> Path:
        (folder := self._staging / new_name()).mkdir(parents=True)
        return folder

    def _fits(self, candidate: Assignment) -> bool:
        together = [flight.assignment for flight in self.flights] + [candidate]
        if sum(WORKER_MEMORY + assignment.memory for assignment in together) > self._memory:
            return False
        device = candidate.job.device
        on_device = sum(WORKER_MEMORY + other.memory for other in together if other.job.device == device)
        return on_device <= self._hardware.capacity(device)

    def _land(self, future: Future) -> Flight:
        flight, executor = self._running[future]
        try:
            future.result()
            self._idle.append(executor)
        except loky.BrokenProcessPool as error:
            executor.shutdown(kill_workers=True)
            (flight.folder / worker.PULSE).unlink(missing_ok=True)
            worker.fail(flight.assignment.job, flight.folder, _obituary(error, flight.folder / LOG))
        del self._running[future]
        return flight


class InProcess(Pool):
    """For `--debug`: jobs run one by one in the calling process, where a debugger can reach them."""

    def run(self, assignments: Sequence[Assignment]) -> Iterator[list[Flight]]:
        for assignment in assignments:
            flight = Flight(assignment, self._new_folder())
            worker.train(assignment.job, flight.folder)
            yield [flight]


def _obituary(error: Exception, log: Path) -> str:
    ending = ""
    with suppress(OSError), log.open("rb") as stream:
        stream.seek(max(log.stat().st_size - 3000, 0))
        ending = stream.read().decode(errors="replace").strip()
    code = re.search(r"exit codes of the workers are \{(.+?)\}", str(error))
    cause = f" with {code[1]}" if code else ""
    hint = "; it may have run out of memory" if "SIGKILL" in cause else ""
    return f"{ending}\nThe worker process died{cause}{hint}".strip()

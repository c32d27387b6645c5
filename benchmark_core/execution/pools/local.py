"""Running jobs on this machine."""

import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil

from ...hardware import Hardware
from ...processes.worker import Died, Worker, take_worker
from ...training.checkpoints import Saved, remove, saved_in
from ...training.job import Job
from ..heartbeat import RunningJob
from ..work import OtherCode, fail, preload_for, work
from .base import TICK, Pool

WORKER_MEMORY = 500_000_000
"""What a worker takes before its buffers, with torch loaded."""
_HEARING, _SAVING = 3, 120
"""The seconds that an interrupted job has to show that it has heard, and to write its checkpoint."""


class LocalPool(Pool):
    """At most `size` jobs at a time, and no more than fit in memory. With `debug`, they use this process's console."""

    def __init__(self, size: int | None, hardware: Hardware, debug: bool = False) -> None:
        self.hardware, self._debug = hardware, debug
        self.size = 1 if debug else size or hardware.cores
        self.description = f"on up to {self.size} workers" if self.size > 1 else "on 1 worker"
        self._busy: dict[Future, tuple[RunningJob, Worker]] = {}
        self._idle: list[Worker] = []
        self._memory = min(psutil.virtual_memory().available, hardware.memory)

    def place(self, job: Job) -> Job | None:
        others = [running.job for running, _ in self._busy.values()]
        job = share_gpus(job, others, self.hardware)
        fits = _memory_of([*others, job]) <= self._memory
        if job.device != "cpu":
            on_gpu = sum(each.gpu_memory for each in [*others, job] if each.device == job.device)
            fits = fits and on_gpu <= self.hardware.gpu_memory(job.device)
        return job if not others or (fits and len(others) < self.size) else None

    def start(self, running: RunningJob) -> None:
        worker, job = self._idle.pop() if self._idle else take_worker(), replace(running.job, debug=self._debug)
        self._busy[worker.submit(partial(work, job, running.folder), preload_for(job), self._debug)] = running, worker

    def wait(self) -> list[RunningJob]:
        done, _ = wait(self._busy, timeout=TICK, return_when=FIRST_COMPLETED)
        ended = [self._collect(future) for future in done]
        hungriest = self._hungriest()
        for future, (running, _) in list(self._busy.items()):
            running.trim_log()
            if future is hungriest:
                ended.append(
                    self._collect(future, "Stopped: the machine ran out of memory, and this job held the most")
                )
            elif not self._debug and running.has_hung():
                cause = f"Stopped: no step for {running.job.timeout:g} s; if that is normal, raise the suite's timeout"
                ended.append(self._collect(future, cause))
        return ended

    def checkpoints(self, folder: Path) -> list[Saved]:
        return list(saved_in(folder).values())

    def remove_checkpoints(self, running: RunningJob) -> None:
        if running.job.checkpoints:
            remove(running.job.checkpoints, running.job.run_ids)

    def interrupt(self) -> list[RunningJob]:
        begun = {future: running for future, (running, _) in self._busy.items() if running.heartbeat()}
        for running in begun.values():
            running.ask_to_stop()
        asked = time.monotonic()

        def is_saving(future: Future) -> bool:
            return not future.done() and time.monotonic() - asked < (_SAVING if begun[future].has_heard() else _HEARING)

        while saving := list(filter(is_saving, begun)):
            wait(saving, TICK)
        return [running for future, running in begun.items() if future.done() and not future.exception()]

    def close(self) -> None:
        for worker in self._idle + [worker for _, worker in self._busy.values()]:
            worker.close()
        wait(self._busy, timeout=5)
        self._idle.clear()
        self._busy.clear()

    def refused(self, running: RunningJob, error: OtherCode) -> None:
        fail(running.job, running.folder, f"{error}\nThe plugin changed while the suite was running; run it again")

    def _collect(self, future: Future, stop_because: str | None = None) -> RunningJob:
        running, worker = self._busy.pop(future)
        self._idle.append(worker)
        if stop_because:
            worker.close()
        try:
            future.result()
        except Died as error:
            fail(running.job, running.folder, running.last_words(stop_because or str(error)))
        except OtherCode as error:
            self.refused(running, error)
        running.trim_log()
        return running

    def _hungriest(self) -> Future | None:
        """The job to give up when memory has all but run out, before the system swaps or picks a victim itself."""
        if not self._busy or psutil.virtual_memory().available > self.hardware.memory // 50:
            return None
        held = {future: _resident_memory(worker) for future, (_, worker) in self._busy.items()}
        future = max(held, key=held.__getitem__)
        return future if held[future] > 2 * _memory_of([self._busy[future][0].job]) else None


def share_gpus(job: Job, others: Sequence[Job], hardware: Hardware) -> Job:
    """A job for plain `cuda` goes to the GPU with the fewest jobs."""
    if job.device != "cuda" or len(hardware.gpus) < 2:
        return job
    busy = [other.device for other in others]
    return job.on(min((f"cuda:{i}" for i in range(len(hardware.gpus))), key=busy.count))


def _memory_of(jobs: Sequence[Job]) -> int:
    return sum(WORKER_MEMORY + job.memory for job in jobs)


def _resident_memory(worker: Worker) -> int:
    with suppress(psutil.Error):
        return psutil.Process(pid).memory_info().rss if (pid := worker.current and worker.current.pid) else 0
    return 0

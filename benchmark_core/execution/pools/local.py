"""Running jobs on this machine."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

import loky
import psutil

from ...hardware import Hardware
from ...training.job import Job
from ..examining import WorkerExaminer
from ..heartbeat import RunningJob
from ..processes import cause_of_death, new_executor, resident_memory
from ..supervision import Supervisor, log_ending, trim_log
from . import worker
from .base import TICK, Pool

WORKER_MEMORY = 500_000_000
"""What a worker takes before its buffers, with torch loaded."""


@dataclass(frozen=True)
class _Slot:
    running: RunningJob
    executor: loky.ProcessPoolExecutor
    supervisor: Supervisor


class LocalPool(Pool):
    """Worker processes: at most `size`, and no more than fit in memory."""

    def __init__(self, size: int | None, hardware: Hardware) -> None:
        self.hardware = hardware
        self._size = size or hardware.cores
        self.description = f"on up to {self._size} workers" if self._size > 1 else "on 1 worker"
        self._slots: dict[Future, _Slot] = {}
        self._idle: list[loky.ProcessPoolExecutor] = []
        self.examiner = WorkerExaminer(self._idle)
        self._memory = min(psutil.virtual_memory().available, hardware.memory)

    def place(self, job: Job) -> Job | None:
        running = [slot.running.job for slot in self._slots.values()]
        if len(running) >= self._size:
            return None
        job = share_gpus(job, running, self.hardware)
        on_device = [other for other in running if other.device == job.device]
        fits = _memory_of([*running, job]) <= self._memory
        return (
            job
            if not running or (fits and _memory_of([*on_device, job]) <= self.hardware.capacity(job.device))
            else None
        )

    def start(self, running: RunningJob) -> None:
        executor = self._idle.pop() if self._idle else new_executor()
        try:
            future = executor.submit(worker.work, running.job, running.folder)
        except loky.BrokenProcessPool:  # it died while idle
            return self.start(running)
        self._slots[future] = _Slot(running, executor, Supervisor(running))

    def wait(self) -> list[RunningJob]:
        done, _ = wait(self._slots, timeout=TICK, return_when=FIRST_COMPLETED)
        ended = [self._collect(future) for future in done]
        hungriest = self._hungriest()
        for future, slot in list(self._slots.items()):
            trim_log(slot.running)
            if future is hungriest:
                ended.append(self._abort(future, "Stopped: the machine ran out of memory, and this job held the most"))
            elif slot.supervisor.has_hung():
                cause = (
                    f"Stopped: no step for {slot.running.job.timeout:g} s; if that is normal, raise the suite's timeout"
                )
                ended.append(self._abort(future, cause))
        return ended

    def close(self) -> None:
        for executor in self._idle + [slot.executor for slot in self._slots.values()]:
            executor.shutdown(kill_workers=True)
        self._idle.clear()
        self._slots.clear()

    def refused(self, running: RunningJob, error: worker.OtherCode) -> None:
        worker.fail(
            running.job, running.folder, f"{error}\nThe plugin changed while the suite was running; run it again"
        )

    def _collect(self, future: Future) -> RunningJob:
        slot = self._slots[future]
        try:
            future.result()
        except loky.BrokenProcessPool as error:
            return self._abort(future, cause_of_death(error))
        except worker.OtherCode as error:
            self.refused(slot.running, error)
        trim_log(slot.running)
        del self._slots[future]
        if resident_memory(slot.executor) > 3 * WORKER_MEMORY:  # what a job leaked must not weigh on the next
            slot.executor.shutdown(kill_workers=True)
        else:
            self._idle.append(slot.executor)
        return slot.running

    def _abort(self, future: Future, cause: str) -> RunningJob:
        slot = self._slots.pop(future)
        slot.executor.shutdown(kill_workers=True)
        trim_log(slot.running)
        worker.fail(slot.running.job, slot.running.folder, f"{log_ending(slot.running)}\n{cause}".strip())
        return slot.running

    def _hungriest(self) -> Future | None:
        """The job to give up when memory has all but run out, before the system swaps or picks a victim itself."""
        if not self._slots or psutil.virtual_memory().available > self.hardware.memory // 50:
            return None
        held = {future: resident_memory(slot.executor) for future, slot in self._slots.items()}
        future = max(held, key=held.__getitem__)
        return future if held[future] > 2 * _memory_of([self._slots[future].running.job]) else None


class InProcess(Pool):
    """For `--debug`: jobs run one by one in the calling process, where a debugger can reach them."""

    description = "in this process"

    def __init__(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self._next: list[RunningJob] = []

    def place(self, job: Job) -> Job | None:
        return None if self._next else job

    def start(self, running: RunningJob) -> None:
        self._next.append(running)

    def wait(self) -> list[RunningJob]:
        running = self._next.pop()
        try:
            worker.train(running.job, running.folder)
        except worker.OtherCode as error:
            worker.fail(running.job, running.folder, str(error))
        return [running]


def share_gpus(job: Job, running: Sequence[Job], hardware: Hardware) -> Job:
    """A job for plain `cuda` goes to the GPU with the fewest jobs."""
    if job.device != "cuda" or len(hardware.gpus) < 2:
        return job
    busy = [other.device for other in running]
    return job.on(min((f"cuda:{i}" for i in range(len(hardware.gpus))), key=busy.count))


def _memory_of(jobs: Sequence[Job]) -> int:
    return sum(WORKER_MEMORY + job.memory for job in jobs)

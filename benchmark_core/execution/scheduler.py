"""The loop that hands jobs to a pool, and stores what comes back."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..store.database import Unavailable
from ..store.folder import new_name, publish
from ..store.loading import update_database
from ..store.records import Records
from ..training.job import Job
from .heartbeat import RunningJob
from .locks import Locks
from .pools.base import TICK, Pool
from .progress import Display
from .regrouping import regrouped
from .watchers import Watchers

_LOAD_EVERY = 5.0


class Scheduler:
    def __init__(self, pool: Pool, locks: Locks, records: Records, display: Display, watchers: Watchers) -> None:
        self.trained: list[str] = []
        self._pool, self._locks, self._records, self._display, self._watchers = pool, locks, records, display, watchers
        self._running: list[RunningJob] = []
        self._waiting: deque[Job] = deque()
        self._taken: list[Job] = []
        """Jobs that another command is training. They stay ours to do if it dies."""
        self._known = dict(records.latest)
        self._next_load = self._next_retry = 0.0

    def train(self, jobs: Sequence[Job]) -> None:
        folder = self._records.results.checkpoints.resolve()
        saved = self._pool.checkpoints(folder) if jobs else []
        jobs = [replace(job, checkpoints=folder) for job in jobs]
        self.run(regrouped(jobs, saved, self._pool.hardware, self._display, self._pool.size))

    def run(self, jobs: Sequence[Job]) -> None:
        """Run the jobs as they are given."""
        self._waiting.extend(jobs)
        self._display.begin(jobs)
        try:
            self._follow_jobs()
        except BaseException:  # not only KeyboardInterrupt: DuckDB turns that into an error of its own
            with suppress(KeyboardInterrupt):
                time.sleep(0.1)  # programs such as `timeout` pass one signal on twice
            self._display.note("stopping: saving checkpoints; press Ctrl-C to stop at once", "yellow")
            for running in self._pool.interrupt():
                self._store(running)
            raise

    def _follow_jobs(self) -> None:
        ended: list[RunningJob] = []
        while self._waiting or self._taken or self._running or ended:
            self._launch()  # first, so that the workers do not wait while results are stored
            for running in ended:
                self._store(running)
            self._watchers.follow(self._running)
            self._display.update(self._running)
            if ended or not self._next_load:
                self._load_now_and_then()
            ended = self._pool.wait() if self._running else []
            self._running = [running for running in self._running if running not in ended]
            if self._taken and not (self._running or ended):
                time.sleep(TICK)

    def _launch(self) -> None:
        if self._taken and not self._waiting and time.monotonic() > self._next_retry:
            self._display.once("waiting for another command, which is training some of the same runs")
            self._waiting, self._taken, self._next_retry = deque(self._taken), [], time.monotonic() + 1
        while self._waiting and (placed := self._pool.place(self._waiting[0])):
            job = self._waiting.popleft()
            if not self._locks.claim(job.run_ids):
                self._taken.append(job)
                continue
            if self._locks.had_company():
                self._records.read()
            elsewhere = [i for i in job.run_ids if self._records.latest.get(i) is not self._known.get(i)]
            self._locks.release(elsewhere)
            self._display.skip(job, len(elsewhere))
            if len(elsewhere) < len(job.runs):
                running = RunningJob(placed.without(elsewhere), self._locks.folder / new_name())
                running.folder.mkdir()
                self._pool.start(running)
                self._running.append(running)
                self._watchers.started(running)

    def _store(self, running: RunningJob) -> None:
        self._watchers.follow([running])
        self._display.pass_on_warning(running)
        running.tidy()
        name = new_name(after=[self._records.newest])
        publish(running.folder, self._records.results.records / name)
        self._locks.release(running.job.run_ids)
        self.trained += running.job.run_ids
        records = [stored.record for stored in self._records.read([name])]
        if not all(record.error for record in records):
            self._pool.remove_checkpoints(running)
        self._display.finish(running, records)
        self._watchers.finished(running, records)

    def _load_now_and_then(self) -> None:
        if (began := time.monotonic()) > self._next_load:
            with suppress(Unavailable):  # put off until the file is free
                if news := update_database(self._records.results, patience=0):
                    self._display.note(news, "yellow")
            self._next_load = time.monotonic() + max(_LOAD_EVERY, 20 * (time.monotonic() - began))

"""The loop that hands jobs to a pool, and stores what comes back."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from ..store.database import Unavailable
from ..store.folder import new_name, publish
from ..store.loading import update_database
from ..store.records import Records
from ..training.job import Job
from .heartbeat import Flight
from .locks import Desk
from .pools.base import TICK, Pool
from .progress import Display
from .watchers import Audience

_LOAD_EVERY = 5.0


class Dispatcher:
    def __init__(self, pool: Pool, desk: Desk, records: Records, display: Display, audience: Audience) -> None:
        self.trained: list[str] = []
        self._pool, self._desk, self._records, self._display, self._audience = pool, desk, records, display, audience
        self._flights: list[Flight] = []
        self._waiting: deque[Job] = deque()
        self._taken: list[Job] = []
        """Jobs that another command is training. They stay ours to do if it dies."""
        self._known = dict(records.latest)
        self._next_load = self._next_retry = 0.0

    def train(self, jobs: Sequence[Job]) -> None:
        self._waiting.extend(jobs)
        self._display.begin(jobs)
        landed: list[Flight] = []
        while self._waiting or self._taken or self._flights or landed:
            self._launch()  # first, so that the workers do not wait while results are stored
            for flight in landed:
                self._store(flight)
            self._audience.follow(self._flights)
            self._display.update(self._flights)
            if landed or not self._next_load:
                self._load_now_and_then()
            landed = self._pool.wait() if self._flights else []
            self._flights = [flight for flight in self._flights if not any(flight is other for other in landed)]
            if self._taken and not (self._flights or landed):
                time.sleep(TICK)

    def _launch(self) -> None:
        if self._taken and not self._waiting and time.monotonic() > self._next_retry:
            self._display.once("waiting for another command, which is training some of the same runs")
            self._waiting, self._taken, self._next_retry = deque(self._taken), [], time.monotonic() + 1
        while self._waiting and (placed := self._pool.place(self._waiting[0])):
            job = self._waiting.popleft()
            if not self._desk.claim(job.run_ids):
                self._taken.append(job)
                continue
            if self._desk.had_company():
                self._records.read()
            elsewhere = [i for i in job.run_ids if self._records.latest.get(i) is not self._known.get(i)]
            self._desk.release(elsewhere)
            self._display.skip(job, len(elsewhere))
            if len(elsewhere) < len(job.runs):
                flight = Flight(placed.without(elsewhere), self._desk.folder / new_name())
                flight.folder.mkdir()
                self._pool.start(flight)
                self._flights.append(flight)
                self._audience.started(flight)

    def _store(self, flight: Flight) -> None:
        self._audience.follow([flight])
        flight.tidy()
        name = new_name(after=[self._records.newest])
        publish(flight.folder, self._records.results.records / name)
        self._desk.release(flight.job.run_ids)
        self.trained += flight.job.run_ids
        records = [stored.record for stored in self._records.read([name])]
        self._display.finish(flight, records)
        self._audience.finished(flight, records)

    def _load_now_and_then(self) -> None:
        if (began := time.monotonic()) > self._next_load:
            with suppress(Unavailable):  # put off until the file is free
                if news := update_database(self._records.results, patience=0):
                    self._display.note(news, "yellow")
            self._next_load = time.monotonic() + max(_LOAD_EVERY, 20 * (time.monotonic() - began))

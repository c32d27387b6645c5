"""Telling the user how a run of a suite is going: bars on a terminal, plain lines elsewhere. All on stderr."""

import math
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn
from rich.table import Column

from ..store.records import Stored
from .agenda import Assignment
from .pool import Flight

_LINE_EVERY = 30.0


class Display(AbstractContextManager):
    def __init__(self, quiet: bool, bars: bool = True) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, emoji=False, highlight=False)
        self._live = (self._console.is_terminal or self._console.is_jupyter) and bars and not quiet
        self._bars = Progress(
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=40)),
            BarColumn(bar_width=None),
            TaskProgressColumn(),
            TextColumn("{task.fields[status]}", markup=False),
            console=self._console,
            auto_refresh=False,
            transient=True,
            expand=True,
        )
        self._rows: dict[object, TaskID] = {}
        self._clock = Forecast([])
        self._runs = self._finished = 0
        self._last_line = time.monotonic()

    def __exit__(self, *exception: object) -> None:
        if self._bars.live.is_started:
            self._bars.stop()

    def note(self, text: str, style: str | None = None) -> None:
        self._console.print(text, style=style, soft_wrap=True)
        self._last_line = time.monotonic()

    def begin(self, assignments: Sequence[Assignment]) -> None:
        self._clock = Forecast(assignments)
        self._runs = sum(len(assignment.job.runs) for assignment in assignments)
        self._rows["all"] = self._bars.add_task("all runs", total=1, status="")
        if self._live:
            self._bars.start()

    def update(self, flights: Sequence[Flight]) -> None:
        running = []
        for flight in flights:
            if flight.folder not in self._rows:
                self._rows[flight.folder] = self._bars.add_task(_title(flight.assignment), total=1, status="starting")
            pulse = flight.pulse()
            self._clock.observe(flight.assignment, pulse[0] / flight.assignment.job.settings.budget if pulse else 0)
            if pulse:
                done, latest = pulse[0] / flight.assignment.job.settings.budget, pulse[1]
                status = "starting" if math.isnan(latest) else f"return {latest:.4g}"
                self._bars.update(self._rows[flight.folder], completed=done, status=status)
                running.append(f"{_title(flight.assignment)} {done:.0%}, {status}")
        done, left = self._clock.overall()
        status = f"{self._finished}/{self._runs}" + (f", about {timedelta(seconds=round(left))} left" if left else "")
        self._bars.update(self._rows["all"], completed=done, status=status)
        if self._live:
            self._bars.refresh()
        elif running and time.monotonic() - self._last_line > _LINE_EVERY:
            self.note(f"[{status}] {'; '.join(running)}")

    def finish(self, flight: Flight, runs: Sequence[Stored]) -> None:
        self._clock.observe(flight.assignment, 1)
        if flight.folder in self._rows:
            self._bars.remove_task(self._rows.pop(flight.folder))
        pair = flight.assignment.pair
        for record in sorted((run.record for run in runs), key=lambda record: record.seed):
            self._finished += 1
            title = f"[{self._finished}/{self._runs}] {pair.algorithm} on {pair.environment}, seed {record.seed}"
            if record.error:
                self.note(f"{title}: failed: {record.error.splitlines()[-1]}", "red")
            elif not self._live:
                self.note(f"{title}: return {record.final_return:.4g} in {record.train_seconds:.1f} s")


class Forecast:
    """The time left. Algorithms differ a hundredfold in speed, so each pair's is learnt from its own jobs."""

    def __init__(self, assignments: Sequence[Assignment]) -> None:
        self._began = time.monotonic()
        self._jobs: dict[int, int] = {}
        for assignment in assignments:
            self._jobs[id(assignment.pair)] = self._jobs.get(id(assignment.pair), 0) + 1
        self._seen: dict[int, tuple[float, float]] = {}
        """For each job, when it was last observed and the part of it then done."""
        self._done: dict[int, float] = {}
        self._spent: dict[int, float] = {}

    def observe(self, assignment: Assignment, done: float) -> None:
        now, pair = time.monotonic(), id(assignment.pair)
        then, before = self._seen.get(id(assignment), (now, 0))
        self._seen[id(assignment)] = now, done = now, max(done, before)
        self._done[pair] = self._done.get(pair, 0) + done - before
        self._spent[pair] = self._spent.get(pair, 0) + now - then

    def overall(self) -> tuple[float, float | None]:
        """The part of the work that is done, and the seconds left once that can be told."""
        per_job = {pair: self._spent[pair] / done for pair, done in self._done.items() if done > 0.02}
        spent = sum(self._spent.values())
        if not per_job or not spent:
            return 0, None
        typical = sum(per_job.values()) / len(per_job)
        left = sum((jobs - self._done.get(pair, 0)) * per_job.get(pair, typical) for pair, jobs in self._jobs.items())
        return spent / (spent + left), left * (time.monotonic() - self._began) / spent


def _title(assignment: Assignment) -> str:
    seeds = assignment.job.seeds
    which = f"seed {seeds[0]}" if len(seeds) == 1 else f"{len(seeds)} seeds"
    return f"{assignment.pair.algorithm} on {assignment.pair.environment}, {which}"

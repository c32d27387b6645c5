"""Telling the user how a run of a suite is going: bars on a terminal, plain lines elsewhere. All on stderr."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn
from rich.table import Column

from ..errors import error_line
from ..records.record import Record
from ..training.job import Job
from .heartbeat import RunningJob

_DRAW_EVERY, _LINE_EVERY = 0.2, 30.0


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
        self._overall = self._bars.add_task("all runs", total=1, status="")
        self._rows: dict[object, TaskID] = {}
        self._forecast = Forecast([])
        self._runs = self._finished = 0
        self._said: set[str] = set()
        self._last_line = self._last_draw = time.monotonic()

    def __exit__(self, *exception: object) -> None:
        if self._bars.live.is_started:
            self._bars.stop()

    def note(self, text: str, style: str | None = None) -> None:
        self._console.print(text, style=style, soft_wrap=True)
        self._last_line = time.monotonic()

    def once(self, text: str, style: str | None = None) -> None:
        if text not in self._said:
            self._said.add(text)
            self.note(text, style)

    def begin(self, jobs: Sequence[Job]) -> None:
        self._forecast, self._runs, self._finished = Forecast(jobs), sum(len(job.runs) for job in jobs), 0
        if self._live:
            self._bars.start()

    def skip(self, job: Job, runs: int) -> None:
        """Another command has trained so many of the job's runs."""
        self._runs -= runs
        self._forecast.runs[job.labels] -= runs

    def update(self, jobs: Sequence[RunningJob]) -> None:
        for running in jobs:
            if running.folder not in self._rows:
                self._rows[running.folder] = self._bars.add_task(title_of(running.job), total=1, status="starting")
                self._forecast.observe(running, 0)
        if time.monotonic() - self._last_draw < _DRAW_EVERY:
            return
        self._last_draw, lines = time.monotonic(), []
        for running in jobs:
            self.pass_on_warning(running)
            if (heartbeat := running.heartbeat()) and not math.isnan(heartbeat.latest_return):
                done, status = heartbeat.steps / running.job.settings.budget, f"return {heartbeat.latest_return:.4g}"
                self._forecast.observe(running, done)
                self._bars.update(self._rows[running.folder], completed=done, status=status)
                lines.append(f"{title_of(running.job)} {done:.0%}, {status}")
        done, left = self._forecast.overall()
        status = f"{self._finished}/{self._runs}" + (f", about {timedelta(seconds=round(left))} left" if left else "")
        self._bars.update(self._overall, completed=done, status=status)
        if self._live:
            self._bars.refresh()
        elif lines and time.monotonic() - self._last_line > _LINE_EVERY:
            self.note(f"[{status}] {'; '.join(lines)}")

    def pass_on_warning(self, running: RunningJob) -> None:
        if warning := running.warning():
            self.once(f"warning: {title_of(running.job)}: {warning}", "yellow")

    def finish(self, running: RunningJob, records: Sequence[Record]) -> None:
        self._forecast.observe(running, 1)
        if running.folder in self._rows:
            self._bars.remove_task(self._rows.pop(running.folder))
        for record in sorted(records, key=lambda record: record.seed):
            self._finished += 1
            title = f"[{self._finished}/{self._runs}] {' on '.join(running.job.labels)}, seed {record.seed}"
            if record.error:
                self.note(f"{title}: failed: {error_line(record.error)}", "red")
            elif not self._live:
                seconds = record.eval_seconds if record.tested else record.train_seconds
                self.note(f"{title}: return {record.final_return:.4g} in {seconds:.1f} s")


class Forecast:
    """The time left. Algorithms differ a hundredfold in speed, so each pair's is learnt from its own jobs."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.runs = Counter(job.labels for job in jobs for _ in job.runs)
        self._began = time.monotonic()
        self._seen: dict[object, tuple[float, float]] = {}
        """For each job, when it was last observed and the part of it then done."""
        self._done: dict[tuple[str, str], float] = {}
        self._spent: dict[tuple[str, str], float] = {}

    def observe(self, running: RunningJob, done: float) -> None:
        now, pair = time.monotonic(), running.job.labels
        then, before = self._seen.get(running.folder, (now, 0))
        self._seen[running.folder] = now, done
        self._done[pair] = self._done.get(pair, 0) + (done - before) * len(running.job.runs)
        self._spent[pair] = self._spent.get(pair, 0) + now - then

    def overall(self) -> tuple[float, float | None]:
        """The part of the work that is done, and the seconds left once that can be told."""
        per_run = {pair: self._spent[pair] / done for pair, done in self._done.items() if done > 0}
        spent = sum(self._spent.values())
        if not per_run or not spent:
            return 0, None
        typical = sum(per_run.values()) / len(per_run)
        left = sum((runs - self._done.get(pair, 0)) * per_run.get(pair, typical) for pair, runs in self.runs.items())
        return spent / (spent + left), left * (time.monotonic() - self._began) / spent


def title_of(job: Job) -> str:
    which = f"seed {job.seeds[0]}" if len(job.seeds) == 1 else f"{len(job.seeds)} seeds"
    return f"{' on '.join(job.labels)}, {which}"

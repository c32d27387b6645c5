"""Passing run events on to the plugins that watch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..discovery.registry import Registry
from ..plugin.watcher import News, WatchedRun, Watcher
from ..records.record import Record
from .heartbeat import RunningJob
from .progress import Display


def switched_on(registry: Registry, asked: Sequence[str], results: Path) -> list[Watcher]:
    offered = registry.watchers
    classes = [offered[name] for name in asked] + [offer.value for offer in offered.offers if offer.value.always]
    return [cls(results) for cls in dict.fromkeys(classes)]


class Watchers:
    def __init__(self, active: list[Watcher], suite: str, display: Display) -> None:
        self.active, self._suite, self._display = active, suite, display
        self.run_ids: dict[str, str] = {}
        """The suite's run for each training that is due."""

    def started(self, running: RunningJob) -> None:
        for run in running.job.runs if self.active else ():
            self._tell("started", self._watched(running, run))

    def follow(self, jobs: Sequence[RunningJob]) -> None:
        for running in jobs if self.active else ():
            for index, *tables in running.news():
                news = News(*([tuple(row) for row in table] for table in tables))
                self._tell("progressed", self._watched(running, running.job.runs[index]), news)

    def finished(self, running: RunningJob, records: Sequence[Record]) -> None:
        for record in records if self.active else ():
            self._tell("finished", self._watched(running, record), record.error)

    def close(self) -> None:
        self._tell("close")

    def _watched(self, running: RunningJob, run: Record) -> WatchedRun:
        run_id = self.run_ids.get(run.run_id, run.run_id)  # a resumed stack may hold a seed that the suite has lost
        return WatchedRun(run_id, self._suite, *running.job.labels, run.seed, run.settings.budget)

    def _tell(self, event: str, *arguments: Any) -> None:
        for watcher in list(self.active):
            try:
                getattr(watcher, event)(*arguments)
            except Exception as error:
                self.active.remove(watcher)
                self._display.note(f"warning: the watcher {watcher.name} raised {error!r}, and is now off", "yellow")

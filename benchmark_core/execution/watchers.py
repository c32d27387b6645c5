"""Passing run events on to the plugins that watch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..discovery.registry import Registry
from ..plugin.watcher import News, WatchedRun, Watcher
from ..records.record import Record
from .heartbeat import Flight
from .progress import Display


class Audience:
    def __init__(self, registry: Registry, asked: Sequence[str], suite: str, results: Path, display: Display) -> None:
        offered = registry.catalogue("watcher", "register_watchers", _name)
        classes = [offered[name] for name in asked] + [offer.value for offer in offered.offers if offer.value.always]
        self.watchers: list[Watcher] = [cls(results) for cls in dict.fromkeys(classes)]
        self._suite, self._display = suite, display

    def started(self, flight: Flight) -> None:
        for run in flight.job.runs:
            self._tell("started", self._watched(flight, run))

    def follow(self, flights: Sequence[Flight]) -> None:
        for flight in flights if self.watchers else ():
            for index, *tables in flight.news():
                news = News(*([tuple(row) for row in table] for table in tables))
                self._tell("progressed", self._watched(flight, flight.job.runs[index]), news)

    def finished(self, flight: Flight, records: Sequence[Record]) -> None:
        for record in records:
            self._tell("finished", self._watched(flight, record), record.error)

    def close(self) -> None:
        self._tell("close")

    def _watched(self, flight: Flight, run: Record) -> WatchedRun:
        return WatchedRun(run.run_id, self._suite, *flight.job.labels, run.seed, run.settings.budget)

    def _tell(self, event: str, *arguments: Any) -> None:
        for watcher in list(self.watchers):
            try:
                getattr(watcher, event)(*arguments)
            except Exception as error:
                self.watchers.remove(watcher)
                self._display.note(f"warning: the watcher {watcher.name} raised {error!r}, and is now off", "yellow")


def _name(cls: Any) -> str:
    if not (isinstance(cls, type) and issubclass(cls, Watcher)):
        raise TypeError(f"{cls!r} is not a subclass of Watcher; register the class itself")
    return cls.name

"""The base class of plugins that follow runs while they train."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar


@dataclass(frozen=True)
class WatchedRun:
    run_id: str
    suite: str
    algorithm: str
    environment: str
    seed: int
    budget: int


@dataclass(frozen=True)
class News:
    """What a run has recorded since its last news. Each row starts with its step."""

    episodes: Sequence[tuple[int, float, int]]
    """Step, return and length of training episodes."""
    evaluations: Sequence[tuple[int, float]]
    """Mark and mean return."""
    metrics: Sequence[tuple[int, str, float]]
    """Step, name and value."""


class Watcher:
    """Hears of each run's events. It lives in the command's process, so it can neither slow nor disturb training.

    One that raises is switched off with a warning.
    """

    name: ClassVar[str]
    always: ClassVar[bool] = True
    """False if it should watch only when asked for by name, with `--watch`."""

    def __init__(self, results: Path) -> None:
        """Raise `InputError` if it cannot work: the command then stops before anything trains."""
        self.results = results

    def started(self, run: WatchedRun) -> None:
        """The run's job has been handed to a worker."""

    def progressed(self, run: WatchedRun, news: News) -> None:
        """Called a few times a second while there is news, and once more before `finished`."""

    def finished(self, run: WatchedRun, error: str | None) -> None:
        """The run's record is on disk. `error` is None if it completed."""

    def close(self) -> None:
        """The command is ending, perhaps with runs unfinished."""

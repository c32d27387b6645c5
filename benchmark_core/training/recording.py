"""What the meter has counted of one run, and the record that is written from it."""

from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..plugin.text import encodable
from ..records.record import Record, write_summary
from ..records.tables import PIECE, TableWriter


class Score(NamedTuple):
    """One evaluation of one run, with an entry for each episode."""

    returns: np.ndarray
    won: np.ndarray
    capped: np.ndarray
    has_wins: bool


class Tally:
    """With a folder, its long tables go to disk as they grow."""

    def __init__(self, folder: Path | None = None, watched: bool = False) -> None:
        self.evaluations: list[tuple[int, float, Score]] = []
        """The mark, the seconds of training so far, and the score."""
        self.has_wins = False
        self.error: str | None = None
        self.resumes = self.inexact_resumes = self.dropped_episodes = 0
        self.news: deque[tuple[int, tuple]] = deque(maxlen=None if watched else 0)
        """The rows that watchers have yet to hear, each after the number of its table in `News`."""
        self._episodes: list[tuple] = []
        self._metrics: list[tuple] = []
        self._folder, self._writer = folder, folder and TableWriter(folder)

    def add_episode(self, step: int, episode_return: float, length: int, won: bool, truncated: bool) -> None:
        self._episodes.append(row := (step, episode_return, length, won, truncated))
        self.news.append((0, row[:3]))
        if len(self._episodes) >= PIECE:
            self._flush()

    def add_evaluation(self, mark: int, seconds: float, score: Score) -> None:
        self.evaluations.append((mark, seconds, score))
        self.news.append((1, (mark, score.returns.mean())))
        self.has_wins |= score.has_wins

    def add_metric(self, step: int, name: str, value: float) -> None:
        self._metrics.append(row := (step, name, value))
        self.news.append((2, row))
        if len(self._metrics) >= PIECE:
            self._flush()

    def state(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name not in ("news", "_folder", "_writer")}
        return kept | {"tables": self._writer and self._writer.state()}

    def restore(self, state: dict[str, Any]) -> None:
        if (tables := state.pop("tables")) and self._writer:
            self._writer.restore(tables)
        vars(self).update(state)
        self.resumes += 1

    def write(self, planned: Record, **measured: Any) -> None:
        """Write the record of a run that has ended, well or badly."""
        assert self._folder
        assert self._writer
        outcome: dict[str, Any] = {"status": "failed", "error": encodable(self.error or "")}
        if not self.error:
            _, _, score = self.evaluations[-1]
            outcome = {"status": "completed", "final_return": score.returns.mean(), "final_win_rate": score.won.mean()}
        outcome |= {"resumes": self.resumes, "dropped_episodes": self.dropped_episodes}
        if self.inexact_resumes:
            outcome["provenance"] = planned.provenance | {"inexact_resumes": self.inexact_resumes}
        outcome |= {"has_wins": self.has_wins, "finished_at": datetime.now(UTC), **measured}
        self._flush()
        columns = [("step", "i8"), ("seconds", "f8"), ("mean_return", "f8"), ("win_rate", "f8"), ("capped", "i4")]
        scores = [(m, t, s.returns.mean(), s.won.mean(), s.capped.sum(), s.returns) for m, t, s in self.evaluations]
        returns = ("returns", "f8", (planned.settings.evaluation.episodes,))
        self._writer.add({"evaluations": np.array(scores, [*columns, returns])})
        write_summary(self._folder, planned.model_copy(update=outcome))

    def _flush(self) -> None:
        if self._writer and self._episodes:
            self._writer.episodes(self._episodes)
        if self._writer and self._metrics:
            self._writer.metrics(self._metrics)
        self._episodes, self._metrics = [], []

"""The meter: the one place that counts steps, records episodes and calls for evaluations."""

import time
from array import array
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..records.settings import Settings
from .evaluation import Score


class StopLearning(BaseException):
    """Ends `learn` from inside `step`. It is no `Exception`, so that a library's own handlers let it through."""


@dataclass
class Tally:
    """What the meter has recorded of one run."""

    episodes: array = field(default_factory=lambda: array("d"))
    """Five numbers for each: step, return, length, won, truncated."""
    evaluations: list[tuple[int, float, Score]] = field(default_factory=list)
    """The mark, the seconds of training so far, and the score."""
    metrics: list[tuple[int, str, float]] = field(default_factory=list)
    has_wins: bool = False
    error: str | None = None


class Meter:
    """Meters a stack of runs that step together. Lane `i` belongs to run `i // copies`."""

    def __init__(self, settings: Settings, runs: int, evaluate: Callable[[], list[Score]]) -> None:
        self.steps = 0
        """Of each run, summed over its copies."""
        self.tallies = [Tally() for _ in range(runs)]
        self.copies = settings.copies
        self.train_seconds = self.eval_seconds = 0.0
        """Each run's share of the job's time."""
        self._settings = settings
        self._evaluate = evaluate
        self._marks = deque(settings.marks)
        self._limit = 0
        self._evaluating = False
        self._training_since: float | None = None
        self._returns = [0.0] * (runs * self.copies)
        self._lengths = [0] * (runs * self.copies)

    def admit(self, decisions: int) -> None:
        """Count a step of so many decisions in each run. It must be called before the step is taken."""
        if self.steps + decisions > self._limit:
            self._pass_marks(self.steps + decisions)
        self.steps += decisions

    def record(self, lane: int, reward: float, terminated: bool, truncated: bool, won: Any) -> None:
        """Note what a step did in one lane."""
        self._returns[lane] += reward
        self._lengths[lane] += 1
        if terminated or truncated:
            self._end_episode(lane, won, truncated=not terminated)

    def abandon(self, lane: int) -> None:
        """The lane is being reset. An episode under way counts as truncated, or a learner could hide bad ones."""
        if self._lengths[lane]:
            self._end_episode(lane, None, truncated=True)

    def log(self, run: int, name: str, value: float) -> None:
        self.tallies[run].metrics.append((self.steps, str(name), float(value)))

    def fail(self, run: int, reason: str) -> None:
        self.tallies[run].error = self.tallies[run].error or f"{reason} (at step {self.steps:,})"
        if all(tally.error for tally in self.tallies):
            raise StopLearning

    def finish(self) -> None:
        """Score the final policy. It stands for every mark still ahead of a learner that stopped early."""
        self._limit = -1
        self._score(before=self._settings.budget + 1)
        for tally in self.tallies:
            if not np.isfinite(final := tally.evaluations[-1][2].returns.mean()):
                tally.error = tally.error or f"the final evaluation's mean return is {final}"

    def stop_clock(self) -> None:
        if self._training_since is not None:
            self.train_seconds += (time.perf_counter() - self._training_since) / len(self.tallies)
        self._training_since = None

    def _end_episode(self, lane: int, reported: Any, truncated: bool) -> None:
        tally, episode_return = self.tallies[lane // self.copies], self._returns[lane]
        won = self._settings.won(episode_return, reported)
        tally.has_wins |= won is not None
        tally.episodes.extend((self.steps, episode_return, self._lengths[lane], bool(won), truncated))
        self._returns[lane], self._lengths[lane] = 0.0, 0

    def _pass_marks(self, target: int) -> None:
        if self._evaluating:
            raise RuntimeError("act stepped the training environment; it may only choose actions")
        if target > self._settings.budget or not self._marks:
            raise StopLearning
        self._limit = -1
        try:
            self._score(before=target)
        except Exception as error:
            raise StopLearning from error  # or the learner could catch it, and train on unevaluated
        self._limit = self._marks[0]
        # The clock first starts here, at the first step: the learner's imports are then behind it.
        self._training_since = time.perf_counter()

    def _score(self, before: int) -> None:
        self.stop_clock()
        started, self._evaluating = time.perf_counter(), True
        scores = self._evaluate()
        self._evaluating = False
        self.eval_seconds += (time.perf_counter() - started) / len(self.tallies)
        while self._marks and self._marks[0] < before:
            mark = self._marks.popleft()
            for tally, score in zip(self.tallies, scores, strict=True):
                tally.evaluations.append((mark, self.train_seconds, score))
                tally.has_wins |= score.has_wins

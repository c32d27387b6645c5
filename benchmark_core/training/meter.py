"""The meter: the one place that counts steps, records episodes and calls for evaluations."""

import operator
import os
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ..plugin.lanes import Step
from ..records.settings import Settings
from .recording import Score, Tally

OVERRAN = (
    "learn caught the exception that ends it, and stepped again, so the run might never have ended. "
    "Around env.step, catch Exception or something narrower: never BaseException, and no bare except"
)
FORKED = (
    "The algorithm stepped its environment in another process, where the steps are not counted. "
    "Step it only in the process that learn is called in; for parallel copies, subclass VectorAlgorithm"
)


class StopLearning(BaseException):
    """Ends `learn` from inside `step`. It is no `Exception`, so that a library's own handlers let it through."""


class Meter:
    """Meters a stack of runs that step together. Lane `i` belongs to run `i // copies`."""

    def __init__(
        self,
        settings: Settings,
        tallies: list[Tally],
        evaluate: Callable[[], list[Score]],
        on_runaway: Callable[[str], None],
    ) -> None:
        """`on_runaway` must end a learner that no exception can."""
        self.steps = 0
        """Of each run, summed over its copies."""
        self.tallies = tallies
        self.copies = settings.copies
        self.train_seconds = self.eval_seconds = 0.0
        """Each run's share of the job's time."""
        self.cause: Exception | None = None
        """What stopped the job, if not the budget."""
        self._settings = settings
        self._evaluate = evaluate
        self._marks = deque(settings.marks)
        self._limit = 0
        self._evaluating = False
        self.stopped_at: float | None = None
        self._on_runaway, self._process = on_runaway, os.getpid()
        self._training_since: float | None = None
        self._returns = [0.0] * (len(tallies) * self.copies)
        self._lengths = [0] * (len(tallies) * self.copies)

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

    def record_all(self, step: Step) -> None:
        """As `record`, for every lane."""
        self._returns = list(map(operator.add, self._returns, step.rewards.tolist()))
        self._lengths = [length + 1 for length in self._lengths]
        for lane in (step.terminated | step.truncated).nonzero()[0].tolist():
            won = None if step.won is None else step.won[lane].item()
            self._end_episode(lane, won, truncated=not step.terminated[lane])

    def abandon(self, lane: int) -> None:
        """The lane is being reset. An episode under way counts as truncated, or a learner could hide bad ones."""
        if self._lengths[lane]:
            self._end_episode(lane, None, truncated=True)

    def log(self, run: int, name: str, value: float) -> None:
        self.tallies[run].add_metric(self.steps, str(name), float(value))

    def fail(self, run: int, reason: str) -> None:
        self.tallies[run].error = self.tallies[run].error or f"{reason} (at step {self.steps:,})"
        if all(tally.error for tally in self.tallies):
            self.stop()

    def stop(self, cause: Exception | None = None) -> NoReturn:
        """End `learn`. A cause fails the job, since the learner could catch it as it is, and train on."""
        self.stopped_at, self._limit, self.cause = time.monotonic(), -1, self.cause or cause
        raise StopLearning

    def on_fork(self) -> None:
        """Call in a child process, whose steps would be counted in its own memory alone."""
        self._limit = -1

    def finish(self) -> None:
        """Score the final policy. It stands for every mark still ahead of a learner that stopped early."""
        self._limit = -1
        self._score(before=self._settings.budget + 1)
        for tally in self.tallies:
            if not np.isfinite(final := tally.evaluations[-1][2].returns.mean()):
                tally.error = tally.error or f"the final evaluation's mean return is {final}"

    def state(self) -> dict[str, Any]:
        kept = ("steps", "train_seconds", "eval_seconds", "_marks", "_limit", "_returns", "_lengths")
        return {name: getattr(self, name) for name in kept} | {"tallies": [tally.state() for tally in self.tallies]}

    def restore(self, state: dict[str, Any]) -> None:
        for tally, saved in zip(self.tallies, state.pop("tallies"), strict=True):
            tally.restore(saved)
        vars(self).update(state)

    def drop_episodes(self) -> None:
        """Forget those that are under way. Their steps stay spent."""
        for lane, length in enumerate(self._lengths):
            self.tallies[lane // self.copies].dropped_episodes += length > 0
            self._returns[lane], self._lengths[lane] = 0.0, 0

    def start_clock(self) -> None:
        """It first starts at the first step, when the learner's imports are behind it."""
        self._training_since = time.perf_counter() if self._limit > 0 else None

    def stop_clock(self) -> None:
        if self._training_since is not None:
            self.train_seconds += (time.perf_counter() - self._training_since) / len(self.tallies)
        self._training_since = None

    def _end_episode(self, lane: int, reported: Any, truncated: bool) -> None:
        tally, episode_return = self.tallies[lane // self.copies], self._returns[lane]
        won = self._settings.won(episode_return, reported)
        tally.has_wins |= won is not None
        tally.add_episode(self.steps, episode_return, self._lengths[lane], bool(won), truncated)
        self._returns[lane], self._lengths[lane] = 0.0, 0

    def _pass_marks(self, target: int) -> None:
        if self.stopped_at or os.getpid() != self._process:
            self._on_runaway(OVERRAN if self.stopped_at else FORKED)
        if self._evaluating:
            raise RuntimeError("act stepped the training environment; it may only choose actions")
        if target > self._settings.budget or not self._marks:
            self.stop()
        self._limit = -1
        try:
            self._score(before=target)
        except Exception as error:
            self.stop(error)
        self._limit = self._marks[0]
        self.start_clock()

    def _score(self, before: int) -> None:
        self.stop_clock()
        started, self._evaluating = time.perf_counter(), True
        scores = self._evaluate()
        self._evaluating = False
        self.eval_seconds += (time.perf_counter() - started) / len(self.tallies)
        while self._marks and self._marks[0] < before:
            mark = self._marks.popleft()
            for tally, score in zip(self.tallies, scores, strict=True):
                tally.add_evaluation(mark, self.train_seconds, score)

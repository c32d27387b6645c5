"""An agent of the stand-in. It keeps the habits of Unity's `Agent` and `DecisionRequester`, the awkward ones too."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .examples import Example
from .protocol import AgentInfo


class Timing(NamedTuple):
    period: int
    offset: int
    absence: int | None
    """If it leaves the scene after each episode, the ticks until another takes its place."""


class Agent:
    _ids: Iterator[int] = itertools.count()

    def __init__(self, example: Example, timing: Timing, stack: int, sense: Callable[[tuple], list[Any]]) -> None:
        """`sense` gives the observations for some states, oldest first. None stands for a blank frame."""
        self._example, self._timing, self._sense = example, timing, sense
        self._frames = deque[Any]([None] * stack, stack)
        self.id, self._away = next(self._ids), 0
        self._reward = self.episode_return = 0.0
        self.decisions = self.moves = 0
        example.begin()

    def wants_decision(self, tick: int) -> bool:
        """Call it once a tick."""
        away, self._away = self._away, max(self._away - 1, 0)
        return not away and tick % self._timing.period == self._timing.offset

    def request(self) -> Any:
        allowed = self._example.allowed()
        return self._report(action_mask=None if allowed is None else (~allowed).tolist())

    def force_reset(self) -> None:
        """A trainer's RESET calls `OnEpisodeBegin`, and no more: it reports nothing, and leaves the stacked frames."""
        if not self._example.reloads:
            self._example.begin()
            self.episode_return = 0.0

    def act(self, action: Any) -> Any:
        """Returns the terminal, if the episode has ended. Without an action, as after a RESET, it plays zeros."""
        example = self._example
        if action is None:
            continuous, discrete = [0.0] * example.continuous, [0] * len(example.branches)
        else:
            continuous, discrete = list(action.continuous_actions), list(action.discrete_actions)
            self.decisions += 1
            self.moves += any(continuous + discrete)
        self._reward, over, interrupted = example.act(continuous, discrete)
        self.episode_return += self._reward
        return self._report(done=True, max_step_reached=interrupted) if over or interrupted else None

    def begin_episode(self) -> None:
        if self._example.reloads or self._timing.absence is not None:
            self.id, self._away = next(self._ids), self._timing.absence or 0
        self._frames.extend([None] * len(self._frames))
        self.episode_return = 0.0
        self._example.begin()

    def _report(self, **fields: Any) -> Any:
        self._frames.append(self._example.state())
        reward, self._reward = self._reward, 0.0
        return AgentInfo(id=self.id, reward=reward, observations=self._sense(tuple(self._frames)), **fields)

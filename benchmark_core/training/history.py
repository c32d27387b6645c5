"""What a game has been through lately, so that a new copy of it can be brought to the same point, off the meter."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from ..plugin.lanes import Lanes, Step
from .snapshots import Snapshot, Snapshots
from .wrapping import layers_of

SNAPSHOT_SECONDS = 1.0
"""The least time between two snapshots of a copy."""
MOST_STEPS = 1_000_000
"""Of one episode. A longer one cannot be restored, as its actions would fill the memory."""
_SNAPSHOT_SHARE = 1 / 500  # of a job's time, at most
_INT = np.int64


class _Reset(NamedTuple):
    arguments: dict[str, Any]


class _Stretch(NamedTuple):
    start: Snapshot | None
    """None if it starts from the first reset."""
    calls: list[Any]
    """Each a `_Reset`, or what a step was given."""


class History:
    """The first reset, a snapshot from the start of some episode, and every call since.

    It keeps the stretch before the latest snapshot too, so a replay is long enough to show what a snapshot missed.
    """

    def __init__(self, objects: Sequence[object], reset: Callable[..., Any], step: Callable[[Any], Any], copies: int):
        """`copies` histories share the time that snapshots may take."""
        self.calls: list[Any] = []
        self.latest: Any = None
        """What the latest call gave, less its info."""
        self.next_snapshot = 0.0
        self._objects, self._reset, self._step, self._copies = objects, reset, step, copies
        self._first: _Reset | None = None
        self._stretches = [_Stretch(None, self.calls)]

    def reset(self, **arguments: Any) -> Any:
        if self._first:
            self.take_snapshot_if_due()
            self.calls.append(_Reset(arguments))
            return self._reset(**arguments)
        self._first, result = _Reset(arguments), self._reset(**arguments)
        self._snapshots, self.next_snapshot = Snapshots(self._objects), time.monotonic() + SNAPSHOT_SECONDS
        return result

    def take_snapshot_if_due(self) -> None:
        if (began := time.monotonic()) >= self.next_snapshot:
            self.calls = []
            self._stretches = [*self._stretches[-1:], _Stretch(self._snapshots.take(), self.calls)]
            cost = (time.monotonic() - began) * self._copies
            self.next_snapshot = began + max(SNAPSHOT_SECONDS, cost / _SNAPSHOT_SHARE)

    def state(self) -> Any:
        if len(self.calls) > MOST_STEPS:
            self.calls.clear()
            self._stretches = []
        return self._first, self._stretches, self.latest

    def restore(self, state: Any) -> bool:
        """Whether the game has come to where it was, as far as what it shows can tell."""
        first, stretches, expected = state
        if not (first and stretches):
            return first is None
        shown = [self.reset(**first.arguments)]
        try:
            if stretches[0].start:
                self._snapshots.put_back(stretches[0].start)
            for call in (call for stretch in stretches for call in stretch.calls):
                shown[0] = self._reset(**call.arguments) if type(call) is _Reset else self._step(deepcopy(call))
        except Exception:  # a game that has gone another way may refuse a move
            return False
        self._stretches, self.calls, self.latest = stretches, stretches[-1].calls, expected
        return data_equivalence(shown[0][:-1], expected[:-1], exact=True)


def _copied(action: Any) -> Any:
    """The learner or the game may write into an array."""
    return action.copy() if type(action) is np.ndarray else deepcopy(action)


class RememberedEnv(gym.Wrapper):
    def __init__(self, env: gym.Env, copies: int) -> None:
        super().__init__(env)
        self.history = History(layers_of(env), env.reset, env.step, copies)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.history.latest = result = self.history.reset(
            seed=seed, **({} if options is None else {"options": options})
        )
        return result

    def step(self, action: Any) -> Any:
        history, kind = self.history, type(action)
        history.calls.append(action if kind is int or kind is _INT else _copied(action))
        history.latest = result = self.env.step(action)
        return result


class RememberedLanes(Lanes):
    """A plugin's batched form. Its episodes never all start at once, so a snapshot may come at any step."""

    def __init__(self, lanes: Lanes) -> None:
        self.count, self.observation_space, self.action_space = lanes.count, lanes.observation_space, lanes.action_space
        self._lanes = lanes
        self.history = History(
            [lanes], lambda rows, seeds: (lanes.reset(rows, seeds), None), lambda call: lanes.step(*call), copies=1
        )

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        self.history.latest = self.history.reset(rows=lanes, seeds=seeds)
        return self.history.latest[0]

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        history = self.history
        history.take_snapshot_if_due()
        history.calls.append((lanes, _copied(actions)))
        history.latest = step = self._lanes.step(lanes, actions)
        self.infos = self._lanes.infos
        return step

    def action_masks(self) -> np.ndarray | None:
        return self._lanes.action_masks()

    def close(self) -> None:
        self._lanes.close()

"""What a game has been through lately, so that a new copy of it can be brought to the same point, off the meter."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from ..plugin.lanes import Lanes, Step
from .seeding import set_states, states_of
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


@dataclass
class _Stretch:
    start: Snapshot | None
    """None if it starts from the first reset."""
    calls: list[Any] = field(default_factory=list)
    """Each a `_Reset`, or what a step was given."""
    last_reset: Sequence[Any] = ()
    last_step: Sequence[Any] = ()
    """What they gave."""

    def closed(self) -> "_Stretch":
        """Without the infos, which may hold anything, and safe from a game that writes into its arrays."""
        return _Stretch(self.start, self.calls, *deepcopy((tuple(self.last_reset[:1]), tuple(self.last_step[:4]))))


class History:
    """The first reset, a snapshot from the start of some episode, and every call since.

    It keeps the stretch before the latest snapshot too, so a replay is long enough to show what a snapshot missed.
    """

    def __init__(self, objects: Sequence[object], reset: Callable[..., Any], step: Callable[[Any], Any], copies: int):
        """`copies` histories share the time that snapshots may take."""
        self.now = _Stretch(None)
        self._before: list[_Stretch] | None = []
        """None if an episode has been too long to keep."""
        self._objects, self._reset, self._step, self._copies = objects, reset, step, copies
        self._first: _Reset | None = None

    def reset(self, **arguments: Any) -> Any:
        if self._first:
            self.take_snapshot_if_due()
            self.now.calls.append(_Reset(arguments))
            self.now.last_reset = result = self._reset(**arguments)
            return result
        self._first, result = _Reset(arguments), self._reset(**arguments)
        self._snapshots, self._next_snapshot = Snapshots(self._objects), time.monotonic() + SNAPSHOT_SECONDS
        return result

    def take_snapshot_if_due(self) -> None:
        if (began := time.monotonic()) >= self._next_snapshot:
            self._before = [] if self._before is None else [self.now.closed()]
            self.now = _Stretch(self._snapshots.take())
            cost = (time.monotonic() - began) * self._copies
            self._next_snapshot = began + max(SNAPSHOT_SECONDS, cost / _SNAPSHOT_SHARE)

    def state(self) -> Any:
        """With the generators as they are now, since a wrapper outside may have drawn from them too."""
        if len(self.now.calls) > MOST_STEPS:
            self.now, self._before = _Stretch(None), None
        if not self._first or self._before is None:
            return self._first, [], {}
        return self._first, [*self._before, self.now.closed()], states_of(self._snapshots.generators())

    def restore(self, state: Any) -> bool:
        """Whether the game has come to where it was, as far as what it shows can tell. If not, it is of no more use."""
        first, stretches, generators = state
        if not stretches:
            return first is None
        self.reset(**first.arguments)
        try:
            if stretches[0].start:
                self._snapshots.put_back(stretches[0].start)
            if not all(map(self._replays_alike, stretches)):
                return False
        except Exception:  # a game that has gone another way may refuse a move
            return False
        set_states(self._snapshots.generators(), generators)
        *self._before, self.now = stretches
        return True

    def _replays_alike(self, stretch: _Stretch) -> bool:
        last_reset: Sequence[Any] = ()
        last_step: Sequence[Any] = ()
        for call in stretch.calls:
            if type(call) is _Reset:
                last_reset = self._reset(**call.arguments)
            else:
                last_step = self._step(deepcopy(call))
        shown, expected = (tuple(last_reset[:1]), tuple(last_step[:4])), (stretch.last_reset, stretch.last_step)
        return data_equivalence(shown, expected, exact=True)


def _copied(action: Any) -> Any:
    """The learner or the game may write into an array."""
    return action.copy() if type(action) is np.ndarray else deepcopy(action)


class RememberedEnv(gym.Wrapper):
    def __init__(self, env: gym.Env, copies: int) -> None:
        super().__init__(env)
        self.history = History(layers_of(env), env.reset, env.step, copies)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self.history.reset(seed=seed, **({} if options is None else {"options": options}))

    def step(self, action: Any) -> Any:
        stretch, kind = self.history.now, type(action)
        stretch.calls.append(action if kind is int or kind is _INT else _copied(action))
        stretch.last_step = result = self.env.step(action)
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
        return self.history.reset(rows=lanes, seeds=seeds)[0]

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        self.history.take_snapshot_if_due()
        self.history.now.calls.append((lanes, _copied(actions)))
        self.history.now.last_step = step = self._lanes.step(lanes, actions)
        self.infos = self._lanes.infos
        return step

    def action_masks(self) -> np.ndarray | None:
        return self._lanes.action_masks()

    def close(self) -> None:
        self._lanes.close()

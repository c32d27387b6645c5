"""Recording random play in one copy of an environment, and replaying it to see whether the same things happen."""

import copy
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import EnvironmentMistake, Mistake
from ..plugin.lanes import Lanes
from ..plugin.spaces import map_arrays, sample_allowed, stack

REFUSED = "refusal of the action"

Moment = dict[str, list[np.ndarray]]
"""What a reset or a step gave."""


@dataclass
class Episode:
    seed: int | None
    moments: list[Moment]
    actions: list[Any] = field(default_factory=list)


class Player:
    """Plays at random in one lane, with a generator of its own."""

    def __init__(self, lanes: Lanes, lane: int = 0, on_step: Callable[[], None] = lambda: None) -> None:
        self._on_step = on_step
        self.lanes, self._lane = lanes, np.array([lane])
        self._space = copy.deepcopy(lanes.action_space)
        self._space.seed(lane)
        self._mask: np.ndarray | None = None
        self._over = True
        self.steps = 0
        self.error: Exception | None = None

    def record(
        self,
        seed: int | None,
        seconds: float = float("inf"),
        steps: int = 1000,
        between: Callable[[], None] = lambda: None,
    ) -> Episode:
        episode, deadline = Episode(seed, [self._reset(seed)]), time.monotonic() + seconds
        while not self._over and len(episode.actions) < steps and time.monotonic() < deadline:
            between()
            episode.actions.append(self._choose())
            episode.moments.append(self._step(episode.actions[-1]))
        return episode

    def replay(self, episode: Episode, seed: int | None, between: Callable[[], None] = lambda: None) -> str | None:
        """Where it first differs from the recording, if it does. `between` is called before each step."""
        difference = _difference(episode.moments[0], self._reset(seed), 0)
        for step, action in enumerate(episode.actions, 1):
            if difference:
                break
            between()
            difference = _difference(episode.moments[step], self._step(action), step)
        return difference

    def meddle(self) -> None:
        """Take a step, or now and then start afresh."""
        if self._over or self.steps % 50 == 2:
            self._reset(10**9 + self.steps)
        self._step(self._choose())

    def _choose(self) -> Any:
        if self._mask is not None and not self._mask.any():
            raise EnvironmentMistake(
                "runs", "gave an action mask that allows nothing; allow an action, or end the episode"
            )
        return stack(self._space, [sample_allowed(self._space, self._mask)])

    def _reset(self, seed: int | None) -> Moment:
        self._over = False
        return self._moment(observation=self.lanes.reset(self._lane, None if seed is None else [seed]))

    def _step(self, action: Any) -> Moment:
        self.steps += 1
        self._on_step()
        try:
            step = self.lanes.step(self._lane, copy.deepcopy(action))
        except Mistake:
            raise
        except Exception as error:  # a game may refuse a move that no algorithm would make
            self._over, self.error = True, error
            return {REFUSED: []}
        self._over = bool(step.terminated[0] or step.truncated[0])
        won = self._over and step.won is not None and step.won[0]
        return self._moment(observation=step.observations, reward=step.rewards, end=(*step[2:4], np.array(won)))

    def _moment(self, **parts: Any) -> Moment:
        masks = None if self._over else self.lanes.action_masks()
        self._mask = None if masks is None else masks[self._lane[0]]
        moment: Moment = {}
        for name, part in (parts | ({} if masks is None else {"action mask": self._mask})).items():
            map_arrays(lambda array, name=name: moment.setdefault(name, []).append(_kept(array)), part)
        return moment


def _kept(array: np.ndarray) -> np.ndarray:
    """Pictures are too large to keep, and objects cannot be compared."""
    if array.dtype == object:
        return np.array(zlib.crc32(repr(array).encode()))
    return np.array(zlib.crc32(array.tobytes())) if array.size > 1000 else array.copy()


def _difference(ours: Moment, theirs: Moment, step: int) -> str | None:
    for name in ours | theirs:
        if name not in ours or name not in theirs or not all(map(_same, ours[name], theirs[name])):
            return f"the {name} {f'at step {step}' if step else 'after reset'}"
    return None


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    """A batched form may round in its own way."""
    if one.tobytes() == other.tobytes():
        return True
    return one.dtype.kind == "f" and one.shape == other.shape and np.allclose(one, other, rtol=1e-5, atol=1e-8)

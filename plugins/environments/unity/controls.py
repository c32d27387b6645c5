"""From Gymnasium's actions to a behaviour's, and from its masks to Gymnasium's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from benchmark_core import InputError


class Controls:
    """Continuous actions and discrete branches together make a `Tuple`, in that order."""

    def __init__(self, behavior: str, spec: Any) -> None:
        self._spec, self._branches = spec, np.array(spec.discrete_branches, dtype=int)
        self._starts = np.cumsum([0, *self._branches])
        parts: list[spaces.Space] = []
        if spec.continuous_size:
            parts.append(spaces.Box(-1, 1, (spec.continuous_size,), np.float32))
        if spec.discrete_size:
            several = spec.discrete_size > 1
            parts.append(spaces.MultiDiscrete(self._branches) if several else spaces.Discrete(*self._branches))
        if not parts:
            raise InputError(f"{behavior} has no actions; give it some in its Behavior Parameters")
        self.space = spaces.Tuple(parts) if parts[1:] else parts[0]

    def masks(self, infos: Sequence[Any]) -> np.ndarray | None:
        """True where an action of a branch is allowed, which is the opposite of Unity's masks.

        An agent sends no mask until it first forbids something, so any discrete behaviour may turn out to have them.
        A terminal repeats the mask of the decision before it, which says nothing about the last observation.
        """
        if not len(self._branches):
            return None
        forbidden = np.zeros((len(infos), self._starts[-1]), bool)
        for row, info in enumerate(infos):
            if info.action_mask and not info.done:
                forbidden[row] = info.action_mask
        return ~forbidden

    def command(self, deciding: Sequence[Any], rows: list[int], actions: Any) -> Any:
        """The client's `ActionTuple`: these actions in these rows. The other agents idle, on zeros unless masked."""
        command = self._spec.empty_action(len(deciding))
        if len(rows) < len(deciding) and (masks := self.masks(deciding)) is not None:
            command.discrete[:] = self._highest(masks)
        if not rows:
            return command
        continuous, discrete = actions if isinstance(self.space, spaces.Tuple) else (actions, actions)
        if self._spec.continuous_size:
            if np.isnan(continuous).any():
                raise ValueError("an action was NaN")
            command.continuous[rows] = np.reshape(continuous, (len(rows), -1)).clip(-1, 1)
        if self._spec.discrete_size:
            discrete = np.reshape(discrete, (len(rows), self._spec.discrete_size))
            if ((discrete < 0) | (discrete >= self._branches)).any():
                raise ValueError(f"the actions are {self.space}, but it was given {discrete.tolist()}")
            command.discrete[rows] = discrete
        return command

    def random(self, infos: Sequence[Any], rng: np.random.Generator) -> Any:
        """A batch of allowed actions."""
        parts = [rng.uniform(-1, 1, (len(infos), self._spec.continuous_size))] if self._spec.continuous_size else []
        if (masks := self.masks(infos)) is not None:
            parts.append(self._highest(masks + rng.random(masks.shape)))
        return tuple(parts) if parts[1:] else parts[0]

    def _highest(self, scores: np.ndarray) -> np.ndarray:
        """In each branch, the first action with the highest score."""
        return np.transpose([branch.argmax(1) for branch in np.split(scores, self._starts[1:-1], axis=1)])

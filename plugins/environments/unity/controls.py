"""From Gymnasium's actions to a behaviour's, and from its masks to Gymnasium's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from benchmark_core import InputError


class Controls:
    def __init__(self, behavior: str, spec: Any) -> None:
        self.spec = spec
        self._branches = np.array(spec.discrete_branches, dtype=int)
        self._starts = np.cumsum([0, *self._branches])
        self.space: spaces.Space
        if spec.is_continuous():
            self.space = spaces.Box(-1, 1, (spec.continuous_size,), np.float32)
        elif spec.is_discrete():
            self.space = (
                spaces.MultiDiscrete(self._branches) if spec.discrete_size > 1 else spaces.Discrete(*self._branches)
            )
        else:
            raise InputError(
                f"{behavior} has {spec.continuous_size} continuous actions and {spec.discrete_size} discrete branches; "
                "in its Behavior Parameters, give it one kind or the other"
            )

    def masks(self, infos: Sequence[Any]) -> np.ndarray | None:
        """True where an action is allowed, which is the opposite of Unity's masks.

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
        command = self.spec.empty_action(len(deciding))
        actions = np.reshape(actions, (len(rows), self.spec.continuous_size + self.spec.discrete_size))
        if not len(self._branches):
            if np.isnan(actions).any():
                raise ValueError("an action was NaN")
            command.continuous[rows] = actions.clip(-1, 1)
            return command
        if ((actions < 0) | (actions >= self._branches)).any():
            raise ValueError(f"the actions are {self.space}, but it was given {actions.tolist()}")
        if len(rows) < len(deciding):
            allowed = np.split(self.masks(deciding), self._starts[1:-1], axis=1)  # type: ignore[arg-type]
            command.discrete[:] = np.transpose([branch.argmax(1) for branch in allowed])
        command.discrete[rows] = actions
        return command

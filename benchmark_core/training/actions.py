"""An algorithm's actions, brought into their space. Continuous ones are clipped; any other that strays is a mistake."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from ..errors import Mistake
from ..plugin.spaces import bounds_of, parts_of, shown, take

_INT = np.dtype(np.int64)
OnStray = Callable[[int, str], None]
"""Told of a row whose action is outside the space, and why. If it returns, the row gets a harmless action."""


class Actions:
    def __init__(self, space: spaces.Space) -> None:
        self._space: Any = space
        self._parts = {key: Actions(part) for key, part in parts_of(space).items()}
        self._bounds: Any = bounds_of(space)
        self._plain = space.dtype == _INT
        self._discrete, self._clips = isinstance(space, spaces.Discrete), isinstance(space, spaces.Box)

    def one(self, action: Any, on_stray: OnStray) -> Any:
        if self._discrete and type(action) in (int, np.int64) and self._bounds[0] <= action <= self._bounds[1]:
            return action
        return take(self.within(self.shaped([action], 1, "step takes one action"), on_stray), 0)

    def shaped(self, actions: Any, count: int, rule: str) -> Any:
        """A batch of `count` actions, from a batch or a list."""
        if self._discrete and type(actions) is np.ndarray and actions.dtype is _INT and actions.shape == (count,):
            return actions
        if self._parts:
            listed = isinstance(actions, list)
            return self._joined(
                part.shaped([action[key] for action in actions] if listed else actions[key], count, rule)
                for key, part in self._parts.items()
            )
        if not self._bounds:
            return np.fromiter(actions, object, count)
        actions, shape = np.asarray(actions), (count, *self._space.shape)
        if actions.dtype.kind not in "biuf" or actions.size != math.prod(shape):
            raise Mistake(f"{rule}: numbers of shape {shape}, not {shown(actions)} of shape {actions.shape}")
        return actions.reshape(shape)

    def within(self, batch: Any, on_stray: OnStray) -> Any:
        if self._discrete and batch.dtype is _INT and self._plain:  # the usual case, which is met at every step
            chosen = batch.tolist()
            if self._bounds[0] <= min(chosen) and max(chosen) <= self._bounds[1]:
                return batch
        if self._parts:
            values = batch.values() if isinstance(batch, dict) else batch
            return self._joined(p.within(v, on_stray) for p, v in zip(self._parts.values(), values, strict=True))
        if not self._bounds:
            for row, action in enumerate(batch):
                if not self._space.contains(action):
                    on_stray(row, self._why(action))
                    batch[row] = self._space.sample()
            return batch
        (low, high), dtype = self._bounds, self._space.dtype
        fitted = np.minimum(np.maximum(batch, low), high) if self._clips else batch
        if dtype.kind != "f" or not math.isfinite(np.vdot(fitted, fitted)):
            with np.errstate(invalid="ignore"):
                wrong = (
                    ~np.isfinite(fitted) | (fitted < low) | (fitted > high) | (dtype.kind != "f") & (fitted % 1 != 0)
                )
            for row in np.unique(np.argwhere(wrong)[:, 0]).tolist():
                on_stray(row, self._why(batch[row]))
            fitted = np.where(wrong, np.clip(0, low, high), fitted)
        return fitted.astype(dtype, copy=False)

    def _why(self, action: Any) -> str:
        cure = "a NaN means that it diverged, so lower its learning rate"
        if self._space.dtype is None or self._space.dtype.kind != "f":
            cure = "it must give whole numbers within the space"
        return f"The algorithm chose the action {shown(action)}, which is not in {self._space}; {cure}"

    def _joined(self, parts: Any) -> Any:
        return dict(zip(self._parts, parts, strict=True)) if isinstance(self._space, spaces.Dict) else tuple(parts)

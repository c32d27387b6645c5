"""The suite's `normalize`: running statistics kept by the harness, so that evaluation sees what training saw."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from ..plugin.spaces import is_image
from ..records.settings import Normalized

CLIP, EPSILON = 10.0, 1e-8
FILE = "normalize.npz"


class Moments:
    """A running mean and variance for each run in a stack."""

    def __init__(self, runs: int, shape: tuple[int, ...]) -> None:
        self.mean = np.zeros((runs, 1, *shape))
        self.variance = np.ones((runs, 1, *shape))
        self.count = 1e-4

    @property
    def deviation(self) -> np.ndarray:
        return np.sqrt(self.variance + EPSILON)

    def by_run(self, batch: np.ndarray) -> np.ndarray:
        return batch.reshape(len(self.mean), -1, *batch.shape[1:])

    def update(self, batch: np.ndarray) -> None:
        values = self.by_run(batch)  # (runs, copies, ...)
        copies = values.shape[1]
        self.count += copies
        shift = values - self.mean
        self.mean += shift.sum(1, keepdims=True) / self.count
        self.variance += ((shift * (values - self.mean)).sum(1, keepdims=True) - copies * self.variance) / self.count

    def scale(self, batch: np.ndarray, centre: bool) -> np.ndarray:
        values = self.by_run(batch) - self.mean if centre else self.by_run(batch)
        return (values / self.deviation).clip(-CLIP, CLIP).reshape(batch.shape)


class Normalizer:
    """Standardises each `Box` observation that is not a picture, and scales rewards by the spread of their return."""

    def __init__(self, space: spaces.Space, what: Sequence[Normalized], runs: int = 1, gamma: float = 0.99) -> None:
        self.active = bool(what)
        self._moments: dict[str, Moments] = {}
        self._runs = runs
        self.space = self._adopt(space, "") if "observations" in what else space
        self._gamma = gamma
        self._returns: Any = 0.0
        self._return_moments = Moments(runs, ()) if "rewards" in what else None

    def _adopt(self, space: spaces.Space, path: str) -> spaces.Space:
        if isinstance(space, spaces.Dict):
            return spaces.Dict([(key, self._adopt(part, f"{path}/{key}")) for key, part in space.spaces.items()])
        if isinstance(space, spaces.Tuple):
            return spaces.Tuple(self._adopt(part, f"{path}/{i}") for i, part in enumerate(space.spaces))
        if isinstance(space, spaces.Box) and not is_image(space):
            self._moments[path] = Moments(self._runs, space.shape)
            return spaces.Box(-CLIP, CLIP, space.shape, np.float32)
        return space

    def moments_at(self, keys: Sequence[Any]) -> Moments | None:
        """Of the part of the observation that these keys lead to, if it is standardised."""
        return self._moments.get("".join(f"/{key}" for key in keys))

    def observations(self, batch: Any, update: bool = False, path: str = "") -> Any:
        if not self._moments:
            return batch
        if isinstance(batch, dict):
            return {key: self.observations(part, update, f"{path}/{key}") for key, part in batch.items()}
        if isinstance(batch, tuple):
            return tuple(self.observations(part, update, f"{path}/{i}") for i, part in enumerate(batch))
        if (moments := self._moments.get(path)) is None:
            return batch
        if update:
            moments.update(batch)
        return moments.scale(batch, centre=True).astype(np.float32)

    def rewards(self, rewards: np.ndarray, ended: np.ndarray) -> np.ndarray:
        if self._return_moments is None:
            return rewards
        returns = self._gamma * self._returns + rewards
        self._return_moments.update(returns)
        self._returns = np.where(ended, 0.0, returns)
        return self._return_moments.scale(rewards, centre=False)

    def restart(self) -> None:
        """Every lane begins a new episode."""
        self._returns = 0.0

    def save(self, folders: Sequence[Path]) -> None:
        for run, folder in enumerate(folders if self._moments else ()):
            np.savez(folder / FILE, *([m.mean[run], m.variance[run]] for m in self._moments.values()))

    def load(self, folders: Sequence[Path]) -> None:
        for run, folder in enumerate(folders if self._moments else ()):
            with np.load(folder / FILE) as saved:
                for moments, (mean, variance) in zip(self._moments.values(), saved.values(), strict=True):
                    moments.mean[run], moments.variance[run] = mean, variance

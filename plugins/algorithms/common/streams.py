"""Random numbers for a stack, with each seed's from its own generator."""

from collections.abc import Sequence
from math import prod

import numpy as np
import torch
from torch import Tensor

from .devices import to_device


class Streams:
    """Each method returns [seeds, *shape].

    With a `block`, that many numbers are drawn ahead, so that a step does not cost a call for every seed.
    """

    def __init__(self, rngs: Sequence[np.random.Generator], device: str, block: int = 0) -> None:
        self._rngs, self._device, self._block = rngs, torch.device(device), block
        self._left: dict[str, np.ndarray] = {}

    def uniform(self, *shape: int) -> np.ndarray:
        return self._take("random", shape)

    def normal(self, *shape: int) -> Tensor:
        return self.tensor(self._take("standard_normal", shape))

    def gumbel(self, *shape: int) -> Tensor:
        return self.tensor(self._take("gumbel", shape))

    def tensor(self, numbers: np.ndarray) -> Tensor:
        return to_device(numbers.astype(np.float32), self._device)

    def _take(self, draw: str, shape: tuple[int, ...]) -> np.ndarray:
        count, left = prod(shape), self._left.get(draw)
        if left is None or left.shape[1] < count:
            left = np.array([getattr(rng, draw)(size=max(count, self._block)) for rng in self._rngs])
        self._left[draw] = left[:, count:]
        return left[:, :count].reshape(len(left), *shape)

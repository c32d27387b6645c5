"""Actions as learners hold them, and the distributions that policies draw them from.

A discrete action is [seeds, batch, branches]: for each branch, its column among all branches' choices side by side.
A continuous action is [seeds, batch, dimensions].
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .shapes import branches_of, first_columns
from .streams import Streams

_FORBIDDEN = -1e30  # finite, so that a probability or a discount of 0 times it is 0
_LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)


class Actions:
    """An action space. If `squashed`, a learner's continuous actions lie in [−1, 1], not in the space's units."""

    def __init__(self, space: Any, squashed: bool) -> None:
        self._space, self._squashed, self._shape = space, squashed, (-1, *space.shape)
        self.branches = branches_of(space)
        self.size = sum(self.branches) or math.prod(space.shape)
        """The number of discrete choices, or of continuous dimensions."""
        self._shift = np.ravel(getattr(space, "start", 0)) - first_columns(space)

    def for_environment(self, actions: Tensor) -> np.ndarray:
        """A row for each lane, always inside the space, even from a seed that has diverged."""
        space, array = self._space, actions.cpu().numpy()
        if self.branches:
            return (array + self._shift).astype(space.dtype, copy=False).reshape(self._shape)
        array = np.where(np.isfinite(array), array, 0).reshape(self._shape)
        if self._squashed:
            array = space.low + (array + 1) / 2 * (space.high - space.low)
        return array.clip(space.low, space.high).astype(space.dtype, copy=False)

    def random(self, streams: Streams, batch: int, masks: Tensor | None) -> Tensor:
        """Uniformly among the allowed choices, or in [−1, 1]."""
        numbers = streams.tensor(streams.uniform(batch, self.size))
        return best(allowed(numbers, masks), self.branches) if self.branches else 2 * numbers - 1


def allowed(scores: Tensor, masks: Tensor | None) -> Tensor:
    """The scores, with every forbidden choice below all others."""
    return scores if masks is None else scores.where(masks, _FORBIDDEN)


def best(scores: Tensor, branches: Sequence[int]) -> Tensor:
    """The action with the highest score in each branch."""
    if len(branches) == 1:
        return scores.argmax(-1, keepdim=True)
    parts = zip(scores.split(list(branches), -1), np.cumsum([0, *branches[:-1]]), strict=True)
    return torch.stack([part.argmax(-1) + int(first) for part, first in parts], -1)


class Categorical:
    """An independent choice in each branch, among the allowed ones."""

    def __init__(self, logits: Tensor, branches: list[int], masks: Tensor | None) -> None:
        self.logits, self.branches = allowed(logits, masks), branches

    def mode(self) -> Tensor:
        return best(self.logits, self.branches)

    def sample(self, streams: Streams) -> Tensor:
        return best(self.logits + streams.gumbel(*self.logits.shape[1:]), self.branches)

    def log_probabilities(self) -> Tensor:
        """Of every choice, within its branch."""
        columns = self.logits.mT  # a softmax along a short last axis is not vectorised, and takes six times as long
        if len(self.branches) == 1:
            return columns.log_softmax(1).mT
        return torch.cat([part.log_softmax(1) for part in columns.split(self.branches, 1)], 1).mT

    def score(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log-probability, and the entropy."""
        log_p = self.log_probabilities()
        return log_p.gather(-1, actions).sum(-1), -(log_p.exp() * log_p).sum(-1)


class Gaussian:
    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std

    def mode(self) -> Tensor:
        return self.mean

    def sample(self, streams: Streams) -> Tensor:
        return self.mean + self.log_std.exp() * streams.normal(*self.mean.shape[1:])

    def score(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log-density, and the entropy."""
        log_scale = (self.log_std + _LOG_SQRT_2PI).sum(-1)
        distance = ((actions - self.mean) / self.log_std.exp()).square().sum(-1)
        return -0.5 * distance - log_scale, log_scale + 0.5 * self.mean.shape[-1]


class SquashedGaussian:
    """The tanh of a Gaussian, from a network's means and log standard deviations side by side."""

    def __init__(self, outputs: Tensor) -> None:
        self.mean, log_std = outputs.chunk(2, -1)
        self.log_std = log_std.clamp(-20, 2)

    def mode(self) -> Tensor:
        return self.mean.tanh()

    def sample(self, streams: Streams) -> Tensor:
        return Gaussian(self.mean, self.log_std).sample(streams).tanh()

    def scored_sample(self, streams: Streams) -> tuple[Tensor, Tensor]:
        """A sample that gradients pass through, and its log-density."""
        noise = streams.normal(*self.mean.shape[1:])
        actions = (self.mean + self.log_std.exp() * noise).tanh()
        log_slope = (1 - actions.square() + 1e-6).log()
        return actions, (-0.5 * noise.square() - _LOG_SQRT_2PI - self.log_std - log_slope).sum(-1)

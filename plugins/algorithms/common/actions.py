"""Actions as learners hold them, and the distributions that policies draw them from.

A discrete action is [batch, branches]: for each branch, its column among all branches' choices side by side.
A continuous action is [batch, dimensions]. A mixed one has both side by side, the continuous part first.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .shapes import branches_of, first_columns, outputs_of
from .streams import Streams

_FORBIDDEN = -1e30  # finite, so that a probability or a discount of 0 times it is 0
_NO_BOUND = np.float64(1e30)  # some spaces write the largest float for infinity
_LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)


class Actions:
    """An action space, for a stack. If `scaled`, a learner's −1 and 1 are the bounds of a continuous action."""

    def __init__(self, space: Any, scaled: bool) -> None:
        self.space, self._shape = space, (-1, *space.shape)
        self.branches, self.size = branches_of(space), outputs_of(space)
        self.shift = np.ravel(getattr(space, "start", 0)) - first_columns(space)
        self.range = _range_of(space) if scaled and not self.branches else None

    def for_environment(self, actions: Tensor) -> np.ndarray:
        """A row for each copy, always inside the space, even from a seed that has diverged."""
        space, array = self.space, actions.cpu().numpy()
        if self.branches:
            return (array + self.shift).astype(space.dtype, copy=False).reshape(self._shape)
        array = np.where(np.isfinite(array), array, 0).reshape(self._shape)
        if self.range:
            low, high = self.range
            array = low + (array + 1) / 2 * (high - low)
        return array.clip(space.low, space.high).astype(space.dtype, copy=False)

    def random(self, streams: Streams, batch: int, masks: Tensor | None) -> Tensor:
        """Uniformly among the allowed choices, or in [−1, 1]."""
        numbers = streams.tensor(streams.uniform(batch, self.size))
        return best(allowed(numbers, masks), self.branches) if self.branches else 2 * numbers - 1

    def noise(self, streams: Streams, batch: int) -> Tensor:
        """What the `sample` of a distribution over this space takes."""
        return streams.gumbel(batch, self.size) if self.branches else streams.normal(batch, self.size)


class MixedActions:
    """As `Actions`, for a continuous and a discrete action together."""

    def __init__(self, space: Any, scaled: bool) -> None:
        self.continuous, self.discrete = (Actions(part, scaled) for part in space)

    def for_environment(self, actions: Tensor) -> tuple[np.ndarray, np.ndarray]:
        numbers, columns = actions.tensor_split([self.continuous.size], -1)
        return self.continuous.for_environment(numbers), self.discrete.for_environment(columns.long())

    def noise(self, streams: Streams, batch: int) -> Tensor:
        return torch.cat([self.continuous.noise(streams, batch), self.discrete.noise(streams, batch)], -1)


def _range_of(space: Any) -> tuple[np.ndarray, np.ndarray]:
    """What −1 and 1 stand for. A dimension that lacks a bound keeps its units, around the allowed value nearest 0."""
    bounded = np.maximum(np.abs(space.low), np.abs(space.high)) < _NO_BOUND
    middle = np.zeros_like(space.low).clip(space.low, space.high)
    return np.where(bounded, space.low, middle - 1), np.where(bounded, space.high, middle + 1)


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

    def sample(self, noise: Tensor) -> Tensor:
        return best(self.logits + noise, self.branches)

    def log_probabilities(self) -> Tensor:
        """Of every choice, within its branch."""
        columns = self.logits.mT  # a softmax along a short last axis is not vectorised, and takes six times as long
        if len(self.branches) == 1:
            return columns.log_softmax(0).mT
        return torch.cat([part.log_softmax(0) for part in columns.split(self.branches)]).mT

    def score(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log-probability, and the entropy."""
        log_p = self.log_probabilities()
        return log_p.gather(-1, actions).sum(-1), -(log_p.exp() * log_p).sum(-1)


class Gaussian:
    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std

    def mode(self) -> Tensor:
        return self.mean

    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + self.log_std.exp() * noise

    def score(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        """The actions' log-density, and the entropy."""
        log_scale = (self.log_std + _LOG_SQRT_2PI).sum(-1)
        distance = ((actions - self.mean) / self.log_std.exp()).square().sum(-1)
        return -0.5 * distance - log_scale, (log_scale + 0.5 * self.mean.shape[-1]).expand_as(distance)


class Mixed:
    """A continuous and a discrete action, drawn independently."""

    def __init__(self, continuous: Gaussian, discrete: Categorical) -> None:
        self.continuous, self.discrete, self.dimensions = continuous, discrete, continuous.mean.shape[-1]

    def mode(self) -> Tensor:
        return torch.cat([self.continuous.mode(), self.discrete.mode().float()], -1)

    def sample(self, noise: Tensor) -> Tensor:
        normal, gumbel = noise.tensor_split([self.dimensions], -1)
        return torch.cat([self.continuous.sample(normal), self.discrete.sample(gumbel).float()], -1)

    def score(self, actions: Tensor) -> tuple[Tensor, Tensor]:
        numbers, columns = actions.tensor_split([self.dimensions], -1)
        (log_density, spread), (log_p, entropy) = self.continuous.score(numbers), self.discrete.score(columns.long())
        return log_density + log_p, spread + entropy


class SquashedGaussian:
    """The tanh of a Gaussian, from a network's means and log standard deviations side by side."""

    def __init__(self, outputs: Tensor) -> None:
        self.mean, log_std = outputs.chunk(2, -1)
        self.log_std = log_std.clamp(-20, 2)

    def mode(self) -> Tensor:
        return self.mean.tanh()

    def sample(self, noise: Tensor) -> Tensor:
        return Gaussian(self.mean, self.log_std).sample(noise).tanh()

    def scored_sample(self, noise: Tensor) -> tuple[Tensor, Tensor]:
        """A sample that gradients pass through, and its log-density."""
        actions = self.sample(noise)
        log_slope = (1 - actions.square() + 1e-6).log()
        return actions, (-0.5 * noise.square() - _LOG_SQRT_2PI - self.log_std - log_slope).sum(-1)

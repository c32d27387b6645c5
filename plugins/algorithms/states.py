"""Numbering observations, for a learner that keeps a table."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from benchmark_core import is_image

_UNBOUNDED = 1e30  # some environments write infinity as the largest float32


class Numbering(NamedTuple):
    states: int
    number: Callable[[Any], Any]
    """From one observation to its state's number."""


class NotTabular(Exception):
    """The observations cannot be numbered. The message says why, and what to do."""


def numbering(space: spaces.Space, bins: int | Sequence[int] | None, bounds: Sequence[Any] | None) -> Numbering:
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return Numbering(int(space.n), (lambda observation: int(observation) - start) if start else int)
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = dict(space.spaces) if isinstance(space, spaces.Dict) else dict(enumerate(space.spaces))
        numberings = {key: numbering(part, bins, bounds) for key, part in parts.items()}
        return _product(
            [part.states for part in numberings.values()],
            lambda observation: [part.number(observation[key]) for key, part in numberings.items()],
        )
    if isinstance(space, spaces.MultiDiscrete):
        return _product(space.nvec.ravel().tolist(), lambda observation: np.ravel(observation - space.start).tolist())
    if isinstance(space, spaces.MultiBinary):
        return _product([2] * math.prod(space.shape), lambda observation: np.ravel(observation).tolist())
    if not isinstance(space, spaces.Box) or is_image(space):
        raise NotTabular(f"a table cannot hold {'pictures' if is_image(space) else space}; use dqn instead")
    if bins is None and np.issubdtype(space.dtype, np.integer):
        low = space.low.astype(object)
        sizes = (space.high.astype(object) - low + 1).ravel().tolist()
        return _product(sizes, lambda observation: np.ravel(observation - low).tolist())
    if bins is None and (ones := getattr(space, "ones", None)):
        return _hot(math.prod(space.shape), ones)
    return _binned(space, bins, bounds)


def _hot(size: int, ones: int) -> Numbering:
    """One-hot vectors, alone or end to end: a `Box` whose attribute `ones` says how many of its numbers are 1."""

    def number(observation: Any) -> int:
        values = np.ravel(observation)
        places = values.nonzero()[0].tolist()
        if len(places) != ones or any(values[place] != 1 for place in places):
            raise NotTabular(f"the observation began one-hot, but became {values}; set bins and bounds, or use dqn")
        return sum(math.comb(place, i + 1) for i, place in enumerate(places))  # its rank among such combinations

    return Numbering(math.comb(size, ones), number)


def _binned(space: spaces.Box, bins: int | Sequence[int] | None, bounds: Sequence[Any] | None) -> Numbering:
    dimensions = math.prod(space.shape)
    if bins is None:
        raise NotTabular("the observation is continuous; set the parameter bins, or use dqn instead")
    sizes = np.array([bins] * dimensions if isinstance(bins, int) else bins)
    low, high = np.array(bounds, float).T if bounds else (space.low.ravel().astype(float), space.high.ravel())
    if len(sizes) != dimensions or len(low) != dimensions:
        raise NotTabular(f"the observation has {dimensions} numbers; give bins and bounds as many entries")
    if not (abs(high - low) < _UNBOUNDED).all():
        raise NotTabular(f"the observation is unbounded; set the parameter bounds to {dimensions} [low, high] pairs")
    per_unit = sizes / np.maximum(high - low, 1e-12)
    return _product(
        sizes.tolist(),
        lambda observation: ((np.ravel(observation) - low) * per_unit).clip(0, sizes - 1).astype(int).tolist(),
    )


def _product(sizes: list[int], digits: Callable[[Any], list[int]]) -> Numbering:
    """Several digits, each with a base of its own, read as one number."""

    def number(observation: Any) -> int:
        result = 0
        for size, digit in zip(sizes, digits(observation), strict=True):
            result = result * size + digit
        return result

    return Numbering(math.prod(sizes), number)

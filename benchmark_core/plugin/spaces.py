"""What Stepmark needs to know about Gymnasium's spaces."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces


def is_image(space: spaces.Space) -> bool:
    """Whether the space holds uint8 pictures, with their channels first or last."""
    return isinstance(space, spaces.Box) and len(space.shape) == 3 and space.dtype == np.uint8


def kind_of(space: spaces.Space) -> str:
    """The name that tables give an observation which its plugin has not named."""
    if is_image(space):
        return "pixels"
    if isinstance(space, spaces.Discrete):
        return "state"
    if isinstance(space, spaces.Box | spaces.MultiBinary | spaces.MultiDiscrete):
        return "vector"
    return type(space).__name__.lower()


def map_arrays(function: Callable[..., Any], *batches: Any) -> Any:
    """Apply a function to each array of a batch, keeping the dicts and tuples of a composite space around them."""
    first = batches[0]
    if isinstance(first, dict):
        return {key: map_arrays(function, *(batch[key] for batch in batches)) for key in first}
    if isinstance(first, tuple):
        return tuple(map_arrays(function, *parts) for parts in zip(*batches, strict=True))
    return function(*batches)


def stack(space: spaces.Space, values: list[Any]) -> Any:
    """One fresh batch from single values. A leaner `gymnasium.vector.utils.concatenate`, for the hot loop."""
    if isinstance(space, spaces.Dict):
        return {key: stack(part, [value[key] for value in values]) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(stack(part, [value[i] for value in values]) for i, part in enumerate(space.spaces))
    return np.array(values, dtype=object if space.shape is None else space.dtype)


def with_rows(batch: Any, rows: np.ndarray, values: Any) -> Any:
    """A copy of a batch with some rows replaced."""

    def replace(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        result = old.copy()
        result[rows] = new
        return result

    return map_arrays(replace, batch, values)


def take(batch: Any, rows: int | slice | np.ndarray) -> Any:
    """One row of a batch, or several."""
    return map_arrays(lambda array: array[rows], batch)


def parts_of(space: spaces.Space) -> dict[Any, spaces.Space]:
    """Those of a `Dict` by key, or of a `Tuple` by index. Other spaces have none."""
    if isinstance(space, spaces.Dict):
        return dict(space.spaces)
    return dict(enumerate(space.spaces)) if isinstance(space, spaces.Tuple) else {}


def bounds_of(space: spaces.Space) -> tuple[Any, Any] | None:
    """The lowest and the highest value of each element, if the space holds arrays."""
    if isinstance(space, spaces.Discrete):
        return int(space.start), int(space.start + space.n - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape, int), np.ones(space.shape, int)
    return (space.low, space.high) if isinstance(space, spaces.Box) else None


def choices_in(space: spaces.Space) -> int:
    """The length of an action mask: the choices of every branch, side by side. A continuous part has none."""
    if parts := parts_of(space):
        return sum(map(choices_in, parts.values()))
    bounds = None if isinstance(space, spaces.Box) and space.dtype.kind == "f" else bounds_of(space)
    return int(np.sum(bounds[1] - bounds[0] + 1)) if bounds else 0


def sample_allowed(space: spaces.Space, mask: np.ndarray | None) -> Any:
    """A random action from the space's own generator, among those that the mask allows."""
    if mask is None or not len(mask):
        return space.sample()
    if parts := parts_of(space):
        masks = np.split(mask, np.cumsum([choices_in(part) for part in parts.values()])[:-1])
        values = map(sample_allowed, parts.values(), masks)
        return dict(zip(parts, values, strict=True)) if isinstance(space, spaces.Dict) else tuple(values)
    if isinstance(space, spaces.MultiDiscrete):
        return space.sample(tuple(np.split(mask.astype(np.int8), space.nvec.cumsum()[:-1])))
    if isinstance(space, spaces.MultiBinary):  # its own masks are 0 or 1 to force a value, and 2 to leave it free
        return space.sample((mask[1::2].astype(np.int8) + (mask[::2] & mask[1::2])).reshape(space.shape))
    return space.sample(mask.astype(np.int8))


def shown(value: Any) -> str:
    """A value in an error message, on one short line."""
    with np.printoptions(threshold=20, linewidth=1000):
        return " ".join((repr(value) if isinstance(value, str) else str(value)).split())[:200]

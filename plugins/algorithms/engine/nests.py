"""Tensors inside lists, tuples and dicts. Torch's own helpers are private, and too slow for every step."""

from collections.abc import Callable
from typing import Any

from torch import Tensor


def tensors_in(nest: Any) -> list[Tensor]:
    if isinstance(nest, Tensor):
        return [nest]
    parts = nest.values() if isinstance(nest, dict) else nest if isinstance(nest, list | tuple) else ()
    return [tensor for part in parts for tensor in tensors_in(part)]


def map_tensors(function: Callable[..., Any], nest: Any, *others: Any) -> Any:
    """The same nest, with the function's result for each tensor. It also gets the tensors of any other such nests."""
    if isinstance(nest, Tensor):
        return function(nest, *others)
    if isinstance(nest, dict):
        return {key: map_tensors(function, part, *(other[key] for other in others)) for key, part in nest.items()}
    if isinstance(nest, list | tuple):
        parts = [map_tensors(function, *each) for each in zip(nest, *others, strict=True)]
        return getattr(nest, "_make", type(nest))(parts)
    return nest

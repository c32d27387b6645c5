"""A task's spaces as ML-Agents has them: a list of sensors, some continuous actions and some discrete branches."""

from functools import reduce
from math import prod
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from benchmark_core import Task, is_image

from ..common.shapes import ARRAY_SPACES, Sensor, arrays_of, branches_of


class Input(NamedTuple):
    path: tuple[str | int, ...]
    """The keys that lead to it in an observation."""
    space: Any
    shape: tuple[int, ...]
    """As the trainer gets it: a vector, a row for each entity, or a picture with its channels first."""
    transposed: bool = False
    goal: bool = False

    def read(self, observations: Any) -> np.ndarray:
        batch = reduce(getitem, self.path, observations)
        if len(self.shape) == 3:
            return batch.transpose(0, 3, 1, 2) if self.transposed else batch
        if not isinstance(self.space, spaces.Box):
            batch = [spaces.flatten(self.space, row) for row in batch]
        return np.asarray(batch, np.float32).reshape(-1, *self.shape)


def unsupported(task: Task) -> str | None:
    arrays = arrays_of(task.observation_space).values()
    if not arrays or not all(isinstance(array, ARRAY_SPACES) for array in arrays):
        return f"it reads arrays and categories, not {task.observation_space}; wrap the environment to give those"
    box, choices = _kinds(task.action_space)
    floats = box is None or (isinstance(box, spaces.Box) and box.dtype.kind == "f")
    if not (floats and (choices is None or branches_of(choices))):
        return f"its actions are discrete, a Box of floats, or a Tuple of the two, not {task.action_space}; wrap them"
    if box and not box.is_bounded():
        return f"its actions are scaled to their bounds, and {box} has none; give it some with a wrapper"
    return None


class Behavior:
    def __init__(self, task: Task) -> None:
        self.inputs = _inputs(task.observation_space)
        self._box, self._choices = _kinds(task.action_space)
        self.spec = {
            "sensors": [(each.shape, each.goal) for each in self.inputs],
            "continuous": prod(self._box.shape) if self._box else 0,
            "branches": tuple(branches_of(self._choices)),
        }

    def read(self, observations: Any) -> list[np.ndarray]:
        return [each.read(observations) for each in self.inputs]

    def actions(self, continuous: Any, discrete: Any) -> Any:
        """From the trainer's, which run from −1 to 1, and from 0 in each branch."""
        parts = []
        if box := self._box:
            middle, reach = box.high / 2 + box.low / 2, box.high / 2 - box.low / 2
            parts.append((middle + reach * continuous.reshape(-1, *box.shape)).astype(box.dtype))
        if (choices := self._choices) is not None:
            parts.append((discrete.reshape(-1, *choices.shape) + getattr(choices, "start", 0)).astype(choices.dtype))
        return parts[0] if len(parts) == 1 else tuple(parts)


def _kinds(space: spaces.Space) -> tuple[Any, Any]:
    """The continuous part and the discrete one. Either may be None."""
    if isinstance(space, spaces.Tuple) and len(space) == 2:
        return space.spaces[0], space.spaces[1]
    return (None, space) if branches_of(space) else (space, None)


def _inputs(space: spaces.Space) -> list[Input]:
    arrays = arrays_of(space)
    if not (sensors := getattr(space, "sensors", None)):
        return [_input(path, array) for path, array in arrays.items()]
    inputs = []
    for sensor in sensors:  # a Unity scene's, in the order and of the kinds that mlagents-learn would get
        array = arrays[path := () if sensor["key"] is None else (sensor["key"],)]
        shape = (array.shape[2], *array.shape[:2]) if is_image(array) else array.shape
        inputs.append(Input(path, array, shape, is_image(array), sensor["goal"]))
    return inputs


def _input(path: tuple[str | int, ...], space: Any) -> Input:
    if not is_image(space):
        return Input(path, space, (int(spaces.flatdim(space)),))
    picture = Sensor(path, space, is_picture=True, is_grid=False)
    height, width, channels = picture.shape
    return Input(path, space, (channels, height, width), transposed=not picture.channels_first)

"""A policy's observations and actions as the tensors that ML-Agents' loader takes, in its model version 3."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..plugin.spaces import is_image, parts_of, shown
from .decisions import Decision
from .policy import arrays_in

VERSION = 3
MASKS, CONTINUOUS, DISCRETE = "action_masks", "continuous_actions", "discrete_actions"
_ELSEWHERE = "use --format onnx"


class Sensor(NamedTuple):
    path: tuple[Any, ...]
    """The keys that lead to it in an observation."""
    is_picture: bool
    channels_last: bool
    """In Stepmark. Unity gives a model every picture with its channels first, and from 0 to 1."""


class Tensors:
    """Raises `InputError` for spaces that no Unity agent has."""

    def __init__(self, observation_space: spaces.Space, action_space: spaces.Space) -> None:
        self.sensors = _sensors(observation_space)
        """In Unity's order."""
        self._actions = _action_parts(action_space)
        self._is_mixed = len(self._actions) > 1
        discrete = self._actions.get(DISCRETE)
        self.dimensions = int(self._actions[CONTINUOUS].shape[0]) if CONTINUOUS in self._actions else 0
        self.branches: list[int] = [] if discrete is None else _branches(discrete)

    @property
    def widths(self) -> dict[str, int]:
        """Of each output that holds actions."""
        return {name: self.dimensions if name == CONTINUOUS else len(self.branches) for name in self._actions}

    @property
    def constants(self) -> dict[str, np.ndarray]:
        """The outputs by which Unity checks a model against its agent."""
        values: dict[str, Any] = {"version_number": [VERSION], "memory_size": [0]}
        values |= {"continuous_action_output_shape": [self.dimensions]} if self.dimensions else {}
        values |= {"discrete_action_output_shape": [self.branches]} if self.branches else {}
        return {name: np.array(value, np.float32) for name, value in values.items()}

    def inputs(self, decision: Decision) -> dict[str, np.ndarray]:
        arrays, inputs = arrays_in(decision.observations), {}
        for i, sensor in enumerate(self.sensors):
            array = arrays[sensor.path].astype(np.float32)
            array = array.transpose(0, 3, 1, 2) if sensor.channels_last else array
            inputs[f"obs_{i}"] = array / 255 if sensor.is_picture else array
        if self.branches:
            every = np.ones((len(decision.episode_starts), sum(self.branches)))
            inputs[MASKS] = (every if decision.masks is None else decision.masks).astype(np.float32)
        return inputs

    def actions(self, outputs: dict[str, np.ndarray]) -> Any:
        """The best ones, as the environment takes them."""
        parts = [outputs[f"deterministic_{name}"].reshape(-1, *part.shape) for name, part in self._actions.items()]
        return tuple(parts) if self._is_mixed else parts[0]


def _sensors(space: Any) -> list[Sensor]:
    """A scene's space lists its sensors. For another game, they are its parts in their order."""
    parts: dict[Any, Any] = {(key,): part for key, part in parts_of(space).items()} or {(): space}
    if sent := getattr(space, "sensors", None):
        paths = [() if each["key"] is None else (each["key"],) for each in sent]
        return [Sensor(path, is_image(parts[path]), is_image(parts[path])) for path in paths]
    for part in parts.values():
        if not (is_image(part) or (isinstance(part, spaces.Box) and len(part.shape) in (1, 2))):
            raise InputError(f"Unity's sensors give vectors, tables and pictures, and not {shown(part)}; {_ELSEWHERE}")
    return [Sensor(path, is_image(s), is_image(s) and s.shape[2] <= s.shape[0]) for path, s in parts.items()]


def _action_parts(space: spaces.Space) -> dict[str, Any]:
    parts = list(space) if isinstance(space, spaces.Tuple) else [space]
    names = [_output_of(part) for part in parts]
    if names not in ([[CONTINUOUS, DISCRETE]] if isinstance(space, spaces.Tuple) else [[CONTINUOUS], [DISCRETE]]):
        raise InputError(
            f"Unity's actions are a vector from -1 to 1, branches that count from 0, or both, and not {shown(space)}; "
            f"{_ELSEWHERE}"
        )
    return dict(zip(names, parts, strict=True))


def _output_of(space: Any) -> str:
    if isinstance(space, spaces.Box):
        return CONTINUOUS * bool(len(space.shape) == 1 and (space.low == -1).all() and (space.high == 1).all())
    is_discrete = isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
    return DISCRETE * (is_discrete and len(space.shape) <= 1 and not np.any(space.start))


def _branches(space: Any) -> list[int]:
    return [int(space.n)] if isinstance(space, spaces.Discrete) else space.nvec.tolist()

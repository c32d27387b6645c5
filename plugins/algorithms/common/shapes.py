"""The sizes of inputs, outputs and layers, which follow from the spaces and the parameters."""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from benchmark_core import is_image

from .settings import LearnerParams


class Filters(NamedTuple):
    channels: int
    kernel: int
    stride: int


class Cnn(NamedTuple):
    convolutions: tuple[Filters, ...]
    activation: str

    def output(self, height: int, width: int) -> int:
        """How many numbers the convolutions make of an image: 0 if it is too small for them."""
        for _, kernel, stride in self.convolutions:
            height, width = (max((side - kernel) // stride + 1, 0) for side in (height, width))
        return height * width * self.convolutions[-1].channels


CNNS = {
    "nature": Cnn((Filters(32, 8, 4), Filters(64, 4, 2), Filters(64, 3, 1)), "relu"),
    "simple": Cnn((Filters(16, 8, 4), Filters(32, 4, 2)), "leaky_relu"),
}
ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


@dataclass(frozen=True)
class Sensor:
    """One array of an observation."""

    path: tuple[str | int, ...]
    """The keys that lead to it, through any `Dict` and `Tuple` spaces."""
    space: Any

    @property
    def channels_first(self) -> bool:
        """An image's channels are taken to be the shorter of its first and last axes."""
        return is_image(self.space) and self.space.shape[0] < self.space.shape[2]

    @property
    def shape(self) -> tuple[int, ...]:
        """As it is stored: an image with its channels last, and anything else flat."""
        shape = self.space.shape
        if not is_image(self.space):
            return (prod(shape),)
        return (*shape[1:], shape[0]) if self.channels_first else shape

    @property
    def dtype(self) -> np.dtype:
        """As it is stored: a category stays an index until a network reads it."""
        if isinstance(self.space, spaces.Discrete | spaces.MultiDiscrete):
            return np.dtype(np.int64)
        return np.dtype(np.uint8 if self.space.dtype == np.uint8 else np.float32)


def sensors_of(space: spaces.Space, path: tuple[str | int, ...] = ()) -> list[Sensor]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return [Sensor(path, space)]
    parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    return [sensor for key, part in parts for sensor in sensors_of(part, (*path, key))]


def branches_of(space: spaces.Space) -> list[int]:
    """The number of choices in each branch of a discrete space. A `Box` has no branches."""
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    return [2] * prod(space.shape) if isinstance(space, spaces.MultiBinary) else []


def first_columns(space: spaces.Space) -> np.ndarray:
    """Where each branch begins, with the branches side by side."""
    return np.cumsum([0, *branches_of(space)[:-1]])


class Blueprint:
    """The shape of a network, up to its outputs: a CNN for each image, and one vector of everything else."""

    def __init__(self, params: LearnerParams, observation_space: spaces.Space) -> None:
        self.params = params
        self.cnn = CNNS[params.image_encoder]
        sensors = sensors_of(observation_space)
        self.images = [each for each in sensors if is_image(each.space) and self.cnn.output(*each.shape[:2])]
        self.vectors = [each for each in sensors if each not in self.images]
        self.vector_width = sum(
            sum(branches_of(v.space)) if v.dtype == np.int64 else prod(v.shape) for v in self.vectors
        )
        self.features = len(self.images) * params.features_dim + self.vector_width
        usual = [] if self.images and len(sensors) == 1 else [128, 128]
        self.hidden = usual if params.net_arch is None else params.net_arch
        self.observation_bytes = sum(prod(each.shape) * each.dtype.itemsize for each in sensors)

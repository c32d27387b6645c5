"""The sizes of inputs, outputs and layers, which follow from the spaces and the parameters."""

from dataclasses import dataclass
from itertools import pairwise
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
    padding: int = 0


class Cnn(NamedTuple):
    convolutions: tuple[Filters, ...]
    activation: str
    width: int
    """Of the dense layer that ends it, unless `features_dim` is set."""

    def output(self, height: int, width: int) -> int:
        """How many numbers the convolutions make of an image: 0 if it is too small for them."""
        for _, kernel, stride, padding in self.convolutions:
            height, width = (max((side + 2 * padding - kernel) // stride + 1, 0) for side in (height, width))
        return height * width * self.convolutions[-1].channels


CNNS = {
    "nature": Cnn((Filters(32, 8, 4), Filters(64, 4, 2), Filters(64, 3, 1)), "relu", 512),
    "simple": Cnn((Filters(16, 8, 4), Filters(32, 4, 2)), "leaky_relu", 512),
}
GRID_CNN = Cnn((Filters(16, 3, 1, padding=1),), "relu", 128)
ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


@dataclass(frozen=True)
class Sensor:
    """One array of an observation."""

    path: tuple[str | int, ...]
    """The keys that lead to it, through any `Dict` and `Tuple` spaces."""
    space: Any
    is_picture: bool
    """Whether it is an image that is large enough for `image_encoder`."""
    is_grid: bool
    """Whether it is a smaller image, or has three axes of flags."""

    @property
    def is_2d(self) -> bool:
        return self.is_picture or self.is_grid

    @property
    def channels_first(self) -> bool:
        return self.is_2d and _has_channels_first(self.space)

    @property
    def shape(self) -> tuple[int, ...]:
        """As it is stored: an image with its channels last, and anything else flat."""
        return _channels_last(self.space) if self.is_2d else (prod(self.space.shape),)

    @property
    def categories(self) -> int:
        """The length of its one-hot vector, or 0 if it holds no categories."""
        return sum(branches_of(self.space)) if isinstance(self.space, spaces.Discrete | spaces.MultiDiscrete) else 0

    @property
    def dtype(self) -> np.dtype:
        """As it is stored: a category stays an index until a network reads it."""
        if self.categories:
            return np.dtype(np.int64)
        return np.dtype(np.uint8 if self.is_2d or self.space.dtype == np.uint8 else np.float32)


def _has_channels_first(space: Any) -> bool:
    """Unless its space says, an image's channels are taken to be the shorter of its first and last axes."""
    return space.shape[0] < space.shape[2] and not getattr(space, "channels_last", False)


def _channels_last(space: Any) -> tuple[int, ...]:
    return (*space.shape[1:], space.shape[0]) if _has_channels_first(space) else space.shape


def arrays_of(space: spaces.Space, path: tuple[str | int, ...] = ()) -> dict[tuple[str | int, ...], Any]:
    """The spaces inside any `Dict` and `Tuple` spaces, by the keys that lead to them."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return {path: space}
    parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    return {keys: array for key, part in parts for keys, array in arrays_of(part, (*path, key)).items()}


def is_mixed(space: spaces.Space) -> bool:
    """Whether an action is a pair of a continuous part and a discrete one."""
    is_pair = isinstance(space, spaces.Tuple) and len(space) == 2 and all(isinstance(p, ARRAY_SPACES) for p in space)
    return is_pair and [bool(branches_of(part)) for part in arrays_of(space).values()] == [False, True]


def branches_of(space: spaces.Space) -> list[int]:
    """The number of choices in each branch of a discrete space. A `Box` has no branches."""
    if isinstance(space, spaces.Tuple):
        return [choices for part in space for choices in branches_of(part)]
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return space.nvec.ravel().tolist()
    return [2] * prod(space.shape) if isinstance(space, spaces.MultiBinary) else []


def dimensions_of(space: spaces.Space) -> int:
    """How many continuous numbers it has."""
    return sum(prod(array.shape) for array in arrays_of(space).values() if isinstance(array, spaces.Box))


def outputs_of(space: spaces.Space) -> int:
    """The number of continuous dimensions and discrete choices."""
    return dimensions_of(space) + sum(branches_of(space))


def first_columns(space: spaces.Space) -> np.ndarray:
    """Where each branch begins, with the branches side by side."""
    return np.cumsum([0, *branches_of(space)[:-1]])


class Blueprint:
    """The shape of a network, up to its outputs: a CNN for each image, and one vector of everything else."""

    def __init__(self, params: LearnerParams, space: spaces.Space) -> None:
        self.params, self.space = params, space
        sensors = [self._sensor(path, array) for path, array in arrays_of(space).items()]
        self.images = [each for each in sensors if each.is_picture or (each.is_grid and params.grid_encoder == "cnn")]
        vectors = [each for each in sensors if each not in self.images]
        self.sensors = self.images + vectors
        self.features = sum(map(self.width_of, self.images)) + sum(v.categories or prod(v.shape) for v in vectors)
        usual = [] if self.images and len(sensors) == 1 else [128, 128]
        self.hidden = usual if params.net_arch is None else params.net_arch
        self.observation_bytes = sum(prod(each.shape) * each.dtype.itemsize for each in sensors)

    def sizes(self, outputs: int) -> tuple[int, int]:
        """The weights of an encoder with one head, and the numbers that it makes of one observation."""
        widths = [self.features, *self.hidden, outputs]
        weights, activations = sum(a * b for a, b in pairwise(widths)), sum(widths)
        for image in self.images:
            cnn, (height, width, _) = self.cnn_of(image), image.shape
            layers = [cnn._replace(convolutions=cnn.convolutions[: i + 1]) for i in range(len(cnn.convolutions))]
            weights += cnn.output(height, width) * self.width_of(image)  # the convolutions have few
            activations += prod(image.shape) + sum(each.output(height, width) for each in layers)
        return weights, activations

    def cnn_of(self, image: Sensor) -> Cnn:
        return GRID_CNN if image.is_grid else CNNS[self.params.image_encoder]

    def width_of(self, image: Sensor) -> int:
        return self.params.features_dim or self.cnn_of(image).width

    def centres(self, sensor: Sensor) -> bool:
        """A grid is always centred, since its space does not tell codes from brightnesses."""
        return not self.params.features_extractor_class and (sensor.is_grid or self.params.centre_pictures)

    def _sensor(self, path: tuple[str | int, ...], space: Any) -> Sensor:
        if is_image(space):
            fits = CNNS[self.params.image_encoder].output(*_channels_last(space)[:2]) > 0
            return Sensor(path, space, is_picture=fits, is_grid=not fits)
        flags = len(space.shape) == 3 and (space.dtype == bool or isinstance(space, spaces.MultiBinary))
        return Sensor(path, space, is_picture=False, is_grid=flags and self.params.grid_encoder == "cnn")

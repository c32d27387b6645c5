"""From an environment's observations to frames, which buffers keep, and from frames to what networks read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ..pictures import is_scaled_image, is_transposed
from .devices import to_device
from .shapes import Blueprint, Sensor, first_columns

Frames = list[Tensor]
"""A compact tensor for each sensor, and last the action masks, if there are any."""

_MOST_GAIN = 32  # frames that barely differ are stretched no further than this, relative to their range


class Observations(NamedTuple):
    values: Any
    """For the network's encoder."""
    masks: Tensor | None
    """True where an action is allowed: [batch, choices]. None if all always are."""


class Framer:
    """Makes a stack's frames, [seeds, batch, ...], from a batch of observations whose rows come seed by seed."""

    def __init__(self, blueprint: Blueprint, seeds: int, device: str) -> None:
        self._seeds, self._device = seeds, torch.device(device)
        self._sensors = [  # looked up once rather than at every step
            (each.path, each.channels_first, each.dtype, (seeds, -1, *each.shape), shift_of(each))
            for each in blueprint.sensors
        ]

    def __call__(self, observations: Any, masks: np.ndarray | None) -> Frames:
        arrays = []
        for path, channels_first, dtype, shape, shift in self._sensors:
            part = observations
            for key in path:
                part = part[key]
            array = np.array(part.transpose(0, 2, 3, 1) if channels_first else part, dtype, order="C").reshape(shape)
            arrays.append(array if shift is None else array + shift)
        if masks is not None:
            arrays.append(np.array(masks, dtype=bool).reshape(self._seeds, len(masks) // self._seeds, -1))
        return [to_device(array, self._device) for array in arrays]


def shift_of(sensor: Sensor) -> np.ndarray | None:
    """From categories to their columns in a one-hot vector."""
    return first_columns(sensor.space) - np.ravel(sensor.space.start) if sensor.categories else None


class Reader(nn.Module):
    """Turns one seed's frames into `Observations`."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.levels = nn.ModuleDict({str(i): Levels(each) for i, each in enumerate(blueprint.sensors) if each.is_2d})

    def forward(self, frames: Frames) -> Observations:
        blueprint = self.blueprint
        sensors, values = blueprint.sensors, list[Tensor]()
        for i, (sensor, frame) in enumerate(zip(sensors, frames, strict=False)):
            if sensor.categories:
                values.append(frame.new_zeros(len(frame), sensor.categories, dtype=torch.float32).scatter(1, frame, 1))
            elif blueprint.params.features_extractor_class:
                values.append(_for_extractor(sensor, frame))
            elif sensor.is_2d:
                image = self.levels[str(i)](frame)
                values.append(image.permute(0, 3, 1, 2) if i < len(blueprint.images) else image.flatten(1))
            else:
                values.append(frame.float())
        masks = frames[-1] if len(frames) > len(sensors) else None
        if blueprint.params.features_extractor_class:
            by_path = {sensor.path: value for sensor, value in zip(sensors, values, strict=True)}
            return Observations(_nested(blueprint.space, by_path), masks)
        return Observations(values, masks)

    def centred(self) -> Iterator[tuple[int, "Levels"]]:
        """The sensors that are to be centred, by their place among the frames."""
        for place, levels in self.levels.items():
            if self.blueprint.centres(self.blueprint.sensors[int(place)]):
                yield int(place), levels  # type: ignore[misc]


class Levels(nn.Module):
    """(image − mean) · scale. Until it is centred, that only brings the space's highest value to 1."""

    mean: Tensor
    scale: Tensor

    def __init__(self, sensor: Sensor) -> None:
        super().__init__()
        self.highest = max(float(np.max(getattr(sensor.space, "high", 1))), 1)
        self.holds_codes = sensor.is_grid
        self.register_buffer("mean", torch.zeros(sensor.shape))
        self.register_buffer("scale", torch.tensor(1 / self.highest))

    def forward(self, images: Tensor) -> Tensor:
        return images.float().sub_(self.mean).mul_(self.scale)

    def centre(self, images: Tensor) -> None:
        """From now on, subtract the mean of these images, and divide by the deviation that remains."""
        images = images.float()
        highest = images.max().clamp(min=1) if self.holds_codes else self.highest  # codes seldom fill their space
        self.mean.copy_(images.mean(0))
        deviation = images.sub_(self.mean).square_().mean().sqrt()
        self.scale.copy_(1 / deviation.clamp(min=highest / _MOST_GAIN))


# A features extractor gets its space and its observations as stable-baselines3 would give them.


def extractor_space(space: Any) -> spaces.Space:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, extractor_space(part)) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(extractor_space, space))
    return spaces.Box(0, 255, (space.shape[2], *space.shape[:2]), np.uint8) if is_transposed(space) else space


def _for_extractor(sensor: Sensor, frame: Tensor) -> Tensor:
    space = sensor.space
    frame = frame.permute(0, 3, 1, 2) if sensor.channels_first else frame.view(len(frame), *space.shape)
    frame = (frame.permute(0, 3, 1, 2) if is_transposed(space) else frame).contiguous()
    return frame / 255 if is_scaled_image(space) else frame.float()


def _nested(space: spaces.Space, by_path: dict[Any, Tensor], path: tuple[str | int, ...] = ()) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _nested(part, by_path, (*path, key)) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_nested(part, by_path, (*path, i)) for i, part in enumerate(space))
    return by_path[path]

"""From an environment's observations to frames, which buffers keep, and from frames to a network's inputs."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmark_core import is_image

from .layers import grouped
from .shapes import Blueprint, Sensor, branches_of, first_columns

Frames = list[Tensor]
"""A compact [seeds, batch, ...] tensor for each sensor, and last the action masks, if there are any."""


class Inputs(NamedTuple):
    images: list[Tensor]
    vectors: list[Tensor]
    masks: Tensor | None
    batch: int


class Reader:
    def __init__(self, blueprint: Blueprint, seeds: int, device: str) -> None:
        self._seeds, self._device = seeds, torch.device(device)
        self._images = len(blueprint.images)
        self._precision = getattr(torch, blueprint.params.precision)
        self._sensors = [_SensorReader(each, seeds) for each in blueprint.images + blueprint.vectors]

    def frames(self, observations: Any, masks: np.ndarray | None) -> Frames:
        """From a batch whose rows come seed by seed."""
        arrays = [sensor.array(observations) for sensor in self._sensors]
        if masks is not None:
            arrays.append(np.array(masks, dtype=bool).reshape(self._seeds, len(masks) // self._seeds, -1))
        return [torch.from_numpy(array).to(self._device) for array in arrays]

    def inputs(self, frames: Frames) -> Inputs:
        images, sensors = self._images, len(self._sensors)
        return Inputs(
            [grouped(frame).to(self._precision).mul_(1 / 255) for frame in frames[:images]],
            [self._sensors[i].vector(frames[i]) for i in range(images, sensors)],
            frames[sensors] if len(frames) > sensors else None,
            frames[0].shape[1],
        )


class _SensorReader:
    """A sensor's facts, looked up once rather than at every step."""

    def __init__(self, sensor: Sensor, seeds: int) -> None:
        self.path, self.dtype, self.shape = sensor.path, sensor.dtype, (seeds, -1, *sensor.shape)
        self.is_image, self.channels_first = is_image(sensor.space), sensor.channels_first
        self.categories = sum(branches_of(sensor.space)) if sensor.dtype == np.int64 else 0
        if self.categories:
            self.shift = first_columns(sensor.space) - np.ravel(sensor.space.start)

    def array(self, observations: Any) -> np.ndarray:
        for key in self.path:
            observations = observations[key]
        if self.channels_first:
            observations = observations.transpose(0, 2, 3, 1)
        array = np.array(observations, self.dtype, order="C").reshape(self.shape)
        return array + self.shift if self.categories else array

    def vector(self, frame: Tensor) -> Tensor:
        if self.categories:
            return frame.new_zeros(*frame.shape[:2], self.categories, dtype=torch.float32).scatter_(2, frame, 1.0)
        return frame.flatten(2) / 255 if self.is_image else frame.float()

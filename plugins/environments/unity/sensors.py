"""From the observations that agents report to Gymnasium's: pictures as uint8 with their channels last."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import Image

from benchmark_core import InputError

from .protocol import GOAL

CHANNELS_LAST, CHANNELS_FIRST = [2, 2, 1], [1, 2, 2]
"""A picture's dimension properties, before package 3.0 and since."""
_PNG_END = b"\x00\x00\x00\x00IEND\xaeB`\x82"
_UNRENDERED = re.compile(r"grid ?sensor|match3", re.IGNORECASE)
"""Unity's sensors that have a picture's shape and need no graphics, by their default names."""


class Sensors:
    """All of a behaviour's sensors, as its agents first reported them. Several make a `Dict`.

    A `Dict` sorts its keys in Python's order. So the space also has `sensors`, which describes each as Unity sends
    it, in Unity's order, and is saved with a policy.
    """

    def __init__(self, infos: Sequence[Any], graphics: bool) -> None:
        first = infos[0].observations
        if not first:
            raise InputError("the agents observe nothing; give them a sensor, or a Vector Observation's Space Size")
        names = [re.sub(r"\W", "_", observation.name) for observation in first]
        if not all(names) or len(set(names)) < len(names):
            names = [f"{name or 'sensor'}_{i}" for i, name in enumerate(names)]
        self._sensors = {
            name: (Picture if len(first[i].shape) == 3 else Vector)(name, [info.observations[i] for info in infos])
            for i, name in enumerate(names)
        }
        for name, sensor in self._sensors.items():
            if isinstance(sensor, Picture) and not graphics and not _UNRENDERED.search(name):
                raise InputError(f"{name} is a camera, which sees nothing with no_graphics; set no_graphics to false")
        parts: dict[str, spaces.Space] = {name: sensor.space for name, sensor in self._sensors.items()}
        self.space = spaces.Dict(parts) if len(parts) > 1 else parts[names[0]]
        vars(self.space)["sensors"] = [
            {
                "key": key if len(parts) > 1 else None,
                "name": sent.name,
                "shape": list(sent.shape),
                "channels_first": len(sent.shape) == 3 and _has_channels_first(sent),
                "goal": sent.observation_type == GOAL,
            }
            for key, sent in zip(names, first, strict=True)
        ]

    def read(self, infos: Sequence[Any]) -> Any:
        """A batch, with a row for each report."""
        columns = zip(*(info.observations for info in infos), strict=True)
        batch = {name: sensor.read(each) for (name, sensor), each in zip(self._sensors.items(), columns, strict=True)}
        return batch if len(batch) > 1 else batch.popitem()[1]


class Vector:
    def __init__(self, name: str, first: Sequence[Any]) -> None:
        self._name, self._shape = name, tuple(first[0].shape)
        self.space = spaces.Box(-np.inf, np.inf, self._shape, np.float32)
        values = self.read(first).reshape(len(first), -1)
        ones = values.sum(1)
        # The protocol never marks a one-hot vector. A learner that relies on this guess checks every observation.
        if np.isin(values, (0, 1)).all() and 0 < ones.min() == ones.max() < values.shape[1]:
            self.space.ones = int(ones[0])  # type: ignore[attr-defined]

    def read(self, observations: Sequence[Any]) -> np.ndarray:
        values = np.array([each.float_data.data for each in observations], np.float32)
        if not np.isfinite(values).all():
            raise InputError(f"{self._name} observed NaN or infinity; correct what the agent writes to it")
        return values.reshape(len(observations), *self._shape)


class Picture:
    def __init__(self, name: str, first: Sequence[Any]) -> None:
        self._name, self._channels_first = name, _has_channels_first(first[0])
        a, b, c = first[0].shape
        self.space = spaces.Box(0, 255, (b, c, a) if self._channels_first else (a, b, c), np.uint8)
        # Its shape does not always tell: a grid sensor may have more channels than rows.
        self.space.channels_last = True  # type: ignore[attr-defined]

    def read(self, observations: Sequence[Any]) -> np.ndarray:
        batch = np.empty((len(observations), *self.space.shape), np.uint8)
        for row, each in enumerate(observations):
            picture = self._decompress(each) if each.compression_type else self._scale(each)
            if picture.shape != self.space.shape:
                raise InputError(
                    f"{self._name} sent a picture of shape {picture.shape}, but declared {self.space.shape}; "
                    "give every agent's sensor the same size, and its RenderTexture that size too"
                )
            batch[row] = picture
        return batch

    def _scale(self, observation: Any) -> np.ndarray:
        values = np.array(observation.float_data.data, np.float32).reshape(observation.shape)
        if not 0 <= values.min() <= values.max() <= 1:
            raise InputError(f"{self._name} has a picture's shape but values outside 0 to 1; scale them to that range")
        return np.rint(255 * (values.transpose(1, 2, 0) if self._channels_first else values))

    def _decompress(self, observation: Any) -> np.ndarray:
        """Each PNG holds three planes. The mapping names each plane's channel: −1 drops it, and repeats average."""
        planes = np.dstack([np.asarray(image) for image in _images(observation.compressed_data)])
        channels = self.space.shape[2]
        mapping = list(observation.compressed_channel_mapping) or ([0, 0, 0] if channels == 1 else [*range(channels)])
        if mapping[:channels] == [*range(channels)] and max(mapping[channels:], default=-1) < 0:
            return planes[..., :channels]
        groups = [np.flatnonzero(np.equal(mapping, channel)) for channel in range(max(mapping) + 1)]
        return np.rint(np.dstack([planes[..., group].mean(2) for group in groups]))


def _has_channels_first(observation: Any) -> bool:
    if (properties := list(observation.dimension_properties)) in (CHANNELS_FIRST, CHANNELS_LAST):
        return properties == CHANNELS_FIRST
    if not observation.compression_type:
        return False
    width, height = next(_images(observation.compressed_data)).size
    return list(observation.shape[:2]) != [height, width] and list(observation.shape[1:]) == [height, width]


def _images(data: bytes) -> Iterator[Image.Image]:
    for png in data.split(_PNG_END)[:-1]:
        image = Image.open(io.BytesIO(png + _PNG_END), formats=["PNG"])
        yield image if image.mode == "RGB" else image.convert("RGB")

"""A model from observations to the environment's actions, all in torch, so that it can be exported."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .actions import Actions, MixedActions
from .model import Model
from .networks import Bfloat16
from .observations import shift_of
from .shapes import Sensor


class BestActions(nn.Module):
    """What `Framer` and `Actions.for_environment` do in numpy, which is quicker for training, stands around it."""

    def __init__(self, model: Model, actions: Actions | MixedActions) -> None:
        super().__init__()
        self.model, self.actions = deepcopy(model), actions
        for module in list(self.model.modules()):
            for name, child in module.named_children():
                if isinstance(child, Bfloat16):
                    module.register_module(name, _in_float32(child))

    def forward(self, observations: Any, masks: Tensor | None) -> Any:
        frames = [_frame(sensor, observations) for sensor in self.model.blueprint.sensors]
        return _for_environment(self.actions, self.model.act_on(frames if masks is None else [*frames, masks]))


def _frame(sensor: Sensor, observations: Any) -> Tensor:
    part = observations
    for key in sensor.path:
        part = part[key]
    part = part.permute(0, 2, 3, 1) if sensor.channels_first else part
    frame = part.reshape(-1, *sensor.shape).contiguous()
    # Not as bytes, which Unity lacks. A copy, since a reader changes its floats in place.
    return frame.long() + torch.tensor(shift_of(sensor)) if sensor.categories else frame.float().clone()


def _for_environment(actions: Actions | MixedActions, chosen: Tensor) -> Any:
    if isinstance(actions, MixedActions):
        numbers, columns = chosen[:, : actions.continuous.size], chosen[:, actions.continuous.size :]
        return _for_environment(actions.continuous, numbers), _for_environment(actions.discrete, columns.long())
    if actions.branches:
        return chosen + torch.tensor(actions.shift)
    if actions.range:
        low, high = map(_row, actions.range)
        chosen = low + (chosen + 1) / 2 * (high - low)
    return chosen.maximum(_row(actions.space.low)).minimum(_row(actions.space.high))


def _row(bound: np.ndarray) -> Tensor:
    return torch.tensor(bound.ravel())


class Round(nn.Module):
    """To bfloat16's eight bits, by Veltkamp's splitting."""

    def forward(self, x: Tensor) -> Tensor:
        large = x * (2**16 + 1)
        return large - (large - x)


def _in_float32(layers: Bfloat16) -> nn.Sequential:
    """Few runtimes have bfloat16. Rounding wherever it does gives its actions, which plain float32 would not."""
    for weight in layers.parameters():
        weight.data = weight.data.bfloat16().float()
    return nn.Sequential(Round(), *(each for layer in layers for each in (layer, Round())))

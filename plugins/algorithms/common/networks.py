"""The one kind of network: an encoder of observations, and heads that read its features."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .layers import ACTIVATIONS, Cast, Chain, Constant, Convolution, Dense, Flatten, Layer
from .observations import Inputs
from .shapes import Blueprint, Sensor
from .weights import Weights

_WIDE = 64  # a layer with fewer inputs has little arithmetic to save, and may be reading raw observations


class Head(NamedTuple):
    """The hidden layers of `net_arch`, then a linear layer."""

    outputs: int
    gain: float | None = None
    """The gain of the last layer's orthogonal start. The layers before it then have √2."""
    own_encoder: bool = False
    """Whether it has an encoder to itself, rather than the first head's."""


class Network:
    def __init__(
        self,
        blueprint: Blueprint,
        heads: Sequence[Head],
        generators: Sequence[torch.Generator],
        device: str,
        action_inputs: int = 0,
        constant: Constant | None = None,
    ) -> None:
        gain = None if heads[0].gain is None else 2**0.5
        self.encoders = [
            [_cnn(blueprint, image, gain) for image in blueprint.images] if i == 0 or head.own_encoder else None
            for i, head in enumerate(heads)
        ]
        self.heads = [_mlp(blueprint, blueprint.features + action_inputs, head, gain) for head in heads]
        self.constant = Chain([constant] if constant else [])
        """Numbers that are learnt with the network, but depend on no observation."""
        chains = [*(cnn for encoder in self.encoders for cnn in encoder or ()), *self.heads, self.constant]
        self.weights = Weights([slot for chain in chains for slot in chain.slots], generators, device)

    def __call__(self, inputs: Inputs, actions: Tensor | None = None, learn: bool = False) -> list[Tensor]:
        """Each head's output, [seeds, batch, outputs] in float32. Gradients reach the weights only with `learn`."""
        shared = self._features(0, inputs, actions, learn)
        return [
            head(self._features(i, inputs, actions, learn) if i and self.encoders[i] else shared, learn)
            for i, head in enumerate(self.heads)
        ]

    def first(self, inputs: Inputs) -> Tensor:
        """The first head's output alone."""
        return self.heads[0](self._features(0, inputs, None, False))

    def _features(self, head: int, inputs: Inputs, actions: Tensor | None, learn: bool) -> Tensor:
        parts = [cnn(image, learn) for cnn, image in zip(self.encoders[head] or (), inputs.images, strict=True)]
        parts += inputs.vectors if actions is None else [*inputs.vectors, actions]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)


def _cnn(blueprint: Blueprint, image: Sensor, gain: float | None) -> Chain:
    dtype, activation = getattr(torch, blueprint.params.precision), ACTIVATIONS[blueprint.cnn.activation]
    height, width, channels = image.shape
    layers: list[Layer] = []
    for filters in blueprint.cnn.convolutions:
        layers += [Convolution(channels, filters, dtype, gain), activation]
        channels = filters.channels
    dense = Dense(blueprint.cnn.output(height, width), blueprint.params.features_dim, dtype, gain)
    return Chain([*layers, Flatten(channels), dense, activation, *_cast(dtype, torch.float32)])


def _mlp(blueprint: Blueprint, inputs: int, head: Head, gain: float | None) -> Chain:
    layers: list[Layer] = []
    current = torch.float32
    for width in blueprint.hidden:
        dtype = getattr(torch, blueprint.params.precision) if inputs >= _WIDE else torch.float32
        layers += [
            *_cast(current, dtype),
            Dense(inputs, width, dtype, gain),
            ACTIVATIONS[blueprint.params.activation_fn],
        ]
        inputs, current = width, dtype
    # Outputs stay in float32: bfloat16 would round a value near 100 to the nearest half.
    return Chain([*layers, *_cast(current, torch.float32), Dense(inputs, head.outputs, torch.float32, head.gain)])


def _cast(old: torch.dtype, new: torch.dtype) -> list[Layer]:
    return [] if old == new else [Cast(new)]

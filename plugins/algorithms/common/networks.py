"""The built-in networks: an encoder of observations, and heads that read its features."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from .observations import Observations, extractor_space
from .shapes import Blueprint, Sensor

ACTIVATIONS = {
    "relu": lambda: nn.ReLU(inplace=True),
    "leaky_relu": lambda: nn.LeakyReLU(inplace=True),
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "silu": nn.SiLU,
}
_WIDE = 64  # a layer with fewer inputs has little arithmetic to save, and may be reading raw observations


class Network(nn.Module):
    """A head for each number of outputs: the hidden layers of `net_arch`, then a linear layer."""

    def __init__(self, blueprint: Blueprint, *outputs: int, action_inputs: int = 0, shared: bool = True) -> None:
        """Unless the encoder is `shared`, each head has its own."""
        super().__init__()
        encoders = [Encoder(blueprint) for _ in range(1 if shared else len(outputs))]
        self.encoders = nn.ModuleList(encoders)
        self.heads = nn.ModuleList(_head(blueprint, encoders[0].width + action_inputs, each) for each in outputs)

    def forward(self, observations: Observations, actions: Tensor | None = None) -> list[Tensor]:
        """Each head's output: [batch, outputs]."""
        features = [encoder(observations, actions) for encoder in self.encoders]
        return [head(features[i % len(features)]) for i, head in enumerate(self.heads)]

    def start_orthogonal(self, *gains: float) -> None:
        """With these gains for the heads' last layers, √2 for all others, and no biases."""
        last = {head[-1]: gain for head, gain in zip(self.heads, gains, strict=True)}  # type: ignore[index]
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                values = nn.init.orthogonal_(torch.empty(layer.weight.shape), last.get(layer, 2**0.5))
                layer.weight.detach().copy_(values)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)


class Encoder(nn.Module):
    """From observations to a vector: the suite's features extractor, or a CNN for each image joined to the rest."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        params = blueprint.params
        self.extractor: Any = None
        self.cnns = nn.ModuleList()
        if params.features_extractor_class:
            space = extractor_space(blueprint.space)
            self.extractor = params.features_extractor_class.load(nn.Module)(space, **params.features_extractor_kwargs)
            self.width = self.extractor.features_dim
        else:
            self.cnns.extend(_cnn(blueprint, image) for image in blueprint.images)
            self.width = blueprint.features

    def forward(self, observations: Observations, actions: Tensor | None = None) -> Tensor:
        values = observations.values
        if self.extractor is not None:
            parts = [self.extractor(values)]
        else:
            parts = [cnn(image) for cnn, image in zip(self.cnns, values, strict=False)] + values[len(self.cnns) :]
        parts += [] if actions is None else [actions]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)


class Bfloat16(nn.Sequential):
    """Layers that compute in bfloat16. Their weights and their output are float32."""

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, torch.bfloat16, cache_enabled=False):
            return super().forward(x).float()


class FlattenChannelsLast(nn.Module):
    """Images keep their channels last in memory, where oneDNN's convolutions are fastest. So this moves nothing."""

    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1)


def _cnn(blueprint: Blueprint, image: Sensor) -> nn.Module:
    cnn, (height, width, channels) = blueprint.cnn_of(image), image.shape
    layers: list[nn.Module] = []
    for filters in cnn.convolutions:
        layers += [nn.Conv2d(channels, *filters), ACTIVATIONS[cnn.activation]()]
        channels = filters.channels
    dense = _dense(blueprint, cnn.output(height, width), blueprint.width_of(image), cnn.activation)
    network = _in_precision(blueprint, [*layers, FlattenChannelsLast(), *dense])
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _head(blueprint: Blueprint, inputs: int, outputs: int) -> nn.Sequential:
    head = nn.Sequential()
    for width in blueprint.hidden:
        layers = _dense(blueprint, inputs, width, blueprint.params.activation_fn)
        head.append(_in_precision(blueprint, layers) if inputs >= _WIDE else nn.Sequential(*layers))
        inputs = width
    # Outputs stay in float32: bfloat16 would round a value near 100 to the nearest half.
    return head.append(nn.Linear(inputs, outputs))


def _dense(blueprint: Blueprint, inputs: int, outputs: int, activation: str) -> list[nn.Module]:
    norm = [nn.LayerNorm(outputs, elementwise_affine=False)] if blueprint.params.layer_norm else []
    return [nn.Linear(inputs, outputs), *norm, ACTIVATIONS[activation]()]


def _in_precision(blueprint: Blueprint, layers: Sequence[nn.Module]) -> nn.Sequential:
    return Bfloat16(*layers) if blueprint.params.precision == "bfloat16" else nn.Sequential(*layers)

"""Layers with a set of weights for each seed, and the chain that joins them to autograd.

A layer states its own derivative. So a chain is one node in autograd's graph, however long it is, its backward pass
uses the same fast kernels as its forward pass, and gradients land in the optimiser's buffer with no zeroing or adding.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .kernels import linear, tanh_
from .shapes import Filters
from .weights import Slot

aten = torch.ops.aten


class Layer(ABC):
    slots: Sequence[Slot] = ()

    @abstractmethod
    def forward(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def backward(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor:
        """The loss's gradient for the input x, given that for the output y."""

    def learn(self, x: Tensor, dy: Tensor) -> None:  # noqa: B027
        """Write the loss's gradient for the layer's own weights."""


def _slots(shape: tuple[int, ...], dtype: torch.dtype, gain: float | None) -> tuple[Slot, Slot]:
    """A weight and a bias. With a gain they start orthogonal and zero, and without as torch's own layers do."""
    bound = torch.Size(shape[1:]).numel() ** -0.5

    def uniform(values: Tensor, generator: torch.Generator) -> Tensor:
        return values.uniform_(-bound, bound, generator=generator)

    if gain is None:
        return Slot(shape, dtype, uniform), Slot((1, shape[0]), dtype, uniform)
    weight = Slot(shape, dtype, lambda values, generator: torch.nn.init.orthogonal_(values, gain, generator))
    return weight, Slot((1, shape[0]), dtype, lambda values, _: values.zero_())


class Dense(Layer):
    """[seeds, batch, inputs] → [seeds, batch, outputs]"""

    def __init__(self, inputs: int, outputs: int, dtype: torch.dtype, gain: float | None) -> None:
        self.slots = self.weight, self.bias = _slots((outputs, inputs), dtype, gain)

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight.value, self.bias.value)

    def backward(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor:
        return linear(dy, self.weight.value.mT)

    def learn(self, x: Tensor, dy: Tensor) -> None:
        narrow = x.shape[2] < 16  # a product with few columns is four times as slow as its transpose
        self.weight.gradient.copy_(linear(x.mT, dy.mT).mT if narrow else linear(dy.mT, x.mT))
        self.bias.gradient.copy_(dy.sum(1, keepdim=True))


class Convolution(Layer):
    """[batch, seeds × channels, height, width], with the channels last in memory. Each seed is a group."""

    def __init__(self, channels: int, filters: Filters, dtype: torch.dtype, gain: float | None) -> None:
        shape = (filters.channels, filters.kernel, filters.kernel, channels)
        self.slots = self.weight, self.bias = _slots(shape, dtype, gain)
        self.stride = [filters.stride] * 2

    def forward(self, x: Tensor) -> Tensor:
        bias = self.bias.value
        return torch.conv2d(x, self._kernels(), bias.flatten(), self.stride, groups=bias.shape[0])

    def backward(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor:
        return self._gradients(x, dy, [True, False, False])[0]

    def learn(self, x: Tensor, dy: Tensor) -> None:
        _, kernels, bias = self._gradients(x, dy, [False, True, True])
        self.weight.gradient.copy_(kernels.permute(0, 2, 3, 1).reshape_as(self.weight.gradient))
        self.bias.gradient.copy_(bias.view_as(self.bias.gradient))

    def _kernels(self) -> Tensor:
        return self.weight.value.flatten(0, 1).permute(0, 3, 1, 2)

    def _gradients(self, x: Tensor, dy: Tensor, wanted: list[bool]) -> Sequence[Tensor]:
        seeds, biases = self.bias.value.shape[0], [dy.shape[1]]
        return aten.convolution_backward.default(
            dy, x, self._kernels(), biases, self.stride, [0, 0], [1, 1], False, [0, 0], seeds, wanted
        )


class Flatten(Layer):
    """From a convolution's layout to a dense layer's. For one seed, nothing moves."""

    def __init__(self, channels: int) -> None:
        self.channels = channels

    def forward(self, x: Tensor) -> Tensor:
        return x.unflatten(1, (-1, self.channels)).permute(1, 0, 3, 4, 2).flatten(2)

    def backward(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor:
        return grouped(dy.unflatten(2, (*x.shape[2:], self.channels)))


def grouped(images: Tensor) -> Tensor:
    """From [seeds, batch, height, width, channels] to a convolution's layout."""
    return images.permute(1, 2, 3, 0, 4).flatten(3).permute(0, 3, 1, 2)


class Cast(Layer):
    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype

    def forward(self, x: Tensor) -> Tensor:
        return x.to(self.dtype)

    def backward(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor:
        return dy.to(x.dtype)


class Constant(Layer):
    """Learnt numbers that depend on no input: [seeds, 1, size]."""

    def __init__(self, size: int, initial: float) -> None:
        self.slot = Slot((1, size), torch.float32, lambda values, _: values.fill_(initial))
        self.slots = [self.slot]

    def forward(self, x: Tensor) -> Tensor:
        return self.slot.value

    def backward(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor:
        return torch.zeros_like(x)

    def learn(self, x: Tensor, dy: Tensor) -> None:
        self.slot.gradient.copy_(dy)


class Activation(Layer):
    """A function of each number. It works in place wherever its derivative can be had from its output."""

    def __init__(self, function: Callable[[Tensor], Tensor], derivative: Callable[..., Tensor]) -> None:
        self.function, self.derivative = function, derivative

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)

    def backward(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor:
        return self.derivative(x, y, dy)


ACTIVATIONS = {
    "relu": Activation(torch.relu_, lambda x, y, dy: aten.threshold_backward.default(dy, y, 0)),
    "tanh": Activation(tanh_, lambda x, y, dy: aten.tanh_backward.default(dy, y)),
    "leaky_relu": Activation(functional.leaky_relu_, lambda x, y, dy: aten.leaky_relu_backward(dy, y, 0.01, True)),
    "elu": Activation(functional.elu_, lambda x, y, dy: aten.elu_backward(dy, 1, 1, 1, True, y)),
    "silu": Activation(functional.silu, lambda x, y, dy: aten.silu_backward(dy, x)),
}


class Chain:
    """Layers applied one after another."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self.slots = [slot for layer in layers for slot in layer.slots]

    def __call__(self, x: Tensor, learn: bool = False) -> Tensor:
        """With `learn`, a later `backward()` sets the weights' gradients; so use it once for each loss."""
        if learn or x.requires_grad:
            return _Differentiable.apply(x, _WEIGHTS if learn else None, self.layers)
        for layer in self.layers:
            x = layer.forward(x)
        return x


_WEIGHTS = torch.empty(0, requires_grad=True)  # stands in autograd's graph for the weights, which it never sees


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weights: Tensor | None, layers: Sequence[Layer]) -> Tensor:
        ctx.layers, ctx.values = layers, [x.detach()]
        for layer in layers:
            ctx.values.append(layer.forward(ctx.values[-1]))
        return ctx.values[-1].detach()  # returning the kept tensor itself would make a reference cycle

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, None, None]:
        for_input, for_weights, _ = ctx.needs_input_grad
        for i, layer in reversed(list(enumerate(ctx.layers))):
            x, y = ctx.values[i], ctx.values.pop()
            if for_weights:
                layer.learn(x, dy)
            if i or for_input:
                dy = layer.backward(x, y, dy)
        return dy if for_input else None, None, None

"""A network's weights as one flat row, so that Adam, clipping and target updates are a call each."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ..engine.batching import memory_order

_ROW = 64  # a row is a multiple of so many numbers, so that it has no tail and is aligned alike for every seed


class Weights(nn.Module):
    """The row, of which the given parameters become views, and Adam's averages for it."""

    values: Tensor
    mean: Tensor
    square: Tensor
    count: Tensor

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        super().__init__()
        # Odd sizes go last, or they would leave the matrices after them unaligned, and so on slower kernels.
        places = sorted(range(len(parameters)), key=lambda place: parameters[place].numel() % _ROW != 0)
        self.orders = {place: memory_order(parameters[place]) for place in places}
        self.padding = -sum(parameter.numel() for parameter in parameters) % _ROW
        self.register_buffer("values", self.flat([each.detach() for each in parameters]), persistent=False)
        start = 0
        for parameter in map(parameters.__getitem__, places):
            parameter.data = self.values.as_strided(parameter.shape, torch.empty_like(parameter).stride(), start)
            start += parameter.numel()
        if any(parameter.requires_grad for parameter in parameters):
            for name, shape in {"mean": self.values.shape, "square": self.values.shape, "count": ()}.items():
                self.register_buffer(name, self.values.new_zeros(shape), persistent=False)

    def flat(self, tensors: Sequence[Tensor]) -> Tensor:
        """A tensor for each parameter, such as its gradient, laid out as the row is."""
        parts = [tensors[place].permute(order).flatten() for place, order in self.orders.items()]
        return torch.cat([*parts, torch.zeros(self.padding, device=parts[0].device)])

    def adam_step(self, gradient: Tensor, rate: Tensor, epsilon: float, decay: float) -> None:
        # The kernel of torch.optim.AdamW(fused=True). That class costs a second of imports, and cannot be traced.
        torch._fused_adamw_(
            [self.values],
            [gradient],
            [self.mean],
            [self.square],
            [],
            [self.count.add_(1)],
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=decay,
            eps=epsilon,
            amsgrad=False,
            maximize=False,
        )

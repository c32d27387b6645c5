"""One seed's networks, and how they act and learn, in ordinary torch. Tensors are [batch, ...], with no seed axis."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any, Self

import torch
from torch import Tensor, nn

from benchmark_core import Schedule, Task

from .observations import Frames, Observations, Reader
from .shapes import Blueprint, branches_of, dimensions_of, outputs_of
from .weights import Weights

Metrics = dict[str, Any]
"""Numbers to log, by name: tensors with one element, or floats."""


class Model(nn.Module, ABC):
    """Each module or parameter that is an attribute of a model counts as a *network*, and has an Adam of its own."""

    progress: Tensor
    """The part of the budget that is spent, from 0 to 1."""

    def __init__(self, params: Any, task: Task) -> None:
        super().__init__()
        self.params = params
        self.blueprint = Blueprint(params, task.observation_space)
        self.branches = branches_of(task.action_space)
        """The number of choices in each branch of a discrete action. Empty for continuous actions."""
        self.dimensions = dimensions_of(task.action_space)
        """The number of continuous dimensions. 0 for discrete actions."""
        self.outputs = outputs_of(task.action_space)
        """Those and the discrete choices together."""
        self.read = Reader(self.blueprint)
        self.register_buffer("progress", torch.zeros(()), persistent=False)

    @abstractmethod
    def act(self, observations: Observations, *noise: Tensor) -> Tensor:
        """The best actions; or, given the random numbers that its learner draws, actions drawn from the policy."""

    @abstractmethod
    def update(self, batch: Any) -> Metrics:
        """Learn from one minibatch, by calling `minimise`."""

    def now(self, schedule: Schedule) -> Any:
        """A schedule's current value: a tensor, or a float if it is constant."""
        if schedule.start == schedule.end:
            return schedule.start
        return schedule.start + (schedule.end - schedule.start) * self.progress

    def minimise(self, loss: Tensor, fixed: Collection[str] = ()) -> None:
        """One step of Adam for every network that the loss depends on, except those named. They are clipped as one."""
        networks = {name: weights for name, weights in self._networks().items() if name not in fixed}
        learning = [each for weights in networks.values() for each in weights if each.requires_grad]
        found = torch.autograd.grad(loss, learning, allow_unused=True)
        gradients = {weight: each for weight, each in zip(learning, found, strict=True) if each is not None}
        networks = {name: weights for name, weights in networks.items() if any(each in gradients for each in weights)}
        # A network's row moves as a whole, so weights that are frozen or that the loss missed are put back afterwards.
        idle = {w: w.detach().clone() for weights in networks.values() for w in weights if w not in gradients}
        gradients |= {weight: torch.zeros_like(weight) for weight in idle}
        rows = [self.row(name).flat([gradients[each] for each in weights]) for name, weights in networks.items()]
        if self.params.max_grad_norm is not None:
            _clip(rows, self.params.max_grad_norm)

        rate = self.now(self.params.learning_rate)
        if not isinstance(rate, Tensor):
            rate = torch.full((), rate, device=loss.device)
        for name, gradient in zip(networks, rows, strict=True):
            decays = isinstance(getattr(self, name), nn.Module)  # a lone number, such as log α, does not
            self.row(name).adam_step(gradient, rate, self.params.adam_epsilon, decays * self.params.weight_decay)
        for weight, values in idle.items():
            weight.detach().copy_(values)

    def follow(self, target: str, source: str, tau: Tensor | float) -> None:
        """θ̄ ← θ̄ + τ·(θ − θ̄), for two networks by name. Unless τ is 0, buffers such as a batch norm's are copied."""
        self.row(target).values.lerp_(self.row(source).values, tau)
        for old, new in zip(self.get_submodule(target).buffers(), self.get_submodule(source).buffers(), strict=True):
            old.copy_(torch.where(tau > 0, new, old) if isinstance(tau, Tensor) else new)

    def row(self, network: str) -> Weights:
        return self.get_submodule(f"rows.{network}")  # type: ignore[return-value]

    def train(self, mode: bool = True) -> Self:
        """A frozen network, such as a target, stays in evaluation mode."""
        super().train(mode)
        for network in self.children():
            if {each.requires_grad for each in network.parameters()} == {False}:
                network.eval()
        return self

    # The rest is for the learner that stacks the model.

    def finish(self, device: str) -> Self:
        """Called once all its networks are there."""
        self.to(device).eval()
        networks = self._networks()
        for name, weights in networks.items():
            if isinstance(network := getattr(self, name), nn.Module) and len(weights) < len([*network.parameters()]):
                raise ValueError(
                    f"{type(self).__name__}.{name} shares weights with another network; make the shared part an "
                    "attribute of the model alone, and call it from the model's methods"
                )
        self.rows = nn.Module()
        for name, weights in networks.items():
            self.rows.add_module(name, Weights(weights))
        return self

    def act_on(self, frames: Frames, *noise: Tensor) -> Tensor:
        return self.act(self.read(frames), *noise)

    def train_on(self, batch: Any) -> Metrics:
        self.train()
        with torch.enable_grad():
            metrics = self.update(batch.read(self.read))
        self.eval()
        return {name: torch.as_tensor(value).detach().float().reshape(()) for name, value in metrics.items()}

    def _networks(self) -> dict[str, list[nn.Parameter]]:
        networks: dict[str, list[nn.Parameter]] = {}
        for name, weight in self.named_parameters():
            networks.setdefault(name.partition(".")[0], []).append(weight)
        return networks


def _clip(gradients: list[Tensor], limit: float) -> None:
    first, *others = map(torch.linalg.vector_norm, gradients)
    norm = torch.linalg.vector_norm(torch.stack([first, *others])) if others else first
    factor = (limit / (norm + 1e-6)).clamp(max=1)
    for gradient in gradients:
        gradient.mul_(factor)


def frozen(network: nn.Module) -> nn.Module:
    """A copy that no loss moves: a target network."""
    return copy.deepcopy(network).requires_grad_(False)

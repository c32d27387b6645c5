"""Soft actor-critic. Continuous actions estimate its expectations from a sample; discrete ones sum them exactly."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from benchmark_core import Run

from ..common.actions import Categorical, SquashedGaussian
from ..common.buffer import Transitions
from ..common.layers import Constant
from ..common.learner import Metrics, ReplayLearner
from ..common.networks import Head
from ..common.observations import Inputs
from ..common.streams import Streams
from ..common.weights import Adam, Weights
from . import SacParams


class SacLearner(ReplayLearner):
    params: SacParams
    squashed = True

    def __init__(self, params: SacParams, runs: Sequence[Run]) -> None:
        super().__init__(params, runs)
        size, discrete = self.actions.size, bool(self.actions.branches)
        self.policy = self.network(Head(size if discrete else 2 * size))
        twins = [Head(size if discrete else 1)] * 2
        self.critic, self.target = (self.network(*twins, action_inputs=0 if discrete else size) for _ in range(2))
        self.target.weights.follow(self.critic.weights)
        self.log_alpha = Constant(1, math.log(params.first_temperature) if params.first_temperature else -math.inf).slot
        self.actor_adam, self.critic_adam = Adam(self.policy.weights, params), Adam(self.critic.weights, params)
        self.alpha_adam = Adam(Weights([self.log_alpha], self.generators, self.device), params)

    @abstractmethod
    def distribution(self, inputs: Inputs, learn: bool = False) -> Categorical | SquashedGaussian:
        """π(·|s)"""

    @abstractmethod
    def next_value(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """The mean over π of the lower target Q, and π's entropy."""

    @abstractmethod
    def twin_q(self, inputs: Inputs, actions: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Each critic's Q(s, a), to learn from, and its whole output."""

    @abstractmethod
    def policy_value(self, inputs: Inputs, outputs: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The mean over π of the lower Q, and π's entropy, for the policy to learn from."""

    @abstractmethod
    def usual_entropy(self, inputs: Inputs) -> Tensor | float:
        """What `target_entropy: auto` means."""

    def choose(self, inputs: Inputs, streams: Streams | None) -> Tensor:
        distribution = self.distribution(inputs)
        return distribution.mode() if streams is None else distribution.sample(streams)

    def update(self, batch: Transitions) -> Metrics:
        p, progress = self.params, self.progress
        now, after = self.reader.inputs(batch.frames), self.reader.inputs(batch.next_frames)
        alpha = self.log_alpha.value[..., 0].exp()  # [seeds, 1]

        next_q, next_entropy = self.next_value(after)
        target = batch.rewards + batch.discounts * (next_q + alpha * next_entropy)
        (q1, q2), outputs = self.twin_q(now, batch.actions)
        critic_loss = 0.5 * ((q1 - target).square() + (q2 - target).square()).mean(1)
        self.critic_adam.minimise(critic_loss, progress)

        q, entropy = self.policy_value(now, outputs)
        actor_loss = -(q + alpha * entropy).mean(1)
        self.actor_adam.minimise(actor_loss, progress)

        entropy = entropy.detach()
        if isinstance(p.ent_coef, str):  # the loss is log α · (entropy − wanted)
            wanted = self.usual_entropy(now) if p.target_entropy == "auto" else p.target_entropy
            self.log_alpha.gradient[:, 0, 0] = (entropy - wanted).mean(1)
            self.alpha_adam.step(progress)

        self.target.weights.follow(self.critic.weights, p.tau)
        return {
            "critic_loss": critic_loss.detach(),
            "actor_loss": actor_loss.detach(),
            "entropy": entropy.mean(1),
            "ent_coef": alpha[:, 0],
        }


class ContinuousSac(SacLearner):
    def distribution(self, inputs: Inputs, learn: bool = False) -> SquashedGaussian:
        return SquashedGaussian(self.policy(inputs, learn=learn)[0])

    def next_value(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        actions, log_p = self.distribution(inputs).scored_sample(self.streams)
        return torch.minimum(*self.target(inputs, actions)).squeeze(-1), -log_p

    def twin_q(self, inputs: Inputs, actions: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        outputs = self.critic(inputs, actions, learn=True)
        return [q.squeeze(-1) for q in outputs], outputs

    def policy_value(self, inputs: Inputs, outputs: list[Tensor]) -> tuple[Tensor, Tensor]:
        actions, log_p = self.distribution(inputs, learn=True).scored_sample(self.streams)
        return torch.minimum(*self.critic(inputs, actions)).squeeze(-1), -log_p

    def usual_entropy(self, inputs: Inputs) -> float:
        return -self.actions.size


class DiscreteSac(SacLearner):
    """A critic gives a number for each choice, and Q(s, a) is their sum over the branches."""

    def distribution(self, inputs: Inputs, learn: bool = False) -> Categorical:
        return Categorical(self.policy(inputs, learn=learn)[0], self.actions.branches, inputs.masks)

    def next_value(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        return self.expectations(self.distribution(inputs), self.target(inputs))

    def twin_q(self, inputs: Inputs, actions: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        outputs = self.critic(inputs, learn=True)
        return [q.gather(-1, actions).sum(-1) for q in outputs], outputs

    def policy_value(self, inputs: Inputs, outputs: list[Tensor]) -> tuple[Tensor, Tensor]:
        # The critics' pass has valued every action already, one gradient step ago.
        return self.expectations(self.distribution(inputs, learn=True), [q.detach() for q in outputs])

    def expectations(self, policy: Categorical, twins: list[Tensor]) -> tuple[Tensor, Tensor]:
        log_p = policy.log_probabilities()
        p = log_p.exp()
        return (p * torch.minimum(*map(self.levelled, twins))).sum(-1), -(p * log_p).sum(-1)

    def levelled(self, q: Tensor) -> Tensor:
        """The same sums, with every branch at the same mean.

        A critic is free to move a constant from one branch to another. The minimum would mistake that for doubt.
        """
        if len(self.actions.branches) == 1:
            return q
        parts = q.split(self.actions.branches, -1)
        means = [part.mean(-1, keepdim=True) for part in parts]
        return torch.cat([part - mean for part, mean in zip(parts, means, strict=True)], -1) + sum(means) / len(means)

    def usual_entropy(self, inputs: Inputs) -> Tensor | float:
        ratio, branches = self.params.target_entropy_ratio, self.actions.branches
        if inputs.masks is None:
            return ratio * sum(map(math.log, branches))
        return ratio * sum(part.sum(-1).log() for part in inputs.masks.split(branches, -1))

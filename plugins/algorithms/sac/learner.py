"""Soft actor-critic: one seed's model, and then the loop that drives a stack of them.

Continuous actions estimate its expectations from a sample. Discrete ones sum them exactly: there a critic gives a
number for each choice, and Q(s, a) is their sum over the branches.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from benchmark_core import Task

from ..common.actions import Categorical, SquashedGaussian
from ..common.buffer import Transitions
from ..common.learner import ReplayLearner
from ..common.model import Metrics, Model, frozen
from ..common.networks import Network
from ..common.observations import Frames, Observations
from ..common.streams import Streams
from . import SacParams


class SacBatch(NamedTuple):
    """`Transitions`, and standard normal noise for drawing continuous actions at s′ and at s."""

    observations: Any
    actions: Tensor
    rewards: Tensor
    discounts: Tensor
    next_observations: Any
    next_noise: Tensor
    noise: Tensor

    def read(self, reader: Callable[[Frames], Observations]) -> "SacBatch":
        return SacBatch(*Transitions(*self[:5]).read(reader), self.next_noise, self.noise)


class SacModel(Model):
    params: SacParams

    def __init__(self, params: SacParams, task: Task) -> None:
        super().__init__(params, task)
        self.policy = self.actor_network()
        self.critic = self.critic_network()
        self.target = frozen(self.critic)
        if isinstance(params.ent_coef, str):
            self.log_alpha = nn.Parameter(torch.tensor(math.log(params.first_temperature)))

    def actor_network(self) -> nn.Module:
        """A module from observations to a list of one tensor: the logits, or the means and log deviations."""
        return Network(self.blueprint, self.outputs if self.branches else 2 * self.outputs)

    def critic_network(self) -> nn.Module:
        """A module from observations, and continuous actions, to a list of each twin's values."""
        if self.branches:
            return Network(self.blueprint, self.outputs, self.outputs)
        return Network(self.blueprint, 1, 1, action_inputs=self.outputs)

    def distribution(self, observations: Observations) -> Categorical | SquashedGaussian:
        """π(·|s)"""
        (outputs,) = self.policy(observations)
        return Categorical(outputs, self.branches, observations.masks) if self.branches else SquashedGaussian(outputs)

    def act(self, observations: Observations, *noise: Tensor) -> Tensor:
        distribution = self.distribution(observations)
        return distribution.sample(*noise) if noise else distribution.mode()

    @property
    def alpha(self) -> Tensor | float:
        """The temperature."""
        return self.log_alpha.detach().exp() if isinstance(self.params.ent_coef, str) else self.params.ent_coef

    def expectations(
        self, observations: Observations, critic: Callable[..., list[Tensor]], noise: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The mean over π of the lower Q, and π's entropy."""
        policy = self.distribution(observations)
        if isinstance(policy, SquashedGaussian):
            actions, log_p = policy.scored_sample(noise)
            return torch.minimum(*critic(observations, actions)).squeeze(-1), -log_p
        log_p = policy.log_probabilities()
        p = log_p.exp()
        return (p * torch.minimum(*map(self.levelled, critic(observations)))).sum(-1), -(p * log_p).sum(-1)

    def td_target(self, batch: SacBatch) -> Tensor:
        """y = r + γ·(E[min Q̄(s′, a′)] + α·H(π(·|s′))): [batch]. H may be counted from its most."""
        next_q, next_entropy = self.expectations(batch.next_observations, self.target, batch.next_noise)
        if self.branches and self.params.relative_entropy:
            next_entropy = next_entropy - self.most_entropy(batch.next_observations)
        return batch.rewards + batch.discounts * (next_q + self.alpha * next_entropy)

    def critic_loss(self, batch: SacBatch, twins: list[Tensor]) -> Tensor:
        """`twins` are the critics' outputs for the batch."""
        with torch.no_grad():
            target = self.td_target(batch)
        q1, q2 = (q.gather(-1, batch.actions).sum(-1) if self.branches else q.squeeze(-1) for q in twins)
        return 0.5 * ((q1 - target).square() + (q2 - target).square()).mean()

    def actor_loss(self, batch: SacBatch, critic: Callable[..., list[Tensor]]) -> tuple[Tensor, Tensor]:
        """The loss, and the entropy in each state."""
        q, entropy = self.expectations(batch.observations, critic, batch.noise)
        return -(q + self.alpha * entropy).mean(), entropy.detach()

    def update(self, batch: SacBatch) -> Metrics:
        p, alpha = self.params, self.alpha
        twins = self.critic(batch.observations) if self.branches else self.critic(batch.observations, batch.actions)
        critic_loss = self.critic_loss(batch, twins)
        self.minimise(critic_loss)

        # That pass has valued every discrete action already, one gradient step ago.
        critic = (lambda _: [q.detach() for q in twins]) if self.branches else self.critic
        actor_loss, entropy = self.actor_loss(batch, critic)
        self.minimise(actor_loss, fixed=["critic"])

        if isinstance(p.ent_coef, str):
            self.minimise(self.log_alpha * (entropy - self.wanted_entropy(batch.observations)).mean())
        self.follow("target", "critic", p.tau)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss, "entropy": entropy.mean(), "ent_coef": alpha}

    def wanted_entropy(self, observations: Observations) -> Tensor | float:
        p = self.params
        if p.target_entropy != "auto":
            return p.target_entropy
        return p.target_entropy_ratio * self.most_entropy(observations) if self.branches else -self.outputs

    def most_entropy(self, observations: Observations) -> Tensor | float:
        """That of a uniform choice among the allowed actions."""
        if observations.masks is None:
            return sum(map(math.log, self.branches))
        return sum(part.sum(-1).log() for part in observations.masks.split(self.branches, -1))

    def levelled(self, q: Tensor) -> Tensor:
        """The same sums, with every branch at the same mean.

        A critic is free to move a constant from one branch to another. The minimum would mistake that for doubt.
        """
        if len(self.branches) == 1:
            return q
        parts = q.split(self.branches, -1)
        means = [part.mean(-1, keepdim=True) for part in parts]
        return torch.cat([part - mean for part, mean in zip(parts, means, strict=True)], -1) + sum(means) / len(means)


class SacLearner(ReplayLearner):
    model_class = SacModel

    def noise(self, streams: Streams, batch: int) -> list[Tensor]:
        return [self.actions.noise(streams, batch)]

    def update(self, batch: Transitions) -> Metrics:
        shape = self.params.batch_size, 0 if self.actions.branches else self.actions.size
        return super().update(SacBatch(*batch, self.streams.normal(*shape), self.streams.normal(*shape)))

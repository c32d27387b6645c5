"""Deep Q-learning: one seed's model, and then the loop that drives a stack of them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmark_core import Task

from ..common.actions import allowed
from ..common.buffer import Transitions
from ..common.devices import to_device
from ..common.learner import ReplayLearner
from ..common.model import Metrics, Model, frozen
from ..common.networks import Network
from ..common.observations import Observations
from ..common.streams import Streams
from . import DqnParams

LOSSES = {"huber": functional.smooth_l1_loss, "squared": functional.mse_loss}


class QNetwork(Network):
    def forward(self, observations: Observations) -> Tensor:  # type: ignore[override]
        """Q(s, ·): [batch, actions]. With a second head, it is dueling."""
        q, *value = super().forward(observations)
        return value[0] + q - q.mean(-1, keepdim=True) if value else q


class DqnModel(Model):
    params: DqnParams

    def __init__(self, params: DqnParams, task: Task) -> None:
        super().__init__(params, task)
        self.policy = self.network()
        self.target = frozen(self.policy)

    def network(self) -> nn.Module:
        """A module from observations to Q(s, ·)."""
        return QNetwork(self.blueprint, *([self.outputs, 1] if self.params.dueling else [self.outputs]))

    def act(self, observations: Observations, *noise: Tensor) -> Tensor:
        """The best allowed action: by Q, or where it explores, by random scores."""
        scores = self.policy(observations)
        if noise:
            explores, random_scores = noise
            scores = torch.where(explores, random_scores, scores)
        return allowed(scores, observations.masks).argmax(-1, keepdim=True)

    def td_target(self, batch: Transitions) -> Tensor:
        """y = r + γ·Q̄(s′, a′): [batch]"""
        after = batch.next_observations
        next_q = allowed(self.target(after), after.masks)
        next_value = next_q.gather(-1, self.act(after)).squeeze(-1) if self.params.double else next_q.amax(-1)
        return batch.rewards + batch.discounts * next_value

    def loss(self, batch: Transitions) -> tuple[Tensor, Metrics]:
        with torch.no_grad():
            target = self.td_target(batch)
        q = self.policy(batch.observations).gather(-1, batch.actions).squeeze(-1)
        return LOSSES[self.params.loss](q, target, reduction="none").mean(), {"q": q.mean()}

    def update(self, batch: Transitions) -> Metrics:
        loss, metrics = self.loss(batch)
        self.minimise(loss)
        return {"loss": loss, **metrics}

    def update_target(self, tau: Tensor) -> None:
        self.follow("target", "policy", tau)


class DqnLearner(ReplayLearner):
    params: DqnParams
    model_class = DqnModel

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.episodes = np.zeros(len(self.runs), int)
        """Of each seed, since its target was last updated."""

    def noise(self, streams: Streams, batch: int, epsilon: float | None = None) -> list[Tensor]:
        """In an evaluation it is ε-greedy at the final ε, so that a saved policy is its weights alone."""
        explores = streams.uniform(batch, 1) < (self.params.exploration_final_eps if epsilon is None else epsilon)
        return [to_device(explores, self.device), streams.tensor(streams.uniform(batch, self.actions.size))]

    def explore(self) -> Tensor:
        p = self.params
        left = max(1 - self.progress / p.exploration_fraction, 0) if p.exploration_fraction else 0
        epsilon = p.exploration_final_eps + left * (p.exploration_initial_eps - p.exploration_final_eps)
        return self.stack.call("act_on", self.frames, *self.noise(self.streams, p.n_envs, epsilon))

    def after_step(self, ended: np.ndarray) -> None:
        p = self.params
        if p.target_update_unit == "steps":
            if self.buffer.steps % max(p.target_update_interval // p.n_envs, 1):
                return
            due = np.ones(len(self.runs), bool)
        else:
            self.episodes += ended.reshape(-1, p.n_envs).sum(1)
            due = self.episodes >= p.target_update_interval
            self.episodes %= p.target_update_interval
        if due.any():
            self.stack.call("update_target", self.streams.tensor(p.tau * due))

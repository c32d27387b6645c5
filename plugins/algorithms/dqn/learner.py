"""Deep Q-learning."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional

from benchmark_core import Run

from ..common.actions import allowed
from ..common.buffer import Transitions
from ..common.learner import Metrics, ReplayLearner
from ..common.networks import Head, Network
from ..common.observations import Inputs
from ..common.streams import Streams
from ..common.weights import Adam
from . import DqnParams

LOSSES = {"huber": functional.smooth_l1_loss, "squared": functional.mse_loss}


class DqnLearner(ReplayLearner):
    params: DqnParams

    def __init__(self, params: DqnParams, runs: Sequence[Run]) -> None:
        super().__init__(params, runs)
        heads = [Head(self.actions.size), Head(1)] if params.dueling else [Head(self.actions.size)]
        self.policy, self.target = self.network(*heads), self.network(*heads)
        self.target.weights.follow(self.policy.weights)
        self.adam = Adam(self.policy.weights, params)
        self.episodes = np.zeros(len(runs), int)
        """Of each seed, since its target was last updated."""

    def q(self, network: Network, inputs: Inputs, learn: bool = False) -> Tensor:
        """Q(s, ·): [seeds, batch, actions]"""
        if not self.params.dueling:
            return network(inputs, learn=learn)[0]
        advantages, value = network(inputs, learn=learn)
        return value + advantages - advantages.mean(-1, keepdim=True)

    def greedy(self, inputs: Inputs) -> Tensor:
        return allowed(self.q(self.policy, inputs), inputs.masks).argmax(-1, keepdim=True)

    def choose(self, inputs: Inputs, streams: Streams | None) -> Tensor:
        """Drawn actions are ε-greedy at the final ε, so that a saved policy is its weights alone."""
        if streams is None:
            return self.greedy(inputs)
        return self.epsilon_greedy(inputs, streams, self.params.exploration_final_eps)

    def explore(self, inputs: Inputs) -> Tensor:
        p = self.params
        left = max(1 - self.progress / p.exploration_fraction, 0) if p.exploration_fraction else 0
        epsilon = p.exploration_final_eps + left * (p.exploration_initial_eps - p.exploration_final_eps)
        return self.epsilon_greedy(inputs, self.streams, epsilon)

    def epsilon_greedy(self, inputs: Inputs, streams: Streams, epsilon: float) -> Tensor:
        """The best allowed action: by Q, or with chance ε by random scores."""
        explores = streams.uniform(inputs.batch, 1) < epsilon
        scores = streams.uniform(inputs.batch, self.actions.size)
        if np.count_nonzero(explores) < explores.size:
            scores = np.where(explores, scores, self.q(self.policy, inputs).cpu().numpy())
        return allowed(streams.tensor(scores), inputs.masks).argmax(-1, keepdim=True)

    def update(self, batch: Transitions) -> Metrics:
        now, after = self.reader.inputs(batch.frames), self.reader.inputs(batch.next_frames)

        next_q = allowed(self.q(self.target, after), after.masks)
        next_value = next_q.gather(-1, self.greedy(after))[..., 0] if self.params.double else next_q.amax(-1)
        target = batch.rewards + batch.discounts * next_value

        q = self.q(self.policy, now, learn=True).gather(-1, batch.actions).squeeze(-1)
        loss = LOSSES[self.params.loss](q, target, reduction="none").mean(1)
        self.adam.minimise(loss, self.progress)
        return {"loss": loss.detach(), "q": q.detach().mean(1)}

    def after_step(self, ended: np.ndarray) -> None:
        p = self.params
        if p.target_update_unit == "steps":
            if self.buffer.steps % max(p.target_update_interval // p.n_envs, 1) == 0:
                self.target.weights.follow(self.policy.weights, p.tau)
            return
        self.episodes += ended.reshape(-1, p.n_envs).sum(1)
        for seed in np.flatnonzero(self.episodes >= p.target_update_interval).tolist():
            self.target.weights.follow(self.policy.weights, p.tau, seed)
        self.episodes %= p.target_update_interval

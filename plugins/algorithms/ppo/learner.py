"""Proximal policy optimisation: one seed's model, and then the loop that drives a stack of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from benchmark_core import Task

from ..common.actions import Categorical, Gaussian, Mixed
from ..common.learner import Learner
from ..common.model import Metrics, Model
from ..common.networks import Network
from ..common.observations import Frames, Observations
from ..common.streams import Streams
from . import PpoParams
from .advantages import advantages, episode_ages


class Minibatch(NamedTuple):
    observations: Any
    actions: Tensor
    old_log_p: Tensor
    old_values: Tensor
    advantages: Tensor

    def read(self, reader: Callable[[Frames], Observations]) -> "Minibatch":
        return self._replace(observations=reader(self.observations))


class PpoModel(Model):
    params: PpoParams

    def __init__(self, params: PpoParams, task: Task) -> None:
        super().__init__(params, task)
        self.policy = self.network()
        if self.dimensions:
            self.log_std = nn.Parameter(torch.full((self.dimensions,), float(params.log_std_init)))

    def network(self) -> nn.Module:
        """A module from observations to the policy's means and logits, [batch, outputs], and V(s), [batch, 1]."""
        network = Network(self.blueprint, self.outputs, 1, shared=self.params.share_features_extractor)
        if self.params.ortho_init:
            network.start_orthogonal(0.01, 1)
        return network

    def distribution(self, outputs: Tensor, observations: Observations) -> Categorical | Gaussian | Mixed:
        """π(·|s)"""
        if not self.dimensions:
            return Categorical(outputs, self.branches, observations.masks)
        if not self.branches:
            return Gaussian(outputs, self.log_std)
        means, logits = outputs.split([self.dimensions, sum(self.branches)], -1)
        return Mixed(Gaussian(means, self.log_std), Categorical(logits, self.branches, observations.masks))

    def act(self, observations: Observations, *noise: Tensor) -> Tensor:
        distribution = self.distribution(self.policy(observations)[0], observations)
        return distribution.sample(*noise) if noise else distribution.mode()

    def judge(self, observations: Observations, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """log π(a|s), the entropy of π(·|s), and V(s)."""
        outputs, values = self.policy(observations)
        return *self.distribution(outputs, observations).score(actions), values.squeeze(-1)

    def loss(self, batch: Minibatch) -> tuple[Tensor, Metrics]:
        p = self.params
        log_p, entropy, values = self.judge(batch.observations, batch.actions)

        advantage = batch.advantages
        if p.normalize_advantage and len(advantage) > 1:
            advantage = advantage - advantage.mean()
            advantage = advantage / (advantage.norm() / (len(advantage) - 1) ** 0.5 + 1e-8)
        log_ratio, clip = log_p - batch.old_log_p, self.now(p.clip_range)
        ratio = log_ratio.exp()
        unclipped, clipped = advantage * ratio, advantage * ratio.detach().clamp(1 - clip, 1 + clip)
        policy_loss = -torch.where(unclipped <= clipped, unclipped, clipped).mean()  # the lower of the two

        change = values - batch.old_values
        if p.clip_range_vf is not None:
            change = change.clamp(-self.now(p.clip_range_vf), self.now(p.clip_range_vf))
        value_loss = (change - batch.advantages).square().mean()  # the return is the old value plus the advantage

        entropy = entropy.mean()
        loss = policy_loss + p.vf_coef * value_loss - self.now(p.ent_coef) * entropy
        kl = (ratio - 1 - log_ratio).mean()
        return loss, {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy, "approx_kl": kl}

    def update(self, batch: Minibatch) -> Metrics:
        loss, metrics = self.loss(batch)
        self.minimise(loss)
        return metrics

    def assess(self, frames: Frames, actions: Tensor) -> Tensor:
        """log π(a|s) and V(s): [2, batch]"""
        log_p, _, values = self.judge(self.read(frames), actions)
        return torch.stack([log_p, values])


class PpoLearner(Learner):
    params: PpoParams
    model_class = PpoModel

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.ages = np.zeros(len(self.runs) * self.params.n_envs, int)
        """The steps of each copy's current episode."""

    def noise(self, streams: Streams, batch: int) -> list[Tensor]:
        return [self.actions.noise(streams, batch)]

    def learn(self) -> None:
        p, buffer = self.params, self.buffer
        while True:
            while buffer.steps < p.n_steps:
                self.runs[0].checkpoint()
                self.step(self.explore())
            self.centre_images()
            stores = [*buffer.frames, buffer.actions, *self.assess_rollout()]
            metrics = []
            for _ in range(p.n_epochs):
                for places in self.minibatches(self.streams.uniform(p.n_steps * p.n_envs).argsort()):
                    *frames, actions, log_p, values, advantage = buffer.take(stores, places)
                    metrics.append(self.update(Minibatch(frames, actions, log_p, values, advantage)))
            self.log(metrics)
            buffer.restart(self.frames)

    def minibatches(self, order: np.ndarray) -> list[np.ndarray]:
        size = self.params.batch_size
        return np.split(self.buffer.places(order), range(size, order.shape[-1], size), axis=1)

    def assess_rollout(self) -> list[Tensor]:
        """Each step's log π(a|s), V(s) and advantage: [steps, seeds, copies].

        The weights stand still during a rollout, so these wait until its end, where they cost far less in batches.
        """
        p, buffer = self.params, self.buffer
        judged = []
        for places in self.minibatches(np.arange(p.n_steps * p.n_envs)):
            *frames, actions = buffer.take([*buffer.frames, buffer.actions], places)
            judged.append(self.stack.call("assess", frames, actions))
        log_p, values = torch.cat(judged, 2).unflatten(2, (p.n_steps, p.n_envs)).permute(1, 2, 0, 3).contiguous()

        next_values = values.roll(-1, 0)
        for row in {p.n_steps - 1, *buffer.last_frames}:  # the rows whose next observations are not the row below
            frames = buffer.next_frames(buffer.places(row * p.n_envs + np.arange(p.n_envs)))
            revalued = self.stack.call("assess", frames, buffer.actions[row])[:, 1]
            cut = buffer.tensor(buffer.truncated[row] | (row == p.n_steps - 1)).view_as(revalued)
            next_values[row] = revalued.where(cut, next_values[row])  # no seed's time limit may touch another's bits

        now, after = (each.flatten(1).cpu().numpy() for each in (values, next_values))
        rewards, terminated = buffer.rewards[:-1], buffer.terminated[:-1]
        stops = terminated | buffer.truncated[:-1]
        if p.scale_rewards:
            rewards = rewards / self.reward_scale.deviations().repeat(p.n_envs)
        if p.time_horizon:
            ages = episode_ages(stops, self.ages)
            self.ages, stops = ages[-1], ages % p.time_horizon == 0
        with np.errstate(invalid="ignore", over="ignore"):  # a seed that diverges is reported as such
            errors = rewards + p.gamma * after * ~terminated - now
            return [log_p, values, buffer.tensor(advantages(errors, stops, p.gamma * p.gae_lambda)).view_as(values)]

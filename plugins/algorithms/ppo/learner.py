"""Proximal policy optimisation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from benchmark_core import Run

from ..common.actions import Categorical, Gaussian
from ..common.layers import Constant
from ..common.learner import Learner, Metrics
from ..common.networks import Head
from ..common.observations import Frames, Inputs
from ..common.streams import Streams
from ..common.weights import Adam
from . import PpoParams
from .advantages import advantages, episode_ages


class Minibatch(NamedTuple):
    frames: Frames
    actions: Tensor
    old_log_p: Tensor
    old_values: Tensor
    advantages: Tensor


class PpoLearner(Learner):
    params: PpoParams

    def __init__(self, params: PpoParams, runs: Sequence[Run]) -> None:
        super().__init__(params, runs)
        actor = Head(self.actions.size, gain=0.01)
        critic = Head(1, gain=1, own_encoder=not params.share_features_extractor)
        log_std = None if self.actions.branches else Constant(self.actions.size, params.log_std_init)
        self.policy = self.network(actor, critic, constant=log_std)
        self.adam = Adam(self.policy.weights, params)
        self.ages = np.zeros(len(runs) * params.n_envs, int)
        """The steps of each lane's current episode."""

    def distribution(self, outputs: Tensor, inputs: Inputs, learn: bool = False) -> Categorical | Gaussian:
        if self.actions.branches:
            return Categorical(outputs, self.actions.branches, inputs.masks)
        return Gaussian(outputs, self.policy.constant(outputs.detach(), learn))

    def choose(self, inputs: Inputs, streams: Streams | None) -> Tensor:
        distribution = self.distribution(self.policy.first(inputs), inputs)
        return distribution.mode() if streams is None else distribution.sample(streams)

    def judge(self, frames: Frames, actions: Tensor, learn: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """log π(a|s), the entropy of π(·|s), and V(s)."""
        inputs = self.reader.inputs(frames)
        outputs, values = self.policy(inputs, learn=learn)
        return *self.distribution(outputs, inputs, learn).score(actions), values.squeeze(-1)

    def learn(self) -> None:
        p, buffer = self.params, self.buffer
        while True:
            for _ in range(p.n_steps):
                self.step(self.explore(self.reader.inputs(self.frames)))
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
            log_p, _, values = self.judge(frames, actions)
            judged.append(torch.stack([log_p, values]))
        log_p, values = torch.cat(judged, 2).unflatten(2, (p.n_steps, p.n_envs)).transpose(1, 2).contiguous()

        next_values = values.roll(-1, 0)
        for row in {p.n_steps - 1, *buffer.last_frames}:  # the rows whose next observations are not the row below
            frames = buffer.next_frames(buffer.places(row * p.n_envs + np.arange(p.n_envs)))
            next_values[row] = self.policy(self.reader.inputs(frames))[1].squeeze(-1)

        now, after = (each.flatten(1).cpu().numpy() for each in (values, next_values))
        rewards, terminated = buffer.rewards[:-1], buffer.terminated[:-1]
        stops = terminated | buffer.truncated[:-1]
        if p.time_horizon:
            ages = episode_ages(stops, self.ages)
            self.ages, stops = ages[-1], ages % p.time_horizon == 0
        with np.errstate(invalid="ignore", over="ignore"):  # a seed that diverges is reported as such
            errors = rewards + p.gamma * after * ~terminated - now
            return [log_p, values, buffer.tensor(advantages(errors, stops, p.gamma * p.gae_lambda)).view_as(values)]

    def update(self, batch: Minibatch) -> Metrics:
        p, progress = self.params, self.progress
        log_p, entropy, values = self.judge(batch.frames, batch.actions, learn=True)

        advantage = batch.advantages
        if p.normalize_advantage and advantage.shape[1] > 1:
            advantage = (advantage - advantage.mean(1, keepdim=True)) / (advantage.std(1, keepdim=True) + 1e-8)
        log_ratio, clip = log_p - batch.old_log_p, p.clip_range.at(progress)
        ratio = log_ratio.exp()
        policy_loss = -torch.minimum(advantage * ratio, advantage * ratio.clamp(1 - clip, 1 + clip)).mean(1)

        change = values - batch.old_values
        if p.clip_range_vf is not None:
            change = change.clamp(-p.clip_range_vf.at(progress), p.clip_range_vf.at(progress))
        value_loss = (change - batch.advantages).square().mean(1)  # the return is the old value plus the advantage

        entropy = entropy.mean(1)
        self.adam.minimise(policy_loss + p.vf_coef * value_loss - p.ent_coef.at(progress) * entropy, progress)
        return {
            "policy_loss": policy_loss.detach(),
            "value_loss": value_loss.detach(),
            "entropy": entropy.detach(),
            "approx_kl": (ratio.detach() - 1 - log_ratio.detach()).mean(1),
        }

"""One SB3 model, built from Stepmark's parameters."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common import noise
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.torch_layers import NatureCNN
from stable_baselines3.common.utils import LinearSchedule
from torch import nn

from benchmark_core import Batch, Run, Schedule

from ..network_params import NetworkParams
from ..pictures import fits_cnn
from .params import OnPolicy
from .training import Training
from .vec_env import MeteredVecEnv


class Adapter:
    def __init__(self, library: str, name: str, params: Any, run: Run) -> None:
        self.name, self.run = name, run
        self.env = MeteredVecEnv(run, params.n_envs)
        model = getattr(import_module(library), name)
        self.policy = self._policy()
        policy = model.policy_aliases[self.policy]
        policy = _with_normed_cnns(policy) if params.layer_norm else policy
        self.model = model(policy, self.env, seed=run.seed, device=run.device, **_arguments(params, run))
        self.model.set_logger(Logger(None, []))
        self.training = Training(run, self.env)
        self.memory = None
        """A recurrent policy's state during evaluation."""

    def learn(self, envs: gym.vector.VectorEnv) -> None:
        self.env.envs = envs
        options = {"use_masking": self.run.masked} if self.name == "MaskablePPO" else {}
        # The true budget, or schedules would never decay.
        self.model.learn(self.run.budget, self.training, log_interval=None, **options)

    def act(self, batch: Batch) -> np.ndarray:
        if batch.episode_starts.all():
            self.memory = None
        masks = {"action_masks": batch.action_masks} if self.name == "MaskablePPO" else {}
        with self._own_noise(batch):
            actions, self.memory = self.model.policy.predict(
                self.env.narrowed(batch.observations), self.memory, batch.episode_starts, batch.deterministic, **masks
            )
        if not batch.deterministic and hasattr(self.model, "exploration_rate"):
            # SB3 tosses one coin for the whole batch, which would tie the episodes together.
            explore = batch.rng.random(len(batch)) < self._epsilon()
            actions = np.where(explore, batch.rng.integers(self.model.action_space.n, size=len(batch)), actions)
        return actions

    def save(self, folder: Path) -> None:
        """Weights alone: SB3's own files hold pickles, which run code when loaded."""
        weights = {name: value.cpu().numpy() for name, value in self.model.policy.state_dict().items()}
        np.savez(folder / "weights.npz", exploration_rate=getattr(self.model, "exploration_rate", 0), **weights)

    def load(self, folder: Path) -> None:
        with np.load(folder / "weights.npz") as saved:
            self.model.policy.load_state_dict(
                {name: torch.tensor(saved[name]) for name in self.model.policy.state_dict()}
            )
            if hasattr(self.model, "exploration_rate"):
                self.model.exploration_rate = float(saved["exploration_rate"])

    def _epsilon(self) -> float:
        """SB3 leaves ε at 0 until its first step. An untrained greedy policy can stall a game until the cap."""
        starting = hasattr(self.env, "envs") and not self.model.num_timesteps
        return self.model.exploration_initial_eps if starting else self.model.exploration_rate

    def _policy(self) -> str:
        space = self.run.observation_space
        kind = "MultiInput" if isinstance(space, gym.spaces.Dict) else "Cnn" if fits_cnn(space) else "Mlp"
        return f"{kind}LstmPolicy" if self.name == "RecurrentPPO" else f"{kind}Policy"

    @contextmanager
    def _own_noise(self, batch: Batch) -> Iterator[None]:
        """gSDE keeps its noise in the policy. Evaluation draws its own, and hands training's back."""
        if batch.deterministic or not self.model.use_sde:
            yield
            return
        actor = getattr(self.model.policy, "actor", self.model.policy)
        training = dict(vars(actor.action_dist))
        actor.reset_noise(len(batch))
        yield
        vars(actor.action_dist).update(training)


def _arguments(params: Any, run: Run) -> dict[str, Any]:
    arguments = {name: _schedule(value) if isinstance(value, Schedule) else value for name, value in params}
    for name in ("n_envs", "net_arch", *NetworkParams.model_fields):
        del arguments[name]
    arguments["policy_kwargs"] = _policy_arguments(params)
    if arguments.get("replay_buffer_class"):
        arguments["replay_buffer_class"] = params.replay_buffer_class.load(ReplayBuffer)
    if "buffer_size" in arguments:  # a buffer that the budget cannot fill behaves the same, and costs memory
        arguments["buffer_size"] = min(params.buffer_size, run.budget + params.n_envs)
    kind, spread = arguments.pop("noise_type", None), arguments.pop("noise_std", None)
    if kind:
        make = noise.NormalActionNoise if kind == "normal" else noise.OrnsteinUhlenbeckActionNoise
        zeros = np.zeros(run.action_space.shape or ())
        arguments["action_noise"] = make(zeros, zeros + spread)
    return arguments


def _policy_arguments(params: Any) -> dict[str, Any]:
    policy = params.policy_kwargs.model_dump(exclude_none=True)
    if params.net_arch is not None:
        policy["net_arch"] = params.net_arch
    if "activation_fn" in policy:
        policy["activation_fn"] = getattr(nn, policy["activation_fn"])
    if params.layer_norm:
        activation = policy.get("activation_fn", nn.Tanh if isinstance(params, OnPolicy) else nn.ReLU)
        policy["activation_fn"] = lambda: nn.Sequential(_LayerNorm(), activation())
    if "optimizer_class" in policy:
        policy["optimizer_class"] = params.policy_kwargs.optimizer_class.load(torch.optim.Optimizer)
    if params.features_extractor_class:
        policy["features_extractor_class"] = params.features_extractor_class.load(nn.Module)
        policy["features_extractor_kwargs"] = params.features_extractor_kwargs
    return policy


class _LayerNorm(nn.Module):
    """It has no weights, so it fits a layer of any width, and can be added after the optimiser is made."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return nn.functional.layer_norm(x, x.shape[-1:])


def _with_normed_cnns(policy: Any) -> type:
    """A subclass, so that SB3's own `load` builds the same network."""

    class NormedPolicy(policy):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options)
            for cnn in [each for each in self.modules() if type(each) is NatureCNN]:
                cnn.linear.insert(1, _LayerNorm())

    return NormedPolicy


def _schedule(schedule: Schedule) -> Any:
    return schedule.start if schedule.start == schedule.end else LinearSchedule(schedule.start, schedule.end, 1)

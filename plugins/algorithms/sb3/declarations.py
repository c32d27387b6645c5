"""What each `sb3-*` algorithm takes and needs. Nothing here imports torch."""

import math
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from benchmark_core import Batch, Needs, Range, Run, Task, VectorAlgorithm

from ..pictures import fits_cnn, is_scaled_image
from ..warnings import never_updates
from . import params as declared

_FLAT = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)
_QUICK_ROLLOUTS = {"n_envs": 8, "n_steps": 16, "learning_rate": 1e-2, "net_arch": [32]}
_QUICK_PPO = _QUICK_ROLLOUTS | {"batch_size": 128, "n_epochs": 4}
_QUICK_REPLAY = {"n_envs": 8, "train_freq": 1, "batch_size": 64, "learning_rate": 1e-2, "net_arch": [32]}
_QUICK_DQN = _QUICK_REPLAY | {"target_update_interval": 100, "exploration_fraction": 0.5}
_QUICK_CRITICS = _QUICK_REPLAY | {"tau": 0.1, "learning_starts": 200}

_GPU_NETWORKS, _GPU_PER_NUMBER = 300_000_000, 40
"""SB3's buffers stay in RAM. A GPU holds its networks, and so many bytes for each number that a minibatch observes."""

_SEARCH = {"learning_rate": Range(low=3e-5, high=5e-3, log=True), "gamma": [0.9, 0.95, 0.98, 0.99, 0.995]}
_SEARCH_ON_POLICY = _SEARCH | {"gae_lambda": [0.8, 0.9, 0.95, 1.0], "ent_coef": Range(low=1e-5, high=0.05, log=True)}
_SEARCH_PPO = _SEARCH_ON_POLICY | {"n_steps": [64, 128, 256, 512, 2048], "n_epochs": [3, 10, 20]}
_SEARCH_DQN = _SEARCH | {
    "batch_size": [32, 64, 128],
    "target_update_interval": [10, 100, 250, 1000, 10_000],
    "exploration_fraction": Range(low=0.05, high=0.6),
    "exploration_final_eps": Range(low=0.01, high=0.2, log=True),
}
_SEARCH_CRITICS = _SEARCH | {"batch_size": [64, 128, 256], "tau": [0.002, 0.005, 0.01, 0.02]}


def _parts(space: spaces.Space) -> list[Any]:
    return list(space.spaces.values()) if isinstance(space, spaces.Dict) else [space]


class Sb3(VectorAlgorithm):
    model: ClassVar[str]
    """The class's name in the library, which is the first of `dependencies`."""
    dependencies: ClassVar[Sequence[str]] = ("stable_baselines3",)
    action_spaces: ClassVar[tuple[type, ...]] = _FLAT
    uses_masks = False
    check_params: ClassVar[Mapping[str, Any]] = _QUICK_PPO
    search: ClassVar[Mapping[str, Any]] = _SEARCH_PPO

    @classmethod
    def unsupported(cls, params: Any, task: Task) -> str | None:
        actions, parts = task.action_space, _parts(task.observation_space)
        if not find_spec(cls.dependencies[0]):
            return 'it needs sb3-contrib; in Stepmark\'s folder, run pip install ".[contrib]"'
        if not isinstance(actions, cls.action_spaces):
            kinds = " or ".join(kind.__name__ for kind in cls.action_spaces)
            other = "sb3-ppo or sac" if isinstance(actions, _FLAT) else "a wrapper that flattens them"
            return f"it needs {kinds} actions, not {actions}; use {other}"
        if isinstance(actions, spaces.Box) and not actions.is_bounded():
            return "it needs bounded actions; add a wrapper that gives them bounds"
        if getattr(params, "use_sde", False) and not isinstance(actions, spaces.Box):
            return "use_sde needs continuous actions; set it to false"
        if any(np.any(getattr(space, "start", 0)) for space in [actions, *parts]):
            return "it needs discrete spaces that start at 0; add a wrapper that shifts them"
        composite = isinstance(task.observation_space, spaces.Dict)
        uses_own_cnn = composite and not params.features_extractor_class
        for part in parts:
            if not isinstance(part, _FLAT) or (uses_own_cnn and is_scaled_image(part) and not fits_cnn(part)):
                return f"it cannot take {part}; add FlattenObservation to the environment's wrappers"
        if composite and isinstance(params, declared.OffPolicy) and params.n_steps > 1:
            return "it has no n-step returns for Dict observations; set n_steps to 1"
        return None

    @classmethod
    def warnings(cls, params: Any, task: Task) -> list[str]:
        if isinstance(params, declared.OffPolicy):
            each = params.train_freq * params.n_envs  # type: ignore[attr-defined]
            first, setting = (params.learning_starts // each + 1) * each, "learning_starts"
        else:
            first, setting = params.n_steps * params.n_envs, "n_steps"
        return never_updates(first, task, setting)

    @classmethod
    def needs(cls, params: Any, task: Task) -> Needs:
        parts = _parts(task.observation_space)
        observation = sum(math.prod(part.shape) * part.dtype.itemsize for part in parts)
        if isinstance(params, declared.OffPolicy):
            memory, setting = 2 * observation * min(params.buffer_size, task.budget), "buffer_size"
        else:
            memory, setting = 2 * observation * params.n_steps * params.n_envs, "n_steps"
        batch = getattr(params, "batch_size", None) or params.n_steps * params.n_envs
        return Needs(
            copies=params.n_envs,
            memory=memory,
            memory_setting=setting,
            prefers_gpu=any(map(fits_cnn, parts)),
            gpu_memory=_GPU_NETWORKS + _GPU_PER_NUMBER * batch * sum(math.prod(part.shape) for part in parts),
        )

    def __init__(self, params: Any, run: Run) -> None:
        from .adapter import Adapter

        super().__init__(params, run)
        self.adapter = Adapter(self.dependencies[0], self.model, params, run)
        self.fixed_rows = self.adapter.policy != "CnnPolicy"  # a smaller batch saves time only with a CNN

    def learn(self, envs: gym.vector.VectorEnv) -> None:
        self.adapter.learn(envs)

    def act(self, batch: Batch) -> Any:
        return self.adapter.act(batch)

    def checkpoint_state(self) -> Any:
        return self.adapter.training.state()

    def restore_checkpoint(self, state: Any) -> None:
        self.adapter.training.saved = state

    def save(self, folder: Path) -> None:
        self.adapter.save(folder)

    def load(self, folder: Path) -> None:
        self.adapter.load(folder)

    def as_torch(self) -> Any:
        from .exporting import BestActions

        return BestActions(self.adapter.model.policy, self.run.observation_space)

    def as_sb3(self) -> Any:
        return self.adapter.model


class Ppo(Sb3):
    """stable-baselines3's PPO."""

    name, model, Params = "sb3-ppo", "PPO", declared.PpoParams


class A2c(Sb3):
    """stable-baselines3's A2C."""

    name, model, Params = "sb3-a2c", "A2C", declared.A2cParams
    search = _SEARCH_ON_POLICY | {"n_steps": [5, 8, 16, 32, 64]}
    check_params = _QUICK_ROLLOUTS | {"n_steps": 4}


class Dqn(Sb3):
    """stable-baselines3's DQN, for discrete actions."""

    name, model, Params = "sb3-dqn", "DQN", declared.DqnParams
    search = _SEARCH_DQN
    check_params = _QUICK_DQN
    action_spaces = (spaces.Discrete,)


class Sac(Sb3):
    """stable-baselines3's SAC, for continuous actions."""

    name, model, Params = "sb3-sac", "SAC", declared.SacParams
    search = _SEARCH_CRITICS
    check_params = _QUICK_CRITICS | {"ent_coef": "auto_0.1"}
    action_spaces = (spaces.Box,)


class Td3(Sb3):
    """stable-baselines3's TD3, for continuous actions."""

    name, model, Params = "sb3-td3", "TD3", declared.Td3Params
    search = _SEARCH_CRITICS | {"noise_type": ["normal"], "noise_std": Range(low=0.05, high=0.5)}
    check_params = _QUICK_CRITICS | {"noise_type": "normal", "noise_std": 0.5}
    action_spaces = (spaces.Box,)


class Contrib(Sb3):
    dependencies = ("sb3_contrib", "stable_baselines3")


class QrDqn(Contrib):
    """sb3-contrib's quantile regression DQN, for discrete actions. Needs the `contrib` extra."""

    name, model, Params = "sb3-qrdqn", "QRDQN", declared.QrDqnParams
    search = _SEARCH_DQN
    check_params = _QUICK_DQN | {"policy_kwargs": {"n_quantiles": 8}}
    action_spaces = (spaces.Discrete,)


class MaskablePpo(Contrib):
    """sb3-contrib's PPO with action masks. Needs the `contrib` extra."""

    name, model, Params = "sb3-maskable-ppo", "MaskablePPO", declared.MaskablePpoParams
    uses_masks = True
    action_spaces = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class RecurrentPpo(Contrib):
    """sb3-contrib's PPO with an LSTM. Needs the `contrib` extra."""

    name, model, Params = "sb3-recurrent-ppo", "RecurrentPPO", declared.RecurrentPpoParams
    check_params = _QUICK_PPO | {"policy_kwargs": {"lstm_hidden_size": 16}}

    def as_torch(self) -> Any:
        raise NotImplementedError(f"{self.name} has a memory, which the graph has no place for; use --format sb3")


SB3_ALGORITHMS = [Ppo, A2c, Dqn, Sac, Td3, QrDqn, MaskablePpo, RecurrentPpo]

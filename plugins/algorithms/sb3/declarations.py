"""What each `sb3-*` algorithm takes and needs. Nothing here imports torch."""

import math
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import gymnasium as gym
from gymnasium import spaces

from benchmark_core import Batch, Needs, Run, Task, VectorAlgorithm, is_image

from . import params as declared

SMALLEST_CNN_INPUT = 36
_FLAT = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def is_scaled_image(space: Any) -> bool:
    """SB3's own idea of a picture."""
    return is_image(space) and (space.low == 0).all() and (space.high == 255).all()


def fits_cnn(space: Any) -> bool:
    return is_scaled_image(space) and sorted(space.shape)[1] >= SMALLEST_CNN_INPUT


def _parts(space: spaces.Space) -> list[Any]:
    return list(space.spaces.values()) if isinstance(space, spaces.Dict) else [space]


class Sb3(VectorAlgorithm):
    model: ClassVar[str]
    """The class's name in the library, which is the first of `dependencies`."""
    dependencies: ClassVar[Sequence[str]] = ("stable_baselines3",)
    action_spaces: ClassVar[tuple[type, ...]] = _FLAT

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
        if any(getattr(space, "start", None) is not None and space.start.any() for space in [actions, *parts]):
            return "it needs discrete spaces that start at 0; add a wrapper that shifts them"
        composite = isinstance(task.observation_space, spaces.Dict)
        for part in parts:
            if not isinstance(part, _FLAT) or (composite and is_scaled_image(part) and not fits_cnn(part)):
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
        notes = []
        if first > task.budget:
            notes.append(
                f"it will never update: the first update needs {first:,} steps; raise steps or lower {setting}"
            )
        if task.masked and cls.model != "MaskablePPO":
            notes.append("it ignores the environment's action masks; sb3-maskable-ppo honours them")
        return notes

    @classmethod
    def needs(cls, params: Any, task: Task) -> Needs:
        parts = _parts(task.observation_space)
        observation = sum(math.prod(part.shape) * part.dtype.itemsize for part in parts)
        if isinstance(params, declared.OffPolicy):
            memory, setting = 2 * observation * min(params.buffer_size, task.budget), "buffer_size"
        else:
            memory, setting = 2 * observation * params.n_steps * params.n_envs, "n_steps"
        return Needs(copies=params.n_envs, memory=memory, memory_setting=setting, prefers_gpu=any(map(fits_cnn, parts)))

    def __init__(self, params: Any, run: Run) -> None:
        from .adapter import Adapter

        super().__init__(params, run)
        self.adapter = Adapter(self.dependencies[0], self.model, params, run)

    def learn(self, envs: gym.vector.VectorEnv) -> None:
        self.adapter.learn(envs)

    def act(self, batch: Batch) -> Any:
        return self.adapter.act(batch)

    def save(self, folder: Path) -> None:
        self.adapter.save(folder)

    def load(self, folder: Path) -> None:
        self.adapter.load(folder)


class Ppo(Sb3):
    """stable-baselines3's PPO."""

    name, model, Params = "sb3-ppo", "PPO", declared.PpoParams


class A2c(Sb3):
    """stable-baselines3's A2C."""

    name, model, Params = "sb3-a2c", "A2C", declared.A2cParams


class Dqn(Sb3):
    """stable-baselines3's DQN, for discrete actions."""

    name, model, Params = "sb3-dqn", "DQN", declared.DqnParams
    action_spaces = (spaces.Discrete,)


class Sac(Sb3):
    """stable-baselines3's SAC, for continuous actions."""

    name, model, Params = "sb3-sac", "SAC", declared.SacParams
    action_spaces = (spaces.Box,)


class Td3(Sb3):
    """stable-baselines3's TD3, for continuous actions."""

    name, model, Params = "sb3-td3", "TD3", declared.Td3Params
    action_spaces = (spaces.Box,)


class Contrib(Sb3):
    dependencies = ("sb3_contrib", "stable_baselines3")


class QrDqn(Contrib):
    """sb3-contrib's quantile regression DQN, for discrete actions. Needs the `contrib` extra."""

    name, model, Params = "sb3-qrdqn", "QRDQN", declared.QrDqnParams
    action_spaces = (spaces.Discrete,)


class MaskablePpo(Contrib):
    """sb3-contrib's PPO with action masks. Needs the `contrib` extra."""

    name, model, Params = "sb3-maskable-ppo", "MaskablePPO", declared.MaskablePpoParams
    action_spaces = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class RecurrentPpo(Contrib):
    """sb3-contrib's PPO with an LSTM. Needs the `contrib` extra."""

    name, model, Params = "sb3-recurrent-ppo", "RecurrentPPO", declared.RecurrentPpoParams


SB3_ALGORITHMS = [Ppo, A2c, Dqn, Sac, Td3, QrDqn, MaskablePpo, RecurrentPpo]

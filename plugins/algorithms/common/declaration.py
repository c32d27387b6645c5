"""What the harness asks of a learner before it trains, answered without importing torch."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium as gym
import numpy as np

from benchmark_core import Batch, Needs, Range, Run, Task, VectorAlgorithm

from ..warnings import never_updates
from .settings import ReplayParams
from .shapes import ARRAY_SPACES, Blueprint, arrays_of, branches_of, dimensions_of, is_mixed, outputs_of

if TYPE_CHECKING:
    from .learner import Learner

STACK = 16
SMALL = 5_000_000
"""Up to this many multiplications in a minibatch's forward pass, a CPU spends much of an update on call overhead."""
_GPU_COPIES = 50, 20
"""How many times over a seed may hold one network's weights, and a minibatch's activations, while it is traced."""
_GPU_WORKSPACE = 100_000_000
"""The bytes that CUDA's libraries set aside for each seed's branch of a graph."""


class StackedAlgorithm(VectorAlgorithm):
    """The plugin's face of a `Learner`."""

    Model: ClassVar[Any] = None
    """A variant's subclass of the learner's model. The built-ins leave it unset, so that planning imports no torch."""
    memory_setting: ClassVar[str]
    takes_mixed_actions: ClassVar[bool] = False
    search: ClassVar[dict[str, Any]] = {
        "learning_rate": Range(low=3e-5, high=5e-3, log=True),
        "gamma": [0.9, 0.95, 0.98, 0.99, 0.995],
    }

    def __init__(self, params: Any, *runs: Run) -> None:
        super().__init__(params, *runs)
        self.learner = self.build()
        self.fixed_rows = not self.learner.takes_any_rows

    @abstractmethod
    def build(self) -> "Learner":
        """Import the learner and make it."""

    @classmethod
    @abstractmethod
    def buffer_rows(cls, params: Any, task: Task) -> int:
        """The steps of each copy that the buffer keeps."""

    @classmethod
    def unsupported(cls, params: Any, task: Task) -> str | None:
        arrays = arrays_of(task.observation_space).values()
        if not arrays or not all(isinstance(array, ARRAY_SPACES) for array in arrays):
            return f"it reads arrays and categories, not {task.observation_space}; wrap the environment to give those"
        space = task.action_space
        if is_mixed(space) and not cls.takes_mixed_actions:
            return f"it cannot take continuous and discrete actions together, as in {space}; use ppo"
        first: Any = arrays_of(space)[0,] if is_mixed(space) else space
        if not isinstance(first, ARRAY_SPACES) or (isinstance(first, gym.spaces.Box) and first.dtype.kind != "f"):
            return f"its actions are Discrete, MultiDiscrete, MultiBinary or a Box of floats, not {space}; wrap them"
        return None

    @classmethod
    def needs(cls, params: Any, task: Task) -> Needs:
        blueprint = Blueprint(params, task.observation_space)
        branches = branches_of(task.action_space)
        choices, action_size = sum(branches), len(branches) + dimensions_of(task.action_space)
        transition = blueprint.observation_bytes + 8 * action_size + choices * task.masked + 6  # a reward, two flags
        memory = (cls.buffer_rows(params, task) + 1) * params.n_envs * transition
        weights, activations = blueprint.sizes(outputs_of(task.action_space))
        small = not blueprint.images and params.batch_size * weights <= SMALL
        working = 4 * (_GPU_COPIES[0] * weights + _GPU_COPIES[1] * params.batch_size * activations)
        is_built_in = cls.__module__.startswith("benchmark_plugins.") and not params.features_extractor_class
        return Needs(
            copies=params.n_envs,
            cpu_stack=STACK if small else 1,
            gpu_stack=STACK,
            splits=is_built_in,  # other code may keep state, or draw random numbers, for a whole stack
            memory=memory,
            gpu_memory=memory + working + _GPU_WORKSPACE,
            memory_setting=cls.memory_setting,
            prefers_gpu=not small,
        )

    def learn(self, envs: gym.vector.VectorEnv, /) -> None:
        self.learner.start(envs, self.buffer_rows(self.params, self.run))
        self.learner.learn()

    def act(self, batch: Batch) -> np.ndarray:
        return self.learner.act(batch)

    def checkpoint_state(self) -> Any:
        return self.learner.state()

    def restore_checkpoint(self, state: Any) -> None:
        self.learner.restore(state)

    def save_stack(self, folders: Sequence[Path]) -> None:
        from . import saving

        for model, folder in zip(self.learner.models, folders, strict=True):
            saving.save(model, folder)

    def load_stack(self, folders: Sequence[Path]) -> None:
        from . import saving

        self.params = saving.params_of(folders[0], self.params)
        self.learner = self.build()
        for model, folder in zip(self.learner.models, folders, strict=True):
            saving.load(model, folder)

    def as_torch(self) -> Any:
        from .exporting import BestActions

        return BestActions(self.learner.models[0], self.learner.actions)


class ReplayAlgorithm(StackedAlgorithm):
    """The plugin's face of a `ReplayLearner`."""

    memory_setting = "buffer_size"
    check_params: ClassVar = {
        "n_envs": 8,
        "train_freq": 1,
        "learning_starts": 200,
        "learning_rate": 1e-2,
        "net_arch": [32],
    }

    @classmethod
    def buffer_rows(cls, params: ReplayParams, task: Task) -> int:
        return max(min(params.buffer_size, task.budget) // params.n_envs, 1)

    @classmethod
    def warnings(cls, params: ReplayParams, task: Task) -> Sequence[str]:
        if params.gradient_steps == 0:
            return ["it will never update, as gradient_steps is 0"]
        round_steps = params.train_freq * params.n_envs
        first = (params.learning_starts // round_steps + 1) * round_steps
        return never_updates(first, task, "learning_starts or train_freq")

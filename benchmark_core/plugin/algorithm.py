"""The base classes of algorithm plugins, and the values that the harness hands them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from .params import Params
from .spaces import take


@dataclass(frozen=True)
class Task:
    """What an algorithm is asked to learn."""

    observation_space: gym.Space
    action_space: gym.Space
    budget: int
    """The steps of one run, summed over its parallel copies."""
    masked: bool
    """Whether the environment has action masks."""
    folder: Path | None = field(default=None, kw_only=True)
    """The suite's, for paths in parameters. None in a replay of a run that may be anyone's: then follow no path."""


@dataclass(frozen=True)
class Run(Task):
    """One seed's attempt at a task."""

    seed: int
    device: str
    log: Callable[[str, float], None]
    """`log(name, value)` adds a row to `metrics`, at the current step."""
    fail: Callable[[str], None]
    """`fail(reason)` records this run as failed, while the others in its stack go on."""
    debug: bool = False
    """Whether `--debug` was given, so that the learner should avoid whatever hides its code from a debugger."""
    checkpoint: Callable[[], None] = lambda: None
    """Call it at the top of `learn`'s loop, where `checkpoint_state` is whole. It saves only now and then."""


@dataclass(frozen=True)
class Batch:
    """The observations to act on, one row for each copy that is being evaluated.

    Rows keep their place, so a policy may keep a memory for each, which it clears where `episode_starts` is true.
    In a stack, the rows come seed by seed, the same number for each.
    """

    observations: Any
    action_masks: np.ndarray | None
    """True where an action is allowed, with the branches side by side. None without masks."""
    episode_starts: np.ndarray
    deterministic: bool
    rngs: Sequence[np.random.Generator]
    """A generator for each seed in the stack."""

    @property
    def rng(self) -> np.random.Generator:
        """The generator to draw from, if the policy is stochastic."""
        return self.rngs[0]

    def row(self, index: int) -> Any:
        """One observation, also of a `Dict` or `Tuple` space."""
        return take(self.observations, index)

    def __len__(self) -> int:
        return len(self.episode_starts)


@dataclass(frozen=True)
class Needs:
    """What a run asks of the machine. It must follow from the parameters and the task alone."""

    copies: int = 1
    """Parallel copies of the environment for each seed, for a `VectorAlgorithm`."""
    cpu_stack: int = 1
    """The most seeds to train as one stacked model on a CPU, for a `VectorAlgorithm`."""
    gpu_stack: int = 1
    memory: int = 0
    """The bytes of one seed's buffers."""
    memory_setting: str = "buffer_size"
    """The parameter to lower when `memory` does not fit."""
    uses_device: bool = True
    """False if the learner runs on the CPU whatever the suite's `device`."""
    prefers_gpu: bool = False
    """Whether `device: auto` should pick a GPU when there is one."""
    discount: float | None = None
    """The γ by which `normalize: [rewards]` sums returns. By default, the parameter `gamma`."""
    gpu_memory: int | None = None
    """The bytes that one seed takes of a GPU: networks, activations, and any buffers there. By default, `memory`."""
    splits: bool = False
    """Whether a seed's numbers are the same in any stack. Its stacks are then split over idle workers."""
    files: tuple[Path, ...] = ()
    """The files and folders that training reads, beyond those that a parameter names. A change makes runs stale."""
    folder_in_replays: bool = False
    """Whether a saved policy needs `run.folder`, such as to find a program. It is then noted on this machine."""


class BaseAlgorithm(ABC):
    """What `Algorithm` and `VectorAlgorithm` share."""

    name: ClassVar[str]
    Params: ClassVar[Any] = Params
    dependencies: ClassVar[Sequence[str]] = ()
    """Modules that the plugin uses without an import statement. A change to one makes runs stale."""
    search: ClassVar[Mapping[str, Any]] = {}
    """What `stepmark tune` tries unless the suite says: a `Range` or a list of choices, for some parameters."""
    uses_masks: ClassVar[bool] = True
    """False if it may choose actions that a mask forbids. Plans then warn of it, and `check` lets it."""
    learns: ClassVar[bool] = True
    """False for a fixed policy, so that `check` does not expect it to improve."""
    bootstraps: ClassVar[bool] = True
    """False if it has no value function, so that `check` does not expect it to look past a time limit."""
    uses_simulator: ClassVar[bool] = False
    """True if it plans on copies of the game that it makes itself. Those steps are not counted, and reports say so."""
    fixed_rows: bool = True
    """False lets a deterministic evaluation leave ended episodes out of its batches, unless seeds are stacked."""
    check_params: ClassVar[Mapping[str, Any]] = {}
    """Parameters for `check`, where the defaults would be slow on a tiny task."""
    check_steps: ClassVar[int] = 1000
    """The steps that `check` first gives it. If they prove too few, it gets 4 and then 16 times as many."""

    def __init__(self, params: Any, *runs: Run) -> None:
        self.params = params
        self.run = runs[0]
        self.runs = runs
        """Every run in the stack. There is only one unless `needs` offers to stack."""

    @classmethod
    def unsupported(cls, params: Any, task: Task) -> str | None:
        """Why the algorithm cannot take this task and what to do about it, or None if it can."""
        return None

    @classmethod
    def warnings(cls, params: Any, task: Task) -> Sequence[str]:
        """What the plan should tell the user, such as that the budget ends before the first update."""
        return ()

    @classmethod
    def needs(cls, params: Any, task: Task) -> Needs:
        """What a run asks of the machine."""
        return Needs(copies=getattr(params, "n_envs", 1))

    @abstractmethod
    def learn(self, env: Any, /) -> None:
        """Train. Just loop: the step that would pass the budget ends the call."""

    @abstractmethod
    def act(self, batch: Batch) -> Any:
        """One action for each observation, without learning. Called during `learn`, from inside `env.step`."""

    def save(self, folder: Path) -> None:  # noqa: B027
        """Write the policy into this empty folder, as data rather than pickles."""

    def load(self, folder: Path) -> None:
        """Make a new instance act as the one that `save` wrote."""
        raise NotImplementedError(f"{self.name} has no load method")

    def checkpoint_state(self) -> Any:  # noqa: B027
        """All that `learn` has changed, as one value that can be pickled. It need not be a copy.

        The harness saves the environments, the global generators, and the generators in the algorithm's attributes.
        """

    def restore_checkpoint(self, state: Any) -> None:
        """Take up that state in a new instance. Its `learn` is then called, and must go on from it.

        The first `reset` gives the observation that was due, and `info["continues"]`. Where the game could not be
        restored, it starts a new episode, without that key.
        """
        raise NotImplementedError(f"{self.name} has no restore_checkpoint method")

    def save_stack(self, folders: Sequence[Path]) -> None:
        """Write each run's policy into its own folder. Only a learner that stacks overrides this."""
        self.save(folders[0])

    def load_stack(self, folders: Sequence[Path]) -> None:
        """The reverse of `save_stack`."""
        self.load(folders[0])

    def as_torch(self) -> Any:
        """For `export --format onnx`: an `nn.Module` that does what a deterministic `act` does, in torch alone.

        It is called with a batch's observations and action masks, as tensors; or with None for the masks.
        """
        raise NotImplementedError(f"{self.name} offers no torch network (it has no as_torch method); use load_policy")

    def as_unity(self) -> Any:
        """For `export --format unity`: the bytes of a model file that Unity loads, or a module as from `as_torch`."""
        return self.as_torch()

    def as_sb3(self) -> Any:
        """For `export --format sb3`: the stable-baselines3 model whose `predict` is `act`."""
        raise NotImplementedError(f"{self.name} is no stable-baselines3 model; use --format onnx, or load_policy")


class Algorithm(BaseAlgorithm):
    """A learner that steps one `gymnasium.Env`. A plugin gives `name`, `learn` and `act`; the rest is optional."""

    @abstractmethod
    def learn(self, env: gym.Env, /) -> None:
        """Train. Just loop: the step that would pass the budget ends the call.

        `env.action_masks()` gives the current mask, or None.
        """


class VectorAlgorithm(BaseAlgorithm):
    """A learner that steps parallel copies, and may train a stack of seeds at once. See `Needs`."""

    @abstractmethod
    def learn(self, envs: gym.vector.VectorEnv, /) -> None:
        """Train. Just loop: the step that would pass the budget ends the call.

        `envs` has `copies` lanes for each of `self.runs`, seed by seed, and resets a lane in the step that ends its
        episode. A step that ends any puts the true last observations in `info["final_obs"]` and their infos in
        `info["final_info"]`, as Gymnasium does. It also gives all lanes as they stood before the resets:
        `info["next_observations"]` and, with masks, `info["next_action_masks"]`.
        `envs.action_masks()` gives the current masks, or None.
        """

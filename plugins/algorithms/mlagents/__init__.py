"""ML-Agents' own trainers, as algorithms. They run in a Python of their own; `remote` is the code on that side."""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import gymnasium as gym
import numpy as np
from pydantic import Field, JsonValue, model_validator

from benchmark_core import Batch, InputError, Needs, Params, Range, Run, Task, VectorAlgorithm

from ..warnings import never_updates
from . import behavior
from .behavior import Behavior
from .install import COMMAND, usual_folder
from .process import Session
from .remote.pipe import Refusal

_SETTINGS, _WEIGHTS = "trainer.json", "actor.npz"
_STEP_BYTES = 2000
"""What a step takes in ML-Agents' buffer beside its observation: a dozen small arrays."""


class MlAgentsParams(Params):
    python: str | None = Field(
        None,
        min_length=1,
        description=f"The trainers' Python environment, or its interpreter. By default, what `{COMMAND}` makes.",
    )
    config: str | dict[str, JsonValue] = Field(
        {}, description="A trainer's YAML file, or else the settings of one behaviour. By default, ML-Agents' own."
    )
    behavior: str | None = Field(None, description="The behaviour whose settings to take, if the file has several.")
    n_envs: int = Field(1, ge=1, le=4096, description="Parallel copies of the environment, which it sees as agents.")
    learning_rate: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Replaces the one in `config`, as for a sweep or for tuning."
    )
    gamma: float | None = Field(None, ge=0, le=1, description="Replaces the extrinsic reward's discount, likewise.")

    @model_validator(mode="after")
    def _names_a_file(self) -> Self:
        if isinstance(self.config, dict) and self.behavior is not None:
            raise ValueError("behavior chooses from a file; name one in config, or remove behavior")
        return self


class Review(NamedTuple):
    """What ML-Agents makes of a configuration and a task."""

    objection: str | None
    warnings: list[str]
    files: list[str]
    settings: dict[str, Any]


class MlAgents(VectorAlgorithm):
    trainer_type: ClassVar[str]
    Params = MlAgentsParams
    dependencies = (f"{__name__}.remote.main",)
    search: ClassVar = {"learning_rate": Range(low=3e-5, high=5e-3, log=True), "gamma": [0.9, 0.95, 0.98, 0.99, 0.995]}

    def __init__(self, params: MlAgentsParams, *runs: Run) -> None:
        super().__init__(params, *runs)
        self._behavior, self._restored = Behavior(self.run), False

    @classmethod
    def unsupported(cls, params: MlAgentsParams, task: Task) -> str | None:
        if reason := behavior.unsupported(task):
            return reason
        objection = cls._review(params, task).objection
        return objection and f"ML-Agents cannot build its trainer ({objection}); change that in config"

    @classmethod
    def warnings(cls, params: MlAgentsParams, task: Task) -> Sequence[str]:
        review = cls._review(params, task)
        sizes = review.settings["hyperparameters"]
        if "buffer_init_steps" in sizes:
            first = max(sizes["buffer_init_steps"] + 1, sizes["batch_size"])
            return review.warnings + never_updates(first, task, "buffer_init_steps or batch_size in config")
        return review.warnings + never_updates(sizes["buffer_size"] + 1, task, "buffer_size in config")

    @classmethod
    def needs(cls, params: MlAgentsParams, task: Task) -> Needs:
        review = cls._review(params, task)
        step = _STEP_BYTES + 4 * sum(prod(each.shape) for each in Behavior(task).inputs)
        return Needs(
            copies=params.n_envs,
            memory=min(review.settings["hyperparameters"]["buffer_size"], task.budget) * step,
            uses_device=False,
            discount=review.settings["reward_signals"].get("extrinsic", {}).get("gamma"),
            files=tuple(map(Path, review.files)),
            folder_in_replays=params.python is not None,
        )

    def learn(self, envs: gym.vector.VectorEnv, /) -> None:
        call, read, masks = self._session, self._behavior.read, envs.action_masks  # type: ignore[attr-defined]
        if not self._restored:
            call("start", self._source(self.params, self.run), self._behavior.spec, self.run.seed % 2**32)
        observations, info = envs.reset()
        actions = call("train", "reset", read(observations), masks(), "continues" in info)
        try:
            while True:
                self.run.checkpoint()
                observations, rewards, terminated, truncated, info = envs.step(self._behavior.actions(*actions))
                (ended,) = (terminated | truncated).nonzero()
                ends = None
                if len(ended):
                    ends = ended, ~terminated[ended], [each[ended] for each in read(info["next_observations"])]
                actions, summary = call("train", "step", read(observations), masks(), np.float32(rewards), ends)
                self._log(summary)
        finally:
            if call.alive:
                self._log(call("train", "last_summary"))

    def act(self, batch: Batch) -> Any:
        seen = self._behavior.read(batch.observations), batch.action_masks, batch.episode_starts
        return self._behavior.actions(*self._session("act", *seen, batch.deterministic, int(batch.rng.integers(2**63))))

    def save(self, folder: Path) -> None:
        settings, weights = self._session("save")
        (folder / _SETTINGS).write_text(json.dumps(settings, indent=2), encoding="utf-8")
        np.savez(folder / _WEIGHTS, **weights)

    def load(self, folder: Path) -> None:
        with np.load(folder / _WEIGHTS) as weights:
            self._session("load", json.loads((folder / _SETTINGS).read_bytes()), dict(weights), self._behavior.spec)

    def checkpoint_state(self) -> bytes:
        return self._session("train", "state")

    def restore_checkpoint(self, state: bytes) -> None:
        self._session("restore", state)
        self._restored = True

    def as_unity(self) -> bytes:
        return self._session("export")

    @cached_property
    def _session(self) -> Session:
        return _session_for(self.params, self.run)

    def _log(self, summary: list[tuple[str, float]]) -> None:
        for name, value in summary:
            self.run.log(name, value)

    @classmethod
    def _source(cls, params: MlAgentsParams, task: Task) -> dict[str, Any]:
        """The arguments of `remote.config.read`."""
        return {
            "source": str(_path(params.config, task)) if isinstance(params.config, str) else params.config,
            "folder": str(task.folder or Path.cwd()),
            "trainer_type": cls.trainer_type,
            "budget": task.budget,
        } | params.model_dump(include={"behavior", "learning_rate", "gamma"})

    @classmethod
    def _review(cls, params: MlAgentsParams, task: Task) -> Review:
        try:
            return Review(**_session_for(params, task)("review", cls._source(params, task), Behavior(task).spec))
        except Refusal as refusal:
            place = params.config if isinstance(params.config, str) else "config"
            raise InputError(*(f"{place}: {problem}" for problem in refusal.args)) from None


def _session_for(params: MlAgentsParams, task: Task) -> Session:
    """A run from elsewhere does not get to name the program."""
    return Session(_path(params.python, task) if params.python and task.folder else usual_folder())


def _path(text: str, task: Task) -> Path:
    return (task.folder or Path.cwd()) / os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111


_FOR_CHECKS = {"network_settings": {"hidden_units": 32, "num_layers": 1}, "time_horizon": 8}


class MlAgentsPpo(MlAgents):
    """The PPO of Unity ML-Agents itself, with its own settings."""

    name, trainer_type = "mlagents-ppo", "ppo"
    check_params: ClassVar = {
        "n_envs": 8,
        "config": {"hyperparameters": {"buffer_size": 128, "batch_size": 32, "learning_rate": 1e-2}, **_FOR_CHECKS},
    }


class MlAgentsSac(MlAgents):
    """The SAC of Unity ML-Agents itself, with its own settings."""

    name, trainer_type = "mlagents-sac", "sac"
    check_params: ClassVar = {
        "n_envs": 8,
        "config": {
            "hyperparameters": {"batch_size": 64, "steps_per_update": 8, "learning_rate": 1e-2, "init_entcoef": 0.05},
            **_FOR_CHECKS,
        },
    }

"""What every learner does besides its equations: stepping, acting for evaluation, logging, and failing alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from benchmark_core import Batch, Run

from .actions import Actions
from .buffer import Buffer, Transitions
from .kernels import keep_freed_memory
from .networks import Head, Network
from .observations import Inputs, Reader
from .settings import LearnerParams, ReplayParams
from .shapes import Blueprint
from .streams import Streams

Metrics = dict[str, Tensor]
"""By name, a number for each seed."""

_LOGS = 100  # in a run
_SALT = 0x1EA2  # sets a learner's random numbers apart from those of anything else that has the run's seed


class Learner(ABC):
    squashed: ClassVar[bool] = False
    """Whether continuous actions lie in [−1, 1]."""
    policy: Network
    """All that acting needs, and so all that is saved."""

    def __init__(self, params: LearnerParams, runs: Sequence[Run]) -> None:
        self.params, self.runs, self.device = params, runs, runs[0].device
        rngs = [np.random.default_rng([_SALT, run.seed]) for run in runs]
        self.generators = [torch.Generator().manual_seed(int(rng.integers(2**63))) for rng in rngs]
        self.streams = Streams(rngs, self.device, block=8192)
        self.blueprint = Blueprint(params, runs[0].observation_space)
        self.reader = Reader(self.blueprint, len(runs), self.device)
        self.actions = Actions(runs[0].action_space, self.squashed)
        self.steps = 0
        """Of each seed, over its copies."""
        self.updates = 0
        self._metrics: list[Metrics] = []
        self._next_log = 0.0
        self._failed: set[int] = set()

    @abstractmethod
    def learn(self) -> None:
        """Loop until the harness ends the run."""

    @abstractmethod
    def choose(self, inputs: Inputs, streams: Streams | None) -> Tensor:
        """The policy's actions: drawn with the streams, or without them its best."""

    def explore(self, inputs: Inputs) -> Tensor:
        """The actions to take in training."""
        return self.choose(inputs, self.streams)

    @property
    def progress(self) -> float:
        return self.steps / self.runs[0].budget

    def network(self, *heads: Head, **options: Any) -> Network:
        return Network(self.blueprint, heads, self.generators, self.device, **options)

    def start(self, envs: Any, buffer_rows: int) -> None:
        keep_freed_memory()
        self.envs = envs
        self.frames = self.reader.frames(envs.reset()[0], envs.action_masks())
        self.buffer = Buffer(buffer_rows, self.frames)

    def step(self, actions: Tensor) -> np.ndarray:
        """Take the actions and record what follows. Returns which lanes' episodes ended."""
        observations, rewards, terminated, truncated, info = self.envs.step(self.actions.for_environment(actions))
        self.steps += self.params.n_envs
        self.frames = self.reader.frames(observations, self.envs.action_masks())
        cut = truncated > terminated
        self.buffer.add(actions, rewards, terminated, cut, self.frames)
        if np.count_nonzero(cut):
            self.buffer.add_last_frames(self.reader.frames(info["next_observations"], info.get("next_action_masks")))
        return terminated | truncated

    def act(self, batch: Batch) -> np.ndarray:
        if batch.episode_starts.all():  # so no evaluation scores a policy that has diverged since the last log
            self._fail_unless_finite("a weight", self.policy.weights.values.sum(1))
        inputs = self.reader.inputs(self.reader.frames(batch.observations, batch.action_masks))
        streams = None if batch.deterministic else Streams(batch.rngs, self.device)
        return self.actions.for_environment(self.choose(inputs, streams))

    def log(self, updates: list[Metrics]) -> None:
        """Note these updates' metrics. Their means are written now and then, as reading a tensor stalls a GPU."""
        self._metrics += updates
        self.updates += len(updates)
        if self.progress < self._next_log or not self._metrics:
            return
        means = {name: torch.stack([each[name] for each in self._metrics]).mean(0).cpu() for name in self._metrics[0]}
        for name, values in means.items():
            self._fail_unless_finite(name, values)
        for seed, run in enumerate(self.runs):
            if seed not in self._failed:
                run.log("n_updates", self.updates)
                for name, values in means.items():
                    run.log(name, values[seed].item())
        self._metrics, self._next_log = [], min(self.progress + 1 / _LOGS, 1)

    def _fail_unless_finite(self, name: str, values: Tensor) -> None:
        for seed in set(np.flatnonzero(~np.isfinite(values.cpu().numpy())).tolist()) - self._failed:
            self._failed.add(seed)
            self.runs[seed].fail(
                f"training diverged: {name} was NaN or infinite by step {self.steps:,}; "
                "lower learning_rate, or check the environment's observations and rewards"
            )


class ReplayLearner(Learner):
    """The loop of a learner that updates from replayed transitions."""

    params: ReplayParams

    @abstractmethod
    def update(self, batch: Transitions) -> Metrics:
        """One gradient step."""

    def after_step(self, ended: np.ndarray) -> None:
        """Called after each step of the lanes, before any update."""

    def learn(self) -> None:
        p = self.params
        updates = p.train_freq * p.n_envs if p.gradient_steps == -1 else p.gradient_steps
        while True:
            for _ in range(p.train_freq):
                inputs = self.reader.inputs(self.frames)
                if self.steps < p.learning_starts:
                    actions = self.actions.random(self.streams, p.n_envs, inputs.masks)
                else:
                    actions = self.explore(inputs)
                self.after_step(self.step(actions))
            if self.steps > p.learning_starts:
                batches = (self.buffer.sample(self.streams, p.batch_size, p.gamma, p.n_steps) for _ in range(updates))
                self.log([self.update(batch) for batch in batches])

"""What every learner's loop does: stepping, acting for evaluation, logging, and failing alone.

A learner drives a stack of seeds, each with a `Model` of its own. Here tensors are [seeds, batch, ...].
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from benchmark_core import Batch, Run

from ..engine.stack import Stack, TorchRandomness
from .actions import Actions, MixedActions
from .buffer import Buffer, Transitions
from .model import Metrics, Model
from .observations import Framer, Frames
from .rewards import RewardScale
from .settings import ReplayParams
from .shapes import is_mixed
from .streams import Streams

_LOGS = 100  # in a run
_SALT = 0x1EA2  # sets a learner's random numbers apart from those of anything else that has the run's seed
_CENTRING_FRAMES = 1000


class Learner(ABC):
    model_class: ClassVar[type[Model]]

    def __init__(self, params: Any, runs: Sequence[Run], model_class: type[Model] | None = None) -> None:
        run, rngs = runs[0], [np.random.default_rng([_SALT, run.seed]) for run in runs]
        randomness = TorchRandomness([int(rng.integers(2**63)) for rng in rngs], run.device)
        self.models = []
        for seed, each in enumerate(runs):
            with randomness.of(seed):
                self.models.append((model_class or self.model_class)(params, each).finish(run.device))
        self.params, self.runs, self.device = params, runs, torch.device(run.device)
        self.stack = Stack(self.models, randomness, eager=run.debug)
        self.framer = Framer(self.models[0].blueprint, len(runs), run.device)
        actions_class = MixedActions if is_mixed(run.action_space) else Actions
        self.actions: Any = actions_class(run.action_space, scaled=getattr(params, "scale_actions", True))
        self.takes_any_rows = bool(self.models[0].blueprint.images) and self.device.type == "cpu"
        """Whether evaluation may leave out ended episodes. That pays with a CNN on a CPU, which is never stacked."""
        self.envs: Any = None
        self._evaluation_randomness = self._fresh_randomness()
        self._fixtures = {*vars(self), "_fixtures"}
        """Every attribute that is set after this one is training state."""

        self.streams = Streams(rngs, run.device, block=8192)
        self.reward_scale = RewardScale(len(runs), params.n_envs, params.gamma)
        self.steps = 0
        """Of each seed, over its copies."""
        self.updates = 0
        self._metrics: list[Metrics] = []
        self._next_log = 0.0
        self._next_centring = 0.0
        self._failed: set[int] = set()

    @abstractmethod
    def learn(self) -> None:
        """Loop until the harness ends the run. The loop keeps its place in attributes, so that it can be resumed."""

    @abstractmethod
    def noise(self, streams: Streams, batch: int) -> list[Tensor]:
        """The random numbers with which a model's `act` draws actions."""

    def explore(self) -> Tensor:
        """The actions to take in training."""
        return self.stack.call("act_on", self.frames, *self.noise(self.streams, self.params.n_envs))

    @property
    def progress(self) -> float:
        return self.steps / self.runs[0].budget

    def start(self, envs: Any, buffer_rows: int) -> None:
        self.envs = envs
        observations, info = envs.reset()
        self.frames: Frames = self.framer(observations, envs.action_masks())
        if not self.steps:
            self.buffer = Buffer(buffer_rows, self.frames)
        elif not info.get("continues"):
            self.buffer.cut(self.frames)

    def step(self, actions: Tensor) -> np.ndarray:
        """Take the actions and record what follows. Returns which copies' episodes ended."""
        observations, rewards, terminated, truncated, info = self.envs.step(self.actions.for_environment(actions))
        self.steps += self.params.n_envs
        self.stack.tensors["progress"].fill_(self.progress)
        self.frames = self.framer(observations, self.envs.action_masks())
        cut = truncated > terminated
        self.buffer.add(actions, rewards, terminated, cut, self.frames)
        if np.count_nonzero(cut):
            self.buffer.add_last_frames(self.framer(info["next_observations"], info.get("next_action_masks")))
        ended = terminated | truncated
        if self.params.scale_rewards:
            self.reward_scale.add(rewards, ended)
        return ended

    def update(self, batch: Any) -> Metrics:
        """One update of every seed's model."""
        return self.stack.call("train_on", batch)

    def centre_images(self) -> None:
        """Measure the buffer's images. Call it before a round of updates; it soon has seen enough, and does nothing."""
        if self.steps < self._next_centring:
            return
        self._next_centring = 2 * self.steps if self.steps < _CENTRING_FRAMES else math.inf
        for seed, model in enumerate(self.models):
            for sensor, levels in model.read.centred():
                levels.centre(self.buffer.some_frames(sensor, seed, _CENTRING_FRAMES))

    def act(self, batch: Batch) -> np.ndarray:
        if batch.episode_starts.all():
            self.stack.verify()
            for network, _ in self.models[0].rows.named_children():  # so that no policy is scored after it diverged
                values = self.stack.tensors[f"rows.{network}.values"]
                self._fail_unless_finite("a weight", values.sum(1))
            self._evaluation_randomness = self._fresh_randomness()
        frames = self.framer(batch.observations, batch.action_masks)
        rows = frames[0].shape[1]
        if self.takes_any_rows and batch.deterministic and (size := _padded(rows)) > rows:
            frames = [frame[:, torch.arange(size) % rows] for frame in frames]
        noise = [] if batch.deterministic else self.noise(Streams(batch.rngs, self.runs[0].device), rows)
        actions = self.stack.call("act_on", frames, *noise, randomness=self._evaluation_randomness)
        return self.actions.for_environment(actions[:, :rows])

    def log(self, updates: list[Metrics]) -> None:
        """Note these updates' metrics. Their means are written now and then, as reading a tensor stalls a GPU."""
        self._metrics += updates
        self.updates += len(updates)
        if self.progress < self._next_log or not self._metrics:
            return
        names = dict.fromkeys(name for each in self._metrics for name in each)
        means = {n: torch.stack([each[n] for each in self._metrics if n in each], 1).mean(1).cpu() for n in names}
        for name, values in means.items():
            self._fail_unless_finite(name, values)
        for seed, run in enumerate(self.runs):
            if seed not in self._failed:
                run.log("n_updates", self.updates)
                for name, values in means.items():
                    run.log(name, values[seed].item())
        self._metrics, self._next_log = [], min(self.progress + 1 / _LOGS, 1)

    def state(self) -> dict[str, Any]:
        """All that training has changed, as one value that can be pickled. It is not a copy."""
        own = {name: value for name, value in vars(self).items() if name not in self._fixtures}
        return {"learner": own, "stack": self.stack.state()}

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from the `state` of a learner with the same settings and seeds."""
        vars(self).update(state["learner"])
        self.stack.restore(state["stack"])

    def _fresh_randomness(self) -> TorchRandomness:
        return TorchRandomness([run.seed for run in self.runs], self.runs[0].device)

    def _fail_unless_finite(self, name: str, values: Tensor) -> None:
        for seed in set(np.flatnonzero(~np.isfinite(values.cpu().numpy())).tolist()) - self._failed:
            self._failed.add(seed)
            self.runs[seed].fail(
                f"training diverged: {name} was NaN or infinite by step {self.steps:,}; "
                "lower learning_rate, or check the environment's observations and rewards"
            )


def _padded(rows: int) -> int:
    """Each size of batch has a trace of its own, so there are only four sizes to a doubling."""
    unit = 1 << max(rows.bit_length() - 3, 0)
    return -(-rows // unit) * unit


class ReplayLearner(Learner):
    """The loop of a learner that updates from replayed transitions."""

    params: ReplayParams

    def learn(self) -> None:
        p = self.params
        updates = p.train_freq * p.n_envs if p.gradient_steps == -1 else p.gradient_steps
        while True:
            self.runs[0].checkpoint()
            if self.steps < p.learning_starts:
                masks = self.frames[-1] if len(self.frames) > len(self.models[0].blueprint.sensors) else None
                actions = self.actions.random(self.streams, p.n_envs, masks)
            else:
                actions = self.explore()
            self.after_step(self.step(actions))
            if self.buffer.steps % p.train_freq == 0 and self.steps > p.learning_starts:
                self.centre_images()
                self.log([self.update(self.sample()) for _ in range(updates)])

    def sample(self) -> Transitions:
        p = self.params
        batch = self.buffer.sample(self.streams, p.batch_size, p.gamma, p.n_steps)
        if p.scale_rewards:  # now, so that old and new transitions are in the same units
            batch.rewards.div_(self.buffer.tensor(self.reward_scale.deviations()[:, None]))
        return batch

    def after_step(self, ended: np.ndarray) -> None:
        """Called after each step of the copies, before any update."""

"""Tabular Q-learning with a decaying ε-greedy policy."""

import random
from array import array
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from pydantic import Field, model_validator

from benchmark_core import Algorithm, Batch, Needs, Params, Range, Run, Schedule, Task

from .states import NotTabular, numbering

MOST_VALUES = 50_000_000
Bins = Annotated[int, Field(ge=1)]


class QLearningParams(Params):
    learning_rate: Schedule = Field(Schedule.constant(0.5), description="α: how far a value moves towards its target.")
    gamma: float = Field(0.9, ge=0, le=1, description="γ: the discount.")
    exploration_initial_eps: float = Field(1.0, ge=0, le=1, description="ε at step 0.")
    exploration_final_eps: float = Field(0.05, ge=0, le=1, description="ε once it has decayed.")
    exploration_fraction: float = Field(0.2, gt=0, le=1, description="The part of the budget over which ε decays.")
    initial_low: float = Field(0.0, description="The table starts uniformly random, from this value…")
    initial_high: float = Field(0.01, description="…to this one.")
    bins: Bins | list[Bins] | None = Field(None, description="Equal bins for each number of a continuous observation.")
    bounds: list[tuple[float, float]] | None = Field(
        None, description="The [low, high] that the bins of each number span. By default, the space's own."
    )

    @model_validator(mode="after")
    def _in_range(self) -> Self:
        if self.initial_low > self.initial_high:
            raise ValueError("initial_low is above initial_high; set both")
        if max(self.learning_rate.start, self.learning_rate.end) > 1:
            raise ValueError("learning_rate must be at most 1")
        if any(low >= high for low, high in self.bounds or ()):
            raise ValueError("each pair in bounds must be [low, high], with low below high")
        return self


class QLearning(Algorithm):
    """Tabular Q-learning, for discrete actions and observations that are discrete or can be binned."""

    name = "q-learning"
    Params = QLearningParams
    search: ClassVar = {
        "learning_rate": Range(low=0.01, high=1.0, log=True),
        "gamma": [0.9, 0.95, 0.99, 0.999],
        "exploration_fraction": Range(low=0.02, high=0.8),
        "exploration_final_eps": Range(low=0.001, high=0.2, log=True),
    }

    @classmethod
    def unsupported(cls, params: QLearningParams, task: Task) -> str | None:
        if not isinstance(task.action_space, gym.spaces.Discrete):
            return f"it needs Discrete actions, not {task.action_space}; use ppo or sac instead"
        try:
            values = _table_size(params, task)
        except NotTabular as reason:
            return str(reason)
        if values > MOST_VALUES:
            return f"its table would pass the limit of {MOST_VALUES:,} values; use fewer bins, or dqn instead"
        return None

    @classmethod
    def needs(cls, params: QLearningParams, task: Task) -> Needs:
        return Needs(memory=16 * _table_size(params, task), memory_setting="bins", uses_device=False)

    def __init__(self, params: QLearningParams, run: Run) -> None:
        super().__init__(params, run)
        space: Any = run.action_space
        self.actions, self.first_action = int(space.n), int(space.start)
        self.number = numbering(run.observation_space, params.bins, params.bounds).number
        start = np.random.default_rng(run.seed).uniform(
            params.initial_low, params.initial_high, _table_size(params, run)
        )
        # Two views of one table: Python reads single values of an `array` several times faster than numpy's.
        self.values = array("d", start.tobytes())
        self.table = np.frombuffer(self.values).reshape(-1, self.actions)
        self.epsilon, self.step = params.exploration_initial_eps, 0
        self.rng = random.Random(run.seed)

    def learn(self, env: Any) -> None:
        p, q, n, number, budget = self.params, self.values, self.actions, self.number, self.run.budget
        uniform, everything = self.rng.random, range(n)
        decay = (p.exploration_final_eps - p.exploration_initial_eps) / (p.exploration_fraction * budget)
        decay_steps, gamma, masked = p.exploration_fraction * budget, p.gamma, self.run.masked
        alpha, alpha_slope = p.learning_rate.start, (p.learning_rate.end - p.learning_rate.start) / budget

        def look(observation: Any) -> tuple[int, Any]:
            """Where the state's row starts, and the actions allowed there."""
            return n * number(observation), (masked and np.flatnonzero(env.action_masks()).tolist()) or everything

        def greedy(row: int, allowed: Any) -> int:
            values = q[row : row + n]
            return max(allowed, key=values.__getitem__) if masked else values.index(max(values))

        row, allowed = look(env.reset()[0])
        for step in range(self.step, budget):
            if not step % 32:  # a step can be quicker than these two lines
                self.step = step
                self.run.checkpoint()
            self.epsilon = p.exploration_initial_eps + decay * step if step < decay_steps else p.exploration_final_eps
            action = allowed[int(uniform() * len(allowed))] if uniform() < self.epsilon else greedy(row, allowed)
            observation, target, terminated, truncated, _ = env.step(action + self.first_action)
            updated = row + action
            if not terminated:  # a time limit is no terminal state: the value of what follows still counts
                row, allowed = look(observation)
                target = target + gamma * q[row + greedy(row, allowed)]
            q[updated] += (alpha + alpha_slope * step) * (target - q[updated])
            if terminated or truncated:
                row, allowed = look(env.reset()[0])

    def act(self, batch: Batch) -> np.ndarray:
        values = self.table[[self.number(batch.row(i)) for i in range(len(batch))]]
        if not batch.deterministic:
            explore = batch.rng.random((len(batch), 1)) < self.epsilon
            values = np.where(explore, batch.rng.random(values.shape), values)
        if batch.action_masks is not None:
            values = np.where(batch.action_masks, values, -np.inf)
        return values.argmax(axis=1) + self.first_action

    def checkpoint_state(self) -> Any:
        return self.table, self.epsilon, self.step

    def restore_checkpoint(self, state: Any) -> None:
        self.table[:], self.epsilon, self.step = state

    def save(self, folder: Path) -> None:
        np.savez(folder / "table.npz", table=self.table, epsilon=self.epsilon)

    def load(self, folder: Path) -> None:
        with np.load(folder / "table.npz") as saved:
            self.table[:], self.epsilon = saved["table"], float(saved["epsilon"])


def _table_size(params: QLearningParams, task: Task) -> int:
    return numbering(task.observation_space, params.bins, params.bounds).states * gym.spaces.flatdim(task.action_space)

"""Parallel Q-learning, after the description of PQN at https://github.com/mttga/purejaxql.

There is no replay buffer and no target network. Parallel copies decorrelate the data, layer normalisation steadies the
values, and the targets are λ-returns.

Every `stepmark` command imports this file, so torch is imported inside the methods that train or act.
"""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from pydantic import Field

from benchmark_core import Batch, Params, Run, Schedule, Task, VectorAlgorithm, hookimpl


class PqnParams(Params):
    n_envs: int = Field(8, ge=1, description="Parallel copies of the environment. They share the budget.")
    n_steps: int = Field(16, ge=1, description="The steps of each copy in a rollout.")
    n_epochs: int = Field(4, ge=1, description="The passes over each rollout.")
    batch_size: int = Field(64, ge=1, description="The transitions in a minibatch.")
    learning_rate: Schedule = Field({"start": 2e-3, "end": 0}, description="Adam's step size.")
    gamma: float = Field(0.99, ge=0, le=1, description="γ: the discount.")
    q_lambda: float = Field(0.65, ge=0, le=1, description="λ: 0 for one-step targets, 1 for whole returns.")
    final_epsilon: float = Field(0.05, ge=0, le=1, description="The chance of a random action, once it has decayed.")
    exploration_fraction: float = Field(0.3, gt=0, le=1, description="The part of the budget over which it decays.")
    width: int = Field(64, ge=1, description="The units in each of the two hidden layers.")


class Pqn(VectorAlgorithm):
    """Parallel Q-learning with λ-returns and layer normalisation, for discrete actions."""

    name = "pqn"
    Params = PqnParams
    uses_masks = False

    @classmethod
    def unsupported(cls, params: PqnParams, task: Task) -> str | None:
        if not isinstance(task.action_space, gym.spaces.Discrete) or task.action_space.start:
            return f"it needs Discrete actions that start at 0, not {task.action_space}; use ppo or sac"
        if not isinstance(task.observation_space, gym.spaces.Box) or len(task.observation_space.shape) != 1:
            return "it needs a vector; add FlattenObservation to the environment's wrappers"
        return None

    def __init__(self, params: PqnParams, run: Run) -> None:
        from torch import nn

        super().__init__(params, run)  # Stepmark has seeded torch by now
        (inputs,), width = run.observation_space.shape, params.width
        self.network = nn.Sequential(
            *(nn.Linear(inputs, width), nn.LayerNorm(width), nn.ReLU()),
            *(nn.Linear(width, width), nn.LayerNorm(width), nn.ReLU()),
            nn.Linear(width, int(run.action_space.n)),
        ).to(run.device)

    def learn(self, envs: gym.vector.VectorEnv) -> None:
        import torch

        p, rng = self.params, np.random.default_rng(self.run.seed)
        optimizer = torch.optim.Adam(self.network.parameters())
        observations, _ = envs.reset()
        for steps in range(0, self.run.budget, p.n_steps * p.n_envs):
            progress = steps / self.run.budget
            epsilon = max(1 - progress / p.exploration_fraction, p.final_epsilon)
            optimizer.param_groups[0]["lr"] = p.learning_rate.at(progress)

            # Collect a rollout. Where an episode ends, `fresh` already shows the next one, and `info` has the last.
            rollout = []
            for _ in range(p.n_steps):
                actions = self.choose(observations, epsilon, rng)
                fresh, rewards, terminated, truncated, info = envs.step(actions)
                following = info.get("next_observations", fresh)
                rollout.append((observations, actions, rewards, terminated, truncated, following))
                observations = fresh
            states, actions, rewards, terminated, truncated, following = map(np.array, zip(*rollout, strict=True))

            # Fit the values to the λ-returns, in shuffled minibatches.
            returns = lambda_returns(
                rewards, self.values(following).max(-1), terminated, truncated, p.gamma, p.q_lambda
            )
            states, returns = self.tensor(states).flatten(0, 1), self.tensor(returns).flatten()
            actions = self.tensor(actions).long().flatten()
            for _ in range(p.n_epochs):
                for rows in torch.randperm(len(states)).split(p.batch_size):
                    taken = self.network(states[rows]).gather(1, actions[rows, None]).squeeze(1)
                    loss = (taken - returns[rows]).square().mean()
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
            self.run.log("loss", loss.item())

    def act(self, batch: Batch) -> np.ndarray:
        return self.choose(batch.observations, 0 if batch.deterministic else self.params.final_epsilon, batch.rng)

    def choose(self, observations: np.ndarray, epsilon: float, rng: np.random.Generator) -> np.ndarray:
        values = self.values(observations)
        explore = rng.random(len(values)) < epsilon
        return np.where(explore, rng.integers(values.shape[1], size=len(values)), values.argmax(1))

    def values(self, observations: np.ndarray) -> np.ndarray:
        return self.network(self.tensor(observations)).numpy(force=True)

    def tensor(self, array: np.ndarray) -> Any:
        import torch

        return torch.as_tensor(array, dtype=torch.float32, device=self.run.device)

    def save(self, folder: Path) -> None:
        np.savez(folder / "weights.npz", **{k: v.numpy(force=True) for k, v in self.network.state_dict().items()})

    def load(self, folder: Path) -> None:
        with np.load(folder / "weights.npz") as saved:
            self.network.load_state_dict({key: self.tensor(value) for key, value in saved.items()})


def lambda_returns(
    rewards: np.ndarray, values: np.ndarray, terminated: np.ndarray, truncated: np.ndarray, gamma: float, mix: float
) -> np.ndarray:
    """G = r + γ((1 − λ)·max Q(s′) + λ·G′). Each array is (steps, copies), and `values` holds max Q(s′)."""
    returns, later = np.zeros(rewards.shape), values[-1]
    for t in reversed(range(len(rewards))):
        future = np.where(truncated[t], values[t], (1 - mix) * values[t] + mix * later)
        later = returns[t] = rewards[t] + gamma * future * ~terminated[t]
    return returns


@hookimpl
def register_algorithms() -> list[type]:
    return [Pqn]

"""Basic: a corridor with a small goal near the start and a large one far from it."""

from typing import Any, Self

import gymnasium as gym
import numpy as np
from pydantic import Field, model_validator

from benchmark_core import Params, Reference

from . import drawing
from .game import Game

STAY, LEFT, RIGHT = range(3)


class BasicParams(Params):
    size: int = Field(10, ge=3, le=1000, description="The number of cells. The goals are on the first and the last.")
    start: int = Field(4, ge=1, description="The agent's first cell, counted from 0.")
    small_reward: float = Field(0.1, description="The reward for reaching the first cell.")
    large_reward: float = Field(1.0, description="The reward for reaching the last cell, which is a win.")
    step_reward: float = Field(-0.01, description="The reward for any other step.")
    action_mask: bool = Field(False, description="Offer an action mask. In a corridor it allows every action.")

    @model_validator(mode="after")
    def _starts_between_the_goals(self) -> Self:
        if self.start >= self.size - 1:
            raise ValueError(f"start must lie between the goals; set it to {self.size - 2} or less")
        return self


class Basic(Game):
    """A corridor with a small goal at one end and a large goal at the other. Actions: stay, left, right."""

    name = "basic"
    Params = BasicParams
    observations = ("vector", "state")
    actions = 3
    max_episode_steps = 100

    def observation_space(self) -> gym.Space:
        if self.observation == "state":
            return gym.spaces.Discrete(self.params.size)
        return gym.spaces.Box(0, 1, (self.params.size,), np.float32)

    def start(self, rng: np.random.Generator) -> int:
        return self.params.start

    def advance(self, position: Any, action: Any) -> tuple[Any, Any, Any, Any]:
        p = self.params
        position = position + (action == RIGHT) * (position < p.size - 1) - (action == LEFT) * (position > 0)
        small, large = position == 0, position == p.size - 1
        reward = small * p.small_reward + large * p.large_reward + (1 - small - large) * p.step_reward
        return position, reward, small | large, large

    def observe(self, position: Any) -> Any:
        if self.observation == "state":
            return position
        return (np.arange(self.params.size) == np.asarray(position)[..., None]).astype(np.float32)

    def draw(self, position: int) -> np.ndarray:
        pieces = [(drawing.SMALL_GOAL, 0), (drawing.GOAL, self.params.size - 1), (drawing.AGENT, position)]
        return drawing.draw(1, self.params.size, pieces, cell_pixels=20)

    def return_bounds(self, steps: int) -> tuple[float, float]:
        """An episode is cut, or reaches a goal at the first step that it can or at the last."""
        p = self.params
        goals = (p.small_reward, p.start), (p.large_reward, p.size - 1 - p.start)
        returns = [reward + (at - 1) * p.step_reward for reward, away in goals for at in (away, steps) if away <= steps]
        returns += [steps * p.step_reward]
        return min(returns), max(returns)

    def reference(self) -> Reference | None:
        """The exact returns of the uniformly random policy and of the optimal one, over 100 steps."""
        standard = self.params == BasicParams(action_mask=self.params.action_mask)
        return Reference(low=0.203620, high=0.96) if standard else None

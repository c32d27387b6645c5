"""GridWorld: reach the goal and avoid the obstacle, on a board laid out anew for each episode."""

from typing import Any

import gymnasium as gym
import numpy as np
from pydantic import Field

from benchmark_core import Params, Reference

from . import drawing
from .game import Game

STAY, UP, DOWN, LEFT, RIGHT = range(5)


class GridWorldParams(Params):
    size: int = Field(5, ge=2, le=12, description="The cells along each side.")
    goal_reward: float = Field(1.0, description="The reward for reaching the goal, which is a win.")
    obstacle_reward: float = Field(-1.0, description="The reward for running into the obstacle.")
    step_reward: float = Field(-0.01, description="The reward for any other step.")
    time_limit: int = Field(100, ge=1, description="The steps after which an episode is truncated.")
    action_mask: bool = Field(False, description="Mask the moves into a wall.")


class GridWorld(Game):
    """A board with an agent, a goal and an obstacle on random cells. Actions: stay, up, down, left, right."""

    name = "gridworld"
    Params = GridWorldParams
    observations = ("pixels", "vector", "state")
    actions = 5

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.time_limit = self.max_episode_steps = self.params.time_limit
        self.size = self.params.size
        self.cells = self.size**2
        self.states = self.cells * (self.cells - 1) * (self.cells - 2)

    def position(self, agent: Any, goal: Any, obstacle: Any) -> Any:
        """The position with the pieces on these cells, counted row by row."""
        return (obstacle * self.cells + goal) * self.cells + agent

    def pieces(self, position: Any) -> tuple[Any, Any, Any]:
        """The cells of the agent, the goal and the obstacle."""
        rest, agent = divmod(position, self.cells)
        obstacle, goal = divmod(rest, self.cells)
        return agent, goal, obstacle

    def observation_space(self) -> gym.Space:
        if self.observation == "state":
            return gym.spaces.Discrete(self.states)
        if self.observation == "vector":
            return gym.spaces.Box(0, 1, (3 * self.cells,), np.float32)
        return gym.spaces.Box(0, 255, (drawing.HEIGHT, drawing.WIDTH, 3), np.uint8)

    def start(self, rng: np.random.Generator) -> int:
        while True:
            position = int(rng.integers(self.cells**3))
            if len(set(self.pieces(position))) == 3:
                return position

    def advance(self, position: Any, action: Any) -> tuple[Any, Any, Any, Any]:
        p, last = self.params, self.size - 1
        agent, goal, obstacle = self.pieces(position)
        row, column = divmod(agent, self.size)
        row = row + (action == DOWN) * (row < last) - (action == UP) * (row > 0)
        column = column + (action == RIGHT) * (column < last) - (action == LEFT) * (column > 0)
        moved = row * self.size + column
        won, lost = moved == goal, moved == obstacle
        reward = won * p.goal_reward + lost * p.obstacle_reward + (1 - won - lost) * p.step_reward
        return position - agent + moved, reward, won | lost, won

    def observe(self, position: Any) -> Any:
        if self.observation == "pixels":
            return np.array([self.draw(p) for p in position.tolist()]) if np.ndim(position) else self.draw(position)
        agent, goal, obstacle = self.pieces(position)
        if self.observation == "vector":
            boards = np.array([agent, goal, obstacle]).T[..., None] == np.arange(self.cells)
            return boards.reshape(*np.shape(position), -1).astype(np.float32)
        # Each piece is numbered among the cells still free. A finished game has no number of its own, and needs none:
        # nothing is ever learnt from its value.
        goal_rank, obstacle_rank = goal - (goal > agent), obstacle - (obstacle > agent) - (obstacle > goal)
        return ((agent * (self.cells - 1) + goal_rank) * (self.cells - 2) + obstacle_rank) % self.states

    def draw(self, position: int) -> np.ndarray:
        agent, goal, obstacle = self.pieces(position)
        pieces = [(drawing.GOAL, goal), (drawing.OBSTACLE, obstacle), (drawing.AGENT, agent)]
        return drawing.draw(self.size, self.size, pieces, cell_pixels=drawing.HEIGHT / self.size)

    def return_bounds(self, steps: int) -> tuple[float, float]:
        """An episode is cut, or reaches the goal or the obstacle at its first step or at its last."""
        p = self.params
        endings = p.goal_reward, p.obstacle_reward
        returns = [reward + (at - 1) * p.step_reward for reward in endings for at in (1, steps)]
        returns += [steps * p.step_reward]
        return min(returns), max(returns)

    def reference(self) -> Reference | None:
        """The exact returns of the uniformly random policy, unmasked, and of the optimal one."""
        standard = self.params == GridWorldParams(action_mask=self.params.action_mask)
        return Reference(low=-0.296305, high=0.976377) if standard else None

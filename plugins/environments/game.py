"""What the built-in games share: rules written once, played as one environment or as many lanes."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from benchmark_core import Environment, Lanes, Step


class Game(Environment):
    """A game whose whole position is one integer.

    The rules are plain arithmetic, so that each takes either one position or an array of them.
    """

    actions: ClassVar[int]
    time_limit: int | None = None

    @abstractmethod
    def observation_space(self) -> gym.Space: ...

    @abstractmethod
    def start(self, rng: np.random.Generator) -> int: ...

    @abstractmethod
    def advance(self, position: Any, action: Any) -> tuple[Any, Any, Any, Any]:
        """The next position, the reward, whether the game is over, and whether it was won."""

    @abstractmethod
    def observe(self, position: Any) -> Any: ...

    @abstractmethod
    def draw(self, position: int) -> np.ndarray: ...

    def action_masks(self, position: Any) -> np.ndarray | None:
        """Staying (action 0) is always allowed; any other action is, unless a wall blocks it."""
        if not self.params.action_mask:
            return None
        actions, position = np.arange(self.actions), np.asarray(position)[..., None]
        return (actions == 0) | (self.advance(position, actions)[0] != position)

    def make(self) -> gym.Env:
        return GameEnv(self)

    def make_lanes(self, count: int) -> Lanes:
        return GameLanes(self, count)


def _refuse(game: Game, action: object) -> ValueError:
    return ValueError(f"{game.name} has actions 0 to {game.actions - 1}, but was given {action}")


class GameEnv(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, game: Game) -> None:
        self.game = game
        self.observation_space = game.observation_space()
        self.action_space = gym.spaces.Discrete(game.actions)
        self.render_mode = game.render_mode
        self.position = self.elapsed = 0
        self._max_episode_steps = game.time_limit  # as Gymnasium's TimeLimit has it

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.position, self.elapsed = self.game.start(self.np_random), 0
        return self.game.observe(self.position), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        game = self.game
        if not 0 <= action < game.actions:
            raise _refuse(game, action)
        self.position, reward, over, won = game.advance(self.position, int(action))
        self.elapsed += 1
        truncated = self.elapsed == game.time_limit and not over
        return game.observe(self.position), reward, over, truncated, {"is_success": won}

    def action_masks(self) -> np.ndarray | None:
        return self.game.action_masks(self.position)

    def render(self) -> Any:
        return self.game.draw(self.position)


class GameLanes(Lanes):
    def __init__(self, game: Game, count: int) -> None:
        self.game = game
        self.count = count
        self.observation_space = game.observation_space()
        self.action_space = gym.spaces.Discrete(game.actions)
        self.rngs = [np.random.default_rng() for _ in range(count)]
        self.positions = np.zeros(count, dtype=np.int64)
        self.elapsed = np.zeros(count, dtype=np.int64)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        for i, lane in enumerate(lanes.tolist()):
            if seeds:
                self.rngs[lane] = np.random.default_rng(seeds[i])
            self.positions[lane], self.elapsed[lane] = self.game.start(self.rngs[lane]), 0
        return self.game.observe(self.positions[lanes])

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        game = self.game
        if actions.min() < 0 or actions.max() >= game.actions:
            raise _refuse(game, actions)
        positions, rewards, over, won = game.advance(self.positions[lanes], actions.astype(np.int64, copy=False))
        self.positions[lanes] = positions
        self.elapsed[lanes] += 1
        truncated = (self.elapsed[lanes] == game.time_limit) & ~over
        return Step(game.observe(positions), rewards, over, truncated, won)

    def action_masks(self) -> np.ndarray | None:
        return self.game.action_masks(self.positions)

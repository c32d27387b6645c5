"""The games that the stand-in serves. An `Example` is what a Unity developer writes: one area's rules."""

from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

import numpy as np

from ..basic import Basic
from ..game import Game, GameEnv
from ..gridworld import GridWorld

GOAL_SIGNAL = "Goal"
"""The name of the sensor that is marked as a goal signal."""


class Example(ABC):
    behavior: ClassVar[str]
    reloads: ClassVar[bool] = False
    """Whether it starts each episode by loading its scene again, with a new agent, and has no `OnEpisodeBegin`."""
    continuous = 0
    branches: tuple[int, ...] = ()

    @abstractmethod
    def __init__(self, options: Namespace, parameters: Mapping[str, float], rng: np.random.Generator) -> None: ...

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def act(self, continuous: Any, discrete: Any) -> tuple[float, bool, bool]:
        """The reward, whether the game is over, and whether its time is up."""

    @abstractmethod
    def state(self) -> Hashable:
        """All that the sensors show."""

    @abstractmethod
    def observe(self, state: Any) -> dict[str, np.ndarray]:
        """Each sensor's reading, by its name."""

    @abstractmethod
    def allowed(self) -> np.ndarray | None: ...


class _BuiltIn(Example):
    game: ClassVar[type[Game]]

    def __init__(self, options: Namespace, parameters: Mapping[str, float], rng: np.random.Generator) -> None:
        params = self.game.Params(**{"action_mask": self.game is GridWorld, **parameters})
        self.env, self.branches = GameEnv(self.game(params, options.observation)), (self.game.actions,)
        self.env.np_random = rng

    def begin(self) -> None:
        self.env.reset()

    def act(self, continuous: Any, discrete: Any) -> tuple[float, bool, bool]:
        return self.env.step(discrete[0])[1:4]

    def state(self) -> Hashable:
        return self.env.position

    def observe(self, state: Any) -> dict[str, np.ndarray]:
        reading = self.env.game.observe(state)
        return {"VectorSensor" if reading.ndim == 1 else "CameraSensor": reading}

    def allowed(self) -> np.ndarray | None:
        return self.env.action_masks()


class Corridor(_BuiltIn):
    behavior, game, reloads = "Basic", Basic, True


class OneGoal(_BuiltIn):
    behavior, game = "GridWorld", GridWorld


class TwoGoals(OneGoal):
    """GridWorld since package 2.0. Each episode draws which piece is the goal, and only a second sensor tells."""

    def begin(self) -> None:
        super().begin()
        self._seeks_cross = bool(self.env.np_random.integers(2))

    def act(self, continuous: Any, discrete: Any) -> tuple[float, bool, bool]:
        _, reward, over, interrupted, info = self.env.step(discrete[0])
        if over and self._seeks_cross:
            reward = self.env.game.params.obstacle_reward if info["is_success"] else self.env.game.params.goal_reward
        return reward, over, interrupted

    def state(self) -> Hashable:
        return self.env.position, self._seeks_cross

    def observe(self, state: Any) -> dict[str, np.ndarray]:
        """Unity's order of these names is not Python's, so whatever confuses the two will show."""
        position, seeks_cross = state
        board = self.env.game.observe(position)
        return {"board" if board.ndim == 1 else "camera": board, GOAL_SIGNAL: np.eye(2)[int(seeks_cross)]}


class Targets(Example):
    """Episodes of one step, which pay 1 for the actions that the observation shows.

    It shows two actions of each branch, and the mask forbids the wrong one.
    """

    behavior = "Targets"

    def __init__(self, options: Namespace, parameters: Mapping[str, float], rng: np.random.Generator) -> None:
        self.continuous, self.branches, self._rng = options.continuous, tuple(options.branches), rng

    def begin(self) -> None:
        self._numbers = self._rng.uniform(-1, 1, self.continuous)
        self._right, self._wrong = np.reshape([self._rng.permutation(size)[:2] for size in self.branches], (-1, 2)).T

    def act(self, continuous: Any, discrete: Any) -> tuple[float, bool, bool]:
        return float(np.mean([*(1 - abs(self._numbers - continuous)), *(self._right == discrete)])), True, False

    def state(self) -> Hashable:
        return *self._numbers, *(self._marked(self._right) | self._marked(self._wrong))

    def observe(self, state: Any) -> dict[str, np.ndarray]:
        return {"VectorSensor": np.array(state, np.float32)}

    def allowed(self) -> np.ndarray | None:
        return ~self._marked(self._wrong) if self.branches else None

    def _marked(self, actions: np.ndarray) -> np.ndarray:
        pairs = zip(self.branches, actions.tolist(), strict=True)
        return np.array([each == action for size, action in pairs for each in range(size)], bool)


EXAMPLES: dict[str, type[Example]] = {
    "basic": Corridor,
    "gridworld": OneGoal,
    "two-goals": TwoGoals,
    "targets": Targets,
}

"""The tiny tasks that algorithms are checked on. Each has eight states, and a lever to push one way or the other."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from ..plugin.environment import Environment
from ..plugin.params import Params

ANSWERS = np.array([0, 1, 1, 0, 1, 0, 0, 1])
"""The right way to push in each state. An untrained policy has them all right one time in 256."""
STATES = len(ANSWERS)
REACH = 0.5
"""The bound of a continuous action."""


class Decision(NamedTuple):
    state: int
    lever: float
    """From 0 to 1."""
    forbidden: bool
    """Whether the mask forbade it."""

    @property
    def right(self) -> bool:
        return (self.lever > 0.5) == bool(ANSWERS[self.state])


def accuracy(decisions: Iterable[Decision], states: Iterable[int]) -> float:
    """The share of right decisions, in the state where it is lowest."""
    outcomes: dict[int, list[bool]] = {state: [] for state in states}
    for decision in decisions:
        outcomes.get(decision.state, []).append(decision.right)
    return min(sum(rights) / max(len(rights), 1) for rights in outcomes.values())


class _Game(gym.Env):
    def __init__(self, observation: str | None, params: "PuzzleParams", log: list[Decision]) -> None:
        self.observation_space, self._views = _views(observation)
        continuous = params.actions == "continuous"
        self.action_space = spaces.Box(-REACH, REACH, (1,), np.float32) if continuous else spaces.Discrete(2)
        self._masked, self._log = params.masked, log
        self._mask = np.ones(2, bool)

    def start(self) -> int:
        raise NotImplementedError

    def advance(self, rightness: float) -> tuple[int, float, bool, bool]:
        """The next state, the reward, terminated and truncated. `rightness` is from 0 to 1."""
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._enter(self.start()), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        discrete = isinstance(self.action_space, spaces.Discrete)
        lever = float(action) if discrete else 0.5 + action.item() / (2 * REACH)
        self._log.append(Decision(self.state, lever, not self._mask[round(lever)]))
        state, reward, terminated, truncated = self.advance(lever if ANSWERS[self.state] else 1 - lever)
        return self._enter(state), reward, terminated, truncated, {}

    def action_masks(self) -> np.ndarray | None:
        return self._mask.copy() if self._masked else None

    def _enter(self, state: int) -> Any:
        self.state = state
        if self._masked:
            self._mask = np.arange(2) != self.np_random.integers(4)
        return self._views[state].copy()


def _views(observation: str | None) -> tuple[gym.Space, np.ndarray]:
    """The observation space, and what each state looks like."""
    lit = np.eye(STATES, dtype=np.float32)
    if observation == "state":
        return spaces.Discrete(STATES), np.arange(STATES)
    if observation == "pixels":
        stripes = np.tile(255 * lit.repeat(6, axis=1)[:, None, :, None], (1, 48, 1, 3)).astype(np.uint8)
        return spaces.Box(0, 255, stripes.shape[1:], np.uint8), stripes
    # To a policy that was trained on centred numbers and is then given these, every state whose answer is 1 looks lit.
    floor = ANSWERS.astype(np.float32)
    return spaces.Box(floor, floor + 1), floor + lit


class Cues(_Game):
    """Four steps, each in one of two states. The right push pays 1, and the wrong one −1."""

    judged = range(STATES)

    def start(self) -> int:
        return int(self.np_random.integers(2))

    def advance(self, rightness: float) -> tuple[int, float, bool, bool]:
        state = self.state // 2 * 2 + 2 + self.start()
        return state % STATES, 2 * rightness - 1, state >= STATES, False


class Forks(_Game):
    """One step from any state. The rich state pays 1 and the poor ones −1, whatever is done.

    At a fork, both pushes lead to the rich state. The right one pays nothing and meets the time limit, so it is worth
    γ. The wrong one pays 0.2 and terminates. It wins if the time limit is taken for a terminal state, if the next
    episode's first observation is taken for the last one, or if a terminal state is bootstrapped from.
    """

    judged = range(4)
    RICH = 4
    STARTS = (0, 1, 2, 3, RICH, RICH, RICH, 5, 5, 6, 6, 7)
    """The rich state comes often, so that its value is known before a policy has settled on the wrong push."""

    def start(self) -> int:
        return self.STARTS[self.np_random.integers(len(self.STARTS))]

    def advance(self, rightness: float) -> tuple[int, float, bool, bool]:
        if self.state not in self.judged:
            return self.state, 1.0 if self.state == self.RICH else -1.0, True, False
        if self.np_random.random() < rightness:
            return self.RICH, 0.0, False, True
        return self.RICH, 0.2, True, False


GAMES: dict[str, type[Cues | Forks]] = {"cues": Cues, "forks": Forks}


class PuzzleParams(Params):
    game: Literal["cues", "forks"] = "cues"
    actions: Literal["discrete", "continuous"] = "discrete"
    masked: bool = False


class Puzzle(Environment):
    name = "check"
    Params = PuzzleParams
    observations = ("vector", "state", "pixels")

    def __init__(self, params: PuzzleParams, observation: str | None = None, render_mode: str | None = None) -> None:
        super().__init__(params, observation, render_mode)
        self.logs: list[list[Decision]] = []
        """What was done in each copy, in the order in which they were made."""

    def make(self) -> gym.Env:
        self.logs.append([])
        return GAMES[self.params.game](self.observation, self.params, self.logs[-1])

"""The batched form of an environment."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from .spaces import stack, take


class Step(NamedTuple):
    """What one step did. Each array is new, and has a row for each lane that stepped."""

    observations: Any
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    won: np.ndarray | None = None
    """Read where an episode ended. None if the environment defines no win."""


class Lanes(ABC):
    """Independent copies of one environment, stepped together.

    Each lane has a generator of its own, so what happens in one never depends on the others. No lane resets by itself.
    In every method, `lanes` is an ascending array of lane numbers.
    """

    count: int
    observation_space: gym.Space
    """Of one lane, as is `action_space`."""
    action_space: gym.Space

    @abstractmethod
    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        """Start an episode in these lanes, and return their observations. Without seeds, the generators go on."""

    @abstractmethod
    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        """Take one action in each of these lanes. The others wait."""

    def action_masks(self) -> np.ndarray | None:
        """A row for every lane, True where an action is allowed; or None if all always are."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release what the lanes hold."""


class EnvLanes(Lanes):
    """Lanes made of ordinary Gymnasium environments."""

    def __init__(self, envs: Sequence[gym.Env]) -> None:
        self.envs = envs
        self.count = len(envs)
        self.observation_space = envs[0].observation_space
        self.action_space = envs[0].action_space
        self._composite_actions = isinstance(self.action_space, gym.spaces.Dict | gym.spaces.Tuple)
        self._discrete_actions = isinstance(self.action_space, gym.spaces.Discrete)
        self._masks = [env.get_wrapper_attr("action_masks") for env in envs if env.has_wrapper_attr("action_masks")]

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        starts = [self.envs[lane].reset(seed=seeds[i] if seeds else None)[0] for i, lane in enumerate(lanes)]
        return stack(self.observation_space, starts)

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        if self._composite_actions:
            actions = [take(actions, row) for row in range(len(lanes))]
        elif self._discrete_actions:
            actions = actions.tolist()  # environments handle Python's integers faster than numpy's
        envs = self.envs
        results = [envs[lane].step(action) for lane, action in zip(lanes.tolist(), actions, strict=True)]
        observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
        wins = [info.get("is_success") for info in infos]
        return Step(
            stack(self.observation_space, list(observations)),
            np.array(rewards, dtype=float).reshape(len(results)),
            np.array(terminated, dtype=bool),
            np.array(truncated, dtype=bool),
            None if wins.count(None) == len(wins) else np.array(wins, dtype=bool),
        )

    def action_masks(self) -> np.ndarray | None:
        masks = [mask() for mask in self._masks]
        return None if not masks or masks[0] is None else np.array(masks, dtype=bool)

    def close(self) -> None:
        for env in self.envs:
            env.close()

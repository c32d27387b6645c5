"""The batched form of an environment."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from . import conform
from .spaces import is_image, stack, take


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
    In every method, `lanes` is an ascending array of lane numbers. `Environment.launch` asks less of its lanes.
    """

    count: int
    observation_space: gym.Space
    """Of one lane, as is `action_space`."""
    action_space: gym.Space
    infos: Sequence[dict[str, Any]] | None = None
    """The `info` of each lane in the latest step, if the lanes have any."""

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

    def as_env(self, render_mode: str | None = None, relaunch: "Callable[[int], Lanes] | None" = None) -> gym.Env:
        """The only lane as a Gymnasium environment. With `relaunch`, a reset that has a seed replaces the lanes."""
        return _LaneEnv(self, render_mode, relaunch)


class _LaneEnv(gym.Env):
    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    _LANE = np.arange(1)

    def __init__(self, lanes: Lanes, render_mode: str | None, relaunch: Callable[[int], Lanes] | None) -> None:
        self.observation_space, self.action_space = lanes.observation_space, lanes.action_space
        self.render_mode = render_mode
        self._lanes, self._relaunch = lanes, relaunch

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if self._relaunch and seed is not None:
            self._lanes.close()
            self._lanes = self._relaunch(seed)
        self._latest = take(self._lanes.reset(self._LANE, None if seed is None else [seed]), 0)
        return self._latest, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._lanes.step(self._LANE, stack(self.action_space, [action]))
        self._latest, info = take(step.observations, 0), {} if step.won is None else {"is_success": step.won.item()}
        return self._latest, step.rewards.item(), step.terminated.item(), step.truncated.item(), info

    def action_masks(self) -> np.ndarray | None:
        masks = self._lanes.action_masks()
        return None if masks is None else masks[0]

    def render(self) -> Any:
        """Lanes draw nothing, so this is the first picture in the observation."""
        space = self.observation_space
        for key, part in space.spaces.items() if isinstance(space, gym.spaces.Dict) else [(None, space)]:
            if is_image(part):
                picture = self._latest if key is None else self._latest[key]
                return picture[..., -3:] if picture.shape[2] >= 3 else picture[..., -1:].repeat(3, axis=2)
        raise NotImplementedError("its observation has no picture")

    def close(self) -> None:
        self._lanes.close()


class EnvLanes(Lanes):
    """Lanes made of ordinary Gymnasium environments."""

    def __init__(self, envs: Sequence[gym.Env]) -> None:
        self.envs = envs
        self.count = len(envs)
        self.observation_space = envs[0].observation_space
        self.action_space = envs[0].action_space
        self._read = conform.observation_reader(self.observation_space)
        self._composite_actions = isinstance(self.action_space, gym.spaces.Dict | gym.spaces.Tuple)
        self._masks = [env.get_wrapper_attr("action_masks") for env in envs if env.has_wrapper_attr("action_masks")]

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        starts = [self.envs[lane].reset(seed=seeds[i] if seeds else None) for i, lane in enumerate(lanes)]
        return self._read([conform.start(start) for start in starts])

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        if self._composite_actions:
            actions = [take(actions, row) for row in range(len(lanes))]
        envs = self.envs
        results = [envs[lane].step(action) for lane, action in zip(lanes.tolist(), actions, strict=True)]
        try:
            observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
            mentions_win = any(infos) and any(info.get("is_success") is not None for info in infos)
        except (ValueError, TypeError, AttributeError):
            list(map(conform.five, results))
            raise
        self.infos, won = infos, None
        ends = conform.flags(terminated, "terminated"), conform.flags(truncated, "truncated")
        if mentions_win:
            won = np.zeros(len(infos), bool)
            for row in np.flatnonzero(ends[0] | ends[1]).tolist():
                won[row] = bool(conform.win(infos[row]))
        return Step(self._read(observations), conform.rewards(rewards), *ends, won)

    def action_masks(self) -> np.ndarray | None:
        masks = [mask() for mask in self._masks]
        return None if not masks or masks[0] is None else conform.masks(masks, self.count, self.action_space)

    def close(self) -> None:
        for env in self.envs:
            env.close()

"""What `learn` is given: Gymnasium's two interfaces, with no way round the meter."""

import copy
from typing import Any, NoReturn, Self

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..plugin.lanes import EnvLanes, Lanes
from ..plugin.spaces import stack, take, with_rows
from .normalizer import Normalizer
from .seeding import derive


def seeded_copy(space: gym.Space, seed: int, purpose: str) -> gym.Space:
    space = copy.deepcopy(space)
    space.seed(derive(seed, purpose))
    return space


class _Uncopyable:
    """A copy would have a meter of its own, so there are none. (`unwrapped` is already the object itself.)"""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("the metered environment cannot be pickled; for parallel copies, subclass VectorAlgorithm")


class LearnerEnv(_Uncopyable, gym.Env):
    def __init__(self, env: gym.Env, normalizer: Normalizer, seed: int) -> None:
        self.observation_space = seeded_copy(normalizer.space, seed, "observation space")
        self.action_space = seeded_copy(env.action_space, seed, "action space")
        self.np_random = np.random.default_rng(derive(seed, "learner's environment"))
        self._lane = EnvLanes([env])
        self._reset, self._step = env.reset, env.step
        self._normalizer = normalizer
        self._as_it_comes = isinstance(env.observation_space, gym.spaces.Discrete) and not normalizer.active

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self._reset()
        self._normalizer.restart()
        return observation if self._as_it_comes else self._prepared(observation), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if self._as_it_comes:
            return self._step(action)
        observation, reward, terminated, truncated, info = self._step(action)
        if self._normalizer.active:
            reward = self._normalizer.rewards(np.array([reward], float), np.array([terminated or truncated])).item()
        return self._prepared(observation), reward, terminated, truncated, info

    def action_masks(self) -> np.ndarray | None:
        masks = self._lane.action_masks()
        return None if masks is None else masks[0]

    def _prepared(self, observation: Any) -> Any:
        """Just as `act` will see it: in its space's dtype, and normalised if the suite says so."""
        return take(self._normalizer.observations(stack(self._lane.observation_space, [observation]), update=True), 0)


class LearnerVectorEnv(_Uncopyable, gym.vector.VectorEnv):
    def __init__(self, lanes: Lanes, normalizer: Normalizer, seed: int) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.num_envs = lanes.count
        self.single_observation_space = seeded_copy(normalizer.space, seed, "observation space")
        self.single_action_space = seeded_copy(lanes.action_space, seed, "action space")
        self.observation_space = batch_space(self.single_observation_space, lanes.count)
        self.action_space = batch_space(self.single_action_space, lanes.count)
        self.np_random = np.random.default_rng(derive(seed, "learner's environment"))
        self._lanes = lanes
        self._all = np.arange(lanes.count)
        self._normalizer = normalizer

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._normalizer.restart()
        return self._normalizer.observations(self._lanes.reset(self._all), update=True), {}

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if not isinstance(self.single_action_space, gym.spaces.Dict | gym.spaces.Tuple):
            actions = np.asarray(actions)
        observations, rewards, terminated, truncated, _ = self._lanes.step(self._all, actions)
        ended = terminated | truncated
        rewards = self._normalizer.rewards(rewards, ended)
        (lanes,) = ended.nonzero()
        if not len(lanes):
            return self._normalizer.observations(observations, update=True), rewards, terminated, truncated, {}
        last_masks = self._lanes.action_masks()
        fresh = self._normalizer.observations(with_rows(observations, lanes, self._lanes.reset(lanes)), update=True)
        last = self._normalizer.observations(observations)
        final = np.empty(self.num_envs, dtype=object)
        for lane in lanes.tolist():
            final[lane] = take(last, lane)
        info = {"final_obs": final, "_final_obs": ended, "next_observations": last}
        if last_masks is not None:
            info["next_action_masks"] = last_masks
        return fresh, rewards, terminated, truncated, info

    def action_masks(self) -> np.ndarray | None:
        return self._lanes.action_masks()

"""What `learn` is given: Gymnasium's two interfaces, with no way round the meter."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ..errors import Mistake
from ..plugin import conform
from ..plugin.lanes import EnvLanes, Lanes
from ..plugin.spaces import take, with_rows
from .actions import Actions
from .normalizer import Normalizer
from .seeding import derive

Stop = Callable[[Exception], NoReturn]
"""Fails the job with a mistake, in a way that the learner cannot catch."""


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


class _Resumable:
    latest: Any = None
    """The observation that the learner is to act on, if an episode is under way."""
    _continues = False

    def resume_at(self, observation: Any) -> None:
        self.latest, self._continues = observation, True

    def _goes_on(self) -> bool:
        """The first reset after a checkpoint starts no episode, if one was under way."""
        continues, self._continues = self._continues, False
        return continues and self.latest is not None


class LearnerEnv(_Uncopyable, _Resumable, gym.Env):
    def __init__(self, env: gym.Env, normalizer: Normalizer, seed: int, stop: Stop) -> None:
        self.observation_space = seeded_copy(normalizer.space, seed, "observation space")
        self.action_space = seeded_copy(env.action_space, seed, "action space")
        self.np_random = np.random.default_rng(derive(seed, "learner's environment"))
        self._lane = EnvLanes([env])
        self._reset, self._step = env.reset, env.step
        self._normalizer, self._stop = normalizer, stop
        self._read = conform.observation_reader(space := env.observation_space)
        self._states = range(space.start, space.start + space.n) if isinstance(space, gym.spaces.Discrete) else None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if self._goes_on():
            return self.latest, {"continues": True}
        try:
            observation, info = self._reset()
            self._normalizer.restart()
            self.latest = self._prepared(observation)
            return self.latest, info
        except Mistake as mistake:
            self._stop(mistake)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        try:
            observation, reward, terminated, truncated, info = self._step(action)
            if self._normalizer.active:
                reward = self._normalizer.rewards(np.array([reward], float), np.array([terminated or truncated])).item()
            observation = self._prepared(observation)
            self.latest = None if terminated or truncated else observation
            return observation, reward, terminated, truncated, info
        except Mistake as mistake:
            self._stop(mistake)

    def action_masks(self) -> np.ndarray | None:
        masks = self._lane.action_masks()
        return None if masks is None else masks[0]

    def _prepared(self, observation: Any) -> Any:
        """Just as `act` will see it: in its space's dtype, and normalised if the suite says so."""
        if self._states and type(observation) in (int, np.int64) and int(observation) in self._states:
            return observation
        return take(self._normalizer.observations(self._read([observation]), update=True), 0)


class LearnerVectorEnv(_Uncopyable, _Resumable, gym.vector.VectorEnv):
    def __init__(self, lanes: Lanes, normalizer: Normalizer, seed: int, stop: Stop, game: gym.Env | None) -> None:
        """`game` is one of the copies, if its observations and rewards reach the learner as they are."""
        found = game and game.has_wrapper_attr("compute_reward")
        self._compute_reward = game.get_wrapper_attr("compute_reward") if game and found else None
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.num_envs = lanes.count
        self.single_observation_space = seeded_copy(normalizer.space, seed, "observation space")
        self.single_action_space = seeded_copy(lanes.action_space, seed, "action space")
        self.observation_space = batch_space(self.single_observation_space, lanes.count)
        self.action_space = batch_space(self.single_action_space, lanes.count)
        self.np_random = np.random.default_rng(derive(seed, "learner's environment"))
        self._lanes = lanes
        self._all = np.arange(lanes.count)
        self._normalizer, self._stop, self._actions = normalizer, stop, Actions(lanes.action_space)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if self._goes_on():
            return self.latest, {"continues": True}
        self._normalizer.restart()
        try:
            self.latest = self._normalizer.observations(self._lanes.reset(self._all), update=True)
            return self.latest, {}
        except Mistake as mistake:
            self._stop(mistake)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        try:
            result = self._step(self._actions.shaped(actions, self.num_envs, "step takes one action for each copy"))
            self.latest = result[0]
            return result
        except Mistake as mistake:
            self._stop(mistake)

    def action_masks(self) -> np.ndarray | None:
        return self._lanes.action_masks()

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, infos: Any) -> Any:
        """The reward for another goal, as hindsight replay needs it. It takes no step."""
        if not self._compute_reward:
            cure = "use an environment that has one, without normalize, train_wrappers or the algorithm's wrappers"
            raise Mistake(f"Relabelling goals takes the environment's compute_reward; {cure}")
        return self._compute_reward(achieved_goal, desired_goal, infos)

    def _step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        observations, rewards, terminated, truncated, won = self._lanes.step(self._all, actions)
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
        if (infos := self._lanes.infos) is not None:
            final_info = _by_key([(lane, infos[lane]) for lane in lanes.tolist() if infos[lane]], self.num_envs)
        else:
            final_info = {} if won is None else {"is_success": won & ended, "_is_success": ended}
        info |= {"final_info": final_info, "_final_info": ended}
        if last_masks is not None:
            info["next_action_masks"] = last_masks
        return fresh, rewards, terminated, truncated, info


def _by_key(infos: Sequence[tuple[int, dict[Any, Any]]], count: int) -> dict[Any, Any]:
    """Gymnasium's form for the infos of some lanes: an array for each key, and under `_key` the lanes that gave it.

    Its own function takes the type of the first lane's value, and so cuts or rejects a later one of another type.
    """
    merged: dict[Any, Any] = {}
    for key in dict.fromkeys(key for _, info in infos for key in info):
        given = [(lane, info[key]) for lane, info in infos if key in info]
        lanes, values = (list(column) for column in zip(*given, strict=True))
        if all(isinstance(value, dict) for value in values):
            merged[key] = _by_key(given, count)
        else:
            alike = all(isinstance(v, int | float | np.generic | np.ndarray) for v in values)
            rows = np.array(values) if alike and len(set(map(np.shape, values))) == 1 else np.fromiter(values, object)
            merged[key] = np.full((count, *rows.shape[1:]), None if rows.dtype == object else 0, rows.dtype)
            merged[key][lanes] = rows
        merged[f"_{key}"] = np.zeros(count, bool)
        merged[f"_{key}"][lanes] = True
    return merged

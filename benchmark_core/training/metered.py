"""Environments that report every step to the meter, and take their seeds from the harness alone."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from ..errors import Mistake
from ..plugin import conform
from ..plugin.lanes import Lanes, Step
from .actions import Actions
from .meter import Meter


class MeteredEnv(gym.Wrapper):
    """One lane. The suite's `train_wrappers` go around this, so what is recorded is raw."""

    def __init__(self, env: gym.Env, meter: Meter, lane: int, seed: int, admit: Callable[[], None]) -> None:
        super().__init__(env)
        self._meter, self._admit = meter, admit
        self._lane = lane
        self._seed: int | None = seed
        self.in_episode = False
        self._actions, self._on_stray = Actions(env.action_space), lambda _, why: meter.fail(lane // meter.copies, why)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._meter.abandon(self._lane)
        first_seed, self._seed = self._seed, None
        self.in_episode = True
        result = self.env.reset(seed=first_seed, **({} if options is None else {"options": options}))
        return conform.start(result), result[1]

    def resume(self, in_episode: bool) -> None:
        self.in_episode, self._seed = in_episode, None

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if not self.in_episode:
            raise RuntimeError("step was called outside an episode; call env.reset() first, and after each episode")
        self._admit()
        observation, reward, terminated, truncated, info = self.env.step(self._actions.one(action, self._on_stray))
        if type(reward) is not float or reward - reward:  # NaN unless it is finite
            reward = conform.reward(reward)
        if terminated is not False or truncated is not False:
            terminated, truncated = conform.flag(terminated, "terminated"), conform.flag(truncated, "truncated")
            self.in_episode = not (terminated or truncated)
        self._meter.record(self._lane, reward, terminated, truncated, None if self.in_episode else conform.win(info))
        return observation, reward, terminated, truncated, info


class Lockstep:
    """Admits the steps of a stack whose lanes are metered one by one: the first lane's counts for all of them."""

    def __init__(self, meter: Meter) -> None:
        self._meter, self._next = meter, 0

    def admit(self, lane: int) -> None:
        if lane != self._next:
            raise Mistake("A train_wrapper skipped a step or took one of its own; remove its stackable = True")
        if lane == 0:
            self._meter.admit(self._meter.copies)
        self._next = (lane + 1) % (self._meter.copies * len(self._meter.tallies))


class MeteredLanes(Lanes):
    """All lanes of a stack, which must step together."""

    in_episode = True

    def __init__(self, lanes: Lanes, meter: Meter, seeds: Sequence[int]) -> None:
        self.count, self.observation_space, self.action_space = lanes.count, lanes.observation_space, lanes.action_space
        self._lanes = lanes
        self._meter = meter
        self._seeds: Sequence[int] | None = seeds
        self._actions, self._on_stray = (
            Actions(lanes.action_space),
            lambda row, why: meter.fail(row // meter.copies, why),
        )

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        for lane in lanes.tolist():
            self._meter.abandon(lane)
        first_seeds, self._seeds = self._seeds, None
        return self._lanes.reset(lanes, first_seeds)

    def resume(self, in_episode: bool) -> None:
        self._seeds = None

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        if self._seeds:
            raise RuntimeError("step was called before reset; call envs.reset() first")
        self._meter.admit(self._meter.copies)
        step = self._lanes.step(lanes, self._actions.within(actions, self._on_stray))
        self.infos = self._lanes.infos
        self._meter.record_all(step)
        return step

    def action_masks(self) -> np.ndarray | None:
        return self._lanes.action_masks()

    def close(self) -> None:
        self._lanes.close()

"""Environments that report every step to the meter, and take their seeds from the harness alone."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from ..plugin.lanes import Lanes, Step
from .meter import Meter


class MeteredEnv(gym.Wrapper):
    """One lane. The suite's `train_wrappers` go around this, so what is recorded is raw."""

    def __init__(self, env: gym.Env, meter: Meter, lane: int, seed: int) -> None:
        super().__init__(env)
        self._meter = meter
        self._lane = lane
        self._seed: int | None = seed
        self._in_episode = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._meter.abandon(self._lane)
        first_seed, self._seed = self._seed, None
        self._in_episode = True
        return self.env.reset(seed=first_seed)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if not self._in_episode:
            raise RuntimeError("step was called outside an episode; call env.reset() first, and after each episode")
        self._meter.admit(1)
        _, reward, terminated, truncated, info = result = self.env.step(action)
        self._meter.record(self._lane, float(reward), terminated, truncated, info.get("is_success"))
        self._in_episode = not (terminated or truncated)
        return result


class MeteredLanes(Lanes):
    """All lanes of a stack, which must step together."""

    def __init__(self, lanes: Lanes, meter: Meter, seeds: Sequence[int]) -> None:
        self.count, self.observation_space, self.action_space = lanes.count, lanes.observation_space, lanes.action_space
        self._lanes = lanes
        self._meter = meter
        self._seeds: Sequence[int] | None = seeds
        self._no_wins = [None] * lanes.count

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        for lane in lanes.tolist():
            self._meter.abandon(lane)
        first_seeds, self._seeds = self._seeds, None
        return self._lanes.reset(lanes, first_seeds)

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        if self._seeds:
            raise RuntimeError("step was called before reset; call envs.reset() first")
        self._meter.admit(self._meter.copies)
        step = self._lanes.step(lanes, actions)
        record = self._meter.record
        won = self._no_wins if step.won is None else step.won.tolist()
        for row in zip(
            range(self.count),
            step.rewards.tolist(),
            step.terminated.tolist(),
            step.truncated.tolist(),
            won,
            strict=True,
        ):
            record(*row)
        return step

    def action_masks(self) -> np.ndarray | None:
        return self._lanes.action_masks()

    def close(self) -> None:
        self._lanes.close()

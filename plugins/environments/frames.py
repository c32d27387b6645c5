"""A wrapper for suites that come from RL Zoo."""

from typing import Any

import gymnasium as gym
import numpy as np

from benchmark_core import is_image


class FrameStack(gym.ObservationWrapper, gym.utils.RecordConstructorArgs):
    """The last `count` observations, as SB3's `VecFrameStack` has them: joined along the channels, or the last axis."""

    def __init__(self, env: gym.Env, count: int) -> None:
        space = env.observation_space
        if not isinstance(space, gym.spaces.Box):
            raise ValueError(f"it stacks the arrays of a Box, not {space}")
        gym.utils.RecordConstructorArgs.__init__(self, count=count)
        super().__init__(gym.wrappers.FrameStackObservation(env, count, padding_type="zero"))
        self._axis = 0 if is_image(space) and np.argmin(space.shape) == 0 else -1
        low, high = (self.observation([bound] * count) for bound in (space.low, space.high))
        self.observation_space = gym.spaces.Box(low, high, dtype=space.dtype.type)

    def observation(self, observation: Any) -> np.ndarray:
        return np.concatenate(observation, self._axis)

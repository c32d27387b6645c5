"""The metered environments, behind the interface that SB3 expects."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from benchmark_core import Run


class MeteredVecEnv(VecEnv):
    """It knows its spaces from the start, so that a model can be built to be loaded; `envs` comes with `learn`."""

    envs: Any
    continues = False
    """Whether the latest reset took up the episodes of a checkpoint."""

    def __init__(self, run: Run, copies: int) -> None:
        self._lacks_float64 = run.device == "mps"
        super().__init__(copies, self.narrowed(run.observation_space), run.action_space)

    def narrowed(self, value: Any) -> Any:
        """Observations or their space, in float32 if the device has no float64. SB3 would cast them later."""
        if not self._lacks_float64:
            return value
        if isinstance(value, dict | spaces.Dict):
            return type(value)([(key, self.narrowed(part)) for key, part in value.items()])
        if value.dtype != np.float64:
            return value
        if isinstance(value, spaces.Box):
            return spaces.Box(self.narrowed(value.low), self.narrowed(value.high))
        return value.astype(np.float32)

    def reset(self) -> Any:
        observations, info = self.envs.reset()
        self.continues = info.get("continues", False)
        return self.narrowed(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self.envs.step(self.actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for lane in np.flatnonzero(ended) if info else ():
            last = self.narrowed(info["final_obs"][lane])
            infos[lane] = {"terminal_observation": last, "TimeLimit.truncated": not terminated[lane]}
        return self.narrowed(observations), rewards.astype(np.float32), ended, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name not in ("render_mode", "action_masks"):
            raise AttributeError(attr_name)
        return [None] * self.num_envs

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        """`action_masks` gives a row for each copy. HER asks `compute_reward` of the first copy alone."""
        result = getattr(self.envs, method_name)(*args, **kwargs)
        return list(result) if indices is None else [result]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(attr_name)

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """The harness closes the environments."""

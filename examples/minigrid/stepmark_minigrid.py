"""MiniGrid's tasks, with observations that every built-in can read, and a win rate."""

from typing import Any

import gymnasium as gym
from pydantic import Field

from benchmark_core import Environment, InputError, Params, hookimpl


class MiniGrid(Environment):
    """A MiniGrid task, seen through the agent's 7×7 view. The mission's text is left out."""

    name = "minigrid"
    observations = ("vector", "pixels")

    class Params(Params):
        id: str = Field("MiniGrid-Empty-5x5-v0", description="A task that MiniGrid registers.")

    def make(self) -> gym.Env:
        from minigrid import wrappers  # here, since every `stepmark` command imports this file

        try:
            env = Wins(gym.make(self.params.id, render_mode=self.render_mode))
        except gym.error.Error as error:
            raise InputError(f"cannot make {self.params.id}: {error}") from error
        if self.observation == "pixels":
            return wrappers.ImgObsWrapper(wrappers.RGBImgPartialObsWrapper(env))
        # Each cell's object, colour and state are categories. As an image they would pass for faint brightnesses.
        return gym.wrappers.FlattenObservation(wrappers.ImgObsWrapper(wrappers.OneHotPartialObsWrapper(env)))


class Wins(gym.Wrapper):
    """MiniGrid ends an episode with a positive reward when the mission is done."""

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, info | {"is_success": terminated and reward > 0}


@hookimpl
def register_environments() -> list[type]:
    return [MiniGrid]

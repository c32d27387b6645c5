"""The base class of environment plugins."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import gymnasium as gym
from pydantic import Field, model_validator

from .lanes import EnvLanes, Lanes
from .params import Params


class Reference(Params):
    """The returns that a normalised score maps to 0 and 1."""

    low: float = Field(description="The return that scores 0, usually a random policy's.")
    high: float = Field(description="The return that scores 1, usually the optimum or an expert's.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.high <= self.low:
            raise ValueError("high must be above low")
        return self


class Environment(ABC):
    """A game that suites can name. A plugin gives `name` and `make`; the rest is optional."""

    name: ClassVar[str]
    Params: ClassVar[Any] = Params
    observations: ClassVar[Sequence[str]] = ()
    """The names of the ways to observe the game, if there are several. `self.observation` says which to make."""
    max_episode_steps: int | None = None
    """Where evaluation cuts an episode, for a game that has no time limit of its own."""

    def __init__(self, params: Any, observation: str | None = None, render_mode: str | None = None) -> None:
        self.params = params
        self.observation = observation or next(iter(self.observations), None)
        self.render_mode = render_mode
        """`rgb_array` when `stepmark play` wants pictures from `env.render()`, else None."""

    @abstractmethod
    def make(self) -> gym.Env:
        """A new copy of the game. A win is `info["is_success"]`; a mask is a method `action_masks()`.

        Raise `InputError` if the parameters are at fault: the suite is then refused before anything trains.
        """

    def make_lanes(self, count: int) -> Lanes:
        """Several copies, stepped together. Override it with a batched form that plays exactly as `make`'s does."""
        return EnvLanes([self.make() for _ in range(count)])

    def reference(self) -> Reference | None:
        """The scores to normalise by, where the suite gives none."""
        return None

    def dependencies(self) -> Sequence[str | Path]:
        """Modules (by name) and files that define the game, beside the plugin's code. A change makes runs stale."""
        return ()

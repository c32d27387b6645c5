"""The base class of environment plugins."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import gymnasium as gym
from pydantic import ConfigDict, Field, model_validator

from .lanes import EnvLanes, Lanes
from .params import Params

Seeding = Literal["episode", "start", "none"]


class Reference(Params):
    """The returns that a normalised score maps to 0 and 1."""

    model_config = ConfigDict(allow_inf_nan=False)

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
    seeding: ClassVar[Seeding] = "episode"
    """How far `reset(seed=…)` decides what follows: that episode; all that a new copy plays; or nothing."""
    opaque: ClassVar[bool] = False
    """Whether its generator is hidden from Python, and costly to seed. A copy is seeded once, and never restored."""
    external: ClassVar[bool] = False
    """Whether the game runs in a program of its own, which is seeded only as it starts. Runs then use `launch`."""
    folder: Path = Path()
    """The suite's folder, set just after `__init__`. Resolve paths against it, so that parameters can stay relative."""
    check_params: ClassVar[Mapping[str, Any]] = {}
    """Parameters for `check`, where some are required or the defaults would be slow."""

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

    def launch(self, count: int, seed: int, log_file: Path | None, log: Callable[[str, float], None]) -> Lanes:
        """Start one program of an `external` game, with as many lanes as it has, up to `count`.

        Training launches programs until it has its copies, and each evaluation launches one of its own. The lanes may
        ignore the seeds of a reset, and one that is left out of a step may play on. Only a reset of them all comes in
        mid-episode, and it must start clean ones. `log(name, value)` adds to `metrics`, and `log_file` is kept with
        the run.
        """
        raise NotImplementedError(f"{self.name} is external, so it needs a launch method")

    def warn(self, message: str) -> None:
        """Show the user a line at once. In a job, what a plugin prints goes only to the log."""
        print(message, file=sys.stderr)

    def reference(self) -> Reference | None:
        """The scores to normalise by, where the suite gives none."""
        return None

    def return_bounds(self, steps: int) -> tuple[float, float] | None:
        """The least and the most that an episode can return, if it is cut after `steps`. Either may be infinite.

        Reports keep intervals within them. Subclasses do not inherit it, and an edit to it makes no run stale.
        """
        return None

    def dependencies(self) -> Sequence[str | Path]:
        """Modules (by name) and files that define the game, beside the plugin's code. A change makes runs stale."""
        return ()

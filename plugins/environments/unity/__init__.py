"""The declaration of `unity`. Every command loads it, so the client and gRPC are imported only at a launch."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import gymnasium as gym
from pydantic import Field, WithJsonSchema, field_validator, model_validator

from benchmark_core import Environment, InputError, Params

from .builds import EDITOR, STAND_IN, files_of

if TYPE_CHECKING:
    from .scene import Scene

REHEARSED_DECISIONS, REHEARSED_AGENTS = 20, 16
"""What planning watches, to refuse a scene before anything trains."""
Argument = Annotated[str, Field(coerce_numbers_to_str=True), WithJsonSchema({"type": ["string", "number"]})]


class UnityParams(Params):
    player: str = Field(
        min_length=1,
        description=f"The build's executable, `.app` or folder, from the suite's folder; or `{EDITOR}`; or "
        f"`{STAND_IN}`, which needs no Unity.",
    )
    behavior: str | None = Field(None, description="The behaviour to train, if the scene has several.")
    agents_per_player: int | None = Field(
        None, ge=1, description="The most agents to drive in one player. Agents that do not decide together need 1."
    )
    args: list[Argument] = Field([], description="Further arguments for the player's command line.")
    time_scale: float = Field(
        20, allow_inf_nan=False, description="How many times faster than real time the game runs. At least 1."
    )
    no_graphics: bool = Field(False, description="Run without rendering. A scene with cameras needs it off.")
    environment_parameters: dict[Annotated[str, Field(pattern=r"^[ -~]+$")], float] = Field(
        {}, description="Numbers by name, which the scene reads from `Academy.Instance.EnvironmentParameters`."
    )
    timeout: float = Field(60, gt=0, description="The seconds to wait for the player, at launch and at each step.")
    editor_port: int = Field(
        5004, ge=1024, le=65535, description="The Editor Port in the project's ML-Agents settings."
    )

    @field_validator("time_scale")
    @classmethod
    def _is_obeyed(cls, time_scale: float) -> float:
        if time_scale < 1:
            raise ValueError("Unity runs any time_scale under 1 as 1; write 1 or more")
        return time_scale

    @field_validator("args")
    @classmethod
    def _leaves_ours_alone(cls, args: list[str]) -> list[str]:
        for arg in args:
            if arg.lower() in ("--mlagents-port", "-logfile"):
                raise ValueError(f"Stepmark gives each player its own {arg}; remove it")
            if arg.lower() == "-nographics":
                raise ValueError("write no_graphics: true in place of -nographics")
        return args

    @model_validator(mode="after")
    def _suits_the_editor(self) -> Self:
        if self.player == EDITOR and (self.args or self.no_graphics):
            raise ValueError("the Editor is already running, so it takes no args or no_graphics; remove them")
        if self.player == EDITOR and self.time_scale > 100:
            raise ValueError("the Editor runs any time_scale over 100 as 100; write 100 or less")
        return self


class Unity(Environment):
    """A Unity ML-Agents build. The agents of its scene are parallel copies of the game."""

    name = "unity"
    Params = UnityParams
    external = True
    check_params = {"player": STAND_IN, "args": ["--game", "gridworld"]}  # noqa: RUF012

    def make(self) -> gym.Env:
        launch = partial(self.launch, log_file=None, log=lambda name, value: None)
        with ExitStack() as on_error:
            scene = launch(REHEARSED_AGENTS, 0)
            on_error.callback(scene.close)
            scene.rehearse(REHEARSED_DECISIONS)
            on_error.pop_all()
        return scene.as_env(self.render_mode, relaunch=partial(launch, 1))

    def launch(self, count: int, seed: int, log_file: Path | None, log: Callable[[str, float], None]) -> "Scene":
        if not find_spec("mlagents_envs"):
            raise InputError('unity needs mlagents-envs; in Stepmark\'s folder, run pip install ".[unity]"')
        from .editor import scene_in_editor
        from .player import PlayerScene

        count = min(count, self.params.agents_per_player or count)
        if self.params.player == EDITOR:
            return scene_in_editor(self.params, count, seed, log, self.warn)
        return PlayerScene(self.params, self.folder, log_file, count, seed, log)

    def dependencies(self) -> Sequence[str | Path]:
        return files_of(self.params.player, self.folder)

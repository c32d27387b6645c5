"""The declaration of `unity`. Every command loads it, so the client and gRPC are imported only at a launch."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import gymnasium as gym
from pydantic import Field, WithJsonSchema, field_validator

from benchmark_core import Environment, InputError, Params

from .builds import STAND_IN, command_of, files_of

if TYPE_CHECKING:
    from .scene import Scene

REHEARSAL = 20
"""The decisions that planning watches, to refuse a scene before anything trains."""
Argument = Annotated[str, Field(coerce_numbers_to_str=True), WithJsonSchema({"type": ["string", "number"]})]


class UnityParams(Params):
    player: str = Field(
        min_length=1,
        description=f"The build's executable or `.app`, from the suite's folder; or `{STAND_IN}`, which needs none.",
    )
    behavior: str | None = Field(None, description="The behaviour to train, if the scene has several.")
    args: list[Argument] = Field([], description="Further arguments for the player's command line.")
    time_scale: float = Field(20, gt=0, le=100, description="How many times faster than real time the game runs.")
    no_graphics: bool = Field(False, description="Run without rendering. A scene with cameras needs it off.")
    environment_parameters: dict[Annotated[str, Field(pattern=r"^[ -~]+$")], float] = Field(
        {}, description="Numbers by name, which the scene reads from `Academy.Instance.EnvironmentParameters`."
    )
    timeout: float = Field(60, gt=0, description="The seconds to wait for the player, at launch and at each step.")

    @field_validator("args")
    @classmethod
    def _leaves_ours_alone(cls, args: list[str]) -> list[str]:
        for arg in args:
            if arg.lower() in ("--mlagents-port", "-logfile"):
                raise ValueError(f"Stepmark gives each player its own {arg}; remove it")
            if arg.lower() == "-nographics":
                raise ValueError("write no_graphics: true in place of -nographics")
        return args


class Unity(Environment):
    """A Unity ML-Agents build. The agents of its scene are parallel copies of the game."""

    name = "unity"
    Params = UnityParams
    external = True
    check_params = {"player": STAND_IN, "args": ["--game", "gridworld"]}  # noqa: RUF012

    def make(self) -> gym.Env:
        launch = partial(self.launch, 1, log_file=None, log=lambda name, value: None)
        with ExitStack() as on_error:
            scene = launch(0)
            on_error.callback(scene.close)
            scene.idle(REHEARSAL)
            on_error.pop_all()
        return scene.as_env(self.render_mode, relaunch=launch)

    def launch(self, count: int, seed: int, log_file: Path | None, log: Callable[[str, float], None]) -> "Scene":
        if not find_spec("mlagents_envs"):
            raise InputError('unity needs mlagents-envs; in Stepmark\'s folder, run pip install ".[unity]"')
        from .client import Client
        from .scene import Scene

        with ExitStack() as on_error:
            client = Client(command_of(self.params.player, self.folder), self.folder, self.params, seed, log_file)
            on_error.callback(client.close)
            scene = Scene(client, self.params, count, log)
            on_error.pop_all()
        return scene

    def dependencies(self) -> Sequence[str | Path]:
        return files_of(self.params.player, self.folder)

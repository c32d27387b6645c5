"""Any environment in Gymnasium's registry."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import gymnasium as gym
from pydantic import ConfigDict, Field, model_validator

from benchmark_core import Environment, InputError, Params

_CURES = {"ale_py": 'in Stepmark\'s folder, run pip install ".[atari]"'}


class GymnasiumParams(Params):  # type: ignore[no-redef]  # pydantic's checker adds a **kwargs of its own
    """Any further key goes to `gymnasium.make`, as do those under `kwargs`."""

    model_config = ConfigDict(extra="allow")

    id: str = Field(description="A registered id, such as CartPole-v1. Write module:Id-v0 to import a module first.")
    kwargs: dict[str, Any] = Field({}, description="Keyword arguments. They may also stand beside `id`.")

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        if twice := self.kwargs.keys() & (self.model_extra or {}).keys():
            raise ValueError(f"{min(twice)} is given both beside id and under kwargs; keep one")
        return self


class Gymnasium(Environment):
    """Any environment that `gymnasium.make` knows."""

    name = "gymnasium"
    Params = GymnasiumParams
    check_params: ClassVar = {"id": "CartPole-v1"}

    def make(self) -> gym.Env:
        arguments = self.params.kwargs | self.params.model_extra
        if self.render_mode:
            arguments["render_mode"] = self.render_mode
        try:
            return gym.make(self.params.id, **{"disable_env_checker": True, **arguments})
        except gym.error.NameNotFound as error:
            raise InputError(f"{error} If a package registers it, write id: package:{self.params.id}") from error
        except (gym.error.Error, ImportError) as error:
            if (module := self.params.id.rpartition(":")[0]) and not find_spec(module.partition(".")[0]):
                cure = _CURES.get(module, "install the package that has it")
                raise InputError(f"there is no module {module}; {cure}") from error
            raise InputError(f"cannot make {self.params.id}: {error}") from error
        except TypeError as error:
            cause = error.__context__ or error  # Gymnasium raises it again, with all the arguments
            if cause.__traceback__ and cause.__traceback__.tb_next and not arguments:  # from inside the game
                raise
            raise InputError(f"{self.params.id} refused its arguments: {cause}; check the keys in params") from error

    def return_bounds(self, steps: int) -> tuple[float, float] | None:
        """Of the classic control and toy text tasks, under whichever id."""
        spec = gym.registry.get(self.params.id.rpartition(":")[2])
        if not spec or spec.additional_wrappers:
            return None
        given = spec.kwargs | self.params.kwargs | self.params.model_extra
        known = {
            "classic_control.cartpole:CartPoleEnv": (-1, 0) if given.get("sutton_barto_reward") else (1, steps),
            "classic_control.acrobot:AcrobotEnv": (-steps, 0),
            "classic_control.mountain_car:MountainCarEnv": (-steps, -1),
            "classic_control.continuous_mountain_car:Continuous_MountainCarEnv": (-float("inf"), 100),
            "classic_control.pendulum:PendulumEnv": (-16.2737 * steps, 0),  # π² + 0.1 × 8² + 0.001 × 2²
            "toy_text.frozen_lake:FrozenLakeEnv": None if "reward_schedule" in given else (0, 1),
            "toy_text.taxi:TaxiEnv": (-10 * steps, 20),
            "toy_text.cliffwalking:CliffWalkingEnv": (-100 * steps, -1),
            "toy_text.blackjack:BlackjackEnv": (-1, 1.5 if given.get("natural") else 1),
        }
        return known.get(str(spec.entry_point).removeprefix("gymnasium.envs."))

    def dependencies(self) -> Sequence[str]:
        module, _, _ = self.params.id.rpartition(":")
        return [module] if module else []

"""SAC's declaration. Its equations are in `learner`."""

import math
from typing import TYPE_CHECKING, Literal

from gymnasium import spaces
from pydantic import Field, field_validator

from benchmark_core import Task

from ..common.declaration import ReplayAlgorithm
from ..common.settings import Positive, ReplayParams, default

if TYPE_CHECKING:
    from .learner import SacLearner


class SacParams(ReplayParams):
    train_freq: Positive = default(ReplayParams, "train_freq", 2)
    tau: float = default(ReplayParams, "tau", 0.01)
    ent_coef: float | str = Field(
        "auto_0.1",
        description="The temperature α: a number fixes it, `auto_0.5` learns it from 0.5, and `auto` from 1.",
    )
    target_entropy: float | Literal["auto"] = Field(
        "auto", description="The entropy that a learnt α aims at; `auto` is −dimensions for continuous actions."
    )
    target_entropy_ratio: float = Field(
        0.6, ge=0, lt=1, description="For discrete actions, `auto` is this times ln(the number of allowed actions)."
    )
    relative_entropy: bool = Field(
        True, description="For discrete actions, count entropy from the uniform policy's, so that delay earns no bonus."
    )

    @field_validator("ent_coef", mode="before")
    @classmethod
    def _is_a_temperature(cls, value: object) -> float | str:
        learnt = str(value).startswith("auto")
        number = _temperature(value)
        if not 0 <= number < math.inf or (learnt and number == 0):
            raise ValueError(f"expected a number from 0 up, auto, or a positive start such as auto_0.5, not {value!r}")
        return str(value) if learnt else number

    @property
    def first_temperature(self) -> float:
        return _temperature(self.ent_coef)


def _temperature(ent_coef: object) -> float:
    try:
        return 1.0 if ent_coef == "auto" else float(str(ent_coef).removeprefix("auto_"))
    except ValueError:
        return math.nan


class Sac(ReplayAlgorithm):
    """Soft actor-critic, for discrete, multi-branch and continuous actions. Trains its seeds together."""

    name = "sac"
    Params = SacParams
    search = ReplayAlgorithm.search | {
        "tau": [0.002, 0.005, 0.01, 0.02],
        "ent_coef": ["auto_0.01", "auto_0.1", "auto"],
        "n_steps": [1, 3],
    }
    check_params = ReplayAlgorithm.check_params | {"tau": 0.1}

    @classmethod
    def unsupported(cls, params: SacParams, task: Task) -> str | None:
        if isinstance(task.action_space, spaces.Box) and not task.action_space.is_bounded():
            return f"it needs bounded actions, not {task.action_space}; bound them with a wrapper, or use ppo"
        return super().unsupported(params, task)

    def build(self) -> "SacLearner":
        from .learner import SacLearner

        return SacLearner(self.params, self.runs, self.Model)

"""DQN's declaration. Its equations are in `learner`."""

from typing import TYPE_CHECKING, Literal

from gymnasium import spaces
from pydantic import Field

from benchmark_core import Range, Task

from ..common.declaration import ReplayAlgorithm
from ..common.settings import Positive, ReplayParams, default

if TYPE_CHECKING:
    from .learner import DqnLearner


class DqnParams(ReplayParams):
    batch_size: Positive = default(ReplayParams, "batch_size", 128)
    max_grad_norm: float | None = default(ReplayParams, "max_grad_norm", 10)
    weight_decay: float = default(ReplayParams, "weight_decay", 0.3)
    n_steps: int = default(ReplayParams, "n_steps", 2)
    train_freq: Positive = default(ReplayParams, "train_freq", 4)
    target_update_interval: Positive = Field(64, description="Steps, or episodes, between two target updates.")
    target_update_unit: Literal["steps", "episodes"] = Field(
        "steps", description="What `target_update_interval` counts: `steps` or `episodes`."
    )
    exploration_initial_eps: float = Field(1.0, ge=0, le=1, description="The chance ε of a random action, at first.")
    exploration_final_eps: float = Field(0.1, ge=0, le=1, description="Where ε stops falling.")
    exploration_fraction: float = Field(0.2, ge=0, le=1, description="The part of the budget over which ε falls.")
    loss: Literal["huber", "squared"] = Field("huber", description="The loss on the TD error: `huber` or `squared`.")
    double: bool = Field(True, description="Let the online network choose the action that the target network values.")
    dueling: bool = Field(True, description="Learn a state's value and its actions' advantages in separate heads.")


class Dqn(ReplayAlgorithm):
    """Deep Q-learning, with optional double, dueling and n-step targets. Trains its seeds together."""

    name = "dqn"
    Params = DqnParams
    search = ReplayAlgorithm.search | {
        "target_update_interval": [10, 100, 250, 1000],
        "exploration_fraction": Range(low=0.05, high=0.6),
        "exploration_final_eps": Range(low=0.01, high=0.2, log=True),
        "n_steps": [1, 3, 5],
    }

    @classmethod
    def unsupported(cls, params: DqnParams, task: Task) -> str | None:
        if not isinstance(task.action_space, spaces.Discrete):
            return f"it needs Discrete actions, not {task.action_space}; use ppo or sac"
        return super().unsupported(params, task)

    def build(self) -> "DqnLearner":
        from .learner import DqnLearner

        return DqnLearner(self.params, self.runs, self.Model)

"""PPO's declaration. Its equations are in `learner`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import Field

from benchmark_core import Range, Schedule, Task

from ..common.declaration import StackedAlgorithm
from ..common.settings import LearnerParams, Positive, default
from ..warnings import never_updates

if TYPE_CHECKING:
    from .learner import PpoLearner


class PpoParams(LearnerParams):
    layer_norm: bool = default(LearnerParams, "layer_norm", True)
    batch_size: Positive = default(LearnerParams, "batch_size", 128)
    n_envs: int = default(LearnerParams, "n_envs", 8)
    max_grad_norm: float | None = default(LearnerParams, "max_grad_norm", 0.5)
    adam_epsilon: float = default(LearnerParams, "adam_epsilon", 1e-5)
    n_steps: Positive = Field(64, description="Steps of each copy in a rollout.")
    n_epochs: int = Field(10, ge=1, description="Passes over each rollout.")
    gae_lambda: float = Field(0.9, ge=0, le=1, description="λ of generalised advantage estimation.")
    time_horizon: Positive | None = Field(
        None, description="Advantages stop, and bootstrap, every so many steps of an episode; null for never."
    )
    clip_range: Schedule = Field(Schedule(start=0.2, end=0.2), description="How far the probability ratio may leave 1.")
    clip_range_vf: Schedule | None = Field(None, description="How far a value may leave the rollout's; null for any.")
    normalize_advantage: bool = Field(True, description="Standardise the advantages of each minibatch.")
    ent_coef: Schedule = Field(Schedule(start=0.01, end=0.01), description="The weight of the entropy bonus.")
    vf_coef: float = Field(0.5, ge=0, description="The weight of the value loss.")
    log_std_init: float = Field(0.0, description="The first log standard deviation of continuous actions.")
    ortho_init: bool = Field(True, description="Start from orthogonal weights, rather than from torch's default ones.")
    scale_actions: bool = Field(True, description="Let the policy's −1 and 1 be the bounds of a continuous action.")
    share_features_extractor: bool = Field(True, description="Let the policy and the value share one encoder.")


class Ppo(StackedAlgorithm):
    """Proximal policy optimisation, for discrete, continuous and mixed actions. Trains its seeds together."""

    name = "ppo"
    Params = PpoParams
    search = StackedAlgorithm.search | {
        "n_steps": [16, 32, 64, 128, 256],
        "n_epochs": [3, 8, 20],
        "gae_lambda": [0.8, 0.9, 0.95, 1.0],
        "ent_coef": Range(low=1e-5, high=0.05, log=True),
    }
    memory_setting = "n_steps"
    takes_mixed_actions = True

    @classmethod
    def buffer_rows(cls, params: PpoParams, task: Task) -> int:
        return min(params.n_steps, task.budget)

    @classmethod
    def warnings(cls, params: PpoParams, task: Task) -> Sequence[str]:
        return never_updates(params.n_steps * params.n_envs, task, "n_steps or n_envs")

    def build(self) -> "PpoLearner":
        from .learner import PpoLearner

        return PpoLearner(self.params, self.runs, self.Model)

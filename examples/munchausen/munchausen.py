"""Munchausen DQN (Vieillard, Pietquin and Geist, 2020), as a change to the target of Stepmark's DQN."""

from pydantic import Field
from torch import Tensor

from benchmark_core import hookimpl
from benchmark_plugins.algorithms.common.actions import allowed
from benchmark_plugins.algorithms.common.buffer import Transitions
from benchmark_plugins.algorithms.dqn import Dqn, DqnParams
from benchmark_plugins.algorithms.dqn.learner import DqnModel


class MunchausenParams(DqnParams):
    temperature: float = Field(0.03, gt=0, description="τ: the policy π is the softmax of Q̄ ÷ τ.")
    alpha: float = Field(0.9, ge=0, le=1, description="The weight of τ·log π(a|s), which is added to the reward.")
    n_steps: int = Field(1, ge=1, le=1, description="The bonus is for one step, so only 1 is allowed.")


class MunchausenModel(DqnModel):
    params: MunchausenParams

    def td_target(self, batch: Transitions) -> Tensor:
        tau, now, after = self.params.temperature, batch.observations, batch.next_observations
        log_policy = (allowed(self.target(now), now.masks) / tau).log_softmax(-1)
        bonus = (tau * log_policy.gather(-1, batch.actions).squeeze(-1)).clamp(min=-1)
        soft_value = tau * (allowed(self.target(after), after.masks) / tau).logsumexp(-1)
        return batch.rewards + self.params.alpha * bonus + batch.discounts * soft_value


class Munchausen(Dqn):
    """DQN with a soft target, and the log-probability of its own action added to the reward."""

    name, Params, Model = "munchausen", MunchausenParams, MunchausenModel
    search = {name: values for name, values in Dqn.search.items() if name != "n_steps"}  # noqa: RUF012


@hookimpl
def register_algorithms() -> list[type]:
    return [Munchausen]

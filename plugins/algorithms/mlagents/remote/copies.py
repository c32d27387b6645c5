"""Stepmark's copies of an environment, as the agents of one behaviour."""

from importlib import import_module
from typing import Any

import numpy as np
from mlagents.trainers.env_manager import EnvironmentStep, EnvManager

# An import statement would put the client that `unity` uses, another release, into these trainers' fingerprint.
base_env: Any = import_module("mlagents_envs.base_env")
NAME = "Stepmark"


def spec_of(behavior: dict[str, Any]) -> Any:
    kind, purpose = base_env.DimensionProperty, base_env.ObservationType
    axes = {  # by their number: a vector, a buffer of entities, and a picture
        1: (kind.NONE,),
        2: (kind.VARIABLE_SIZE, kind.NONE),
        3: (kind.NONE, kind.TRANSLATIONAL_EQUIVARIANCE, kind.TRANSLATIONAL_EQUIVARIANCE),
    }
    sensors = [
        base_env.ObservationSpec(shape, axes[len(shape)], purpose.GOAL_SIGNAL if goal else purpose.DEFAULT, f"obs_{i}")
        for i, (shape, goal) in enumerate(behavior["sensors"])
    ]
    return base_env.BehaviorSpec(sensors, base_env.ActionSpec(behavior["continuous"], behavior["branches"]))


def readings(observations: list[np.ndarray]) -> list[np.ndarray]:
    """Pictures travel as bytes."""
    return [each.astype(np.float32) / 255 if each.dtype == np.uint8 else each for each in observations]


class Copies(EnvManager):
    """ML-Agents' own managers step an environment. Stepmark has to do that, so this one is told what happened."""

    def __init__(self, spec: Any) -> None:
        super().__init__()
        self._spec = spec
        self.chosen: Any = None
        """The `ActionInfo` of the step that is being taken."""

    def observe(self, observations: Any, masks: Any, rewards: Any = None, ends: Any = None) -> None:
        """`ends` has the copies that ended an episode, whether a time limit did it, and their last observations."""
        agents = np.arange(len(observations[0]), dtype=np.int32)
        no_groups = np.zeros_like(agents), np.zeros(len(agents), np.float32)
        rewards = no_groups[1].copy() if rewards is None else rewards
        terminals = base_env.TerminalSteps.empty(self._spec)
        if ends:
            ended, interrupted, last = ends
            groups = (each[ended] for each in no_groups)
            terminals = base_env.TerminalSteps(readings(last), rewards[ended], interrupted, agents[ended], *groups)
            rewards[ended] = 0  # of their next episodes' first decisions
        cuts = np.cumsum(self._spec.action_spec.discrete_branches)[:-1]
        forbidden = None if masks is None else np.split(~masks, cuts, axis=1)
        self._steps = base_env.DecisionSteps(readings(observations), rewards, agents, forbidden, *no_groups), terminals

    def choose(self) -> None:
        self.chosen = self.policies[NAME].get_action(self._steps[0])

    def _step(self) -> list[Any]:
        return [EnvironmentStep({NAME: self._steps}, 0, {NAME: self.chosen}, {})]

    def _reset_env(self, config: Any = None) -> list[Any]:
        for policy in self.policies.values():  # ML-Agents forgets only the agents that have taken a step
            policy.remove_memories(list(policy.memory_dict))
        return [EnvironmentStep({NAME: self._steps}, 0, {}, {})]

    @property
    def training_behaviors(self) -> dict[str, Any]:
        return {NAME: self._spec}

    def set_env_parameters(self, config: Any = None) -> None:
        """The environment is the suite's."""

    def close(self) -> None:
        """Stepmark closes it."""

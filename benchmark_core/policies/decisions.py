"""What a policy sees and does in its evaluation episodes, against which an exported file is checked."""

from collections.abc import Callable, Sequence
from contextlib import closing
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from ..errors import Mistake
from ..plugin.algorithm import Batch
from ..plugin.environment import Environment
from ..plugin.lanes import Lanes
from ..training.evaluation import Evaluator
from ..training.normalizer import Normalizer
from .policy import Policy, arrays_in

EPISODES, STEPS = 10, 100
_TOLERANCE = 1e-3
"""For a continuous action: so much of its size, and as much again."""


class Decision(NamedTuple):
    """One step of several episodes."""

    observations: Any
    masks: np.ndarray | None
    episode_starts: np.ndarray
    actions: Any
    rows: Any = slice(None)
    """Those whose episodes were still under way."""


Decider = Callable[[Decision], Any]
"""Gives its own actions for a decision's observations."""


def decisions_of(policy: Policy, environment: Environment) -> list[Decision]:
    """At the start of the run's first evaluation episodes."""
    evaluation, recorder = policy.settings.evaluation, _Recorder(policy)
    limits = {"episodes": EPISODES, "max_episode_steps": min(STEPS, evaluation.max_episode_steps)}
    settings = policy.settings.model_copy(update={"evaluation": evaluation.model_copy(update=limits)})
    unchanged = Normalizer(policy.observation_space, ())
    with closing(Evaluator(settings, environment, unchanged, [policy.algorithm.run.seed], _fail)) as evaluator:
        evaluator.score(recorder, recorder.note_rows)  # type: ignore[arg-type]
    return recorder.decisions


def agreement(decider: Decider, decisions: Sequence[Decision]) -> np.ndarray:
    """For each observation, whether the decider takes the policy's action."""
    same = []
    for decision in decisions:
        pairs = zip(arrays_in(decider(decision)).values(), arrays_in(decision.actions).values(), strict=True)
        same.append(np.all([_same(ours, theirs) for ours, theirs in pairs], axis=0)[decision.rows])
    return np.concatenate(same)


def _same(actions: np.ndarray, expected: np.ndarray) -> np.ndarray:
    tolerance = _TOLERANCE if expected.dtype.kind == "f" else 0
    return np.isclose(actions, expected, tolerance, tolerance).reshape(len(expected), -1).all(1)


class _Recorder:
    """Stands in for the algorithm, and so is given raw observations."""

    fixed_rows = True

    def __init__(self, policy: Policy) -> None:
        self._policy, self.decisions = policy, list[Decision]()

    def act(self, batch: Batch) -> Any:
        actions = self._policy(batch.observations, batch.action_masks, episode_starts=batch.episode_starts)
        masks = batch.action_masks if self._policy.masked else None
        self.decisions.append(deepcopy(Decision(batch.observations, masks, batch.episode_starts, actions)))
        return actions

    def note_rows(self, lanes: Lanes, active: np.ndarray) -> None:
        if self.decisions and isinstance(self.decisions[-1].rows, slice):  # not after a reset
            self.decisions[-1] = self.decisions[-1]._replace(rows=active)


def _fail(run: int, reason: str) -> None:
    raise Mistake(reason)

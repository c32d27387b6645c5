"""A verdict on each of the paper's four claims, by rules that docs/paper.md states."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from benchmark_core import Estimate
from benchmark_reports.statistics.intervals import ALPHA
from benchmark_reports.statistics.significance import Contrast, holm

from ..pages import markdown
from .study import Study

HOLDS, FAILS, OPEN = "holds", "fails", "inconclusive"
SOLVED, LEARNT = 0.9, 0.5


class Waits(NamedTuple):
    """Each seed's steps to a level, infinite for those that had not reached it by the budget."""

    steps: Sequence[float]
    budget: float

    def times(self, factor: int) -> "Waits":
        return Waits([factor * each for each in self.steps], factor * self.budget)


def sooner(pairs: Sequence[tuple[Waits, Waits]]) -> list[str]:
    """Whether the first of each pair needs fewer steps, by the reports' test and correction.

    Nothing is known of a run past its budget, so both sides are cut at the smaller one.
    """
    contrasts = [
        Contrast.between(*(np.minimum([side.steps], min(first.budget, second.budget)) for side in (first, second)))
        for first, second in pairs
    ]
    p_values = holm(np.array([contrast.p_value() for contrast in contrasts]))
    return [
        OPEN if p > ALPHA else HOLDS if contrast.difference < 0 else FAILS
        for contrast, p in zip(contrasts, p_values, strict=True)
    ]


def side(estimate: Estimate, level: float, above: str, below: str) -> str:
    if estimate.low is None or estimate.high is None:
        return OPEN
    return above if estimate.low > level else below if estimate.high < level else OPEN


def both(verdicts: Sequence[str]) -> str:
    return FAILS if FAILS in verdicts else OPEN if OPEN in verdicts else HOLDS


def verdicts(study: Study, suite: str) -> dict[str, str]:
    waits = {each.algorithm: Waits(study.steps_to(each), each.budget) for each in study.learners(suite)}
    ladder = pairwise(waits[name] for name in ("dqn", "sac", "ppo"))
    tenth, *order = sooner([(waits["dqn"].times(10), waits["q-learning"]), *ladder])
    basic, gridworld = (study.outcome(suite, "q-learning", game).final_return for game in ("basic", "gridworld"))
    return {
        "1. Q-learning solves Basic": f"**{side(basic, SOLVED, HOLDS, FAILS)}**",
        "2. Q-learning is unsuited to GridWorld": f"**{side(gridworld, LEARNT, FAILS, HOLDS)}**",
        "3. DQN needs a tenth of Q-learning's steps": f"**{tenth}**",
        "4. DQN learns in fewer steps than SAC, and SAC than PPO": f"**{both(order)}**",
        "4a. DQN before SAC": order[0],
        "4b. SAC before PPO": order[1],
    }


def table(study: Study) -> str:
    paper, tuned = verdicts(study, "paper"), verdicts(study, "paper-tuned")
    return markdown({"Claim": claim, "`paper`": paper[claim], "`paper-tuned`": tuned[claim]} for claim in paper)

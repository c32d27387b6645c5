"""The study's results: each suite's report, and the measures that only the paper uses."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import benchmark_core as stepmark
from benchmark_core import Outcome

GAME_SUITES = ("paper", "paper-initial-values", "paper-candidates", "paper-tuned")
"""Those on the paper's two games, to whose returns the levels apply."""
SUITES = (*GAME_SUITES, "continuous")
LEVELS = (0.5, 0.6)
WINDOW = 100
"""The training episodes in a running mean. With fewer there is none: a lucky first episode would reach any level."""

# Parallel copies can end episodes at the same step, so the return breaks ties.
_TRAINING = f"""
    SELECT run_id, step, avg(episode_return) OVER recent AS mean_return
    FROM episodes WHERE suite = ?
    WINDOW recent AS (PARTITION BY run_id ORDER BY step, episode_return ROWS {WINDOW - 1} PRECEDING)
    QUALIFY count(*) OVER recent = {WINDOW} AND lead(step) OVER recent IS DISTINCT FROM step
"""
_EVALUATION = "SELECT run_id, step, mean_return FROM evaluations WHERE suite = ?"


class Published(NamedTuple):
    steps: int
    mean_return: float
    win_rate: float | None = None
    steps_in_text: int | None = None
    """To a return of 0.6."""


PUBLISHED = {
    ("basic", "q-learning"): Published(100_000, 0.7, 0.9),
    ("gridworld", "q-learning"): Published(600_000, 0.2, 0.7),
    ("gridworld", "dqn"): Published(60_000, 0.5, 0.9, 60_000),
    ("gridworld", "sac"): Published(130_000, 0.5, None, 150_000),
    ("gridworld", "ppo"): Published(250_000, 0.5, None, 300_000),
}


@dataclass(frozen=True)
class Progress:
    """One run's mean return, in evaluation or over its latest training episodes."""

    last: float | None = None
    steps: tuple[float, ...] = (math.inf,) * len(LEVELS)
    """When it first reached each of the levels; infinite for never."""


def progress(results: Path, suite: str, source: str) -> dict[str, Progress]:
    """By run. `source` is training or evaluation."""
    firsts = ", ".join(f"coalesce(min(step) FILTER (mean_return >= {level})::DOUBLE, 'inf')" for level in LEVELS)
    curves = _TRAINING if source == "training" else _EVALUATION
    query = f"SELECT run_id, arg_max(mean_return, step) AS last, [{firsts}] AS steps FROM ({curves}) GROUP BY run_id"
    rows = stepmark.sql(query, results, [suite])
    return {row["run_id"]: Progress(row["last"], tuple(row["steps"])) for row in rows}


class Study:
    def __init__(self, results: Path) -> None:
        self.results = results
        self.reports = {suite: stepmark.report(suite, results) for suite in SUITES}
        for suite, report in self.reports.items():
            if any(outcome.n_completed < outcome.n_planned for outcome in report.outcomes):
                raise stepmark.InputError(f"{results}: {suite} has unfinished runs; run `stepmark run {suite}`")
        self._progress = {
            source: {run: found for suite in GAME_SUITES for run, found in progress(results, suite, source).items()}
            for source in ("training", "evaluation")
        }

    def outcomes(self, suite: str, environment: str | None = None) -> list[Outcome]:
        return [each for each in self.reports[suite].outcomes if environment in (None, each.environment)]

    def learners(self, suite: str) -> list[Outcome]:
        """On GridWorld, without `random`."""
        return [each for each in self.outcomes(suite, "gridworld") if each.algorithm != "random"]

    def outcome(self, suite: str, algorithm: str, environment: str = "gridworld") -> Outcome:
        return next(each for each in self.outcomes(suite, environment) if each.algorithm == algorithm)

    def progress(self, outcome: Outcome, source: str = "training") -> list[Progress]:
        return [self._progress[source].get(run.run_id, Progress()) for run in outcome.runs]

    def steps_to(self, outcome: Outcome, level: float = 0.5, source: str = "training") -> list[float]:
        return [each.steps[LEVELS.index(level)] for each in self.progress(outcome, source)]

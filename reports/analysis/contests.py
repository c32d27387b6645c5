"""Who is compared with whom, where, and on which scores."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from benchmark_core import Outcome, Scale

from ..statistics.intervals import Array
from ..statistics.sequential import Rounds, in_common
from ..statistics.significance import is_tie

Grid = Mapping[str, Mapping[str, Outcome]]
"""Outcomes by environment, then by algorithm."""
Sample = frozenset[str]
"""The ids of some trainings. Twins, which are labels with the very same settings, have one sample between them."""


@dataclass(frozen=True)
class Entrant:
    algorithm: str
    observation: str
    scores: Array | None
    """Shaped (environments, seeds). None if it cannot be ranked."""
    unranked_because: str | None
    samples: tuple[Sample, ...]
    """For each environment."""
    rounds: Rounds
    bounds: Array
    """The least and the most that its scores can be, shaped (environments, 2)."""

    @property
    def seeds(self) -> int:
        return 0 if self.scores is None else self.scores.shape[-1]


@dataclass(frozen=True)
class Contest:
    environments: tuple[str, ...]
    shared_marks: dict[str, int] | None
    unequal_budgets: bool
    entrants: tuple[Entrant, ...]
    unknown_budgets: bool = False

    @property
    def ranked(self) -> dict[str, Array]:
        return {e.algorithm: e.scores for e in self.entrants if e.scores is not None}

    def question(self, first: str, second: str) -> Hashable:
        """Equal where two comparisons are one under other labels. None for twins, between which nothing is asked.

        Two suites may give twins different numbers of seeds.
        """
        one, other = both = [entrant for entrant in self.entrants if entrant.algorithm in (first, second)]
        if all(own & theirs for own, theirs in zip(one.samples, other.samples, strict=True)):
            return None
        samples = frozenset((entrant.samples, np.asarray(entrant.scores).tobytes()) for entrant in both)
        return (samples, *(self.shared_marks or {}).values())


def contests(grid: Grid, scales: Sequence[Scale]) -> Iterator[Contest]:
    """Across the scaled environments, then on each, the most contested first. Equal steps come before unequal."""
    overall = [(tuple(scale.environment for scale in scales), scales)] if len(scales) > 1 else []
    single = [((environment,), None) for environment in sorted(grid, key=lambda name: -len(grid[name]))]
    for environments, scaling in [*overall, *single]:
        final = contest(grid, environments, scaling)
        marks = {environment: shared_mark(row) for environment, row in _field(grid, environments).items()}
        if final.unequal_budgets and all(marks.values()):
            yield contest(grid, environments, scaling, marks)
        yield final


def contest(
    grid: Grid, environments: tuple[str, ...], scales: Sequence[Scale] | None, marks: dict[str, int] | None = None
) -> Contest:
    entrants = []
    for algorithm in dict.fromkeys(algorithm for environment in environments for algorithm in grid[environment]):
        outcomes = [grid[environment][algorithm] for environment in environments if algorithm in grid[environment]]
        rows = [returns_at(outcome, marks[outcome.environment] if marks else None) for outcome in outcomes]
        if rounds := _rounds(outcomes):  # so that every environment has the same weight
            rows = [row[: min(map(len, rows))] for row in rows]
        bounds = np.array([outcome.return_bounds for outcome in outcomes], float)
        bounds = np.where(np.isnan(bounds), [-np.inf, np.inf], bounds)
        scores, reason = None, _fault(outcomes, environments, rows)
        if not reason:
            scores, bounds = _normalised(np.array(rows), scales), _normalised(bounds, scales)
        observation = ", ".join(dict.fromkeys(outcome.observation for outcome in outcomes))
        entrants.append(
            Entrant(algorithm, observation, scores, reason, tuple(map(sample_of, outcomes)), rounds, bounds)
        )
    unequal = [row for row in _field(grid, environments).values() if not marks and has_unequal_budgets(row)]
    unknown = any(outcome.budget is None for row in unequal for outcome in row.values())
    return Contest(environments, marks, bool(unequal), tuple(entrants), unknown)


def choose_scales(grid: Grid) -> tuple[Scale, ...]:
    """Scales for the most environments that two algorithms have in common. Raw returns are never mixed."""
    repeated = repeated_environments(grid)
    scales = {name: scale for name in grid if name not in repeated and (scale := scale_of(name, grid[name]))}
    algorithms = dict.fromkeys(algorithm for outcomes in grid.values() for algorithm in outcomes)

    def shared(group: Sequence[str]) -> list[str]:
        return [environment for environment in scales if all(name in grid[environment] for name in group)]

    def reach(environments: list[str]) -> tuple[int, int]:
        return len(environments), sum(_runs_on(grid, name, environments) for name in algorithms)

    widest = max(map(shared, combinations(algorithms, min(2, len(algorithms)))), key=reach)
    return tuple(scales[environment] for environment in widest)


def sample_of(*outcomes: Outcome) -> Sample:
    return frozenset(run.training_id for outcome in outcomes for run in outcome.runs)


def repeated_environments(grid: Grid) -> set[str]:
    """Those on which an algorithm has the same trainings as on an earlier one. Aggregates would count them twice."""
    firsts: dict[tuple[str, Sample], str] = {}
    return {
        environment
        for environment, outcomes in grid.items()
        for algorithm, outcome in outcomes.items()
        if firsts.setdefault((algorithm, sample_of(outcome)), environment) != environment
    }


def scale_of(environment: str, outcomes: Mapping[str, Outcome]) -> Scale | None:
    """By reference scores; or else by the range of untrained and final returns, unless these are all equal."""
    first = next(iter(outcomes.values()))
    low, high = first.reference_low, first.reference_high
    if low is not None and high is not None and low < high:
        return Scale(environment, low, high, "reference")
    seen = [value for outcome in outcomes.values() for mark in (0, None) for value in returns_at(outcome, mark)]
    values = [value for value in seen if value is not None]
    low, high = min(values, default=0), max(values, default=0)
    return None if is_tie(low, high) else Scale(environment, low, high, "observed")


def has_unequal_budgets(outcomes: Mapping[str, Outcome]) -> bool:
    """A budget that is not known equals no other."""
    budgets = {outcome.budget for outcome in outcomes.values()}
    return len(budgets) > 1 or (None in budgets and len(outcomes) > 1)


def shared_mark(outcomes: Mapping[str, Outcome]) -> int:
    """The largest mark within every budget at which all algorithms with a completed run were evaluated, or 0."""
    least = min(outcome.budget or 0 for outcome in outcomes.values())
    marks = [
        {step for curve in outcome.curves if curve.source == "evaluation" for step in curve.steps if step <= least}
        for outcome in outcomes.values()
        if outcome.n_completed
    ]
    return max(set.intersection(*marks), default=0) if marks else 0


def returns_at(outcome: Outcome, mark: int | None) -> list[float | None]:
    """Each completed run's evaluation at a mark, or its final return."""
    completed = [run for run in outcome.runs if run.status == "completed"]
    if mark is None:
        return [run.final_return for run in completed]
    for curve in outcome.curves:
        if (curve.source, curve.measure) == ("evaluation", "return") and mark in curve.steps:
            return [curve.by_seed[run.seed][curve.steps.index(mark)] for run in completed]
    return [None] * len(completed)


def _normalised(rows: Array, scales: Sequence[Scale] | None) -> Array:
    if not scales:
        return rows
    return np.array([(row - scale.low) / (scale.high - scale.low) for row, scale in zip(rows, scales, strict=True)])


def _rounds(outcomes: Sequence[Outcome]) -> Rounds:
    """Beside an environment whose seeds came in rounds, one with fixed seeds has a single round."""
    is_staged = any(outcome.rounds for outcome in outcomes)
    return in_common(outcome.rounds or (outcome.n_planned,) for outcome in outcomes) if is_staged else ()


def _field(grid: Grid, environments: tuple[str, ...]) -> Grid:
    """The outcomes of the algorithms that are planned on all these environments."""
    return {
        environment: {name: grid[environment][name] for name in grid[environment] if _runs_on(grid, name, environments)}
        for environment in environments
    }


def _runs_on(grid: Grid, algorithm: str, environments: Sequence[str]) -> bool:
    return all(algorithm in grid[environment] for environment in environments)


def _fault(outcomes: list[Outcome], environments: tuple[str, ...], rows: list[list[float | None]]) -> str | None:
    """Why an algorithm cannot be ranked. The runs that finish first, or at all, are no fair sample."""
    planned = sum(outcome.n_planned for outcome in outcomes)
    if failed := sum(outcome.n_failed for outcome in outcomes):
        return f"{failed} of {planned} runs failed"
    if len(outcomes) < len(environments):
        return f"planned on only {len(outcomes)} of {len(environments)} environments"
    if pending := sum(outcome.n_pending for outcome in outcomes):
        return f"{pending} of {planned} runs pending"
    if any(None in row for row in rows):
        return "a run has no finite return at the shared mark"
    return "its seeds differ between environments" if len(set(map(len, rows))) > 1 else None

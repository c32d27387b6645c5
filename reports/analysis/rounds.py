"""Seeds in rounds: who goes on. The report's own verdicts decide it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields
from typing import Any, TypeVar

from benchmark_core import Curve, Outcome, RunResult, Scores

from ..presentation.phrases import Caveat, by_algorithm, listed
from ..statistics.sequential import level
from .comparisons import Duel, duels
from .contests import Grid, Sample, choose_scales, contests, sample_of
from .estimates import finite

T = TypeVar("T")


def next_round(pairs: Sequence[Scores], baseline: str | None) -> dict[tuple[str, str], int]:
    grid: dict[str, dict[str, Outcome]] = defaultdict(dict)
    for scores in pairs:
        grid[scores.environment][scores.algorithm] = _outcome(scores)
    return _wanted(grid, duels(list(contests(grid, choose_scales(grid))), baseline))


def about_rounds(grid: Grid, held: Sequence[Duel]) -> Iterator[str]:
    every = [outcome for row in grid.values() for outcome in row.values()]
    outcomes = [outcome for outcome in every if outcome.rounds]
    for rounds in dict.fromkeys(outcome.rounds for outcome in outcomes):
        yield (
            f"Seeds were added in rounds of {rounds[0]}, up to {rounds[-1]}, where verdicts were open. Verdicts and "
            f"intervals allow for {len(rounds)} rounds: a p-value of {level(rounds):.2g} in one counts as 0.05. Two "
            "algorithms with rounds are tested on the seeds that both have, and one is ranked across environments on "
            "the seeds that it has on all."
        )
    for seeds, names in by_algorithm(every, lambda outcome: outcome.settings.get("earlier_seeds")).items():
        yield Caveat(
            f"Runs of {listed(names)} were first compared under seeds: {seeds}. Choosing the seeds again is a second "
            "chance of a false winner, which the 5% does not cover."
        )
    if outcomes and _wanted(grid, held):
        yield Caveat(
            "Some open verdicts have not had all their rounds: the suite is unfinished, or its rounds were run to "
            "settle other comparisons than this report's."
        )


def _wanted(grid: Grid, held: Sequence[Duel]) -> dict[tuple[str, str], int]:
    """Both sides of an open verdict go on to the round after the one that it was tested in. Twins go with them."""
    wanted: dict[Sample, int] = defaultdict(int)
    for duel in held:
        if seeds := duel.next_seeds:
            for sample in duel.sides[0].samples + duel.sides[1].samples:
                wanted[sample] = max(wanted[sample], seeds)
    return {
        (outcome.algorithm, outcome.environment): wanted[sample_of(outcome)]
        for row in grid.values()
        for outcome in row.values()
        if outcome.rounds and wanted[sample_of(outcome)] > outcome.n_planned
    }


def _outcome(scores: Scores) -> Outcome:
    """With only what contests read. Seeds go by their places."""
    finals = list(map(finite, scores.final_returns))
    runs = tuple(
        _bare(
            RunResult, seed=seed, training_id=key, status="failed" if final is None else "completed", final_return=final
        )
        for seed, (key, final) in enumerate(zip(scores.training_ids, finals, strict=True))
    )
    steps = tuple(sorted({step for marks in scores.evaluations for step in marks}))
    by_seed = {seed: tuple(finite(marks.get(step)) for step in steps) for seed, marks in enumerate(scores.evaluations)}
    low, high = scores.reference or (None, None)
    return _bare(
        Outcome,
        algorithm=scores.algorithm,
        environment=scores.environment,
        observation="",
        budget=scores.budget,
        n_planned=len(runs),
        n_completed=len(runs) - finals.count(None),
        n_failed=finals.count(None),
        n_pending=0,
        reference_low=low,
        reference_high=high,
        runs=runs,
        curves=(_bare(Curve, source="evaluation", measure="return", steps=steps, by_seed=by_seed),),
        rounds=scores.rounds,
    )


def _bare(cls: type[T], **known: Any) -> T:
    required = (each.name for each in fields(cls) if each.default is each.default_factory is MISSING)  # type: ignore[arg-type]
    return cls(**dict.fromkeys(required) | known)

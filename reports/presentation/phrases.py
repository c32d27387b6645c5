"""Words and lists as text, the same in every format."""

from collections.abc import Callable, Iterable, Sequence

from benchmark_core import Comparison, Outcome, Report, Verdict

from ..statistics.significance import MOST_SEEDS
from .digits import MISSING, Number, apart

IQM_MEANING = "The IQM score is the mean of the middle half of all runs' returns, normalised on each environment."


class Caveat(str):
    """A note that could change the answer."""


class UnlikeTerms(Caveat):
    """One that says how the suites differ on an environment that they share."""


def scores(comparison: Comparison) -> dict[str, Number]:
    """Each algorithm's score, with the digits that tell it from the others."""
    names = [standing.algorithm for standing in comparison.standings]
    return dict(zip(names, apart(standing.score for standing in comparison.standings), strict=True))


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def listed(items: Iterable[str], most: int = 6) -> str:
    """`a, b and c`; a long list ends in `and 5 more`."""
    names = list(dict.fromkeys(items))
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def by_algorithm(outcomes: Sequence[Outcome], facet: Callable[[Outcome], str | None]) -> dict[str, list[str]]:
    """Who has each value of a facet: `ppo`, or `ppo (on basic)` if it has another elsewhere."""
    groups: dict[str, list[str]] = {}
    for outcome in outcomes:
        alike = all(facet(other) == facet(outcome) for other in outcomes if other.algorithm == outcome.algorithm)
        if value := facet(outcome):
            groups.setdefault(value, []).append(outcome.algorithm + f" (on {outcome.environment})" * (not alike))
    return groups


def outcomes_of(report: Report, comparison: Comparison) -> list[Outcome]:
    return [outcome for outcome in report.outcomes if outcome.environment in comparison.environments]


def has_untested_pairs(comparison: Comparison) -> bool:
    ranked = sum(standing.rank is not None for standing in comparison.standings)
    return len(comparison.verdicts) < ranked * (ranked - 1)


def steps(budget: int | None) -> str:
    return "an unknown number of steps" if budget is None else counted(budget, "step")


def runs(outcome: Outcome) -> str:
    counts = {"failed": outcome.n_failed, "pending": outcome.n_pending}
    missing = [f"{count} {status}" for status, count in counts.items() if count]
    return ", ".join([f"{outcome.n_completed}/{outcome.n_planned}", *missing])


def reached(outcome: Outcome) -> str:
    finished = outcome.n_planned - outcome.n_pending
    if outcome.n_reached is None or not finished:
        return MISSING
    steps = outcome.median_steps_to_threshold
    median = f"; median {steps:,.0f}" if steps is not None else "; no median" if outcome.n_reached else ""
    return f"{outcome.n_reached} of {finished} reached{median}"


def seeds_tested(verdict: Verdict) -> str:
    """With rounds: `10 seeds`, or `10 seeds beside 3 fixed ones`."""
    return f"{verdict.seeds:,} seeds" + f" beside {verdict.fixed_seeds} fixed ones" * bool(verdict.fixed_seeds)


def seeds_needed(verdict: Verdict) -> str:
    if verdict.verdict != "inconclusive":
        return ""
    if verdict.difference == 0:
        return "tied"
    if verdict.twins:
        return "shared runs"
    if verdict.seeds:
        return f"open after {seeds_tested(verdict)}"
    return f"about {verdict.seeds_needed:,} seeds" if verdict.seeds_needed else f"over {MOST_SEEDS:,} seeds"


def scope(comparison: Comparison) -> str:
    """`On gridworld`, `Across 3 environments, at equal steps`."""
    first, *others = comparison.environments
    place = f"Across {len(others) + 1} environments" if others else f"On {first}"
    place += in_test(comparison.test)
    if comparison.shared_marks is None:
        return f"{place}, after {budgets(comparison)} budgets" if comparison.unequal_budgets else place
    return f"{place}, at equal steps" if others else f"{place}, at {comparison.shared_marks[first]:,} steps"


def budgets(comparison: Comparison) -> str:
    """What budgets are that do not count as equal."""
    return "unknown" if comparison.unknown_budgets else "unequal"


def in_test(test: str | None) -> str:
    return "" if test is None else f", in the test {test}"


def measure(comparison: Comparison) -> str:
    if len(comparison.environments) > 1:
        return "IQM score"
    return "mean return" if comparison.shared_marks or comparison.test else "final return"


def heading(text: str) -> str:
    return text[0].upper() + text[1:]

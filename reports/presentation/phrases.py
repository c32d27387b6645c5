"""Numbers and lists as text, the same in every format."""

import math
from collections.abc import Iterable

from benchmark_core import Comparison, Estimate, Outcome, Verdict

from ..statistics.significance import MOST_SEEDS

MISSING = "-"


def number(value: float, like: float | None = None) -> str:
    """Three or four significant digits; or the decimals that a number of the size `like` would have."""
    size = abs(value if like is None else like)
    if size >= 1e9 or 0 < size < 1e-4:
        return f"{value:.3g}"
    digits = math.floor(math.log10(size)) if size else 0
    return f"{value:z,.{max(3 - digits, 0) if digits >= 0 else max(1 - digits, 3)}f}"


def point(estimate: Estimate | None, share: bool = False) -> str:
    return MISSING if estimate is None else _part(estimate.value, estimate, share)


def interval(estimate: Estimate | None, share: bool = False) -> str:
    if estimate is None or estimate.low is None or estimate.high is None:
        return ""
    if math.isclose(estimate.low, estimate.high, rel_tol=1e-9):
        return "(no spread)"
    return f"[{_part(estimate.low, estimate, share)}, {_part(estimate.high, estimate, share)}]"


def with_interval(estimate: Estimate | None, share: bool = False) -> str:
    return f"{point(estimate, share)} {interval(estimate, share)}".strip()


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


def seeds_needed(verdict: Verdict) -> str:
    if verdict.verdict != "inconclusive":
        return ""
    if verdict.difference == 0:
        return "tied"
    return f"about {verdict.seeds_needed:,} seeds" if verdict.seeds_needed else f"over {MOST_SEEDS:,} seeds"


def scope(comparison: Comparison) -> str:
    """`On gridworld`, `Across 3 environments, at equal steps`."""
    first, *others = comparison.environments
    place = f"Across {len(others) + 1} environments" if others else f"On {first}"
    place += in_test(comparison.test)
    if comparison.shared_marks is None:
        return f"{place}, after unequal budgets" if comparison.unequal_budgets else place
    return f"{place}, at equal steps" if others else f"{place}, at {comparison.shared_marks[first]:,} steps"


def in_test(test: str | None) -> str:
    return "" if test is None else f", in the test {test}"


def measure(comparison: Comparison) -> str:
    if len(comparison.environments) > 1:
        return "IQM score"
    return "mean return" if comparison.shared_marks or comparison.test else "final return"


def heading(text: str) -> str:
    return text[0].upper() + text[1:]


def _part(value: float, estimate: Estimate, share: bool) -> str:
    if share:
        return f"{value:z.1%}"
    return number(value, like=max(abs(estimate.value), abs(estimate.value - (estimate.low or estimate.value))))

"""Numbers and rows as Markdown."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from benchmark_core import Estimate


def markdown(rows: Iterable[Mapping[str, str]]) -> str:
    first, *others = rows
    lines = [first.keys(), ["---"] * len(first), *(row.values() for row in (first, *others))]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def number(value: float, spec: str = ".2f") -> str:
    return f"{value:z{spec}}".replace("-", "−")


def interval(estimate: Estimate | None, spec: str = ".2f") -> str:
    if estimate is None:
        return ""
    if estimate.low is None or estimate.high is None:
        return number(estimate.value, spec)
    ends = ", ".join(number(end, spec).rstrip("%") for end in (estimate.low, estimate.high))
    return f"{number(estimate.value, spec)} [{ends}]"


def thousands(steps: float | None) -> str:
    if steps is None:
        return ""
    return "never" if math.isinf(steps) else f"{steps / 1000:.3g}k"


def spread(steps: Sequence[float]) -> str:
    """The median, with the least and the most."""
    middle, least, most = map(thousands, (median(steps), min(steps), max(steps)))
    return middle if least == most else f"{middle} ({least} to {most})"

"""Intervals and step counts, as the study's tables show them."""

import math
from collections.abc import Sequence
from statistics import median

from benchmark_core import Estimate

from ..pages import number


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

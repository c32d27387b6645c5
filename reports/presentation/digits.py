"""Scores as text: three or four significant digits, and more where two that differ would otherwise look alike."""

import math
from collections.abc import Iterable
from itertools import pairwise

from benchmark_core import Estimate

from ..statistics.significance import is_tie

MISSING = "-"


class Number(str):
    """A score as it is printed, `313.9 [80.4, 500.0]`. Formats that can do more than print it use its parts."""

    estimate: Estimate | None
    point: str
    interval: str
    """Or a remark in its place."""
    bold: bool

    def __new__(cls, point: str, interval: str = "", estimate: Estimate | None = None, bold: bool = False) -> "Number":
        self = super().__new__(cls, f"{point} {interval}".strip())
        self.point, self.interval, self.estimate, self.bold = point, interval, estimate, bold
        return self


def apart(scores: Iterable[Estimate | float | None], share: bool = False) -> list[Number]:
    """Scores that are read together. As printed, they have the order of their values, and only ties look equal."""
    estimates = [Estimate(score, None, None) if isinstance(score, int | float) else score for score in scores]
    scale, unit = (100, "%") if share else (1, "")
    shown: dict[float, float] = {}  # ties print as the least of them, so that rounding cannot part them
    least = math.nan
    for value in sorted(estimate.value for estimate in estimates if estimate):
        least = shown[value] = least if is_tie(value, least) else value
    decimals = dict.fromkeys(shown.values(), -math.inf)
    for estimate in filter(None, estimates):
        value = shown[estimate.value]
        decimals[value] = max(decimals[value], _own_decimals(estimate, share))

    def text(value: float, like: float) -> str:
        return _rounded(value * scale, int(decimals[shown[like]]))

    def read(value: float) -> float:
        return float(text(value, value).replace(",", ""))

    while alike := [pair for pair in pairwise(decimals) if read(pair[0]) >= read(pair[1])]:
        for value in {value for pair in alike for value in pair if decimals[value] == min(decimals[v] for v in pair)}:
            decimals[value] += 1

    def printed(estimate: Estimate) -> Number:
        point, interval = text(shown[estimate.value], estimate.value) + unit, ""
        if estimate.low is not None and estimate.high is not None:
            ends = ", ".join(text(end, estimate.value) + unit for end in (estimate.low, estimate.high))
            interval = "(no spread)" if is_tie(estimate.low, estimate.high) else f"[{ends}]"
        return Number(point, interval, estimate)

    return [printed(estimate) if estimate else Number(MISSING) for estimate in estimates]


def number(score: Estimate | float | None) -> Number:
    """A score that has no other beside it."""
    return apart([score])[0]


def whole(count: float | None) -> Number:
    return Number(MISSING) if count is None else Number(f"{count:,.0f}", estimate=Estimate(count, None, None))


def _own_decimals(estimate: Estimate, share: bool) -> int:
    """No more than a wide interval warrants, and enough to tell a narrow one's ends apart. Negative from a billion."""
    value, low, high = estimate.value, estimate.low, estimate.high
    power = _power(max(abs(value), abs(value - (value if low is None else low))))
    usual = 2 - power if power >= 9 or power < -4 else max(3 - power, 0) if power >= 0 else max(1 - power, 3)
    needed = -math.inf if low is None or high is None or is_tie(low, high) else -_power(high / 2 - low / 2)
    return int(max(1, needed - 2) if share else max(usual, needed))


def _rounded(value: float, decimals: int) -> str:
    if decimals < 0 or (decimals > 5 and abs(value) < 1e-4):
        return f"{value:z.{max(_power(value) + decimals + 1, 1)}g}"
    return f"{value:z,.{decimals}f}"


def _power(value: float) -> int:
    return math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 0

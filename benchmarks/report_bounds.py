"""What cutting intervals to a game's bounds does to their coverage. Writes a table of docs/statistics.md.

Usage: python -m benchmarks.report_bounds
"""

import numpy as np

from benchmark_reports.analysis.estimates import ANY, cut
from benchmark_reports.statistics.intervals import mean_interval
from benchmarks.pages import ROOT, record
from benchmarks.report_statistics import REPORTS, SHAPES

BOUNDS = (-2.0, 1.0)


def coverage(shape: str, seeds: int) -> dict[str, str]:
    truth = SHAPES[shape]((1_000_000,)).clip(*BOUNDS).mean()
    scores = SHAPES[shape]((REPORTS, seeds)).clip(*BOUNDS)
    mean, low, high = mean_interval(scores)
    shares = {"Passes a bound": (low < BOUNDS[0]) | (high > BOUNDS[1])}
    seen = scores.min(axis=-1), scores.max(axis=-1)
    for name, bounds in {"Not cut": ANY, "Cut to the bounds": BOUNDS, "Cut to the scores seen": seen}.items():
        ends = cut(mean, low, high, bounds)
        shares[name] = (ends[0] <= truth) & (truth <= ends[1])
    return {"Scores": shape, "Seeds": str(seeds), **{name: f"{np.mean(hits):.1%}" for name, hits in shares.items()}}


if __name__ == "__main__":
    rows = (coverage(shape, seeds) for shape in SHAPES for seeds in (3, 5))
    record("bounds-coverage", rows, page=ROOT / "docs" / "statistics.md")

"""Aggregates and their intervals against rliable: agreement, and the time for docs/speed.md.

rliable is no dependency and needs an old pandas, so it runs in a Python of its own:

    python -m venv RLIABLE && RLIABLE/bin/pip install rliable "pandas<3"
    python benchmarks/report_rliable.py RLIABLE/bin/python
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from pages import record

RESAMPLES = 10_000
LEVELS = np.array([0.25, 0.5, 0.75])


def made_up(environments: int, seed: int) -> np.ndarray:
    """Ten runs on each environment, from a generator whose stream NumPy keeps fixed."""
    rng = np.random.RandomState(seed)
    return np.linspace(0.2, 1, environments)[:, None] * rng.lognormal(0, 0.4, (environments, 10))


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def theirs(scores: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, float]:
    from rliable import library, metrics

    np.random.seed(0)
    functions = (
        metrics.aggregate_iqm,
        metrics.aggregate_mean,
        metrics.aggregate_median,
        metrics.aggregate_optimality_gap,
    )
    runs = {"": scores.T}
    summaries, seconds = timed(
        lambda: library.get_interval_estimates(runs, lambda x: np.array([f(x) for f in functions]), reps=RESAMPLES)
    )
    profile = library.create_performance_profile(runs, LEVELS, reps=2000)
    chance = library.get_interval_estimates({"": (scores.T, others.T)}, metrics.probability_of_improvement, reps=2000)
    return np.hstack([np.vstack([value[""], ends[""]]) for value, ends in (summaries, profile, chance)]), seconds


def ours(scores: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, float]:
    from benchmark_reports.statistics import measures
    from benchmark_reports.statistics.intervals import bootstrap_interval

    summaries, seconds = timed(lambda: bootstrap_interval(measures.aggregates, scores, resamples=RESAMPLES))
    profile = bootstrap_interval(lambda x: measures.profile(x, LEVELS), scores, resamples=2000)
    chance = bootstrap_interval(measures.probability_of_improvement, scores, others, resamples=2000)
    return np.column_stack([summaries, profile, chance]), seconds


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    samples = made_up(26, seed=1), made_up(26, seed=2)
    if sys.argv[1] == "--as-rliable":
        print(json.dumps(theirs(*samples), default=np.ndarray.tolist))
        sys.exit()
    expected, their_seconds = json.loads(subprocess.check_output([sys.argv[1], __file__, "--as-rliable"]))
    found, our_seconds = ours(*samples)
    names = ["IQM", "mean", "median", "optimality gap", *(f"profile at {level}" for level in LEVELS), "improvement"]
    for name, our, their in zip(names, found.T, np.array(expected).T, strict=True):
        line = "{:.12f} [{:.4f}, {:.4f}]"
        print(f"{name:16} Stepmark {line.format(*our)}   rliable {line.format(*their)}")
    record("rliable", [{"Stepmark": f"{our_seconds:.2f} s", "rliable": f"{their_seconds:.1f} s"}])

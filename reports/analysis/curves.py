"""Learning curves of one algorithm on one environment."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from benchmark_core import Curve

from ..statistics.intervals import Array, mean_interval
from .estimates import ANY, SHARE, series
from .stored_runs import StoredRun


def curves(runs: Sequence[StoredRun], alpha: float) -> Iterator[Curve]:
    """The curves of finished runs, leaving out those without any value."""
    marks = np.unique(np.concatenate([run.evaluations["step"] for run in runs]))
    for measure, column in ("return", "mean_return"), ("win_rate", "win_rate"):
        values = [_at_marks(marks, run, run.evaluations[column]) for run in runs]
        yield from _curve("evaluation", measure, runs, marks, np.array(values), alpha)
    ends = np.unique(np.concatenate([run.training["step"] for run in runs]))
    for measure, column in ("return", "returns"), ("win_rate", "wins"):
        values = [
            _held(ends, run, run.training["step"], run.training[column] / run.training["episodes"]) for run in runs
        ]
        yield from _curve("training", measure, runs, ends, np.array(values), alpha)


def metric_curves(runs: Sequence[StoredRun], alpha: float) -> Iterator[Curve]:
    nothing = dict.fromkeys(("step", "value"), np.empty(0))
    for name in sorted({name for run in runs for name in run.metrics}):
        logs = [run.metrics.get(name, nothing) for run in runs]
        ends = np.unique(np.concatenate([log["step"] for log in logs]))
        values = [_held(ends, run, log["step"], log["value"]) for run, log in zip(runs, logs, strict=True)]
        yield from _curve("logged", name, runs, ends, np.array(values), alpha)


def _curve(
    source: Literal["evaluation", "training", "logged"],
    measure: str,
    runs: Sequence[StoredRun],
    steps: Array,
    values: Array,
    alpha: float,
) -> Iterator[Curve]:
    """`values` is shaped (runs, steps)."""
    if not np.isfinite(values).any():
        return
    mean, low, high = mean_interval(values.T, alpha)
    bounds = SHARE if measure == "win_rate" and source != "logged" else ANY
    seconds = np.array([_seconds(run, steps) for run in runs])
    seeds = [run.row["seed"] for run in runs]
    yield Curve(
        source=source,
        measure=measure,
        steps=tuple(steps.astype(int).tolist()),
        seconds=series(seconds.mean(axis=0)),
        mean=series(mean),
        low=series(low.clip(*bounds)),
        high=series(high.clip(*bounds)),
        by_seed=dict(zip(seeds, map(series, values), strict=True)),
        seconds_by_seed=dict(zip(seeds, map(series, seconds), strict=True)),
    )


def _at_marks(steps: Array, run: StoredRun, values: Array) -> Array:
    """The seeds of an imported pair may each have steps of their own."""
    known = run.evaluations["step"]
    if run.row["imported"]:
        return _held(steps, run, known, values)
    placed = np.full(len(steps), np.nan)
    placed[np.searchsorted(steps, known)] = values
    return placed


def _held(steps: Array, run: StoredRun, known: Array, values: Array) -> Array:
    """A span without a value keeps the value before it, up to where a failed run stopped."""
    held = np.append(values, np.nan)[np.searchsorted(known, steps, side="right") - 1]
    return held if run.row["status"] == "completed" else np.where(steps <= known.max(initial=0), held, np.nan)


def _seconds(run: StoredRun, steps: Array) -> Array:
    """The clock is read at marks only, so between them it is interpolated."""
    marks = run.evaluations["step"]
    return np.interp(steps, marks, run.evaluations["seconds"], right=np.nan) if len(marks) else steps * np.nan

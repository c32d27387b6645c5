"""Every run's evaluations, with its settings and provenance: a small file that `stepmark import` reads back."""

import json
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from benchmark_core import InputError, Outcome, Report, RunResult

_ROW = {"algorithm": "VARCHAR", "environment": "VARCHAR", "seed": "BIGINT", "step": "BIGINT[]"}
_ROW |= dict.fromkeys(("return", "win_rate", "seconds"), "DOUBLE[]") | {
    "capped": "BIGINT[]",
    "stepmark_details": "VARCHAR",
}
_COLUMNS = ("plugin", "params", "environment_plugin", "environment_params")
"""Of `Outcome.settings`, those that are columns of their own in `runs`."""
_OF_OUTCOME = ("observation", "budget", "tuning", "threshold", "reference_low", "reference_high")
_OF_RUN = ("steps", "fingerprint", "device", "eval_seconds", "error", "stale")


def render(report: Report) -> bytes:
    if report.test is not None:
        raise InputError("--test: a Parquet file holds evaluations, not tests; leave --test out")
    if pending := sum(outcome.n_pending for outcome in report.outcomes):
        raise InputError(f"{report.suite}: {pending:,} runs are pending; train them, or leave them out with --only")
    rows = [_row(outcome, run) for outcome in report.outcomes for run in outcome.runs]
    columns = ", ".join(f"unnest({name}) AS {name}" if kind.endswith("[]") else name for name, kind in _ROW.items())
    query = f"SELECT {columns} FROM (SELECT unnest(from_json(?, '{json.dumps([_ROW])}'), max_depth := 2))"
    with tempfile.TemporaryDirectory() as scratch, duckdb.connect() as connection:
        file = Path(scratch, "scores.parquet")
        connection.sql(query, params=[json.dumps(rows)]).write_parquet(str(file), compression="zstd")
        return file.read_bytes()


def _row(outcome: Outcome, run: RunResult) -> dict[str, Any]:
    last = math.nan if run.final_return is None else run.final_return
    points = list(_points(outcome, run)) or [(outcome.budget, last, run.final_win_rate, run.train_seconds)]
    provenance = {item: ", ".join(values) for item, values in outcome.provenance.items() if item != "device"}
    packages = {"torch": run.torch_version} if provenance.pop("torch", None) else {}
    own = {"packages": packages, "gpu": run.gpu, "inexact_resumes": run.inexact_resumes or None}
    details = {
        **{name: outcome.settings[name] for name in _COLUMNS},
        "settings": {name: value for name, value in outcome.settings.items() if name not in _COLUMNS},
        **{name: getattr(outcome, name) for name in _OF_OUTCOME},
        **{name: getattr(run, name) for name in _OF_RUN},
        "provenance": provenance | own | {"trained_as": run.training_id},
    }
    series = *zip(*points, strict=True), [*[None] * (len(points) - 1), run.final_capped]
    values = outcome.algorithm, outcome.environment, run.seed, *series, json.dumps(details)
    return dict(zip(_ROW, values, strict=True))


def _points(outcome: Outcome, run: RunResult) -> Iterator[tuple[Any, ...]]:
    """The step, return, win rate and seconds of each evaluation."""
    curves = {curve.measure: curve for curve in outcome.curves if curve.source == "evaluation"}
    if returns := curves.get("return"):
        wins = curves["win_rate"].by_seed[run.seed] if "win_rate" in curves else [None] * len(returns.steps)
        points = zip(returns.steps, returns.by_seed[run.seed], wins, returns.seconds_by_seed[run.seed], strict=True)
        yield from ((step, math.nan if value is None else value, *rest) for step, value, *rest in points)

"""The measures of one algorithm on one environment, and of each of its runs."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from benchmark_core import Outcome, RunResult, Trial

from ..statistics.sequential import level
from .curves import curves, metric_curves
from .estimates import POSITIVE, SHARE, finite, mean_over_runs
from .labels import sweep_of
from .stored_runs import StoredRun

_COPIED = ["run_id", "seed", "status", "steps", "stale", "fingerprint", "device", "error"]
_COPIED += ["torch_version", "gpu", "training_id", "resumes", "dropped_episodes", "inexact_resumes"]


def outcome(stored: Sequence[StoredRun], trials: Sequence[dict[str, Any]], with_curves: bool) -> Outcome:
    first = stored[0].row
    runs = tuple(map(_run_result, stored))
    statuses = Counter(run.status for run in runs)
    finished = [run for run in runs if run.status != "pending"]
    scored = [] if statuses["failed"] else finished
    threshold = finite(first["threshold"])
    waits = [math.inf if run.steps_to_threshold is None else run.steps_to_threshold for run in finished]
    settings = _settings(first)
    entry, swept = sweep_of(first["own_algorithm"], settings["params"])
    environment_entry, environment_swept = sweep_of(first["environment"], settings["environment_params"])
    drawn = [run for run in stored if with_curves and run.row["status"] != "pending"]
    rounds = tuple(settings.get("rounds", ()))
    mean = partial(mean_over_runs, alpha=(alpha := level(rounds)))
    return Outcome(
        algorithm=first["algorithm"],
        environment=first["environment"],
        observation=first["observation"],
        budget=first["budget"],
        n_planned=len(runs),
        n_completed=statuses["completed"],
        n_failed=statuses["failed"],
        n_pending=statuses["pending"],
        final_return=mean(run.final_return for run in scored),
        final_win_rate=mean((run.final_win_rate for run in scored), SHARE),
        area_under_curve=mean(run.area_under_curve for run in scored),
        training_return=mean(run.training_return for run in scored),
        training_win_rate=mean((run.training_win_rate for run in scored), SHARE),
        train_seconds=mean((run.train_seconds for run in scored), POSITIVE),
        steps_per_second=mean((_per(run.steps, run.train_seconds) for run in scored), POSITIVE),
        threshold=threshold,
        n_reached=None if threshold is None else sum(map(math.isfinite, waits)),
        median_steps_to_threshold=finite(median(waits)) if waits else None,
        reference_low=finite(first["reference_low"]),
        reference_high=finite(first["reference_high"]),
        tuning=first["tuning"],
        settings=settings,
        rounds=rounds,
        runs=runs,
        curves=tuple(curves(drawn, alpha)) if drawn else (),
        suite=first["suite"],
        imported=first["imported"],
        provenance=provenance(stored),
        entry=entry,
        swept=swept,
        environment_entry=environment_entry,
        environment_swept=environment_swept,
        trials=_trials(trials),
        metrics=tuple(metric_curves(drawn, alpha)),
    )


def provenance(runs: Sequence[StoredRun]) -> dict[str, tuple[str, ...]]:
    seen: dict[str, dict[str, None]] = defaultdict(dict)
    for text, device in dict.fromkeys((run.row["provenance"], run.row["device"]) for run in runs):
        facts = _parsed(text)
        packages = facts.pop("packages", None) or {}
        for name, value in {**facts, "device": device, **packages}.items():
            if value is not None and name not in ("suite_text", "trained_as"):
                seen[name][str(value)] = None
    return {name: tuple(values) for name, values in seen.items()}


def _trials(rows: Sequence[dict[str, Any]]) -> tuple[Trial, ...]:
    tried = [_parsed(row["params"]) for row in rows]
    varied = {name for params in tried for name, value in params.items() if value != tried[0].get(name)}
    return tuple(
        Trial(
            number=row["trial"],
            params={name: value for name, value in params.items() if name in varied},
            budget=row["budget"],
            final_return=mean_over_runs(map(finite, row["final_returns"])),
        )
        for row, params in zip(rows, tried, strict=True)
    )


def _run_result(run: StoredRun) -> RunResult:
    row, marks, spans = run.row, run.evaluations, run.training
    completed = row["status"] == "completed"
    episodes = spans["episodes"].sum()
    return RunResult(
        **{name: row[name] for name in _COPIED},
        final_return=finite(row["final_return"]) if completed else None,
        final_win_rate=finite(row["final_win_rate"]) if completed else None,
        area_under_curve=_area_under_curve(run) if completed else None,
        training_return=_per(spans["returns"].sum(), episodes),
        training_win_rate=_per(spans["wins"].sum(), episodes),
        steps_to_threshold=row["steps_to_threshold"] if completed else None,
        train_seconds=finite(row["train_seconds"]),
        eval_seconds=finite(row["eval_seconds"]),
        capped=int(marks["capped"].sum()),
        final_capped=int(marks["capped"][-1:].sum()),
        has_nan=not (np.isfinite(marks["mean_return"]).all() and np.isfinite(spans["returns"]).all()),
        group_seeds=tuple(row["group_seeds"]),
    )


def _area_under_curve(run: StoredRun) -> float | None:
    """None for an imported curve that starts late, which would flatter it."""
    steps = run.evaluations["step"]
    return _per(np.trapezoid(run.evaluations["mean_return"], steps), steps[-1]) if 0 in steps[:1] else None


def _per(total: Any, count: Any) -> float | None:
    return finite(total / count) if total is not None and count else None


def _parsed(text: str | None) -> dict[str, Any]:
    return json.loads(text or "{}", parse_constant=str) or {}  # plain JSON has no NaN or Infinity


def _settings(row: dict[str, Any]) -> dict[str, Any]:
    return {
        "plugin": row["plugin"],
        "params": _parsed(row["params"]),
        "environment_plugin": row["environment_plugin"],
        "environment_params": _parsed(row["environment_params"]),
        **_parsed(row["settings"]),
    }

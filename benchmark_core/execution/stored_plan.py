"""A plan as the results folder keeps it. Its keys are the columns that they fill."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..planning.plan import Pair, Plan
from .status import PairRuns, PlannedRun


def as_stored(
    plan: Plan, items: Sequence[PairRuns], file: str | None, earlier_seeds: Mapping[tuple[str, str], str]
) -> dict[str, Any]:
    return {
        "suite": plan.suite,
        "file": file,
        "baseline": plan.baseline,
        "suite_text": plan.text,
        "is_tuning": plan.is_tuning,
        "pairs": [_pair(item.pair, item.runs, plan.rounds, earlier_seeds.get(item.pair.labels)) for item in items],
    }


def _pair(pair: Pair, runs: Sequence[PlannedRun], rounds: Sequence[int], earlier_seeds: str | None) -> dict[str, Any]:
    settings = _settings(
        pair, "evaluation", "wrappers", "train_wrappers", "normalize", "win", "seeding", "algorithm_wrappers"
    )
    for_reports = {"rounds": list(rounds), "earlier_seeds": earlier_seeds, "return_bounds": pair.return_bounds}
    settings |= {key: value for key, value in for_reports.items() if value}
    return {
        "algorithm": pair.algorithm,
        "environment": pair.environment,
        "plugin": pair.settings.algorithm,
        "environment_plugin": pair.settings.environment,
        **_settings(pair, "observation", "budget", "params", "environment_params"),
        "settings": settings | {"uses_simulator": pair.uses_simulator},
        "tuning": pair.tuning,
        "trial": pair.trial,
        "threshold": pair.threshold,
        **_reference(pair),
        "runs": [_run(run) for run in runs],
        "tests": [_test(test, number, runs) for number, test in enumerate(pair.tests)],
    }


def _run(run: PlannedRun) -> dict[str, Any]:
    """A stale run shows the parameters with which it was trained."""
    record, kept = run.record, run.state == "kept"
    params = record.settings.model_dump(mode="json", include={"params", "environment_params"}) if kept else {}
    ids = {"run_id": run.run_id, "training_id": record.run_id}
    return ids | {"seed": record.seed, "fingerprint": record.fingerprint, "stale": kept, **params}


def _test(test: Pair, number: int, runs: Sequence[PlannedRun]) -> dict[str, Any]:
    settings = _settings(test, "environment_params", "evaluation", "wrappers", "win", "seeding")
    del settings["evaluation"]["every"]
    return {
        "test": test.variant.test,
        "settings": settings | {"return_bounds": test.return_bounds},
        **_reference(test),
        "runs": [{"run_id": run.run_id, "test_id": run.tests[number].run_id} for run in runs],
    }


def _settings(pair: Pair, *keys: str) -> dict[str, Any]:
    win = None if pair.settings.win_above is None else {"return_above": pair.settings.win_above}
    settings = pair.settings.model_dump(mode="json") | {"win": win}
    return {key: settings[key] for key in keys}


def _reference(pair: Pair) -> dict[str, float]:
    return {"reference_low": pair.reference.low, "reference_high": pair.reference.high} if pair.reference else {}

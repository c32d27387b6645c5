"""Holding a plan against the records: what is done, and what is left to train."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..identity import run_ids
from ..identity.fingerprint import Code
from ..planning.plan import Pair, Plan
from ..records.record import Record
from ..store.records import Records

State = Literal["done", "kept", "new", "failed", "stale"]
"""`kept` is stale but reused. The last three need training."""


@dataclass(frozen=True)
class PlannedRun:
    record: Record
    """The stored record if the run is done or kept, else a pending one."""
    state: State
    changes: tuple[str, ...] = ()
    """What made it stale."""

    @property
    def due(self) -> bool:
        return self.state not in ("done", "kept")


@dataclass(frozen=True)
class PairRuns:
    """A pair, with its runs."""

    pair: Pair
    runs: tuple[PlannedRun, ...]


def review(plan: Plan, records: Records, keep_stale: bool) -> list[PairRuns]:
    earlier = {stored.record.identity: stored.record for stored in records.latest.values() if not stored.record.error}
    items = []
    for pair in plan.pairs:
        code = pair.code
        shared: dict[str, Any] = {"settings": pair.settings, "code": code.parts, "fingerprint": code.fingerprint}
        runs = []
        for seed, identity in run_ids.identities(plan.suite, pair.settings, pair.twin, plan.seeds).items():
            run_id = run_ids.run_id(identity, shared["fingerprint"])
            if records.completed(run_id):
                runs.append(PlannedRun(records.latest[run_id].record, "done"))
                continue
            pending = Record(run_id=run_id, identity=identity, seed=seed, **shared)
            if old := earlier.get(identity):
                changes = _changes(old.code, code)
                runs.append(PlannedRun(old, "kept", changes) if keep_stale else PlannedRun(pending, "stale", changes))
            else:
                runs.append(PlannedRun(pending, "failed" if run_id in records.latest else "new"))
        items.append(PairRuns(pair, tuple(runs)))
    return items


def _changes(old: dict[str, str], code: Code) -> tuple[str, ...]:
    new, versions = code.parts, code.versions.values()
    changed = [name for name in new if new[name] not in old.values()] or [name for name in old if name not in new]
    return tuple(
        f"{name} changed" + (f" from {old[name]} to {new[name]}" if name in old and new.get(name) in versions else "")
        for name in changed
    )


def as_stored(plan: Plan, items: Sequence[PairRuns]) -> dict[str, Any]:
    """The plan as the results folder keeps it. Its keys are the columns that they fill."""
    pairs = []
    for item in items:
        pair, settings = item.pair, item.pair.settings.model_dump(mode="json")
        win = None if pair.settings.win_above is None else {"return_above": pair.settings.win_above}
        pairs.append(
            {
                "algorithm": pair.algorithm,
                "environment": pair.environment,
                "plugin": settings["algorithm"],
                "environment_plugin": settings["environment"],
                **{key: settings[key] for key in ("observation", "budget", "params", "environment_params")},
                "settings": {key: settings[key] for key in ("evaluation", "wrappers", "train_wrappers", "normalize")}
                | {"win": win},
                "tuning": pair.tuning,
                "trial": pair.trial,
                "threshold": pair.threshold,
                "reference_low": pair.reference and pair.reference.low,
                "reference_high": pair.reference and pair.reference.high,
                "runs": [
                    run.record.model_dump(include={"run_id", "seed", "fingerprint"}) | {"stale": run.state == "kept"}
                    for run in item.runs
                ],
            }
        )
    return {
        "suite": plan.suite,
        "baseline": plan.baseline,
        "suite_text": plan.text,
        "is_tuning": plan.is_tuning,
        "pairs": pairs,
    }

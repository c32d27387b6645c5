"""Holding a plan against the records: what is done, and what is left to train."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..identity import run_ids
from ..identity.codebase import PROTOCOL
from ..identity.fingerprint import Code
from ..planning.plan import Pair, Plan
from ..records.record import Record
from ..records.settings import Settings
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
    shapes = {_shapes(record.settings) for record in earlier.values()}
    items = []
    for pair in plan.pairs:
        shared: dict[str, Any] = {
            "settings": pair.settings,
            "code": pair.code.parts,
            "fingerprint": pair.code.fingerprint,
        }
        forms = [run_ids.identities(plan.suite, form, pair.twin, plan.seeds) for form in _forms(pair, shapes)]
        runs = []
        for seed in plan.seeds:
            identities = [form[seed] for form in forms]
            ids = [run_ids.run_id(identity, shared["fingerprint"]) for identity in identities]
            if done := next(filter(records.completed, ids), None):
                runs.append(PlannedRun(records.latest[done].record, "done"))
                continue
            pending = Record(run_id=ids[0], identity=identities[0], seed=seed, **shared)
            if old := next(filter(None, map(earlier.get, identities)), None):
                changes = _changes(old.code, pair.code)
                runs.append(PlannedRun(old, "kept", changes) if keep_stale else PlannedRun(pending, "stale", changes))
            else:
                runs.append(PlannedRun(pending, "failed" if ids[0] in records.latest else "new"))
        items.append(PairRuns(pair, tuple(runs)))
    return items


def _shapes(settings: Settings) -> tuple:
    return (
        settings.algorithm,
        settings.environment,
        *map(run_ids.shape_of, (settings.params, settings.environment_params)),
    )


def _forms(pair: Pair, shapes: set[tuple]) -> list[Settings]:
    """Its settings; and those under which it was stored before its plugins gained parameters, if at their defaults."""
    forms = [now := pair.settings]
    for algorithm, environment, *old in sorted(shapes, key=repr):
        if (algorithm, environment) == (now.algorithm, now.environment):
            parts = zip(pair.defaults.items(), old, strict=True)
            before = {key: run_ids.as_before(getattr(now, key), shape, defaults) for (key, defaults), shape in parts}
            forms += [form] if (form := now.model_copy(update=before)) not in forms else []
    return forms


def _changes(old: dict[str, str], code: Code) -> tuple[str, ...]:
    if old.get(PROTOCOL) != code.parts[PROTOCOL]:
        return (f"{PROTOCOL} changed",)
    new, versions = code.parts, code.versions.values()
    changed = [name for name in new if new[name] not in old.values()] or [name for name in old if name not in new]
    return tuple(
        f"{name} changed" + (f" from {old[name]} to {new[name]}" if name in old and new.get(name) in versions else "")
        for name in changed
    )


def as_stored(plan: Plan, items: Sequence[PairRuns], file: str | None) -> dict[str, Any]:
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
                | {
                    "win": win,
                    "seeding": settings["seeding"],
                    "algorithm_wrappers": settings["algorithm_wrappers"],
                    "uses_simulator": pair.uses_simulator,
                },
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
        "file": file,
        "baseline": plan.baseline,
        "suite_text": plan.text,
        "is_tuning": plan.is_tuning,
        "pairs": pairs,
    }

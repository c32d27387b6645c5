"""Holding a plan against the records: what is done, and what is left to train."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

from ..identity import run_ids
from ..planning.plan import Pair, Plan
from ..records.record import Record
from ..store.records import Records
from .changes import edits, in_words, staleness
from .trainings import Difference, Trainings

State = Literal["done", "kept", "new", "failed", "stale"]
"""`kept` is stale but reused. The last three need training."""


@dataclass(frozen=True)
class PlannedRun:
    run_id: str
    record: Record
    """Its training: the stored record if the run is done or kept, else a pending one."""
    state: State
    changes: str = ""
    """What made it stale."""
    lender: str | None = None
    """The suite that has trained it, if this one has not planned it before."""

    @property
    def due(self) -> bool:
        return self.state not in ("done", "kept")


@dataclass(frozen=True)
class PairRuns:
    """A pair, with its runs."""

    pair: Pair
    runs: tuple[PlannedRun, ...]
    is_known: bool
    """Whether its settings have been trained, on any seed."""
    edits: tuple[Difference, ...]
    """If not, how they differ from the nearest that have."""

    def why(self, run: PlannedRun) -> str:
        """Why a run that is due must train."""
        if run.state == "new":
            return "new seed" if self.is_known else "; ".join(map(in_words, self.edits)) or "new"
        return "failed before" if run.state == "failed" else "stale"


def review(plan: Plan, records: Records, keep_stale: bool) -> list[PairRuns]:
    trainings, items = Trainings(records, plan), []
    taken: set[str] = set()
    for pair in plan.pairs:
        matches, runs = trainings.of(pair), []
        for record in _pending(pair, plan.seeds):
            state: State = "failed" if record.run_id in records.latest else "new"
            if match := matches.get(record.seed):
                state = "done" if match.is_current else "kept" if keep_stale else "stale"
                record = record if state == "stale" else match.record
            # Two pairs that differ today may keep one stale training.
            ids = (run_ids.run_id(plan.suite, twin, record) for twin in count(pair.twin))
            taken.add(run_id := next(each for each in ids if each not in taken))
            changes = staleness(match, pair) if match and not match.is_current else ""
            runs.append(PlannedRun(run_id, record, state, changes, match.lender if match else None))
        edited = () if matches else edits(trainings.nearest(pair))
        items.append(PairRuns(pair, tuple(runs), bool(matches), tuple(edited)))
    return items


def _pending(pair: Pair, seeds: Sequence[int]) -> Iterator[Record]:
    key, fingerprint = pair.training_key
    for seed in seeds:
        yield Record(
            run_id=run_ids.training_id(key, seed, fingerprint),
            identity=run_ids.identity(key, seed),
            seed=seed,
            settings=pair.settings,
            fingerprint=fingerprint,
            code=pair.code.parts,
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
                "runs": [_as_stored(run) for run in item.runs],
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


def _as_stored(run: PlannedRun) -> dict[str, Any]:
    """A stale run shows the parameters with which it was trained."""
    record, kept = run.record, run.state == "kept"
    params = record.settings.model_dump(mode="json", include={"params", "environment_params"}) if kept else {}
    ids = {"run_id": run.run_id, "training_id": record.run_id}
    return ids | {"seed": record.seed, "fingerprint": record.fingerprint, "stale": kept, **params}

"""Holding a plan against the records: what is done, and what is left to train."""

from dataclasses import dataclass
from itertools import count
from typing import Literal

from ..identity import run_ids
from ..identity.fingerprint import Code, digest
from ..planning.plan import Pair, Plan
from ..records.record import Record
from ..records.settings import Settings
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
    tests: tuple[Record, ...] = ()
    """A pending record for each of its pair's tests."""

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
        matches, key, runs = trainings.of(pair), run_ids.settings_key(pair.settings), []
        for record in (_pending(pair.settings, pair.code, key, seed) for seed in plan.seeds):
            state: State = "failed" if record.run_id in records.latest else "new"
            if match := matches.get(record.seed):
                state = "done" if match.is_current else "kept" if keep_stale else "stale"
                record = record if state == "stale" else match.record
            # Two pairs that differ today may keep one stale training.
            ids = (run_ids.run_id(plan.suite, twin, record) for twin in count(pair.twin))
            taken.add(run_id := next(each for each in ids if each not in taken))
            changes = staleness(match, pair) if match and not match.is_current else ""
            tests = tuple(_pending_test(test, record) for test in pair.tests)
            runs.append(PlannedRun(run_id, record, state, changes, match.lender if match else None, tests))
        edited = () if matches else edits(trainings.nearest(pair))
        items.append(PairRuns(pair, tuple(runs), bool(matches), tuple(edited)))
    return items


def _pending(settings: Settings, code: Code, key: str, seed: int, tested: str | None = None) -> Record:
    fingerprint = code.fingerprint
    return Record(
        run_id=run_ids.training_id(key, seed, fingerprint),
        identity=run_ids.identity(key, seed),
        seed=seed,
        settings=settings,
        fingerprint=fingerprint,
        code=code.parts,
        tested=tested,
    )


def _pending_test(test: Pair, training: Record) -> Record:
    """The policy is rebuilt with the parameters that it was trained with, which may be earlier defaults."""
    settings = test.settings.model_copy(update=training.settings.model_dump(include={"params", "copies"}))
    key = digest([training.run_id, settings.as_identity()])
    return _pending(settings, test.code, key, training.seed, tested=training.run_id)

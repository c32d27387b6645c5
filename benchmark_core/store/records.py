"""Reading the records and plans in a results folder."""

import json
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..records.format import FORMAT_VERSION, check_format
from ..records.record import Record, policy_is_damaged, read_summary
from .folder import ResultsFolder, new_name, publish

_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError)


@dataclass(frozen=True)
class Stored:
    folder: Path
    record: Record


@dataclass
class Records:
    """The records read so far."""

    results: ResultsFolder
    policies: bool = True
    """Whether a damaged policy counts. Queries have no need of one."""
    latest: dict[str, Stored] = field(default_factory=dict)
    """By the record's id."""
    damaged: list[Path] = field(default_factory=list)
    jobs: set[str] = field(default_factory=set)
    newest: str = ""
    """The last of the jobs' names."""
    _tests: dict[str, list[str]] = field(default_factory=dict)
    """The ids of each training's tests."""

    def read(self, jobs: Iterable[str] | None = None) -> list[Stored]:
        """Read these jobs, or all that are new, oldest first."""
        found = []
        for job in sorted(set(self.results.job_names() if jobs is None else jobs) - self.jobs):
            self.jobs.add(job)
            self.newest = max(self.newest, job)
            for folder in self.results.run_folders(job):
                try:
                    stored = Stored(folder, read_summary(folder))
                    if self.policies and policy_is_damaged(folder, stored.record):
                        raise ValueError("its policy is not as it was written")
                    found.append(stored)
                    self._keep(stored)
                except _DAMAGE:
                    self.damaged.append(folder)
        return found

    def _keep(self, stored: Stored) -> None:
        """A training that is made again has another policy, so its earlier tests no longer count."""
        record = stored.record
        for test in self._tests.pop(record.run_id, ()):
            self.latest.pop(test, None)
        if record.tested:
            self._tests.setdefault(record.tested, []).append(record.run_id)
        self.latest[record.run_id] = stored

    def trainings(self) -> list[Stored]:
        return [stored for stored in self.latest.values() if not stored.record.tested]

    def current(self, planned: Record) -> Record:
        """The run's latest record, or the pending one if it has none."""
        return self.latest[planned.run_id].record if planned.run_id in self.latest else planned

    def completed(self, run_id: str) -> bool:
        return run_id in self.latest and self.latest[run_id].record.status == "completed"


def read_plans(results: ResultsFolder, names: Iterable[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in names:
        try:
            plan = json.loads((file := results.plans / f"{name}.json").read_bytes())
            check_format(plan["format"], file)
            _ = plan["suite"], plan["suite_text"]
            _ = [
                (pair["algorithm"], pair["environment"], run["run_id"])
                for pair in plan["pairs"]
                for run in pair["runs"]
            ]
            yield name, plan
        except _DAMAGE:
            cure = "run its suite again, and delete the file"
            warnings.warn(f"{results.plans / name}.json is damaged, so an older plan may show; {cure}", stacklevel=1)


class Use(NamedTuple):
    """A run of a stored plan."""

    run_id: str
    training_id: str
    plan: dict[str, Any]
    labels: tuple[str, str]


def uses(results: ResultsFolder) -> Iterator[Use]:
    """The runs of every stored plan, oldest first."""
    for _, plan in read_plans(results, results.plan_names()):
        for pair in plan["pairs"]:
            labels = pair["algorithm"], pair["environment"]
            yield from (Use(run["run_id"], run.get("training_id", run["run_id"]), plan, labels) for run in pair["runs"])


def save_plan(results: ResultsFolder, plan: dict[str, Any], staging: Path) -> dict[str, Any] | None:
    """Make this its suite's current plan, unless it already is. Returns the one that it replaces."""
    names = results.plan_names()
    earlier = (old for _, old in read_plans(results, reversed(names)) if old["suite"] == plan["suite"])
    # Each round of tuning is a plan, and a resumed tuning goes through all of them again.
    rivals = list(earlier if plan["is_tuning"] else islice((old for old in earlier if not old["is_tuning"]), 1))
    if any(plan.items() <= old.items() for old in rivals):
        return None
    name = new_name(after=names)
    draft = staging / f"{name}.json"
    stamped = {"format": FORMAT_VERSION, "planned_at": datetime.now(UTC).isoformat(), **plan}
    draft.write_text(json.dumps(stamped), encoding="utf-8")
    publish(draft, results.plans / draft.name)
    return None if plan["is_tuning"] else next(iter(rivals), None)

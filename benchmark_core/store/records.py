"""Reading the records and plans in a results folder."""

import json
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

from ..records.format import FORMAT_VERSION, check_format
from ..records.record import SUMMARY, Record, checksum
from .folder import ResultsFolder, new_name, publish

_DAMAGE = (OSError, ValueError, LookupError, TypeError)


@dataclass(frozen=True)
class Stored:
    folder: Path
    record: Record


@dataclass
class Records:
    """The records read so far."""

    results: ResultsFolder
    latest: dict[str, Stored] = field(default_factory=dict)
    """By run_id."""
    damaged: list[Path] = field(default_factory=list)
    jobs: set[str] = field(default_factory=set)
    newest: str = ""
    """The last of the jobs' names."""

    def read(self, jobs: Iterable[str] | None = None) -> list[Stored]:
        """Read these jobs, or all that are new, oldest first."""
        found = []
        for job in sorted(set(self.results.job_names() if jobs is None else jobs) - self.jobs):
            self.jobs.add(job)
            self.newest = max(self.newest, job)
            for folder in self.results.run_folders(job):
                try:
                    found.append(stored := read_record(folder))
                    self.latest[stored.record.run_id] = stored
                except _DAMAGE:
                    self.damaged.append(folder)
        return found

    def current(self, planned: Record) -> Record:
        """The run's latest record, or the pending one if it has none."""
        return self.latest[planned.run_id].record if planned.run_id in self.latest else planned

    def completed(self, run_id: str) -> bool:
        return run_id in self.latest and self.latest[run_id].record.status == "completed"


def read_record(folder: Path) -> Stored:
    record = Record.model_validate(_read_json(folder / SUMMARY))
    if record.checksum != checksum(folder) or record.run_id != folder.name:
        raise ValueError(f"{folder} is not as it was written")
    return Stored(folder, record)


def read_plans(results: ResultsFolder, names: Iterable[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in names:
        try:
            yield name, _read_json(results.plans / f"{name}.json")
        except _DAMAGE:
            cure = "run its suite again, and delete the file"
            warnings.warn(f"{results.plans / name}.json is damaged, so an older plan may show; {cure}", stacklevel=1)


def save_plan(results: ResultsFolder, plan: dict[str, Any], staging: Path) -> None:
    """Make this its suite's current plan, unless it already is."""
    names = results.plan_names()
    earlier = (old for _, old in read_plans(results, reversed(names)) if old["suite"] == plan["suite"])
    # Each round of tuning is a plan, and a resumed tuning goes through all of them again.
    if any(plan.items() <= old.items() for old in (earlier if plan["is_tuning"] else islice(earlier, 1))):
        return
    name = new_name(after=names)
    draft = staging / f"{name}.json"
    stamped = {"format": FORMAT_VERSION, "planned_at": datetime.now(UTC).isoformat(), **plan}
    draft.write_text(json.dumps(stamped), encoding="utf-8")
    publish(draft, results.plans / draft.name)


def _read_json(file: Path) -> dict[str, Any]:
    content = json.loads(file.read_bytes())
    check_format(content["format"], file)
    return content

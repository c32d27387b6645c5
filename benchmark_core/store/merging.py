"""Joining results folders. Files are only copied: nothing in them is run, and nothing here is overwritten."""

import shutil
import tempfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..records.record import LOG
from ..records.tables import read_evaluations, read_pieces
from .database import Unavailable, refuse_newer_format
from .folder import ResultsFolder, new_name, publish
from .imports import copy_evaluations
from .loading import update_database
from .records import Records, Stored, read_plans


@dataclass
class Merged:
    added: int = 0
    present: int = 0
    """The runs that the target already had."""
    conflicts: list[str] = field(default_factory=list)
    """The runs that completed on both sides with different numbers. The target's stay."""
    damaged: list[Path] = field(default_factory=list)
    tests_added: int = 0
    imports_added: int = 0


def merge(sources: Iterable[str | Path], results: str | Path = "results") -> Merged:
    """Copy the runs and plans that other results folders have and `results` lacks."""
    target, merged = Records(ResultsFolder(results)), Merged()
    origins = [Records(ResultsFolder(source)) for source in sources]
    if empty := [origin.results.root for origin in origins if not origin.results.plan_names()]:
        raise InputError(*(f"{root}: not a results folder; name a folder that `stepmark run` wrote" for root in empty))
    for records in (*origins, target):  # all of them first, so that a newer format is refused before any copying
        records.read()
    plans = [(o.results, *plan) for o in origins for plan in read_plans(o.results, o.results.plan_names())]
    refuse_newer_format(target.results)
    with target.results.first_write():
        target.results.staging.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.results.staging) as staging:
        for origin in origins:
            merged.damaged += origin.damaged
            wanted = _wanted(origin, target, merged)
            for job, runs in groupby(sorted(wanted, key=lambda run: run.folder), key=lambda run: run.folder.parent):
                _copy_job(job, list(runs), target, Path(staging))
        for folder, name, plan in plans:
            if (scores := plan.get("scores")) and not copy_evaluations(folder, scores, target.results, Path(staging)):
                merged.damaged.append(folder.imports / scores)
                continue
            if not (target.results.plans / f"{name}.json").exists():
                draft = shutil.copyfile(folder.plans / f"{name}.json", Path(staging, f"{name}.json"))
                publish(draft, target.results.plans / draft.name)
                merged.imports_added += bool(scores)
    with suppress(Unavailable):  # queries answer from the records meanwhile
        update_database(target.results)
    return merged


def _wanted(origin: Records, target: Records, merged: Merged) -> list[Stored]:
    """A test goes only where its training is the same, since it scored that policy."""
    wanted, agreed = [], set()
    for run in sorted(origin.latest.values(), key=lambda run: bool(run.record.tested)):
        record, ours = run.record, target.latest.get(run.record.run_id)
        if record.tested and record.tested not in agreed:
            continue
        if ours is None or (ours.record.error and not record.error):
            wanted.append(run)
        elif record.error or _same_numbers(run, ours):
            merged.present += not record.tested
        else:
            returns = f"final return {record.final_return:g}, against {ours.record.final_return:g} here"
            merged.conflicts.append(f"{run.folder}: its numbers differ from {ours.folder} ({returns})")
            continue
        agreed |= set() if record.error else {record.run_id}
    merged.added += sum(not run.record.tested for run in wanted)
    merged.tests_added += sum(bool(run.record.tested) for run in wanted)
    return wanted


def _same_numbers(one: Stored, other: Stored) -> bool:
    if one.record.checksum == other.record.checksum:
        return True
    ours, theirs = (read_evaluations(run.folder)["returns"] for run in (one, other))
    return np.array_equal(ours, theirs, equal_nan=True) and _episodes_checksum(one) == _episodes_checksum(other)


def _episodes_checksum(run: Stored) -> dict[str, int]:
    checksums: dict[str, int] = {}
    for piece in read_pieces(run.folder, "episodes"):
        checksums = {name: zlib.crc32(column.tobytes(), checksums.get(name, 0)) for name, column in piece.items()}
    return checksums


def _copy_job(job: Path, runs: list[Stored], target: Records, staging: Path) -> None:
    """Links are left behind: one could point at any file of the person who merges."""
    name = new_name(after=[target.newest])
    for file in [job / LOG, *(file for run in runs for file in run.folder.rglob("*"))]:
        if file.is_file() and file.resolve() == job.resolve() / file.relative_to(job):
            (copy := staging / name / file.relative_to(job)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    if (staging / name).exists():
        publish(staging / name, target.results.records / name)
        target.read([name])

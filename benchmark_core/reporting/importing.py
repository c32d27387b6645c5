"""`stepmark import`: outside scores, stored as a suite that reports can set beside any other."""

import math
import re
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ..errors import InputError, suggest
from ..identity.fingerprint import digest
from ..plugin.text import printable
from ..store.access import read_results
from ..store.database import Connection, Unavailable, refuse_newer_format, scratch_database
from ..store.folder import ResultsFolder
from ..store.imports import keep_evaluations
from ..store.loading import update_database
from ..store.records import read_plans, save_plan
from .matching import matched
from .score_files import ScoreFile, read_cells
from .score_table import check_scores
from .versions import Versions

_EVALUATIONS = """
    SELECT training_id AS run_id, step, seconds, return AS mean_return, win_rate, capped
    FROM scores JOIN imported_runs USING (algorithm, environment, seed) WHERE step IS NOT NULL ORDER BY run_id, step
"""


@dataclass(frozen=True)
class Imported:
    suite: str
    runs: int
    algorithms: tuple[str, ...]
    environments: tuple[str, ...]
    unmatched: tuple[str, ...]
    """The environments that match none of another stored suite."""
    is_new: bool
    """False if the suite already had these very scores."""


class Details(BaseModel):
    """What a file that a report has written says of each run, beside its scores."""

    observation: str | None = None
    budget: int | None = None
    steps: int | None = None
    plugin: str | None = None
    params: dict[str, Any] | None = None
    environment_plugin: str | None = None
    environment_params: dict[str, Any] | None = None
    settings: dict[str, Any] | None = None
    tuning: str | None = None
    threshold: float | None = None
    reference_low: float | None = None
    reference_high: float | None = None
    fingerprint: str | None = None
    device: str | None = None
    eval_seconds: float | None = None
    error: str | None = None
    stale: bool = False
    provenance: dict[str, Any] = {}


def import_scores(
    file: str | Path, results: str | Path = "results", *, name: str, decimal: str | None = None
) -> Imported:
    """Store the scores in a CSV, JSON or Parquet file as the suite `name`. Its earlier scores stay, as `name@1`.

    `decimal` is `point` or `comma`, for a file whose numbers could be read either way.
    """
    folder = ResultsFolder(results)
    plan, is_new = store_scores(Path(file).expanduser(), folder, name, decimal)
    algorithms, environments = (dict.fromkeys(p[key] for p in plan["pairs"]) for key in ("algorithm", "environment"))
    if stepless := dict.fromkeys(pair["algorithm"] for pair in plan["pairs"] if pair["runs"][0]["budget"] is None):
        cure = "add a column step, with the steps that each run took"
        warnings.warn(
            f"{file}: the budgets of {', '.join(stepless)} are unknown, as reports will say; {cure}", stacklevel=1
        )
    unmatched = dict(read_results(folder.root, lambda connection: list(_unmatched(connection, folder, name))))
    for label, cure in unmatched.items():
        warnings.warn(f"{file}: no stored environment matches {label}; {cure}", stacklevel=1)
    runs = sum(len(pair["runs"]) for pair in plan["pairs"])
    return Imported(name, runs, tuple(algorithms), tuple(environments), tuple(unmatched), is_new)


def store_scores(path: Path, results: ResultsFolder, name: str, decimal: str | None = None) -> tuple[dict, bool]:
    """Gives the plan, and whether it is new."""
    if not (name.strip() and name.isprintable()) or re.search(r"@\d+$", name):
        raise InputError(f"--name {name!r}: a name must be visible text on one line, and cannot end in @ and a number")
    refuse_newer_format(results)
    names = results.plan_names()
    if any(plan["suite"] == name and not plan.get("scores") for _, plan in read_plans(results, names)):
        raise InputError(f"--name {name}: {results.root} holds a trained suite of that name; choose another")
    with tempfile.TemporaryDirectory() as scratch, closing(scratch_database()) as connection:
        file = read_cells(connection, path, Path(scratch))
        check_scores(connection, file, decimal)
        connection.execute(Path(__file__).with_name("imported_runs.sql").read_text(encoding="utf-8"))
        plan = _plan(connection, file, name)
        with results.first_write():
            results.staging.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=results.staging) as staging:
                plan["scores"] = keep_evaluations(results, connection.sql(_EVALUATIONS), Path(staging))
                save_plan(results, plan, Path(staging))
    with suppress(Unavailable):  # queries answer from the folder meanwhile
        update_database(results)
    return plan, results.plan_names() != names


def _plan(connection: Connection, file: ScoreFile, name: str) -> dict[str, Any]:
    table = connection.table("imported_runs")
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()]
    pairs = [
        {"algorithm": algorithm, "environment": environment, "runs": list(map(partial(_run, file, name), runs))}
        for (algorithm, environment), runs in groupby(rows, lambda row: (row["algorithm"], row["environment"]))
    ]
    scores = digest(sorted(row["training_id"] for row in rows))
    text = f"# Imported from {printable(file.path.name)}. Its scores have the hash {scores}.\n"
    return {"suite": name, "file": None, "baseline": None, "suite_text": text, "is_tuning": False, "pairs": pairs}


def _run(file: ScoreFile, suite: str, row: dict[str, Any]) -> dict[str, Any]:
    """The columns of its planned run and of its record."""
    try:
        details = Details.model_validate_json(row["details"] or "{}").model_dump(exclude_none=True)
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"{file.path}: its stepmark_details are damaged ({cause}); delete that column") from None
    run = {key: row[key] for key in ("seed", "training_id", "budget", "steps", "train_seconds")} | details
    run |= {"run_id": digest([suite, row["training_id"]]), "resumes": 0, "dropped_episodes": 0}
    if "error" in run or not math.isfinite(row["final_return"]):
        return {"error": f"the file gives the final return {row['final_return']}", "status": "failed"} | run
    wins = {"final_win_rate": row["final_win_rate"], "has_wins": row["final_win_rate"] is not None}
    return run | wins | {"status": "completed", "final_return": row["final_return"]}


def _unmatched(connection: Connection, results: ResultsFolder, name: str) -> Iterator[tuple[str, str]]:
    """Each with its cure. There are none if there is no other suite yet."""
    environments = {
        suite: list(dict.fromkeys(pair.environment for pair in version.pairs(connection)))
        for suite, version in Versions(connection, results.root, {}).current.items()
    }
    own = environments.pop(name)
    found = {each for others in environments.values() for m in matched([*others, *own]) if len(m) > 1 for each in m}
    known = {text for others in environments.values() for each in others for text in (each.label, each.id)}
    for label in (each.label for each in own if environments and each not in found):
        is_ambiguous = label.casefold() in map(str.casefold, known)
        yield label, "give it the label of the one that is meant" if is_ambiguous else suggest(label, known)

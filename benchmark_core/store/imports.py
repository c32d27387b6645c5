"""Imported scores. A plan's runs hold what records would, and its `scores` names the file of their evaluations."""

import hashlib
import shutil
from pathlib import Path

from duckdb import DuckDBPyRelation

from .folder import ResultsFolder, publish


def keep_evaluations(results: ResultsFolder, evaluations: DuckDBPyRelation, staging: Path) -> str:
    """Returns the name of the file, which is its checksum."""
    evaluations.write_parquet(str(draft := staging / "evaluations.parquet"), compression="zstd")
    return _keep(draft, results)


def copy_evaluations(source: ResultsFolder, name: str, target: ResultsFolder, staging: Path) -> bool:
    """False if the source's file is missing or damaged."""
    if not is_whole(file := source.imports / name):
        return False
    _keep(Path(shutil.copyfile(file, staging / file.name)), target)
    return True


def is_whole(file: Path) -> bool:
    return file.is_file() and not file.is_symlink() and file.name == _name_of(file)


def _keep(draft: Path, results: ResultsFolder) -> str:
    if not is_whole(kept := results.imports / _name_of(draft)):
        kept.unlink(missing_ok=True)
        publish(draft, kept)
    return kept.name


def _name_of(file: Path) -> str:
    with file.open("rb") as stream:
        return f"{hashlib.file_digest(stream, 'sha256').hexdigest()[:16]}.parquet"

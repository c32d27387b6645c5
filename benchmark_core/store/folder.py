"""The layout of a results folder.

    plans/PLAN.json          each plan that was run; a suite's latest is its current one
    records/JOB/ID/          each attempt at a training or a test; its latest is the one that counts
    imports/HASH.parquet     the evaluations of each plan that was imported
    checkpoints/             of the jobs that have not finished
    staging/                 jobs in running, and locks
    results.duckdb           loaded from the first three

Plans and jobs have names that sort by time, and appear whole or not at all.
"""

import os
import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ..errors import InputError

_STAMP = "%Y%m%dT%H%M%S%f"


class ResultsFolder:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser()
        self.plans = self.root / "plans"
        self.records = self.root / "records"
        self.imports = self.root / "imports"
        self.checkpoints = self.root / "checkpoints"
        self.staging = self.root / "staging"
        self.database = self.root / "results.duckdb"

    @contextmanager
    def first_write(self) -> Iterator[None]:
        """Turns the system's refusal into advice."""
        try:
            yield
        except OSError as error:
            cause = f"cannot keep results here ({error.strerror})"
            raise InputError(f"{self.root}: {cause}; choose another --results") from None

    def plan_names(self) -> list[str]:
        return [name.removesuffix(".json") for name in _names(self.plans) if name.endswith(".json")]

    def job_names(self) -> list[str]:
        return _names(self.records)

    def last_change(self) -> int:
        """When a plan or a job was last added, in nanoseconds."""
        return max((folder.stat().st_mtime_ns for folder in (self.plans, self.records) if folder.exists()), default=0)

    def run_folders(self, job: str) -> list[Path]:
        return [self.records / job / name for name in _names(self.records / job) if "." not in name]


def new_name(after: Iterable[str] = ()) -> str:
    """A unique name that sorts after the others, even if the clock has been set back."""
    now = datetime.now(UTC).replace(tzinfo=None)
    with suppress(ValueError):
        now = max(now, datetime.strptime(max(after).partition("-")[0], _STAMP) + timedelta(microseconds=1))
    return f"{now.strftime(_STAMP)}-{secrets.token_hex(3)}"


def publish(source: Path, target: Path) -> None:
    """Move a finished file or folder into place, once its bytes would survive a power cut."""
    for file in source.rglob("*") if source.is_dir() else [source]:
        if file.is_file():
            with suppress(PermissionError), file.open("r+b") as stream:  # read-only, or held by a scanner
                os.fsync(stream.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    move(source, target)


def move(source: Path, target: Path) -> None:
    """Windows refuses for as long as another program, such as a virus scanner, has one of the files open."""
    deadline = time.monotonic() + (60 if sys.platform == "win32" else 0)
    while True:
        try:
            source.rename(target)
            return
        except PermissionError:
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.05)


def _names(folder: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []

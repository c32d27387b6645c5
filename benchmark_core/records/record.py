"""A run's record: what its folder holds, and how that is written and read.

    run.json     a `Record`
    tables.npz   its episodes, evaluations and metrics
    policy/      what the algorithm saved, and normalize.npz

The runs of a job have their folders side by side, next to the job's log.txt.
"""

import json
import zlib
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from .format import FORMAT_VERSION, check_format
from .settings import Settings
from .tables import TABLES

SUMMARY, POLICY, LOG = "run.json", "policy", "log.txt"


class Record(BaseModel):
    """The first fields are known when the run is planned; the rest say how it went."""

    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")

    format: int = FORMAT_VERSION
    run_id: str = Field(pattern=r"^[0-9a-f]{12}$")
    """The training's id, which SQL calls `training_id`. In format 1, it was also the id of its suite's run."""
    identity: str
    """A hash of the settings and the seed: what stays the same when a plugin's code changes."""
    seed: int
    settings: Settings
    fingerprint: str
    code: dict[str, str]
    """What the fingerprint was made from, to say why a run is stale."""
    tested: str | None = None
    """If this is the record of a test, the id of the training whose policy it scored. It has no policy itself."""

    status: Literal["pending", "completed", "failed"] = "pending"
    device: str = "cpu"
    group_seeds: tuple[int, ...] = ()
    provenance: dict[str, Any] = {}
    steps: int | None = None
    final_return: float | None = None
    final_win_rate: float | None = None
    has_wins: bool = False
    train_seconds: float | None = None
    eval_seconds: float | None = None
    resumes: int = 0
    """How often it went on from a checkpoint."""
    dropped_episodes: int = 0
    """Training episodes that were under way at such a checkpoint, in a game that could not be put back as it was."""
    finished_at: datetime | None = None
    error: str | None = None
    checksum: int | None = None
    """Of tables.npz."""
    policy_checksums: dict[str, int] = {}

    @property
    def environment_code(self) -> dict[str, str]:
        prefix = f"{self.settings.environment}: "
        return {name.removeprefix(prefix): part for name, part in self.code.items() if name.startswith(prefix)}


def write_summary(folder: Path, record: Record) -> None:
    """Call it last. It holds the checksums of the other files, and its own."""
    checksums = {"checksum": _checksum(folder / TABLES), "policy_checksums": _policy_checksums(folder)}
    content = json.loads(record.model_copy(update=checksums).model_dump_json())
    (folder / SUMMARY).write_text(json.dumps(content | {"own_checksum": _own(content)}, indent=1), encoding="utf-8")


def read_summary(folder: Path) -> Record:
    """Raises `ValueError` or `OSError` unless it and the tables are as they were written."""
    content = json.loads((folder / SUMMARY).read_bytes())
    check_format(content["format"], folder / SUMMARY)
    own = content.pop("own_checksum", None)
    record = Record.model_validate(content)
    is_whole = own == _own(content) or (own is None and record.format == 1)
    if not is_whole or record.checksum != _checksum(folder / TABLES) or record.run_id != folder.name:
        raise ValueError(f"{folder} is not as it was written")
    return record


def policy_is_damaged(folder: Path, record: Record) -> bool:
    """A policy that was deleted whole, to save space, is no damage."""
    found = _policy_checksums(folder) if record.policy_checksums else {}
    return bool(found) and not record.policy_checksums.items() <= found.items()


def _policy_checksums(folder: Path) -> dict[str, int]:
    files = (file for file in (folder / POLICY).rglob("*") if file.is_file() and not file.is_symlink())
    return {file.relative_to(folder / POLICY).as_posix(): _checksum(file) for file in sorted(files)}


def _own(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def _checksum(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum

"""A run's record: what its folder holds, and how that is written and read.

    run.json     a `Record`
    tables.npz   a structured array each for its episodes, evaluations and metrics
    policy/      what the algorithm saved, and normalize.npz

The runs of a job have their folders side by side, next to the job's log.txt.
"""

import zlib
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from .format import FORMAT_VERSION
from .settings import Settings

SUMMARY, TABLES, POLICY, LOG = "run.json", "tables.npz", "policy", "log.txt"


class Record(BaseModel):
    """The first fields are known when the run is planned; the rest say how it went."""

    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_inf_nan="constants")

    format: int = FORMAT_VERSION
    run_id: str = Field(pattern=r"^[0-9a-f]{12}$")
    identity: str
    """A hash of the suite's name, the settings and the seed: what stays the same when a plugin's code changes."""
    seed: int
    settings: Settings
    fingerprint: str
    code: dict[str, str]
    """What the fingerprint was made from, to say why a run is stale."""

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
    finished_at: datetime | None = None
    error: str | None = None
    checksum: int | None = None
    """Of tables.npz."""


def checksum(folder: Path) -> int:
    return zlib.crc32((folder / TABLES).read_bytes())


def read_tables(folder: Path) -> dict[str, np.ndarray]:
    with np.load(folder / TABLES) as tables:
        return {name: tables[name] for name in ("episodes", "evaluations", "metrics")}

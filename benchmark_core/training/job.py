"""One job: a group of seeds, trained as one and recorded together."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ..discovery.plugins import Plugins
from ..hardware import GPU_OVERHEAD
from ..identity.fingerprint import Dependency
from ..records.record import Record
from ..records.settings import Settings


@dataclass(frozen=True)
class Job:
    """Pending runs that differ only in their seed."""

    runs: tuple[Record, ...]
    plugins: Plugins = Plugins()  # noqa: RUF009
    labels: tuple[str, str] = ("", "")
    """Of the algorithm and the environment."""
    memory_per_run: int = 0
    gpu_memory_per_run: int = 0
    splits: bool = False
    """Whether its runs have the same numbers in any stack."""
    timeout: float = math.inf
    checkpoint_seconds: float = math.inf
    checkpoints: Path | None = None
    """The folder for them, on the machine that trains."""
    watched: bool = False
    """Whether a plugin wants to hear of its episodes as they end."""
    dependencies: tuple[Dependency, ...] = ()
    libraries: frozenset[str] = frozenset()
    fault: str | None = None
    """As its pair has them."""
    debug: bool = False
    policy: Path | None = None
    """If the job is a test, the saved policy that it scores. Nothing is trained."""
    replayed: Record | None = None
    """That policy's training, if its final evaluation should repeat exactly."""

    @property
    def settings(self) -> Settings:
        return self.runs[0].settings

    @property
    def device(self) -> str:
        return self.runs[0].device

    @property
    def seeds(self) -> list[int]:
        return [run.seed for run in self.runs]

    @property
    def run_ids(self) -> list[str]:
        return [run.run_id for run in self.runs]

    @property
    def memory(self) -> int:
        return self.memory_per_run * len(self.runs)

    @property
    def gpu_memory(self) -> int:
        return GPU_OVERHEAD + self.gpu_memory_per_run * len(self.runs)

    def on(self, device: str) -> "Job":
        return replace(self, runs=tuple(run.model_copy(update={"device": device}) for run in self.runs))

    def without(self, run_ids: Collection[str]) -> "Job":
        return replace(self, runs=tuple(run for run in self.runs if run.run_id not in run_ids))

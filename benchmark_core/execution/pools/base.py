"""The interface of a pool: a place where jobs run."""

from abc import ABC, abstractmethod
from pathlib import Path

from ...hardware import Hardware
from ...planning.plan import Plan
from ...training.checkpoints import Saved
from ...training.job import Job
from ..heartbeat import RunningJob

TICK = 0.2
"""The seconds between looks at the running jobs."""


class Pool(ABC):
    hardware: Hardware
    size: int
    """How many jobs it runs at a time."""
    description: str
    """Such as "on 2 workers"."""

    def prepare(self, plan: Plan) -> None:  # noqa: B027
        """The jobs that follow are of this plan."""

    @abstractmethod
    def place(self, job: Job) -> Job | None:
        """The job as it can start now, or None if it must wait. An idle pool takes any job."""

    @abstractmethod
    def start(self, running: RunningJob) -> None: ...

    @abstractmethod
    def wait(self) -> list[RunningJob]:
        """Wait a tick at most, and return the jobs that have ended. Each one's folder then holds its records."""

    @abstractmethod
    def checkpoints(self, folder: Path) -> list[Saved]:
        """Those on the machines that train. `folder` is where this machine keeps them."""

    @abstractmethod
    def remove_checkpoints(self, running: RunningJob) -> None:
        """The job has trained to its end."""

    def interrupt(self) -> list[RunningJob]:
        """Have the jobs write a last checkpoint, and return any that finished instead. Only `close` may follow."""
        return []

    def close(self) -> None:  # noqa: B027
        """End whatever is still running."""

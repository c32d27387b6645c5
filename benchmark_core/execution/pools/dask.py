"""Running jobs on a Dask cluster. Local plugin files go out with each job, and its records come back as a zip file."""

import threading
import time
import uuid
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import distributed
from distributed.scheduler import KilledWorker

from ...errors import InputError, error_line
from ...hardware import Hardware
from ...planning.plan import Plan
from ...training.checkpoints import Saved
from ...training.job import Job
from ..heartbeat import Heartbeat, RunningJob
from ..progress import Display
from ..work import fail
from . import dask_worker
from .base import TICK, Pool


class ClusterPool(Pool):
    def __init__(self, address: str, display: Display) -> None:
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            cure = "give the address that `dask scheduler` prints, such as tcp://host:8786"
            raise InputError(f"--cluster {address}: no Dask scheduler answers there ({error}); {cure}") from None
        self.description = f"on the cluster at {address}"
        self._address, self._display = address, display
        self._sources: dict[str, bytes] = {}
        self._files: tuple[Path, ...] = ()
        self._running: dict[distributed.Future, RunningJob] = {}
        self._refused: dict[str, str] = {}
        """Why, by the worker's address."""
        self._saved: list[tuple[str, Saved]] = []
        """The checkpoints that there were at first, each after the address of a worker that has it."""
        self._some_done = threading.Event()
        self._topic = f"stepmark-{uuid.uuid4().hex}"
        self._client.subscribe_topic(self._topic, self._hear)

    @cached_property
    def hardware(self) -> Hardware:  # type: ignore[override]
        """The least that the workers have, since any of them may get a job."""
        if not self._workers():
            self._display.note(f"waiting for a worker to join the cluster at {self._address}")
            self._client.wait_for_workers(1)
        replies = self._client.run(dask_worker.survey, on_error="return")
        sound = [reply for reply in replies.values() if isinstance(reply, dict)]
        for address, reply in replies.items():
            if not isinstance(reply, dict):
                self._refuse(address, f"it cannot load Stepmark ({reply})")
            elif reply["version"] != version("stepmark"):
                self._refuse(address, f"it has Stepmark {reply['version']}, not {version('stepmark')}")
        gpus = [size for reply in sound for size in reply["gpus"]]
        return _Cluster(min(reply["memory"] for reply in sound), [min(gpus)] if gpus else [])

    def prepare(self, plan: Plan) -> None:
        """Gather the local plugin files, and the modules beside them or the suite that the plan's code imports."""
        used = {file for pair in plan.pairs_and_tests for file in pair.code.modules.values()} | set(plan.plugins.files)
        homes = list(dict.fromkeys([plan.plugins.folder or Path(), *(file.parent for file in plan.plugins.files)]))
        self._files = tuple(Path(str(homes.index(file.parent)), file.name) for file in plan.plugins.files)
        self._sources = {
            f"{i}/{file.relative_to(home).as_posix()}": file.read_bytes()
            for i, home in enumerate(homes)
            for module in used
            for file in (module, *(folder / "__init__.py" for folder in module.parents))
            if file.is_relative_to(home) and file.is_file() and "site-packages" not in file.relative_to(home).parts
        }

    def place(self, job: Job) -> Job | None:
        """A few more than the cluster can run, so that workers never wait and an adaptive cluster grows."""
        return job if len(self._running) <= 2 * self.size else None

    def start(self, running: RunningJob) -> None:
        holders = [address for address, saved in self._saved if saved.run_ids == running.job.run_ids]
        allowed = [each for each in holders or (self._workers() if self._refused else ()) if each not in self._refused]
        future = self._client.submit(
            dask_worker.train,
            dask_worker.RemoteJob(
                replace(running.job, plugins=replace(running.job.plugins, files=self._files)),
                self._sources,
                self._topic,
                running.folder.name,
                _files_in(running.job.policy) if running.job.policy else {},
            ),
            key=f"stepmark-{uuid.uuid4().hex}",
            workers=allowed or None,
            allow_other_workers=bool(allowed),  # when those are gone; one that was refused refuses again
            resources={"GPU": 1} if running.job.device.startswith("cuda") else None,
        )
        self._running[future] = running
        future.add_done_callback(lambda _: self._some_done.set())

    def wait(self) -> list[RunningJob]:
        if self._client.status != "running":
            raise ConnectionError(f"the cluster at {self._address} is gone")
        self._some_done.wait(TICK)
        self._some_done.clear()
        vars(self).pop("_threads", None)
        return [running for future in list(self._running) if future.done() and (running := self._collect(future))]

    def checkpoints(self, folder: Path) -> list[Saved]:
        replies = self._client.run(dask_worker.checkpoints, on_error="ignore")
        self._saved = [(address, saved) for address, reply in replies.items() for saved in reply]
        return [saved for _, saved in self._saved]

    def remove_checkpoints(self, running: RunningJob) -> None:
        """It takes a call to every worker, which most short jobs can do without."""
        had_one = any(not set(saved.run_ids).isdisjoint(running.job.run_ids) for _, saved in self._saved)
        if had_one or time.monotonic() - running.began > running.job.checkpoint_seconds:
            self._client.run(dask_worker.remove_checkpoints, running.job.run_ids, on_error="ignore")

    def close(self) -> None:
        self._client.close()  # the scheduler then cancels its jobs

    def _collect(self, future: distributed.Future) -> RunningJob | None:
        running = self._running.pop(future)
        try:
            result = future.result()
        except KilledWorker:
            fail(running.job, running.folder, "Several of the cluster's workers died while they ran this job")
            return running
        except distributed.client.FutureCancelledError as error:
            raise ConnectionError(f"the cluster at {self._address} is gone ({error.reason})") from None
        if isinstance(result, dask_worker.Refusal):
            self._refuse(result.worker, result.reason)
            self.start(running)
            return None
        dask_worker.unpack(result, running)
        return running

    def _refuse(self, address: str, reason: str) -> None:
        self._refused[address] = reason = error_line(reason)
        self._display.once(f"warning: the worker at {address} is refused: {reason}", "yellow")
        if not self._workers().keys() - self._refused.keys():
            cure = "install the same Stepmark, plugins and libraries there as here"
            raise InputError(f"--cluster {self._address}: every worker is refused ({reason}); {cure}")

    def _workers(self) -> dict[str, int]:
        """The threads of each."""
        return self._client.nthreads()

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        return sum(self._workers().values())

    def _hear(self, event: tuple[float, Any]) -> None:
        _, (name, heartbeat, news, warning) = event
        for running in list(self._running.values()):
            if running.folder.name == name:
                running.report(heartbeat and Heartbeat(*heartbeat), news, warning)


def _files_in(folder: Path) -> dict[str, bytes]:
    files = (file for file in folder.rglob("*") if file.is_file() and not file.is_symlink())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


class _Cluster(Hardware):
    def __init__(self, memory: int, gpus: list[int]) -> None:
        self.memory, self.gpus = memory, gpus

    def has_gpu(self) -> bool:
        return bool(self.gpus)

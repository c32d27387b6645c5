"""What runs on a Dask worker: one job, in a process of its own, looked after as on any machine."""

import io
import shutil
import tempfile
import threading
import zipfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import distributed
import platformdirs

from ...hardware import Hardware
from ...training.checkpoints import Saved, remove, saved_in
from ...training.job import Job
from ..heartbeat import HEARTBEAT, NEWS, RunningJob
from ..work import OtherCode
from .local import LocalPool

_thread = threading.local()


@dataclass(frozen=True)
class RemoteJob:
    job: Job
    sources: Mapping[str, bytes]
    """The local plugin files and their helper modules, by a relative path. The suite's folder is `0`."""
    topic: str
    """Where the command listens. Each command has its own."""
    name: str
    policy: Mapping[str, bytes]
    """The files of the one that it tests, if it is a test."""


@dataclass(frozen=True)
class Refusal:
    worker: str
    reason: str


def survey(dask_worker: Any) -> dict[str, Any]:
    hardware = Hardware()
    offers_gpu = dask_worker.state.total_resources.get("GPU") and hardware.has_gpu()
    return {"version": version("stepmark"), "memory": hardware.memory, "gpus": hardware.gpus if offers_gpu else []}


def checkpoints() -> list[Saved]:
    return list(saved_in(_checkpoint_folder()).values())


def remove_checkpoints(run_ids: Collection[str]) -> None:
    remove(_checkpoint_folder(), run_ids)


def _checkpoint_folder() -> Path:
    """Dask deletes a worker's own folder when the worker ends."""
    return platformdirs.user_cache_path("stepmark") / "checkpoints"


def train(remote: RemoteJob) -> bytes | Refusal:
    dask_worker, key = distributed.get_worker(), distributed.worker.thread_state.key
    if getattr(_thread, "topic", None) != remote.topic:  # another command: its helper modules may differ
        if hasattr(_thread, "pool"):
            _thread.pool.close()
        _thread.topic, _thread.pool = remote.topic, _CommandPool(remote, Path(dask_worker.local_directory))
    pool: _CommandPool = _thread.pool
    files = tuple(pool.folder / file for file in remote.job.plugins.files)
    plugins = replace(remote.job.plugins, files=files, folder=pool.folder / "0")
    job = replace(remote.job, plugins=plugins, checkpoints=remote.job.checkpoints and _checkpoint_folder())
    if job.policy:
        job = replace(job, policy=_written(remote.policy, pool.folder))
    running = RunningJob(job, Path(tempfile.mkdtemp(dir=pool.folder)))
    pool.start(running)
    while not pool.wait():
        if getattr(dask_worker.state.tasks.get(key), "state", "cancelled") == "cancelled":
            pool.interrupt()
            pool.close()
            del _thread.topic
            return b""
        event = [remote.name, list(running.heartbeat() or ()), running.news(), running.warning()]
        dask_worker.log_event(remote.topic, event)
    result = Refusal(dask_worker.address, pool.refusals.pop()) if pool.refusals else _pack(running)
    for folder in filter(None, (running.folder, job.policy)):
        shutil.rmtree(folder, ignore_errors=True)
    return result


def _written(files: Mapping[str, bytes], parent: Path) -> Path:
    """A new folder that holds them."""
    folder = Path(tempfile.mkdtemp(prefix="stepmark-", dir=parent))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


class _CommandPool(LocalPool):
    """A worker and a copy of one command's plugin files, kept from job to job."""

    def __init__(self, remote: RemoteJob, scratch: Path) -> None:
        super().__init__(1, Hardware())
        self.refusals: list[str] = []
        self.folder = _written(remote.sources, scratch)

    def refused(self, running: RunningJob, error: OtherCode) -> None:
        self.refusals.append(str(error))

    def close(self) -> None:
        super().close()
        shutil.rmtree(self.folder, ignore_errors=True)


def _pack(running: RunningJob) -> bytes:
    last_news, warning = running.news(), running.warning()
    running.tidy()
    running.report(None, last_news, warning)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in running.folder.rglob("*"):
            archive.write(file, file.relative_to(running.folder))
    return content.getvalue()


def unpack(content: bytes, running: RunningJob) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        archive.extractall(running.folder, [name for name in archive.namelist() if name not in (NEWS, HEARTBEAT)])
        if NEWS in archive.namelist():
            with (running.folder / NEWS).open("ab") as stream:
                stream.write(archive.read(NEWS))

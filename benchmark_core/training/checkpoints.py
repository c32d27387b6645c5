"""Checkpoints on disk. Each job has a folder for its own:

    job.json           a `Saved`
    STEPS-SIGNATURE    the checkpoint, which replaces the one before only once it is whole

A checkpoint is a pickle, which can run code. So it is signed with a key of this user's, and read only if that fits.
"""

import hashlib
import hmac
import json
import os
import pickle
import secrets
import shutil
import sys
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, NamedTuple

import cloudpickle
import platformdirs
from filelock import FileLock

from ..identity.fingerprint import digest
from .job import Job

_ABOUT, _PARTIAL = "job.json", "partial-"


class Saved(NamedTuple):
    """What a checkpoint is of."""

    run_ids: list[str]
    identities: list[str]
    seeds: list[int]
    device: str
    author: str
    """Stands for the key that signed it, and for Stepmark's version."""
    steps: int = 0


def saved_in(root: Path) -> dict[Path, Saved]:
    """Each job's folder, with 0 steps if it holds no whole checkpoint of this user's."""
    found = {}
    for folder in sorted(root.glob("*")):
        with suppress(OSError, ValueError, TypeError):
            saved = Saved(**json.loads((folder / _ABOUT).read_bytes()))
            usable = _checkpoints(folder) if saved.author == _author() else []
            found[folder] = saved._replace(steps=max(map(_steps_of, usable), default=0))
    return found


def remove(root: Path, run_ids: Collection[str]) -> None:
    """Those that are of these runs alone. One of other code stays, as that code may be run again."""
    for folder, saved in saved_in(root).items():
        if set(saved.run_ids) <= set(run_ids):
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                root.rmdir()


class CheckpointFile:
    def __init__(self, root: Path, job: Job, warn: Callable[[str], None]) -> None:
        self._root, self._job, self._warn = root, job, warn
        self._sealing: threading.Thread | None = None

    @property
    def folder(self) -> Path:
        return self._root / digest([self._job.run_ids, self._job.device, _author()])

    def write(self, steps: int, dump: Callable[[IO[bytes]], None]) -> None:
        """Training may go on as soon as this returns. A thread sees the checkpoint safely onto the disk."""
        began = time.monotonic()
        self.wait()
        job, folder = self._job, self.folder
        folder.mkdir(parents=True, exist_ok=True)
        for leftover in folder.glob(f"{_PARTIAL}*"):
            leftover.unlink()
        if not _checkpoints(folder):
            about = Saved(job.run_ids, [run.identity for run in job.runs], job.seeds, job.device, _author())
            (folder / _ABOUT).write_text(json.dumps(about._asdict()), encoding="utf-8")
        partial = folder / f"{_PARTIAL}{secrets.token_hex(4)}"
        try:
            with partial.open("wb") as stream:
                dump(stream)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
        self._sealing = threading.Thread(
            target=self._seal, args=(partial, steps, time.monotonic() - began), daemon=True
        )
        self._sealing.start()

    def wait(self) -> None:
        if self._sealing:
            self._sealing.join()

    def newest(self) -> IO[bytes] | None:
        """The latest checkpoint that is as it was written, opened."""
        for file in sorted(_checkpoints(self.folder) if self._root.exists() else [], key=_steps_of, reverse=True):
            if file.name == _name_of(file, _steps_of(file)):
                return file.open("rb")
            self._warn(f"its checkpoint at step {_steps_of(file):,} is damaged, and is not used")
            file.unlink()
        return None

    def _seal(self, partial: Path, steps: int, pause: float) -> None:
        try:
            with partial.open("r+b") as stream:
                os.fsync(stream.fileno())
            sealed = partial.replace(partial.with_name(_name_of(partial, steps)))
            for older in set(_checkpoints(sealed.parent)) - {sealed}:
                older.unlink()
            cost = f"{sealed.stat().st_size:,} bytes, a pause of {pause:.3f} s, and {time.thread_time():.3f} s to seal"
            print(f"Checkpoint at step {steps:,}: {cost}", file=sys.stderr)
        except OSError as error:
            self._warn(f"a checkpoint could not be written ({error.strerror})")
            with suppress(OSError):
                partial.unlink()


def _checkpoints(folder: Path) -> list[Path]:
    return list(folder.glob("[0-9]*-*"))


def _steps_of(file: Path) -> int:
    return int(file.name.partition("-")[0])


def _name_of(file: Path, steps: int) -> str:
    """The signature also covers the folder's name, and so the runs."""
    with file.open("rb") as stream:
        signer = hmac.new(_key(), f"{file.parent.name} {steps}".encode(), "sha256")
        return f"{steps}-{hashlib.file_digest(stream, lambda: signer).hexdigest()[:32]}"


def _author() -> str:
    return digest([hashlib.sha256(_key()).hexdigest(), version("stepmark")])


def _key() -> bytes:
    file = platformdirs.user_state_path("stepmark", ensure_exists=True) / "checkpoint-key"
    with FileLock(file.with_suffix(".lock")):
        file.touch(mode=0o600)
        if not file.read_bytes():
            file.write_bytes(secrets.token_bytes(32))
        return file.read_bytes()


class Pickler(cloudpickle.Pickler):
    """It writes arrays and tensors straight from their own memory, so a replay buffer is never held twice."""

    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, protocol=pickle.HIGHEST_PROTOCOL)

    def reducer_override(self, value: Any) -> Any:
        if (torch := sys.modules.get("torch")) and type(value) is torch.Tensor and not value.requires_grad:
            with suppress(TypeError, RuntimeError):  # numpy has no such dtype or layout
                if value.is_contiguous():
                    return _tensor, (value.cpu().numpy(), str(value.device))
        return super().reducer_override(value)


def _tensor(array: Any, device: str) -> Any:
    """A small one is copied, to be aligned in memory as torch's kernels had it."""
    import torch

    return torch.from_numpy(array).to(device, copy=array.nbytes < 50_000_000)

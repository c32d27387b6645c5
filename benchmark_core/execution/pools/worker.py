"""What a worker process does with a job."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from ...discovery.registry import Registry
from ...errors import traceback_of
from ...identity.codebase import Codebase, is_part_of
from ...identity.fingerprint import Code
from ...records.record import LOG
from ...training.job import Job
from ...training.trainer import Trainer
from ..heartbeat import beating
from ..processes import THREADS
from ..provenance import complete


class OtherCode(Exception):
    """The worker's plugins are not those that the job was planned with."""


def work(job: Job, folder: Path) -> None:
    """Train a job, and leave its records and its log in the folder."""
    with _output_to(folder / LOG):
        train(job, folder)


def train(job: Job, folder: Path) -> None:
    if job.fault:
        fail(job, folder, job.fault)
        return
    try:
        registry, code = prepare(job)
    except Exception as error:
        raise OtherCode(traceback_of(error)) from None
    if not is_part_of(code.parts, job.runs[0].code):
        raise OtherCode("its plugins' code is not what the suite was planned with")
    trainer = Trainer(replace(job, runs=tuple(map(complete, job.runs))), list(code.modules))
    with beating(trainer, folder):
        trainer.train(registry, folder)


def fail(job: Job, folder: Path, error: str) -> None:
    """Record a job that could not record itself."""
    trainer = Trainer(job)
    trainer.fail(error)
    trainer.write(folder)


def prepare(job: Job) -> tuple[Registry, Code]:
    """Load a job's plugins and libraries."""
    registry = Registry(job.plugin_files, job.plugin_classes)  # anew, so that a local plugin's globals start afresh
    code = Codebase(registry).behind(job.settings, job.dependencies)
    load_libraries(code.libraries | code.modules.keys(), job.device)
    return registry, code


def load_libraries(libraries: set[str], device: str) -> None:
    for library in sorted(libraries):  # now, since a generator can only be seeded once its module is imported
        with suppress(Exception):
            import_module(library)
    if device != "cpu":
        import_module("torch")
    if torch := sys.modules.get("torch"):  # an earlier job's plugin may have changed these
        torch.set_num_threads(THREADS)
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)
        if device != "cpu":
            torch.use_deterministic_algorithms(True, warn_only=True)


@contextmanager
def _output_to(log: Path) -> Iterator[None]:
    """By file descriptor, which also catches C libraries and child processes."""
    with log.open("ab") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)
    try:
        yield
    finally:  # Windows cannot move a folder while a file in it is open
        with Path(os.devnull).open("ab") as nowhere:
            for descriptor in (1, 2):
                os.dup2(nowhere.fileno(), descriptor)

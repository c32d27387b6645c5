"""What a job's process does."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..discovery.plugins import import_all, installed, slow_modules
from ..discovery.registry import Registry
from ..errors import traceback_of
from ..identity.codebase import Codebase, is_part_of
from ..identity.fingerprint import Code, code_of
from ..records.record import LOG, Record
from ..records.settings import Handling, Settings
from ..training.job import Job
from ..training.trainer import Trainer
from .heartbeat import beating
from .provenance import complete, of_machine
from .tester import test_policy


class OtherCode(Exception):
    """The worker's plugins are not those that the job was planned with."""


def work(job: Job, folder: Path) -> None:
    """Train or test, and leave its records and its log in the folder."""
    if not job.debug:
        _send_output_to(folder / LOG)
    if job.fault:
        return fail(job, folder, job.fault)
    try:
        registry, code = load_code(job)
    except Exception as error:
        raise OtherCode(traceback_of(error)) from None
    if not is_part_of(code.parts, job.runs[0].code):
        raise OtherCode("its plugins' code is not what the suite was planned with")
    job = replace(job, runs=tuple(complete(run, code.versions) for run in job.runs))
    if job.policy:
        return test_policy(job, registry, list(code.modules), folder)
    trainer = Trainer(job, list(code.modules), folder)
    with beating(trainer, folder):
        trainer.train(registry)


def fail(job: Job, folder: Path, error: str) -> None:
    """Record a job that could not record itself."""
    trainer = Trainer(job, folder=folder)
    trainer.fail(error)
    trainer.write()


def load_code(job: Job) -> tuple[Registry, Code]:
    """Import a job's plugins and libraries now, since a generator can be seeded only once its module is imported."""
    registry = job.plugins.load()
    code = Codebase(registry).behind(job.settings, job.dependencies)
    import_all(sorted(code.libraries | code.modules.keys()))
    if job.device != "cpu":
        repeat_on_gpus()
    return registry, code


def repeat_on_gpus() -> None:
    """Have torch choose kernels that give the same numbers each time."""
    import torch

    torch.set_deterministic_debug_mode("warn")  # as use_deterministic_algorithms, which takes a second of imports
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


def preload_for(job: Job) -> Callable[[], None]:
    return partial(_preload, slow_modules(job.libraries), job.settings.algorithm, job.settings.environment)


def _preload(modules: tuple[str, ...], algorithm: str, environment: str) -> None:
    """Do once what each job would repeat: imports, pydantic's schemas, and reading the installed plugins' source."""
    import_all([*modules, "encodings.cp437", "numpy.ma"])  # zipfile and numpy would import those in every job
    of_machine()
    for model in (Record, Settings, Handling):
        model.model_rebuild()
    registry = installed()
    for catalogue, name in ((registry.algorithms, algorithm), (registry.environments, environment)):
        with suppress(Exception):  # it is a local plugin, or its job will say what is wrong
            code_of(catalogue[name], siblings=registry.classes)
            catalogue[name].Params.model_rebuild()


def _send_output_to(log: Path) -> None:
    """By file descriptor, which also catches C libraries and child processes."""
    with log.open("ab") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)

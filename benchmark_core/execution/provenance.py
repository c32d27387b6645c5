"""What a run records of the circumstances in which it was trained."""

import platform
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from ..hardware import Hardware
from ..processes.worker import THREADS
from ..records.record import Record

_PACKAGES = ("stepmark", "numpy", "gymnasium", "torch")


def of_suite(file: Path, text: str) -> dict[str, Any]:
    """The part that the command knows. The commit is of the repository that holds the suite, if one does."""
    command, commit = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"], ""
    with suppress(OSError, subprocess.SubprocessError):
        commit = subprocess.run(command, cwd=file.parent, capture_output=True, text=True, timeout=10).stdout.strip()
    return {"git_commit": commit or None, "suite_text": text}


def complete(run: Record, versions: dict[str, str]) -> Record:
    """Add the part that the worker knows: its machine, and the versions of its libraries."""
    wrapped = {name.replace("_", "-"): version for name, version in versions.items()}
    gpu = sys.modules["torch"].cuda.get_device_name(run.device) if run.device.startswith("cuda") else None
    provenance = of_machine() | {"packages": of_machine()["packages"] | wrapped, "gpu": gpu} | run.provenance
    return run.model_copy(update={"provenance": provenance})


@cache
def of_machine() -> dict[str, Any]:
    packages, hardware = {}, Hardware()
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            packages[name] = metadata.version(name)
    return {
        "packages": packages,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "cpu": hardware.cpu,
        "cores": hardware.cores,
        "threads": THREADS,
    }

"""What a run records of the circumstances in which it was trained."""

import platform
import subprocess
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from ..hardware import Hardware
from ..training.record import Record

THREADS = 1
"""Of each job, always: torch sums differently on one thread and on two, and cores are better spent on more jobs."""
_PACKAGES = ("stepmark", "numpy", "gymnasium", "torch", "stable-baselines3", "sb3-contrib")


def gather(suite_file: Path, suite_text: str, hardware: Hardware) -> dict[str, Any]:
    packages = {}
    for name in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            packages[name] = metadata.version(name)
    return {
        "packages": packages,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "cpu": hardware.cpu,
        "cores": hardware.cores,
        "gpu": None,
        "threads": THREADS,
        "git_commit": _commit(suite_file.parent),
        "suite_text": suite_text,
    }


def complete(run: Record) -> Record:
    """Add what only the worker knows: its GPU, and the versions of the libraries that the plugins wrap."""
    wrapped = {name.rpartition(": ")[2].replace("_", "-"): part for name, part in run.code.items() if "." in part}
    provenance = run.provenance | {"packages": run.provenance.get("packages", {}) | wrapped}
    if run.device.startswith("cuda"):
        provenance["gpu"] = sys.modules["torch"].cuda.get_device_name(run.device)
    return run.model_copy(update={"provenance": provenance})


def _commit(folder: Path) -> str | None:
    """Of the repository that holds the suite, if one does."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=10).stdout.strip() or None
    return None

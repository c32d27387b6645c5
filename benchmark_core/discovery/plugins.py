"""A suite's own plugins, in the form in which they travel to fresh processes, and what those import ahead."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from ..processes.worker import Sealed
from .registry import Registry

_FORK_SAFE = {
    "torch": ("torch",),
    "torch.optim": ("torch._dynamo",),  # its first optimiser imports that, which takes as long again as torch
    "stable_baselines3": ("torch._dynamo", "stable_baselines3"),
    "sb3_contrib": ("torch._dynamo", "sb3_contrib"),
}
"""Slow libraries whose import is known to change nothing for other jobs. Any other is imported anew by each."""


@dataclass(frozen=True)
class Plugins:
    files: tuple[Path, ...] = ()
    classes: Sealed[list[type]] | None = None
    """Those that were handed over in Python."""
    folder: Path | None = None
    """The suite's. A module in it can be named wherever an import path stands."""
    ids: Sealed[dict[str, Any]] | None = None
    """What the calling script or notebook has registered with Gymnasium, of the ids that the suite names."""

    def load(self) -> Registry:
        if self.folder and str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        if self.ids:
            import_module("gymnasium").registry.update(self.ids.open())
        return (
            Registry(self.files, self.classes.open() if self.classes else ())
            if self.files or self.classes
            else installed()
        )


@cache
def installed() -> Registry:
    """Only for a fresh process or its server, which end before anything else can be installed."""
    return Registry()


def registered_here(names: Iterable[str]) -> Sealed[dict[str, Any]] | None:
    registry = getattr(sys.modules.get("gymnasium"), "registry", {})
    specs = {name: registry[name] for name in names if name in registry}
    own = {name: spec for name, spec in specs.items() if getattr(spec.entry_point, "__module__", "") == "__main__"}
    return Sealed(own) if own else None


def slow_modules(libraries: Iterable[str]) -> tuple[str, ...]:
    """What is worth importing ahead, for code that uses these libraries."""
    return tuple(module for library in sorted(libraries) for module in _FORK_SAFE.get(library, ()))


def import_all(modules: Iterable[str]) -> None:
    for module in modules:
        with suppress(Exception):  # the code that needs it will say so
            import_module(module)

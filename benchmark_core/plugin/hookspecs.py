"""The whole extension contract.

A plugin is a module with some of these functions, each marked `@hookimpl`. Stepmark finds it through the `stepmark`
entry-point group, or under a suite's `plugins:`. Every command and every worker calls the `register_*` hooks, so they
should be quick and import nothing heavy.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from .algorithm import BaseAlgorithm
    from .environment import Environment
    from .report import ReportAnalysis, ReportFormat, ReportSection
    from .watcher import Watcher

hookspec = pluggy.HookspecMarker("stepmark")
hookimpl = pluggy.HookimplMarker("stepmark")


@hookspec
def register_algorithms() -> "Iterable[type[BaseAlgorithm]]":
    """Return subclasses of `Algorithm` or `VectorAlgorithm`, which suites then name by their `name`."""
    return ()


@hookspec
def register_environments() -> "Iterable[type[Environment]]":
    """Return subclasses of `Environment`, which suites then name by their `name`."""
    return ()


@hookspec
def register_suites() -> Iterable[Path]:
    """Return suite files, which commands then take by their stem."""
    return ()


@hookspec
def register_reports() -> "Iterable[type[ReportFormat | ReportSection | ReportAnalysis]]":
    """Return subclasses of `ReportFormat`, for `stepmark report --format`, or `ReportSection`, for every report."""
    return ()


@hookspec
def register_watchers() -> "Iterable[type[Watcher]]":
    """Return subclasses of `Watcher`, which hear when a run starts, what it records as it goes, and how it ends."""
    return ()

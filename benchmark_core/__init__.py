"""Stepmark's public API: the names that plugins and programs import.

Each is loaded on first use, so that a command pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import dry_run as dry_run
    from .api import run as run
    from .api import validate as validate
    from .checks.check import assert_conforms as assert_conforms
    from .checks.check import check as check
    from .checks.result import CheckResult as CheckResult
    from .discovery.listing import describe as describe
    from .discovery.listing import list_plugins as list_plugins
    from .errors import InputError as InputError
    from .plugin.algorithm import Algorithm as Algorithm
    from .plugin.algorithm import Batch as Batch
    from .plugin.algorithm import Needs as Needs
    from .plugin.algorithm import Run as Run
    from .plugin.algorithm import Task as Task
    from .plugin.algorithm import VectorAlgorithm as VectorAlgorithm
    from .plugin.environment import Environment as Environment
    from .plugin.environment import Reference as Reference
    from .plugin.hookspecs import hookimpl as hookimpl
    from .plugin.lanes import EnvLanes as EnvLanes
    from .plugin.lanes import Lanes as Lanes
    from .plugin.lanes import Step as Step
    from .plugin.params import Count as Count
    from .plugin.params import Params as Params
    from .plugin.params import Range as Range
    from .plugin.params import Schedule as Schedule
    from .plugin.report import ReportAnalysis as ReportAnalysis
    from .plugin.report import ReportFormat as ReportFormat
    from .plugin.report import ReportSection as ReportSection
    from .plugin.spaces import is_image as is_image
    from .plugin.text import not_a_formula as not_a_formula
    from .plugin.text import printable as printable
    from .plugin.watcher import News as News
    from .plugin.watcher import WatchedRun as WatchedRun
    from .plugin.watcher import Watcher as Watcher
    from .policies.play import play as play
    from .reporting.model import Aggregate as Aggregate
    from .reporting.model import Comparison as Comparison
    from .reporting.model import Curve as Curve
    from .reporting.model import Estimate as Estimate
    from .reporting.model import Outcome as Outcome
    from .reporting.model import Report as Report
    from .reporting.model import RunResult as RunResult
    from .reporting.model import Scale as Scale
    from .reporting.model import Standing as Standing
    from .reporting.model import Table as Table
    from .reporting.model import Verdict as Verdict
    from .reporting.reporter import report as report
    from .store.merging import merge as merge
    from .store.queries import sql as sql
    from .suite.schema import schema as schema
    from .tuning.tune import tune as tune

_MODULES = {
    ".api": ["dry_run", "run", "validate"],
    ".discovery.listing": ["describe", "list_plugins"],
    ".checks.check": ["assert_conforms", "check"],
    ".checks.result": ["CheckResult"],
    ".errors": ["InputError"],
    ".policies.play": ["play"],
    ".tuning.tune": ["tune"],
    ".plugin.algorithm": ["Algorithm", "Batch", "Needs", "Run", "Task", "VectorAlgorithm"],
    ".plugin.environment": ["Environment", "Reference"],
    ".reporting.model": [
        "Aggregate",
        "Comparison",
        "Curve",
        "Estimate",
        "Outcome",
        "Report",
        "RunResult",
        "Scale",
        "Standing",
        "Table",
        "Verdict",
    ],
    ".plugin.hookspecs": ["hookimpl"],
    ".plugin.lanes": ["EnvLanes", "Lanes", "Step"],
    ".plugin.params": ["Count", "Params", "Range", "Schedule"],
    ".plugin.report": ["ReportAnalysis", "ReportFormat", "ReportSection"],
    ".plugin.spaces": ["is_image"],
    ".plugin.text": ["not_a_formula", "printable"],
    ".plugin.watcher": ["News", "WatchedRun", "Watcher"],
    ".store.merging": ["merge"],
    ".reporting.reporter": ["report"],
    ".store.queries": ["sql"],
    ".suite.schema": ["schema"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOME[name], __name__), name)


def __dir__() -> list[str]:
    return __all__

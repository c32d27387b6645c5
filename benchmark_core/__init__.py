"""Stepmark's public API: the names that plugins and programs import.

Each is loaded on first use, so that a command pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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
    from .plugin.params import Schedule as Schedule
    from .plugin.spaces import is_image as is_image

_MODULES = {
    ".errors": ["InputError"],
    ".plugin.algorithm": ["Algorithm", "Batch", "Needs", "Run", "Task", "VectorAlgorithm"],
    ".plugin.environment": ["Environment", "Reference"],
    ".plugin.hookspecs": ["hookimpl"],
    ".plugin.lanes": ["EnvLanes", "Lanes", "Step"],
    ".plugin.params": ["Count", "Params", "Schedule"],
    ".plugin.spaces": ["is_image"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOME[name], __name__), name)


def __dir__() -> list[str]:
    return __all__

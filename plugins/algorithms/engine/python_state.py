"""The Python values that a module's code can reach. A replay neither reads nor changes them, so they must not move."""

import dis
import random
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

_LIBRARIES = {"torch", "numpy", "gymnasium", "pydantic", "benchmark_core", *sys.stdlib_module_names} - {"__main__"}
_MODULE_MACHINERY = set(vars(nn.Module())) - {"_modules", "_parameters", "_buffers"}


def python_state(models: list[Any]) -> dict[str, object]:
    """Each value by the path that leads to it: attributes, and the class attributes, globals and closures of code."""
    state: dict[str, object] = {}
    registered = {id(tensor) for model in models for tensor in [*model.parameters(), *model.buffers()]}
    seen: dict[int, object] = {}

    def visit(path: str, value: Any) -> None:
        if isinstance(value, Tensor):
            state[path] = id(value), None if id(value) in registered else value._version
        elif (parts := _parts(value)) is None:
            state[path] = _summary(value)
        elif id(value) not in seen:
            seen[id(value)] = value
            for name, part in parts.items():
                visit(f"{path}.{name}", part)

    for seed, model in enumerate(models):
        visit(f"self{seed or ''}", model)
    return state


def global_generators() -> dict[str, object]:
    """Environments draw from these too, so they can only be compared across a call."""
    return {"random": random.getstate(), "numpy.random": _summary(np.random.mtrand._rand)}


def _parts(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, dict):
        return value
    if isinstance(value, list | tuple | set | deque):
        return dict(enumerate(value))
    if isinstance(value, MethodType | staticmethod | classmethod):
        return {"function": value.__func__, "self": getattr(value, "__self__", None)}
    if isinstance(value, property):
        return {"function": value.fget}
    if isinstance(value, FunctionType):
        return _reached_by(value)
    if isinstance(value, type):
        classes = [each for each in reversed(value.__mro__) if not _is_library(each.__module__)]
        own = [(each, name, part) for each in classes for name, part in vars(each).items()]
        return {f"{each.__name__}.{name}": part for each, name, part in own if name == "__call__" or name[:2] != "__"}
    if isinstance(value, nn.Module):
        hooks = {"hooks": [*value._forward_pre_hooks.values(), *value._forward_hooks.values()]}
        own_parts = {name: part for name, part in vars(value).items() if name not in _MODULE_MACHINERY}
        return own_parts | hooks | {"class": type(value)}
    if isinstance(value, SimpleNamespace | Optimizer | LRScheduler) or not _is_library(type(value).__module__):
        slots = {name: getattr(value, name, None) for name in getattr(value, "__slots__", ())}
        return getattr(value, "__dict__", {}) | slots | {"class": type(value)}
    return None


def _reached_by(function: FunctionType) -> dict[str, Any]:
    if _is_library(function.__globals__.get("__name__", "")):
        return {"wrapped": getattr(function, "__wrapped__", None)}
    code = function.__code__
    found = {name: function.__globals__[name] for name in _names_in(code, "_GLOBAL") if name in function.__globals__}
    for module in [each for each in found.values() if isinstance(each, ModuleType) and not _is_library(each.__name__)]:
        names = [name for kind in ("_ATTR", "_METHOD") for name in _names_in(code, kind) if name in vars(module)]
        found |= {f"{module.__name__}.{name}": vars(module)[name] for name in names}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is empty until its variable is assigned
            found[name] = cell.cell_contents
    return found | vars(function) | {"defaults": function.__defaults__}


@cache
def _names_in(code: CodeType, kind: str) -> list[str]:
    """The names that its instructions of one kind use, such as LOAD_GLOBAL and STORE_GLOBAL."""
    own = [each.argval for each in dis.get_instructions(code) if each.opname.endswith(kind)]
    return own + [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names_in(inner, kind)]


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _summary(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return hash(value.tobytes())
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if isinstance(value, np.random.RandomState):
        return [_summary(part) for part in value.get_state()]
    if isinstance(value, random.Random):
        return value.getstate()
    if isinstance(value, Iterator):
        return object()  # there is no telling how far it has got, so it equals nothing
    return repr(value)

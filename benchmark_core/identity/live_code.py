"""The code of a class that has no file of its own: one from a notebook, a script or a function's body."""

import dis
import inspect
import sys
from collections.abc import Iterator
from enum import Enum
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from .syntax import FOR_REPORTS, NOT_FOR_TRAINING

_PLAIN = (str, Number, list, tuple, dict, set, PurePath, Enum, np.ndarray)
_HOLDERS = {partial: ("func", "args", "keywords"), MethodType: ("__func__", "__self__")}


def is_live(value: Any) -> bool:
    """Whether it cannot be imported by its name, and so travels to other processes by value."""
    found: Any = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return value.__module__ == "__main__" or found is not value


def _is_from_a_library(cls: type) -> bool:
    file = getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
    in_library = "-packages" in file or cls.__module__.partition(".")[0] in (*sys.stdlib_module_names, "benchmark_core")
    return in_library and cls.__module__ != "__main__"


class LiveCode:
    """Describes a value, and the functions, classes and values that it refers to. Live code counts by its bytecode."""

    def __init__(self, value: Any, home: str | None = None) -> None:
        """With a `home`, only that module's live code is described. Other code counts by its module."""
        self.imports: set[str] = set()
        """The modules that it uses."""
        self._home = home
        self._seen: dict[int, Any] = {}
        self.description = self._describe(value)

    def _describe(self, value: Any) -> Any:
        if isinstance(value, str | bytes | Number | np.generic | PurePath | Enum | range | None):
            return repr(value)
        if isinstance(value, np.ndarray):
            return value.tobytes().hex() if value.dtype != object else value.shape
        if inspect.ismodule(value):
            self.imports.add(value.__name__)
            return value.__name__
        if isinstance(value, set | frozenset):
            return sorted(str(self._describe(item)) for item in value)
        if isinstance(value, dict | list | tuple):
            items = value.items() if isinstance(value, dict) else value
            return [self._describe(item) for item in items] if self._first_sight(value) else None
        if isinstance(value, staticmethod | classmethod | property):
            return self._describe(getattr(value, "fget", None) or getattr(value, "__func__", None))
        if isinstance(value, CodeType):
            return list(self._instructions(value))
        if inspect.isclass(value) or isinstance(value, FunctionType):
            return self._definition(value)
        return self._instance(value)

    def _instance(self, value: Any) -> Any:
        """Of a library's object, such as parsed arguments, only the plain attributes: the rest may be vast."""
        state = getattr(value, "__dict__", {}) if self._first_sight(value) else {}
        if _is_from_a_library(type(value)):
            state = {key: part for key, part in state.items() if isinstance(part, _PLAIN) and key[0] != "_"}
        held = [getattr(value, name, None) for name in _HOLDERS.get(type(value), ("__wrapped__",))]
        return self._describe([type(value), state, held])

    def _own(self, value: Any) -> bool:
        return self._home in (None, value.__module__) and is_live(value)

    def _first_sight(self, value: Any) -> bool:
        if isinstance(value, tuple) or id(value) not in self._seen:
            self._seen[id(value)] = value  # kept alive, so that its id is not given to another
            return True
        return False

    def _definition(self, value: Any) -> Any:
        if hasattr(value, "__wrapped__"):  # a decorator from a library
            return self._describe(value.__wrapped__)
        if not self._own(value):
            self.imports.add(str(value.__module__))
            return value.__qualname__
        if not self._first_sight(value):
            return value.__name__
        if inspect.isclass(value):
            members = {
                k: v
                for k, v in vars(value).items()
                if (
                    k != FOR_REPORTS
                    if isinstance(v, FunctionType)
                    else not (k.startswith(("__", "_abc")) or k in NOT_FOR_TRAINING)
                )
            }
            return [self._describe(value.__bases__), [(k, self._describe(v)) for k, v in sorted(members.items())]]
        used = [value.__globals__[name] for name in _global_names(value.__code__) if name in value.__globals__]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return [
            self._describe(part) for part in (value.__code__, value.__defaults__, value.__kwdefaults__, *used, *closure)
        ]

    def _instructions(self, code: CodeType) -> Iterator[Any]:
        """Without line numbers or docstrings, so that comments and layout do not matter."""
        for instruction in dis.get_instructions(code):
            if instruction.opname == "IMPORT_NAME":
                self.imports.add(instruction.argval)
            yield instruction.opname, self._describe(instruction.argval)


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)

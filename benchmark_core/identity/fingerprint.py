"""What a plugin's code is, so that runs trained by other code can be told apart.

The plugin's source is read, not run, which also finds what it imports only inside functions. Modules of its own
package, and any others outside site-packages, count by their syntax: comments, docstrings and layout do not matter.
An installed library counts by its version.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from ..discovery.imports import locate
from ..discovery.local_files import LOCAL, drop_old_bytecode
from .data import describe_files
from .live_code import LiveCode, is_live
from .syntax import declarations, read_module

Dependency = str | Path | dict[str, Any]
"""A module's name, a file or folder, or plain values."""
_SUFFIXES = (*EXTENSION_SUFFIXES, ".py", ".pyc")
"""In the order in which Python tries them."""
IN_MEMORY = " (in memory)"
GENERAL = {"numpy", "scipy", "torch", "gymnasium", "pydantic", "typing_extensions", "cloudpickle", "platformdirs"}
"""Libraries that plugins are written with, rather than wrap. Upgrading one retrains nothing."""


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


@dataclass
class Code:
    """The code behind one plugin."""

    parts: dict[str, str] = field(default_factory=dict)
    """A hash for each source file and a version for each library, under names that hold no path of this machine."""
    versions: dict[str, str] = field(default_factory=dict)
    """The parts that are versions."""
    libraries: set[str] = field(default_factory=set)
    """Every installed library that it imports."""
    modules: dict[str, Path] = field(default_factory=dict)
    """Its own source files, by their modules' names."""

    @property
    def fingerprint(self) -> str:
        """Without the parts' names, which are only for messages."""
        return digest(sorted(self.parts.values()))

    def __or__(self, other: "Code") -> "Code":
        return Code(**{name: part | vars(other)[name] for name, part in vars(self).items()})


def code_of(
    plugin: type, dependencies: Iterable[Dependency] = (), siblings: Sequence[type] = (), folder: Path | None = None
) -> Code:
    """`siblings` are all the plugins: editing one that merely shares a file with this plugin changes nothing."""
    lineage = [cls for cls in plugin.__mro__ if _is_foreign(cls.__module__.partition(".")[0]) and not is_live(cls)]
    walk = _Walk(lineage, siblings)
    # One file may hold several versions of a plugin, and its hook, which does not count, picks one.
    walk.code.parts["its class"] = digest(plugin.__qualname__)
    if is_live(plugin):
        live = LiveCode(plugin, home=plugin.__module__)
        walk.code.parts[f"{plugin.__name__}{IN_MEMORY}"] = digest(live.description)
        for module in sorted(live.imports):
            walk.visit_import(module)
    for cls in lineage:
        if file := getattr(sys.modules[cls.__module__], "__file__", None):
            walk.visit_file(Path(file), cls.__module__)
    for dependency in dependencies:
        if isinstance(dependency, str):
            walk.visit_import(dependency, declared=True)
        elif isinstance(dependency, Path):
            described = describe_files(dependency, folder)
            walk.add(described[0], digest(described))
        else:
            walk.add("its registration", digest(dependency))
    return walk.code


def check_dependencies(dependencies: Iterable[str | Path]) -> None:
    """One that leads nowhere would let runs go stale unnoticed."""
    for each in dependencies:
        if not (each.exists() if isinstance(each, Path) else locate(each.partition(".")[0])):
            raise ValueError(f"its dependency {each!r} does not exist; give a module as text, and a file as a Path")


def _is_foreign(package: str) -> bool:
    return package not in ("benchmark_core", "__main__") and package not in sys.stdlib_module_names


class _Walk:
    def __init__(self, lineage: Sequence[type], siblings: Sequence[type]) -> None:
        self.code = Code()
        self._homes = {cls.__module__ for cls in lineage}
        self._own = {module.partition(".")[0] for module in self._homes}
        self._others = [cls for cls in siblings if cls not in lineage]
        self._declared = declarations(tuple(siblings))

    def add(self, name: str, part: str) -> None:
        while self.code.parts.setdefault(name, part) != part:  # files in different folders may share a name
            name += "'"

    def visit_import(self, name: str, declared: bool = False) -> bool:
        """Returns whether the name is a module."""
        package, *rest = name.split(".")
        if not _is_foreign(package) or not (roots := locate(package)):
            return False
        if package not in self._own and {"site-packages", "dist-packages"} & set(roots[0].parts):
            self.code.libraries.add(package)
            if declared or package not in GENERAL:
                self.code.parts[package] = self.code.versions[package] = _version(package)
            return True
        for root in roots:
            path = root.joinpath(*rest)
            for file in (str(path), *(f"{path}{stem}{suffix}" for stem in ("/__init__", "") for suffix in _SUFFIXES)):
                if file.endswith(_SUFFIXES) and os.path.isfile(file):  # noqa: PTH113  # every job comes here often
                    self.visit_file(Path(file), name)
                    if rest:  # importing a module runs its package's __init__.py
                        self.visit_import(name.rpartition(".")[0])
                    return True
        return False

    def visit_file(self, file: Path, module: str) -> None:
        if module in self.code.modules:
            return
        self.code.modules[module], is_plugin_file = file, module.startswith(LOCAL)
        imports: list[tuple[str, str | None]] = []
        syntax = hashlib.sha256(content := file.read_bytes()).hexdigest()
        if file.suffix not in (".so", ".pyd", ".pyc"):
            drop_old_bytecode(file)
            others = self._others if is_plugin_file or module in self._homes else ()
            unrelated = frozenset(cls.__name__ for cls in others if cls.__module__ == module)
            syntax, imports = read_module(content, unrelated, self._declared.get(module, frozenset()))
        depth = module.count(".") + (2 if file.name == "__init__.py" else 1)
        # A plugin file may be renamed, but for a module it matters which name has which content.
        self.add("/".join(file.parts[-depth:]), digest([None if is_plugin_file else module, syntax]))
        package = module if file.name == "__init__.py" else module.rpartition(".")[0]
        for source, member in imports:
            if source.startswith(".") and not package:
                continue
            source = resolve_name(source, package)
            if not (member and self.visit_import(f"{source}.{member}")):
                self.visit_import(source)


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # the distribution has another name, which is slow to find
        return " ".join(map(metadata.version, sorted(set(metadata.packages_distributions().get(package, ())))))

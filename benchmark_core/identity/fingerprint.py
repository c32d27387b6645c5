"""What a plugin's code is, so that runs trained by other code can be told apart.

The plugin's source is read, not run, which also finds what it imports only inside functions. Modules of its own
package, and any others outside site-packages, count by their syntax: comments, docstrings and layout do not matter.
An installed library counts by its version.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from ..discovery.imports import imports_in, locate
from .live_code import LiveCode, is_live

Dependency = str | Path | dict[str, Any]
"""A module's name, a file or folder, or plain values."""
IN_MEMORY = " (in memory)"
_GENERAL = {"numpy", "scipy", "torch", "gymnasium", "pydantic", "typing_extensions"}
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
        """Of the contents alone, so that renaming a file changes nothing."""
        return digest(sorted(self.parts.values()))


def code_of(plugin: type | None, dependencies: Iterable[Dependency] = (), siblings: Iterable[type] = ()) -> Code:
    """`siblings` are other plugins: editing one that merely shares a file with this plugin changes nothing."""
    walk = _Walk()
    ancestors = plugin.__mro__ if plugin else ()
    if plugin:  # one file may hold several versions of a plugin, and its hook, which does not count, picks one
        walk.code.parts["its class"] = digest(plugin.__qualname__)
    if plugin and is_live(plugin):
        live = LiveCode(plugin)
        walk.code.parts[f"{plugin.__name__}{IN_MEMORY}"] = digest(live.description)
        for module in sorted(live.imports):
            walk.visit_import(module)
    lineage = [cls for cls in ancestors if _is_foreign(cls.__module__.partition(".")[0]) and not is_live(cls)]
    for cls in lineage:
        unrelated = {other.__name__ for other in siblings if other.__module__ == cls.__module__} - {
            ancestor.__name__ for ancestor in lineage
        }
        walk.visit_plugin_module(cls.__module__, frozenset(unrelated))
    for dependency in dependencies:
        if isinstance(dependency, str):
            walk.visit_import(dependency, declared=True)
        elif isinstance(dependency, Path):
            walk.add(dependency.name, _digest_files(dependency))
        else:
            walk.add("its registered arguments", digest(dependency))
    return walk.code


def check_dependencies(dependencies: Iterable[str | Path]) -> None:
    """One that leads nowhere would let runs go stale unnoticed."""
    for each in dependencies:
        if not (each.exists() if isinstance(each, Path) else locate(each.partition(".")[0])):
            raise ValueError(f"its dependency {each!r} does not exist; give a module as text, and a file as a Path")


def _is_foreign(package: str) -> bool:
    return package not in ("benchmark_core", "__main__") and package not in sys.stdlib_module_names


class _Walk:
    def __init__(self) -> None:
        self.code = Code()
        self._own: set[str] = set()

    def add(self, name: str, part: str) -> None:
        while self.code.parts.setdefault(name, part) != part:  # files in different folders may share a name
            name += "'"

    def visit_plugin_module(self, name: str, unrelated: frozenset[str]) -> None:
        self._own.add(name.partition(".")[0])
        if file := getattr(sys.modules[name], "__file__", None):
            self._visit_file(Path(file), name, unrelated)

    def visit_import(self, name: str, declared: bool = False) -> bool:
        """Returns whether the name is a module."""
        package, *rest = name.split(".")
        if not _is_foreign(package) or not (roots := locate(package)):
            return False
        if package not in self._own and {"site-packages", "dist-packages"} & set(roots[0].parts):
            self.code.libraries.add(package)
            if declared or package not in _GENERAL:
                self.code.parts[package] = self.code.versions[package] = _version(package)
            return True
        for root in roots:
            path = root.joinpath(*rest)
            for file in (path, path / "__init__.py", path.with_name(f"{path.name}.py")):
                if file.suffix == ".py" and file.is_file():
                    self._visit_file(file, name, frozenset())
                    if rest:  # importing a module runs its package's __init__.py
                        self.visit_import(name.rpartition(".")[0])
                    return True
        return False

    def _visit_file(self, file: Path, module: str, unrelated: frozenset[str]) -> None:
        if module in self.code.modules:
            return
        self.code.modules[module] = file
        syntax, imports = _read(file.read_bytes(), unrelated)
        depth = module.count(".") + (2 if file.name == "__init__.py" else 1)
        self.add("/".join(file.parts[-depth:]), syntax)
        package = module if file.name == "__init__.py" else module.rpartition(".")[0]
        for source, member in imports:
            if source.startswith(".") and not package:
                continue
            source = resolve_name(source, package)
            if not (member and self.visit_import(f"{source}.{member}")):
                self.visit_import(source)


@lru_cache(maxsize=1024)
def _read(source: bytes, unrelated: frozenset[str]) -> tuple[str, list[tuple[str, str | None]]]:
    """The hash of a module's syntax, and each module and member that it imports."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # importing it will say so, in the runs that use it
        return hashlib.sha256(source).hexdigest()[:12], []
    tree.body = _without(tree.body, unrelated)
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
    return digest(ast.unparse(tree)), list(imports_in(tree))


def _without(body: list[ast.stmt], unrelated: frozenset[str]) -> list[ast.stmt]:
    """A module's statements, less its hooks and the unrelated plugins that nothing else mentions."""
    body = [s for s in body if not any("hookimpl" in ast.unparse(d) for d in getattr(s, "decorator_list", ()))]
    while True:
        kept = [s for s in body if not (isinstance(s, ast.ClassDef) and s.name in unrelated)]
        mentioned = {node.id for s in kept for node in ast.walk(s) if isinstance(node, ast.Name)}
        if not mentioned & unrelated:
            return kept
        unrelated -= mentioned


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:  # the distribution has another name, which is slow to find
        return " ".join(map(metadata.version, sorted(set(metadata.packages_distributions().get(package, ())))))


def _digest_files(path: Path) -> str:
    hashes = {}
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                hashes[file.relative_to(path).as_posix()] = hashlib.file_digest(stream, "sha256").hexdigest()
    return digest(hashes)

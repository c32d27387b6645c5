"""Importing a local plugin file, so that it can import the helper modules beside it."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType

from .imports import imports_of, locate

LOCAL = "stepmark_local_"
"""How the name of a plugin file's module begins."""


def import_file(file: Path) -> ModuleType:
    file = file.resolve()
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # last, so that a plugin named minigrid.py can import minigrid
    for name in set(_helpers_of(file, file.parent, {file})):
        places = locate(name)
        if places and not any(place.parent.resolve() == file.parent for place in places):
            raise ImportError(f"its module {name} is hidden by {places[0]}; give one of them another name")
    module = ModuleType(f"{LOCAL}{hashlib.sha256(bytes(file)).hexdigest()[:8]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), module.__dict__)
    return module


def _helpers_of(file: Path, folder: Path, seen: set[Path]) -> Iterator[str]:
    """The modules and packages in the folder that the file imports, at any remove."""
    for name in imports_of(file) - {"benchmark_core", *sys.stdlib_module_names}:
        module, package = folder / f"{name}.py", folder / name
        is_package = (package / "__init__.py").is_file() or package.resolve() in map(Path.resolve, locate(name))
        sources = [module] if module.is_file() else sorted(package.rglob("*.py")) if is_package else []
        for source in [source for source in sources if source not in seen]:
            seen.add(source)
            drop_old_bytecode(source)
            yield name
            yield from _helpers_of(source, folder, seen)


def drop_old_bytecode(source: Path) -> None:
    """Python misses an edit that keeps the size and comes within the same second."""
    with suppress(OSError):
        if (cached := Path(cache_from_source(str(source)))).stat().st_mtime_ns <= source.stat().st_mtime_ns:
            cached.unlink()

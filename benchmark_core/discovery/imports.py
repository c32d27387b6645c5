"""Which modules a file imports and where they are, found without running anything."""

import ast
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path


def imports_of(file: Path, at_once: bool = False) -> set[str]:
    """The packages that a file imports anywhere in it, or else `at_once`, as it is imported itself."""
    try:
        body = ast.parse(file.read_bytes()).body
    except (SyntaxError, OSError):  # importing it will say so
        return set()
    statements = [each for each in body if not at_once or isinstance(each, ast.Import | ast.ImportFrom)]
    return {source.partition(".")[0] for each in statements for source, _ in imports_in(each)} - {""}


def imports_in(tree: ast.AST) -> Iterator[tuple[str, str | None]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (("." * node.level + (node.module or ""), alias.name) for alias in node.names)


def locate(package: str) -> list[Path]:
    """The folders of a top-level package, or the file of a top-level module, found without importing it."""
    try:
        spec = find_spec(package)
    except (ImportError, ValueError):  # a local plugin file is a module without a spec
        file = getattr(sys.modules.get(package), "__file__", None)
        return [Path(file)] if file else []
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place) for place in places if place]

"""The part of a module's source that can change a run's numbers."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, get_args

from pydantic import BaseModel

from ..discovery.imports import imports_in

Members = frozenset[tuple[str, str]]
"""Classes by their qualified names, each with the name of a member."""
NOT_FOR_TRAINING = ("search", "check_params", "check_steps")
FOR_REPORTS = "return_bounds"
"""A method of environments."""
_ASIDES = (*NOT_FOR_TRAINING, FOR_REPORTS)
_VOCABULARY = ("benchmark_core", "pydantic", "typing")
"""Importing one more name from these changes nothing until it is used."""


@lru_cache(maxsize=8)
def declarations(plugins: tuple[Any, ...]) -> dict[str, Members]:
    """By module: what plugins declare only for `tune`, `check` and reports; and parameters, which runs record."""
    found = [(cls, name) for plugin in plugins for cls in plugin.__mro__ for name in (*_ASIDES, "Params")]
    for model in _models([plugin.Params for plugin in plugins], set()):
        found += [(model, name) for name, field in model.model_fields.items() if not field.exclude]
    modules: dict[str, set[tuple[str, str]]] = {}
    for cls, name in found:
        modules.setdefault(cls.__module__, set()).add((cls.__qualname__, name))
    return {module: frozenset(members) for module, members in modules.items()}


def _models(annotations: Iterable[Any], seen: set[type]) -> Iterator[type[BaseModel]]:
    """Those whose values every run stores. One that is optional may be left out, and its defaults used by code."""
    for each in annotations:
        if isinstance(each, type) and not get_args(each) and issubclass(each, BaseModel) and each not in seen:
            seen.add(each)
            if each is not BaseModel:
                yield each
                yield from _models([*each.__bases__, *(field.annotation for field in each.model_fields.values())], seen)


@lru_cache(maxsize=1024)
def read_module(
    source: bytes, unrelated: frozenset[str], declared: Members
) -> tuple[str, list[tuple[str, str | None]]]:
    """The hash of a module's syntax, and each module and member that it imports.

    Left out are its comments, docstrings and hooks, the `declared` members, and whatever only those mention among its
    constants and `unrelated` classes.
    """
    try:
        tree = ast.parse(source)
    except SyntaxError:  # importing it will say so, in the runs that use it
        return hashlib.sha256(source).hexdigest()[:12], []
    used = {n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute) and ast.unparse(n.value) in ("self", "cls")}
    dropped = _prune(tree, "", frozenset(m for m in declared if m[1] not in used.intersection(_ASIDES)))
    searches = [statement for statement in dropped if _defined(statement) in NOT_FOR_TRAINING]
    tree.body = _without(tree.body, unrelated | _constants_behind(searches, tree.body))
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest()[:12], list(imports_in(tree))


def _prune(node: ast.AST, owner: str, declared: Members) -> list[ast.stmt]:
    """Returns the statements that it has taken out."""
    if isinstance(node, ast.ClassDef):
        owner = f"{owner}.{node.name}".lstrip(".")
    dropped = [statement for child in ast.iter_child_nodes(node) for statement in _prune(child, owner, declared)]
    if isinstance(body := getattr(node, "body", None), list):
        members = {name for cls, name in declared if cls == owner} if isinstance(node, ast.ClassDef) else set()
        idle = [statement for statement in body if _is_idle(statement, members)]
        body[:] = [statement for statement in body if statement not in idle]
        dropped += idle
    return dropped


def _is_idle(statement: ast.stmt, members: set[str]) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.module in _VOCABULARY and not any(alias.asname for alias in statement.names)
    if isinstance(statement, ast.ClassDef):  # a plugin's Params, once nothing but fields has been taken from it
        return statement.name in members and not statement.body
    if isinstance(statement, ast.FunctionDef):
        is_hook = any("hookimpl" in ast.unparse(decorator) for decorator in statement.decorator_list)
        return is_hook or statement.name in members & {FOR_REPORTS}
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_docstring or isinstance(statement, ast.Pass) or _defined(statement) in members - {"Params"}


def _constants_behind(statements: list[ast.stmt], body: list[ast.stmt]) -> frozenset[str]:
    names = _mentioned(statements)
    constants = [each for each in body if not isinstance(each, ast.ClassDef) and _defined(each) in names]
    rest = [each for each in body if each not in constants]
    return frozenset(map(_defined, constants)) | _constants_behind(constants, rest) if constants else frozenset()


def _without(body: list[ast.stmt], names: frozenset[str]) -> list[ast.stmt]:
    """The statements, less the definitions of those of these names that nothing else mentions."""
    kept = [statement for statement in body if _defined(statement) not in names]
    return _without(body, names - needed) if (needed := _mentioned(kept) & names) else kept


def _defined(statement: ast.stmt) -> str:
    match statement:
        case ast.ClassDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(ast.Name(id=name)):
            return name
    return ""


def _mentioned(statements: list[ast.stmt]) -> set[str]:
    return {node.id for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Name)}

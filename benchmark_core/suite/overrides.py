"""`--set KEY=VALUE`: changing a suite for one command."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError
from .yaml import Document, KeyPath, read_yaml


def parse_overrides(options: Sequence[str]) -> dict[str, Any]:
    overrides = {}
    for option in options:
        key, equals, text = option.partition("=")
        if not (key.strip() and equals):
            raise InputError(f"--set {option}: expected KEY=VALUE, such as --set steps=1000")
        value = read_yaml(text.encode(), f"--set {option}")
        value.raise_problems()
        overrides[key.strip()] = value.data
    return overrides


def apply_overrides(document: Document, overrides: Mapping[str, Any]) -> None:
    if "steps" in overrides:  # a smoke test is meant to shorten every run
        _drop_budgets(document.data.get("environments"))
        _drop_budgets(document.data.get("algorithms"))
    for key, value in overrides.items():
        parent, rest = document.data, key
        path: KeyPath = ()
        while True:
            # A label may hold dots, so the longest key that exists is tried first.
            known = [name for name in parent if f"{rest}.".startswith(f"{name}.")]
            name = max(known, key=len, default=rest.partition(".")[0])
            path, rest = (*path, name), rest[len(name) + 1 :]
            if not rest or name not in parent:
                document.places = {p: line for p, line in document.places.items() if p[: len(path)] != path}
                document.places[path] = f"--set {key}"
            if not rest:
                parent[name] = value
                break
            if not isinstance(parent.get(name), dict):
                parent[name] = {}
            parent = parent[name]


def derive_name(name: str, settings: Mapping[str, Any]) -> str:
    """`demo[steps=1000]`: how overrides name a suite, and how a sweep names a variant."""
    shown = [f"{k}={v if isinstance(v, str) else json.dumps(v, separators=(',', ':'))}" for k, v in settings.items()]
    return f"{name}[{','.join(shown)}]" if shown else name


def _drop_budgets(entries: Any) -> None:
    for entry in entries.values() if isinstance(entries, dict) else ():
        if isinstance(entry, dict):
            entry.pop("steps", None)
            _drop_budgets(entry.get("per_environment"))

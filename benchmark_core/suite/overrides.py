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
        _drop_budgets(document.data, "environments")
        _drop_budgets(document.data, "algorithms")
    for key, value in sorted(overrides.items(), key=lambda item: item[0].count(".")):  # the narrowest wins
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
                _overrule(document, path, value)
                break
            if not isinstance(parent.get(name), dict):
                parent[name] = {}
            parent = parent[name]


def _overrule(document: Document, path: KeyPath, value: Any) -> None:
    """Carry a value into the narrower keys of the suite, which would otherwise win over it."""
    environments, algorithms = (entries_in(document.data, section) for section in ("environments", "algorithms"))
    match path:
        case ("evaluation",) | ("algorithms" | "environments", _, "params" | "sweep") if isinstance(value, dict):
            for key, part in value.items():
                _overrule(document, (*path, key), part)
        case ("evaluation", key):
            for entry in environments.values():
                part_of(entry, "evaluation").pop(key, None)
        case ("environments", label, "steps"):
            for entry in algorithms.values():
                for name, special in entries_in(entry, "per_environment").items():
                    if is_variant(name, str(label)):
                        special.pop("steps", None)
        case ("algorithms", label, "steps" | "observation" | "normalize" | "wrappers" as key):
            for special in entries_in(algorithms[label], "per_environment").values():
                special.pop(key, None)
        case ("algorithms" | "environments" as section, label, "params" | "sweep" as how, name, *deeper):
            entry = document.data[section][label]
            rivals = [part_of(special, "params") for special in entries_in(entry, "per_environment").values()]
            for rival in (*rivals, part_of(entry, "sweep" if how == "params" else "params")):
                if deeper and name in rival:
                    cure = f"set the whole of {name} instead"
                    document.complain(path, f"the suite also gives {name} under sweep or per_environment; {cure}")
                rival.pop(name, None)


def part_of(entry: Any, key: Any) -> dict[Any, Any]:
    """Empty where the suite has something else, which validation will name."""
    return entry[key] if isinstance(entry.get(key), dict) else {}


def entries_in(parent: Any, key: str) -> dict[Any, dict[Any, Any]]:
    return {label: entry for label, entry in part_of(parent, key).items() if isinstance(entry, dict)}


def derive_name(name: str, settings: Mapping[str, Any]) -> str:
    """`demo[steps=1000]`: how overrides name a suite, and how a sweep names a variant."""
    shown = [f"{k}={v if isinstance(v, str) else json.dumps(v, separators=(',', ':'))}" for k, v in settings.items()]
    return f"{name}[{','.join(shown)}]" if shown else name


def is_variant(label: str, name: str) -> bool:
    """Whether the label is that name, or was derived from it."""
    return f"{label}[".startswith(f"{name}[")


def _drop_budgets(parent: Any, key: str) -> None:
    for entry in entries_in(parent, key).values():
        entry.pop("steps", None)
        _drop_budgets(entry, "per_environment")

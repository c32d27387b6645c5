"""Reading the names that sweeps and overrides derive, such as `ppo[gamma=0.9,hidden=[64,64]]`."""

import re
from typing import Any

_DERIVED = re.compile(r"(.+?)\[([^=\[\]]+(?:\[[^\[\]]*\][^=\[\]]*)*=.*)\]", re.DOTALL)
_NEXT_KEY = re.compile(r",(?=[^=,\"]+=)")


def parts_of(label: str) -> tuple[str, tuple[str, ...]]:
    """The name that it was derived from, and each `KEY=VALUE` in its brackets."""
    if not (match := _DERIVED.fullmatch(label)):
        return label, ()
    parts: list[str] = []
    for piece in _NEXT_KEY.split(match[2]):
        if parts and parts[-1].count("[") > parts[-1].count("]"):
            parts[-1] += f",{piece}"
        else:
            parts.append(piece)
    return match[1], tuple(parts)


def sweep_of(label: str, params: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The label of a variant's entry, and its values of the parameters that its own label names."""
    entry, parts = parts_of(label)
    swept = {name: params[name] for part in parts if (name := part.partition("=")[0]) in params}
    return (entry, swept) if swept else (label, {})

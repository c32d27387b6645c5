"""Why a run must train, in words: how its code or its settings differ from those of a stored training."""

import json
from typing import Any

from ..identity.codebase import PROTOCOL
from ..identity.fingerprint import Code
from ..planning.plan import Pair
from .trainings import Difference, Match

_MOST_EDITS = 3
"""Settings that are further apart are simply others."""
_KEYS = {"budget": "steps", "environment_params": "environment params", "algorithm_wrappers": "algorithm wrappers"}


def staleness(match: Match, pair: Pair) -> str:
    changes = _code_changes(match.record.code, pair.code)
    if match.changed_defaults:
        changes.append(
            f"{pair.algorithm} on {pair.environment} has other defaults: {', '.join(match.changed_defaults)}"
        )
    return "; ".join(changes)


def _code_changes(old: dict[str, str], code: Code) -> list[str]:
    if old.get(PROTOCOL) != code.parts[PROTOCOL]:
        return [f"{PROTOCOL} changed"]
    new, versions = code.parts, code.versions.values()
    changed = [name for name in new if new[name] not in old.values()] or [name for name in old if name not in new]
    return [
        f"{name} changed" + (f" from {old[name]} to {new[name]}" if name in old and new.get(name) in versions else "")
        for name in changed
    ]


def edits(differences: list[Difference]) -> list[Difference]:
    """Without those that only follow from another. Empty, if there are many."""
    follow: list[tuple] = [("copies", None), ("masked", None)]
    follow += [("evaluation", "every") for each in differences if each.key == "budget"]
    found = [each for each in differences if each[:2] not in follow] or differences
    return found if len(found) <= _MOST_EDITS else []


def in_words(edit: Difference) -> str:
    key = ".".join(filter(None, [_KEYS.get(edit.key, edit.key), edit.name]))
    return f"{key} is {_shown(edit.now)}, not {_shown(edit.before)}"


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, dict) and value.keys() == {"path", "arguments"}:
        return value["path"] + (f": {json.dumps(value['arguments'])}" if value["arguments"] else "")
    return "unset" if value is None else value if isinstance(value, str) else json.dumps(value)

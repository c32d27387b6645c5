"""The spaces of a saved policy, as data, so that it can be loaded without its game."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

_FILE = "spaces.json"
_ARGUMENTS: dict[Any, tuple[str, ...]] = {
    spaces.Box: ("low", "high", "shape", "dtype"),
    spaces.Discrete: ("n", "start", "dtype"),
    spaces.MultiDiscrete: ("nvec", "start", "dtype"),
    spaces.MultiBinary: ("n",),
}
_KINDS = {kind.__name__: kind for kind in _ARGUMENTS}


class Spaces(NamedTuple):
    observation: spaces.Space
    """Inside all wrappers, and before `normalize`."""
    action: spaces.Space


def write_spaces(folder: Path, observation: spaces.Space, action: spaces.Space) -> None:
    """Writes nothing if one is of another kind than those above, or holds more than plain values."""
    with suppress(KeyError, TypeError, ValueError):
        (folder / _FILE).write_text(json.dumps([_described(observation), _described(action)]), encoding="utf-8")


def read_spaces(folder: Path) -> Spaces | None:
    file = folder / _FILE
    return Spaces(*map(_built, json.loads(file.read_bytes()))) if file.is_file() else None


def _described(space: Any) -> dict[str, Any]:
    description: dict[str, Any] = {"kind": type(space).__name__}
    if type(space) is spaces.Dict:
        description["parts"] = [[key, _described(part)] for key, part in space.items()]
    elif type(space) is spaces.Tuple:
        description["parts"] = list(map(_described, space))
    else:
        description["arguments"] = {name: _plain(name, getattr(space, name)) for name in _ARGUMENTS[type(space)]}
    added = vars(space).keys() - vars(_bare(description)).keys()  # by a plugin, such as a one-hot Box's `ones`
    return description | {"attributes": {name: getattr(space, name) for name in sorted(added)}}


def _plain(name: str, value: Any) -> Any:
    if name == "dtype":
        return str(value)
    array = np.asarray(value)
    return array.item(0) if name in ("low", "high") and len(np.unique(array)) == 1 else array.tolist()


def _built(description: dict[str, Any]) -> spaces.Space:
    space = _bare(description)
    vars(space).update(description.get("attributes", {}))
    return space


def _bare(description: dict[str, Any]) -> spaces.Space:
    if description["kind"] == "Dict":
        return spaces.Dict([(key, _built(part)) for key, part in description["parts"]])
    if description["kind"] == "Tuple":
        return spaces.Tuple(map(_built, description["parts"]))
    arguments = dict(description["arguments"])
    for bound in arguments.keys() & {"low", "high"}:
        arguments[bound] = np.full(arguments["shape"], arguments[bound], arguments["dtype"])
    return _KINDS[description["kind"]](**arguments)

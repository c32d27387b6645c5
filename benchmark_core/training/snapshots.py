"""Copying what can safely be copied of a live environment: its generators, and its plain attributes that change.

Pickling it whole is not safe: MuJoCo, Box2D and ALE come back as if new, and say nothing.
"""

import io
import pickle
from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

import gymnasium as gym

from .seeding import generators_of, global_generators, set_states, states_of

MOST_BYTES = 4_000_000
"""A larger attribute is taken to be constant, as a data set is."""
_SIMPLE = (type(None), bool, int, float, str)
_KNOWN_TO_PICKLE = {"builtins", "collections", "copyreg", "numpy", "random", "torch"}
_OWN_PICKLING = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__", "__del__")
_DESCRIPTIONS = {"metadata", "spec", "_cached_spec", "_saved_kwargs"}


class Snapshot(NamedTuple):
    generators: dict[str, Any]
    attributes: bytes
    emulators: list[Any]


class Snapshots:
    """Takes snapshots of some objects, and puts back those of their like in another process.

    Make it after their first reset. What has not changed since is left out: it may be a handle that fits no other.
    """

    def __init__(self, objects: Sequence[object]) -> None:
        self._objects = objects
        self._at_first = self._attributes({}, self._fixtures(self._generators()))

    def take(self) -> Snapshot:
        fixtures = self._fixtures(generators := self._generators())
        changed = [
            (number, name, vars(self._objects[number])[name])
            for (number, name), form in self._attributes(self._at_first, fixtures).items()
            if form is not None and form != self._at_first.get((number, name))
        ]
        _PlainPickler(stream := io.BytesIO(), fixtures).dump(changed)
        return Snapshot(
            states_of(generators), stream.getvalue(), [each.cloneSystemState() for each in self._emulators()]
        )

    def put_back(self, snapshot: Snapshot) -> None:
        generators = self._generators()
        set_states(generators, snapshot.generators)
        for number, name, value in _Unpickler(snapshot.attributes, self._fixtures(generators)).load():
            vars(self._objects[number])[name] = value
        for emulator, state in zip(self._emulators(), snapshot.emulators, strict=True):
            emulator.restoreSystemState(state)

    def _emulators(self) -> list[Any]:
        """ALE keeps the generator of its sticky actions out of Python's sight, but can copy it."""
        return [vars(each)["ale"] for each in self._objects if hasattr(vars(each).get("ale"), "cloneSystemState")]

    def _generators(self) -> dict[str, Any]:
        return generators_of([vars(each) for each in self._objects])

    def _fixtures(self, generators: dict[str, Any]) -> dict[Any, Any]:
        """What an attribute may refer to, and must go on referring to."""
        return dict(enumerate(self._objects)) | generators | global_generators()

    def _attributes(self, known: dict[tuple[int, str], Any], fixtures: dict[Any, Any]) -> dict[tuple[int, str], Any]:
        """Each one in a form that can be compared, or None if it cannot be copied."""
        return {
            (number, name): known.get((number, name), True) and _form(value, fixtures)
            for number, each in enumerate(self._objects)
            for name, value in vars(each).items()
            if name not in _DESCRIPTIONS and not isinstance(value, gym.Env | gym.Space)
        }


def _form(value: Any, fixtures: dict[Any, Any]) -> Any:
    if type(value) in _SIMPLE:
        return type(value), value
    try:
        _PlainPickler(stream := _SmallFile(), fixtures).dump(value)
    except Exception:
        return None
    return hash(stream.getvalue()) or 1


class _SmallFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MOST_BYTES:
            raise pickle.PicklingError("too large")
        return super().write(data)


class _PlainPickler(pickle.Pickler):
    """It refuses any object that has its own idea of how to be pickled."""

    def __init__(self, stream: io.BytesIO, fixtures: dict[Any, Any]) -> None:
        super().__init__(stream, protocol=5)
        self._names = {id(value): name for name, value in fixtures.items()}

    def persistent_id(self, value: Any) -> Any:
        return self._names.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        is_known = kind.__module__.partition(".")[0] in _KNOWN_TO_PICKLE or isinstance(value, type | Enum | tuple)
        if is_known or all(getattr(kind, name, None) is getattr(object, name, None) for name in _OWN_PICKLING):
            return NotImplemented
        raise pickle.PicklingError(f"{kind.__name__} is not plain")


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, fixtures: dict[Any, Any]) -> None:
        super().__init__(io.BytesIO(content))
        self._fixtures = fixtures

    def persistent_load(self, name: Any) -> Any:
        return self._fixtures[name]

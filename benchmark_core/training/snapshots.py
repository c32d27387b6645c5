"""Copying what can safely be copied of a live environment: its generators, and its plain attributes that change.

Pickling it whole is not safe: MuJoCo, Box2D and ALE come back as if new, and say nothing.
"""

import io
import math
import pickle
import zlib
from collections.abc import Sequence
from enum import Enum
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
import numpy as np

from .seeding import generators_of, global_generators, set_states, states_of

MOST_BYTES = 4_000_000
"""A larger attribute is taken to be constant, as a data set is."""
_SIMPLE = (type(None), bool, int, float, str)
_FIXED = (gym.Env, gym.Space, FunctionType, MethodType)
_KNOWN_TO_PICKLE = {"builtins", "collections", "copyreg", "numpy", "random", "torch"}
_OWN_PICKLING = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__", "__del__")
_DESCRIPTIONS = {"metadata", "spec", "_cached_spec", "_saved_kwargs"}


class Snapshot(NamedTuple):
    generators: dict[str, Any]
    attributes: bytes
    emulators: list[Any]
    is_whole: bool
    """Whether it could copy every attribute."""


class Snapshots:
    """Takes snapshots of some objects, and puts back those of their like in another process.

    Make it after their first reset. What has not changed since is left out: it may be a handle that fits no other.
    """

    def __init__(self, objects: Sequence[object], inner: Sequence[object] = ()) -> None:
        """Wrappers may refer to the `inner` layers of their game, which are restored apart. Their size has no limit."""
        self._objects, self._inner = objects, inner
        self._most_bytes = math.inf if inner else MOST_BYTES
        self._first_forms = self._forms({}, self._fixtures(self.generators()))
        self._first_values = self._values()

    def take(self) -> Snapshot:
        fixtures, values = self._fixtures(generators := self.generators()), self._values()
        forms = self._forms(self._first_forms, fixtures)
        changed = [
            (key, values[key], values[key] is self._first_values.get(key))
            for key, form in forms.items()
            if form is not None and form != self._first_forms.get(key)
        ]
        _PlainPickler(stream := io.BytesIO(), fixtures).dump(changed)
        emulators = [each.cloneSystemState() for each in self._emulators()]
        return Snapshot(states_of(generators), stream.getvalue(), emulators, None not in forms.values())

    def put_back(self, snapshot: Snapshot) -> None:
        generators = self.generators()
        set_states(generators, snapshot.generators)
        for (number, name), value, is_first in _Unpickler(snapshot.attributes, self._fixtures(generators)).load():
            attributes = vars(self._objects[number])
            if is_first and type(value) is np.ndarray:  # it was changed in place, and may be a view or have some
                attributes[name][...] = value
            else:
                attributes[name] = value
        for emulator, state in zip(self._emulators(), snapshot.emulators, strict=True):
            emulator.restoreSystemState(state)

    def generators(self) -> dict[str, Any]:
        return generators_of([vars(each) for each in self._objects])

    def _emulators(self) -> list[Any]:
        """ALE keeps the generator of its sticky actions out of Python's sight, but can copy it."""
        found = [] if self._inner else [vars(each).get("ale") for each in self._objects]
        return [each for each in found if hasattr(each, "cloneSystemState")]

    def _fixtures(self, generators: dict[str, Any]) -> dict[Any, Any]:
        """What an attribute may refer to, and must go on referring to."""
        inner = {key: value for key, value in _values_of(self._inner).items() if type(value) not in _SIMPLE}
        return inner | dict(enumerate([*self._objects, *self._inner])) | generators | global_generators()

    def _values(self) -> dict[tuple[int, str], Any]:
        return {key: value for key, value in _values_of(self._objects).items() if not isinstance(value, _FIXED)}

    def _forms(self, known: dict[tuple[int, str], Any], fixtures: dict[Any, Any]) -> dict[tuple[int, str], Any]:
        """Each attribute in a form that can be compared, or None if it cannot be copied."""
        return {key: known.get(key, True) and self._form(value, fixtures) for key, value in self._values().items()}

    def _form(self, value: Any, fixtures: dict[Any, Any]) -> Any:
        if type(value) in _SIMPLE:
            return type(value), value
        try:
            _PlainPickler(checksum := _Checksum(self._most_bytes), fixtures).dump(value)
        except Exception:
            return None
        return checksum.size, checksum.value


def _values_of(objects: Sequence[object]) -> dict[tuple[int, str], Any]:
    attributes = ((number, name, value) for number, each in enumerate(objects) for name, value in vars(each).items())
    return {(number, name): value for number, name, value in attributes if name not in _DESCRIPTIONS}


class _Checksum:
    """Stands in for a file."""

    def __init__(self, most_bytes: float) -> None:
        self.size, self.value, self._most_bytes = 0, 0, most_bytes

    def write(self, data: Any) -> None:
        self.size += (content := pickle.PickleBuffer(data).raw()).nbytes
        if self.size > self._most_bytes:
            raise pickle.PicklingError("too large")
        self.value = zlib.crc32(content, self.value)


class _PlainPickler(cloudpickle.Pickler):
    """It refuses any object that has its own idea of how to be pickled."""

    def __init__(self, stream: Any, fixtures: dict[Any, Any]) -> None:
        super().__init__(stream, protocol=5)
        self._names = {id(value): name for name, value in fixtures.items()}

    def persistent_id(self, value: Any) -> Any:
        return self._names.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        is_known = kind.__module__.partition(".")[0] in _KNOWN_TO_PICKLE or isinstance(value, type | Enum | tuple)
        if is_known or all(getattr(kind, name, None) is getattr(object, name, None) for name in _OWN_PICKLING):
            return super().reducer_override(value)
        raise pickle.PicklingError(f"{kind.__name__} is not plain")


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, fixtures: dict[Any, Any]) -> None:
        super().__init__(io.BytesIO(content))
        self._fixtures = fixtures

    def persistent_load(self, name: Any) -> Any:
        return self._fixtures[name]

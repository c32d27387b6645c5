"""Random streams, and keeping evaluation's draws apart from training's."""

import pickle
import random
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from types import FunctionType, ModuleType, NoneType
from typing import Any

import gymnasium as gym
import numpy as np

_SEARCH_DEPTH, _SEARCH_WIDTH = 3, 200
_BARREN = (NoneType, int, float, str, np.ndarray, type, ModuleType, FunctionType)


@lru_cache(maxsize=4096)  # every mark asks for the same ones
def derive(seed: int, purpose: str, lane: int = 0) -> int:
    """A seed unrelated to any other run's, purpose's or lane's. (`seed + lane` would make runs share streams.)"""
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), lane))
    return int(sequence.generate_state(1)[0])


def seed_globals(seed: int, purpose: str, modules: Sequence[str] = ()) -> None:
    """Seed the global generators of Python, numpy and, if it is in use, torch; and those in these modules."""
    for name, generator in _global_generators(modules, set()).items():
        reseed(generator, derive(seed, f"{purpose} {name}"))
    if torch := sys.modules.get("torch"):
        torch.manual_seed(derive(seed, f"{purpose} torch"))  # also reaches accelerators that have not started yet


@contextmanager
def isolated(seed: int, purpose: str, plugins: Sequence[object] = (), modules: Sequence[str] = ()) -> Iterator[None]:
    """Run a block on fresh streams, then put every generator back as it was.

    That covers the global generators, those in the modules, and those that the plugins keep in attributes or classes.
    """
    with ExitStack() as restore:
        for name, generator in generators_around(plugins, modules).items():
            restore.callback(_set_state, generator, _state(generator))
            reseed(generator, derive(seed, f"{purpose} {name}"))
        yield


def generators_around(plugins: Sequence[object], modules: Sequence[str], *others: dict[str, Any]) -> dict[str, Any]:
    """The global generators, and those in the modules, in the plugins' attributes or classes, and in other places."""
    seen: set[int] = set()
    generators = _global_generators(modules, seen)
    for plugin in plugins:
        for holder in (vars(plugin), dict(vars(type(plugin))), _used_globals(plugin)):
            generators |= _find(holder, type(plugin).__name__, _SEARCH_DEPTH, seen)
    return generators | generators_of(others, seen)


def generators_of(namespaces: Sequence[dict[str, Any]], seen: set[int] | None = None) -> dict[str, Any]:
    generators: dict[str, Any] = {}
    seen = set() if seen is None else seen
    for number, namespace in enumerate(namespaces):
        generators |= _find(namespace, f"namespace {number}", _SEARCH_DEPTH, seen)
    return generators


def global_generators() -> dict[str, Any]:
    return _global_generators((), set())


def states_of(generators: dict[str, Any]) -> dict[str, Any]:
    return {name: _state(generator) for name, generator in generators.items()}


def set_states(generators: dict[str, Any], states: dict[str, Any]) -> None:
    for name in generators.keys() & states.keys():
        _set_state(generators[name], states[name])


class PrivateGenerators:
    """Streams of one copy's own, for the global generators and those in some namespaces. They apply inside `with`."""

    def __init__(self, namespaces: Sequence[dict[str, Any]]) -> None:
        self._generators = global_generators() | generators_of(namespaces)
        self._set_aside = [_state(generator) for generator in self._generators.values()]

    def __enter__(self, *exception: object) -> None:
        """Swap the states in use with those set aside."""
        for i, generator in enumerate(self._generators.values()):
            state = _state(generator)
            _set_state(generator, self._set_aside[i])
            self._set_aside[i] = state

    __exit__ = __enter__

    def seed(self, seed: int) -> None:
        for name, generator in self._generators.items():
            reseed(generator, zlib.crc32(f"{seed} {name}".encode()))


def generators_in(namespaces: Sequence[dict[str, Any]]) -> list[Any]:
    """Other than those of spaces, and those of a wrapped environment."""
    seen: set[int] = set()
    parts = ({k: v for k, v in each.items() if not isinstance(v, gym.Env)} for each in namespaces)
    return [generator for part in parts for generator in _find(part, "", _SEARCH_DEPTH, seen, spaces=False).values()]


def global_states() -> bytes:
    """Equal as long as nothing draws from the global generators, or reseeds them."""
    return b"".join(map(state_of, global_generators().values()))


def state_of(generator: Any) -> bytes:
    return state.numpy().tobytes() if hasattr(state := _state(generator), "numpy") else pickle.dumps(state)


def _used_globals(plugin: object) -> dict[str, Any]:
    """A class from a notebook arrives without its module, but its methods carry the globals that they use."""
    methods = [value for value in vars(type(plugin)).values() if isinstance(value, FunctionType)]
    return methods[0].__globals__ if methods else {}


def _global_generators(modules: Sequence[str], seen: set[int]) -> dict[str, Any]:
    generators: dict[str, Any] = {"random": random, "numpy": np.random}
    for number, name in enumerate(modules):  # by number, since a local plugin's name holds its path
        generators |= _find(getattr(sys.modules.get(name), "__dict__", {}), f"module {number}", _SEARCH_DEPTH, seen)
    if torch := sys.modules.get("torch"):
        generators["torch"] = torch.default_generator
        generators |= {f"cuda:{i}": generator for i, generator in enumerate(torch.cuda.default_generators)}
        if mps := getattr(torch.mps, "_default_mps_generator", None):
            generators["mps"] = mps
    return generators


def _find(value: Any, path: str, depth: int, seen: set[int], spaces: bool = True) -> dict[str, Any]:
    """The generators within a few attributes of a value, by the path that leads to them."""
    torch = sys.modules.get("torch")
    if isinstance(value, (np.random.Generator, np.random.RandomState, random.Random, torch.Generator if torch else ())):
        if id(value) in seen or isinstance(value, random.SystemRandom):
            return {}
        seen.add(id(value))
        return {path: value}
    if isinstance(value, gym.Space):
        depth = _SEARCH_DEPTH if spaces else -1  # a composite space samples from the generators of its parts
    if depth < 0:
        return {}
    parts = value if isinstance(value, dict | list | tuple) else getattr(value, "__dict__", {})
    found: dict[str, Any] = {}
    if depth == _SEARCH_DEPTH or len(parts) <= _SEARCH_WIDTH:
        for key, part in parts.items() if hasattr(parts, "items") else enumerate(parts):
            if not isinstance(part, _BARREN) and not str(key).startswith(("__", "_abc")):
                found |= _find(part, f"{path}.{key}", depth - 1, seen, spaces)
    return found


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if hasattr(generator, "getstate") else generator.get_state()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        (generator.setstate if hasattr(generator, "setstate") else generator.set_state)(state)


def reseed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    elif hasattr(generator, "manual_seed"):
        generator.manual_seed(seed)
    else:
        generator.seed(seed)

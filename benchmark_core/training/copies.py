"""Making separate copies of an environment, with the wrappers that a suite names."""

import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from copy import deepcopy
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import gymnasium as gym
import numpy as np

from ..plugin import conform
from ..plugin.environment import Environment
from ..plugin.lanes import EnvLanes, Lanes, Step
from ..records.settings import Handling, Wrapper
from .guard import CLEARED
from .seeding import PrivateGenerators, derive, isolated, reseed
from .wrapping import layers_of, with_view, wrap


@dataclass(frozen=True)
class Copies:
    environment: Environment
    wrappers: Sequence[Wrapper] = ()
    handling: Handling = Handling()  # noqa: RUF009

    def one(self) -> gym.Env:
        env = self._apart(lambda: wrap(self.environment.make(), self.wrappers))
        with suppress(AttributeError):  # what is no environment is named later
            setattr(env.unwrapped, CLEARED, True)
        needs_help = self.handling.seed_np_random or self.handling.private_generators or self.handling.seed_every_reset
        return _Handled(env, self.handling) if needs_help else env

    def lanes(self, count: int, view: Sequence[Wrapper] = ()) -> Lanes:
        if batched := self.batched(count, view):
            return checked(batched)
        return EnvLanes([with_view(self.one(), view) for _ in range(count)])

    def batched(self, count: int, view: Sequence[Wrapper]) -> Lanes | None:
        """The plugin's batched form, if it has one and no copy needs anything of its own."""
        fits = self.are_batched and count > 1 and not view
        return self._apart(lambda: self.environment.make_lanes(count)) if fits else None

    @property
    def are_batched(self) -> bool:
        offered = type(self.environment).make_lanes is not Environment.make_lanes
        return offered and not (self.wrappers or self.environment.render_mode) and self.handling == Handling()

    def _apart(self, make: Callable[[], Any]) -> Any:
        """Each copy has its own parameters, and the same global streams, so a level drawn from them is the same."""
        params = self.environment.params
        self.environment.params = deepcopy(params)
        try:
            with isolated(0, "making"):
                return make()
        finally:
            self.environment.params = params


class _Handled(gym.Wrapper):
    """A copy whose seeding needs the harness's help. The environment's trial found out which."""

    def __init__(self, env: gym.Env, handling: Handling) -> None:
        super().__init__(env)
        self._seeds_every_reset = handling.seed_every_reset
        self._seed = self._episodes = 0
        self._private = PrivateGenerators(namespaces_of(env)) if handling.private_generators else None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._seed, self._episodes = seed, 0
        elif self._seeds_every_reset:
            self._episodes += 1
            seed = derive(self._seed, "episode", self._episodes)
        with self._private or nullcontext():
            if self._private and seed is not None:
                self._private.seed(seed)
            elif seed is not None:
                reseed(self.unwrapped.np_random, seed)
            return self.env.reset(seed=seed, **({} if options is None else {"options": options}))

    def step(self, action: Any) -> Any:
        if not self._private:
            return self.env.step(action)
        with self._private:
            return self.env.step(action)


def namespaces_of(env: gym.Env, named_only: bool = False) -> list[dict[str, Any]]:
    """The namespaces in which a copy may keep generators. Gymnasium makes its own on first use, so use them.

    With `named_only`, of its modules only what its methods name: the rest may be an algorithm's.
    """
    game = env.unwrapped
    _ = game.np_random, game.action_space.seed(0), game.observation_space.seed(0)
    classes = [cls for layer in layers_of(env) for cls in type(layer).__mro__]
    modules = dict.fromkeys(cls.__module__ for cls in classes if not cls.__module__.startswith("gymnasium"))
    namespaces = [dict(vars(namespace)) for namespace in (*layers_of(env), *classes)]
    methods = [value for namespace in namespaces for value in namespace.values() if isinstance(value, FunctionType)]
    named = {name for method in methods for name in method.__code__.co_names}
    for module in (getattr(sys.modules.get(name), "__dict__", {}) for name in modules):
        namespaces.append({key: value for key, value in module.items() if key in named or not named_only})
    return namespaces


def checked(lanes: Lanes) -> Lanes:
    return lanes if type(lanes) is EnvLanes else _CheckedLanes(lanes)


class _CheckedLanes(Lanes):
    """A plugin's own lanes, held to what `EnvLanes` holds ordinary copies to."""

    def __init__(self, lanes: Lanes) -> None:
        self.count, self.observation_space, self.action_space = lanes.count, lanes.observation_space, lanes.action_space
        self._lanes, self._read = lanes, conform.observation_reader(lanes.observation_space, batched=True)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        return self._read(self._lanes.reset(lanes, seeds))

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        observations, rewards, terminated, truncated, won = self._lanes.step(lanes, actions)
        terminated, truncated = conform.flags(terminated, "terminated"), conform.flags(truncated, "truncated")
        if won is not None and won.dtype != bool:
            won = conform.flags(np.where(terminated | truncated, won, 0), "won")
        self.infos = self._lanes.infos
        return Step(self._read(observations), conform.rewards(rewards), terminated, truncated, won)

    def action_masks(self) -> np.ndarray | None:
        masks = self._lanes.action_masks()
        return None if masks is None else conform.masks(masks, self.count, self.action_space)

    def close(self) -> None:
        self._lanes.close()

"""Putting wrappers round an environment. An algorithm's own, its view, decide what it sees and nothing else."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import gymnasium as gym
from gymnasium.utils.env_checker import data_equivalence

from ..discovery.lookup import wrapper_class
from ..errors import Mistake
from ..records.settings import Wrapper

ONLY_OBSERVATIONS = "an algorithm's wrappers may change only observations; move it to the environment's wrappers"
_STACKABLE = {"ClipAction", "ClipReward", "NormalizeReward", "RescaleAction", "StickyAction", "TimeLimit"}


def wrap(env: gym.Env, wrappers: Sequence[Wrapper]) -> gym.Env:
    for wrapper in wrappers:
        env = wrapper_class(wrapper.path)(env, **deepcopy(wrapper.arguments))
    return env


def are_stackable(wrappers: Sequence[Wrapper]) -> bool:
    """Whether each takes one step for each that it is given and no other, and its copies share nothing.

    No trial could show that, as a wrapper may begin to do otherwise at any time.
    """
    known = [getattr(gym.wrappers, name) for name in _STACKABLE]
    classes = (wrapper_class(wrapper.path) for wrapper in wrappers)
    return all(each in known or getattr(each, "stackable", False) for each in classes)


def layers_of(env: gym.Env) -> list[gym.Env]:
    """From the outermost wrapper to the game."""
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else [env]


def with_view(env: gym.Env, wrappers: Sequence[Wrapper]) -> gym.Env:
    return _View(_Witness(env), wrappers) if wrappers else env


class _Witness(gym.Wrapper):
    """Notes what reaches the environment through the wrappers."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.calls: list[tuple] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.calls.append((seed, options))
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.calls.append((action, *result[1:4], result[4].get("is_success")))
        return result


class _View(gym.Wrapper):
    def __init__(self, witness: _Witness, wrappers: Sequence[Wrapper]) -> None:
        super().__init__(wrap(witness, wrappers))
        self._calls, self._names = witness.calls, " or ".join(wrapper.path for wrapper in wrappers)
        if self.action_space != witness.action_space:
            raise Mistake(f"{self._names} changed the action space, but {ONLY_OBSERVATIONS}")

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        result = self.env.reset(seed=seed, options=options)
        self._expect((seed, options), "how an episode starts")
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self._expect((action, *result[1:4], result[4].get("is_success")), "a step's action, reward or end")
        return result

    def _expect(self, call: tuple, what: str) -> None:
        if len(self._calls) != 1:
            what = "the number of steps or resets"
        elif all(a is b or data_equivalence(a, b, exact=True) for a, b in zip(call, self._calls.pop(), strict=False)):
            return
        raise Mistake(f"{self._names} changed {what}, but {ONLY_OBSERVATIONS}")

"""Noticing an algorithm that steps a copy of the game which it made itself, and so goes round the meter."""

import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from types import FrameType
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

_CALLS_THE_ALGORITHM = {f"{__package__}.trainer", f"{__package__}.evaluation"}
CLEARED = "_stepmark_cleared"
"""The attribute of a copy that the harness has made, or that the game uses within itself."""
_IN_OTHER_PROCESSES = {"gymnasium.vector": "AsyncVectorEnv", "stable_baselines3.common.vec_env": "SubprocVecEnv"}
UNMETERED = (
    "The algorithm stepped a copy of the game that it made itself, so those steps were not counted. Use only the "
    "environment that learn is given, and remove any gymnasium.make. If it plans on a simulator by design, declare "
    "uses_simulator = True, and reports will say so"
)


def guard(game: gym.Env, has_threads: bool, on_unmetered: Callable[[str], None], resources: ExitStack) -> None:
    """Watch every instance of the game's class, and of its vector form. `has_threads` if its own lanes may use some."""
    classes: list[Any] = [type(game)]
    if game.spec and (vector := game.spec.vector_entry_point):
        with suppress(Exception):
            classes.append(load_env_creator(vector) if isinstance(vector, str) else vector)
    for cls in classes:
        with suppress(TypeError, AttributeError, ValueError):  # a compiled class cannot be changed
            _guard_class(cls, has_threads, on_unmetered, resources)

    def has_its_spaces(envs: Any) -> bool:
        return getattr(envs, "single_action_space", envs.action_space) == game.action_space

    for module, name in _IN_OTHER_PROCESSES.items():  # their copies may be in new interpreters, out of sight
        if module in sys.modules:
            _guard_class(getattr(sys.modules[module], name), has_threads, on_unmetered, resources, has_its_spaces)


def _guard_class(
    cls: Any,
    has_threads: bool,
    on_unmetered: Callable[[str], None],
    resources: ExitStack,
    is_the_game: Callable[[Any], bool] = lambda _: True,
) -> None:
    original = cls.step

    def check(env: Any) -> None:
        caller = _nearest_harness_module(sys._getframe())
        if (caller in _CALLS_THE_ALGORITHM or not (caller or has_threads)) and is_the_game(env):
            on_unmetered(UNMETERED)
        setattr(env, CLEARED, True)

    def step(self: Any, action: Any) -> Any:
        if not self._stepmark_cleared:
            check(self)
        return original(self, action)

    def step_with_options(self: Any, *arguments: Any, **options: Any) -> Any:
        """Three times as slow to call."""
        if not self._stepmark_cleared:
            check(self)
        return original(self, *arguments, **options)

    is_plain = list(inspect.signature(original).parameters)[1:] == ["action"]
    cls._stepmark_cleared, cls.step = False, step if is_plain else step_with_options
    resources.callback(setattr, cls, "step", original)


def _nearest_harness_module(frame: FrameType | None) -> str | None:
    while frame:
        if (name := frame.f_globals.get("__name__", "")).startswith("benchmark_core.") and name != __name__:
            return name
        frame = frame.f_back
    return None

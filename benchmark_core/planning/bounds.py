"""The least and the most that an episode can return. Reports keep their intervals within them."""

import math
from numbers import Real

import gymnasium as gym

from ..discovery.lookup import wrapper_class
from ..plugin.environment import Environment
from ..records.settings import Wrapper
from ..suite.keys import EnvironmentEntry, ReturnBounds

Bounds = dict[str, list[float | None]]
"""The low and the high, where there is one, in `evaluation` and in `training`."""
_NO_LIMIT = 10**12
"""The largest budget."""
_KEEP_REWARDS = (gym.ObservationWrapper, gym.ActionWrapper, gym.wrappers.FrameStackObservation, gym.wrappers.TimeLimit)


def bounds_of(environment: Environment, entry: EnvironmentEntry, cap: int, time_limit: int | None) -> Bounds | None:
    """The suite's, and where it gives none, the plugin's. The cap cuts only the episodes of evaluations."""
    stated, in_training = entry.return_bounds or ReturnBounds(), time_limit or _NO_LIMIT
    # A subclass or a wrapper may pay other rewards than the plugin that declared them.
    is_its_game = "return_bounds" in vars(type(environment)) and all(map(_keeps_rewards, entry.wrappers))
    bounds = {}
    for source, steps in ("evaluation", min(cap, in_training)), ("training", in_training):
        low, high = _declared(environment, steps) if is_its_game else (None, None)
        bounds[source] = [low if stated.low is None else stated.low, high if stated.high is None else stated.high]
    return bounds if any(end is not None for ends in bounds.values() for end in ends) else None


def _declared(environment: Environment, steps: int) -> list[float | None]:
    match declared := environment.return_bounds(steps):
        case None:
            return [None, None]
        case [Real(), Real()] if declared[0] <= declared[1]:
            return [float(end) if math.isfinite(end) else None for end in declared]
    raise TypeError(f"return_bounds must return two numbers, the lower first, or None, not {declared!r}")


def _keeps_rewards(wrapper: Wrapper) -> bool:
    cls = wrapper_class(wrapper.path)
    return cls.__module__.startswith("gymnasium.") and issubclass(cls, _KEEP_REWARDS)

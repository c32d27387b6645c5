"""Making environments, with the wrappers that a suite names."""

from collections.abc import Sequence

import gymnasium as gym

from ..discovery.lookup import wrapper_class
from ..plugin.environment import Environment
from ..plugin.lanes import EnvLanes, Lanes
from ..records.settings import Wrapper


def wrap(env: gym.Env, wrappers: Sequence[Wrapper]) -> gym.Env:
    for wrapper in wrappers:
        env = wrapper_class(wrapper.path)(env, **wrapper.arguments)
    return env


def make_lanes(environment: Environment, wrappers: Sequence[Wrapper], count: int) -> Lanes:
    """The plugin's batched form, unless wrappers or pictures need each copy on its own, or there is only one."""
    if wrappers or environment.render_mode or count == 1:
        return EnvLanes([wrap(environment.make(), wrappers) for _ in range(count)])
    return environment.make_lanes(count)

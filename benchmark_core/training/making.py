"""Making environments, with the wrappers that a suite names."""

import inspect
from collections.abc import Sequence
from importlib import import_module

import gymnasium as gym

from ..errors import InputError, suggest
from ..plugin.environment import Environment
from ..plugin.lanes import EnvLanes, Lanes
from ..plugin.registry import Registry
from .settings import Settings, Wrapper


def make_environment(registry: Registry, settings: Settings, render_mode: str | None = None) -> Environment:
    plugin = registry.environments[settings.environment]
    environment = plugin(plugin.Params.model_validate(settings.environment_params), settings.observation, render_mode)
    if settings.folder:
        environment.folder = settings.folder
    elif plugin.external:  # these settings come from a record, which may come from anyone
        raise InputError(f"{plugin.name} launches only what you have trained on this machine; run the suite here")
    return environment


def wrapper_class(path: str) -> type[gym.Wrapper]:
    """The class at `module.Name`. A bare name is one of `gymnasium.wrappers`."""
    module_name, _, name = path.replace(":", ".").rpartition(".")
    try:
        module = import_module(module_name or "gymnasium.wrappers")
    except (ImportError, TypeError) as error:
        raise InputError(f"cannot import {module_name}: {error}; install it, or correct the name") from error
    wrappers = {key: cls for key, cls in vars(module).items() if inspect.isclass(cls) and issubclass(cls, gym.Wrapper)}
    if name not in wrappers:
        raise InputError(f"{module.__name__} has no wrapper class {name}; {suggest(name, wrappers)}")
    return wrappers[name]


def wrap(env: gym.Env, wrappers: Sequence[Wrapper]) -> gym.Env:
    for wrapper in wrappers:
        env = wrapper_class(wrapper.path)(env, **wrapper.arguments)
    return env


def make_lanes(environment: Environment, wrappers: Sequence[Wrapper], count: int) -> Lanes:
    """The plugin's batched form, unless wrappers or pictures need each copy on its own, or there is only one."""
    if wrappers or environment.render_mode or count == 1:
        return EnvLanes([wrap(environment.make(), wrappers) for _ in range(count)])
    return environment.make_lanes(count)

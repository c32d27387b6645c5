"""From the names in a run's settings to the things that they name."""

import inspect
from importlib import import_module

import gymnasium as gym

from ..errors import InputError, suggest
from ..plugin.environment import Environment
from ..records.settings import Settings
from .registry import Registry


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

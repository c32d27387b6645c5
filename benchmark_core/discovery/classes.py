"""What a class must be, to be registered as a plugin."""

import inspect
from typing import Any


def name_of(cls: Any, *bases: type) -> str:
    """Raises `TypeError`, with the cure, unless it is a sound subclass of one of the bases."""
    if not (inspect.isclass(cls) and issubclass(cls, bases)):
        kinds = " or ".join(base.__name__.removeprefix("Base") for base in bases)
        raise TypeError(f"{cls!r} is not a subclass of {kinds}; register the class itself")
    plugin: Any = cls
    if not isinstance(getattr(plugin, "name", None), str):
        raise TypeError(f'{plugin.__name__} has no name; add name = "{plugin.__name__.lower()}" to the class')
    if inspect.isabstract(plugin):
        raise TypeError(f"{plugin.__name__} must define {' and '.join(sorted(vars(plugin)['__abstractmethods__']))}")
    if hasattr(bases[0], "Params"):
        _check_declarations(plugin, is_algorithm=hasattr(bases[0], "learn"))
    return str(plugin.name)


def _check_declarations(plugin: Any, is_algorithm: bool) -> None:
    from ..plugin.params import Params, Range

    if not (inspect.isclass(plugin.Params) and issubclass(plugin.Params, Params)):
        raise TypeError(f"{plugin.__name__}.Params must be a subclass of benchmark_core.Params")
    if is_algorithm and not isinstance(plugin.dependencies, list | tuple):
        raise TypeError(f"{plugin.__name__}.dependencies must be a list of module names")
    for name, search in plugin.search.items() if is_algorithm else ():
        if not (search and isinstance(search, Range | list | tuple)):
            raise TypeError(f"{plugin.__name__}.search[{name!r}] must be a Range or a list of choices")

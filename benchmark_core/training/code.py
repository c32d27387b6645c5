"""The code behind a run: its algorithm's, its environment's and its wrappers'."""

from contextlib import suppress

from ..plugin.fingerprint import IN_MEMORY, Code, code_of, digest
from ..plugin.registry import Registry
from .making import make_environment, wrapper_class
from .settings import Settings


class Codebase:
    """The code that a registry's plugins have now. It is read once, so make a new one to see an edit."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._plugins = [offer.value for offer in registry.algorithms.offers + registry.environments.offers]
        self._known: dict[str, Code] = {}

    def behind(self, settings: Settings) -> Code:
        algorithm, environment = self._algorithm(settings), self._environment(settings)
        parts = {f"{settings.algorithm}: {name}": value for name, value in algorithm.parts.items()}
        parts |= {f"{settings.environment}: {name}": value for name, value in environment.parts.items()}
        return Code(parts, algorithm.libraries | environment.libraries, algorithm.files | environment.files)

    def _algorithm(self, settings: Settings) -> Code:
        if settings.algorithm not in self._known:
            plugin = self._registry.algorithms[settings.algorithm]
            self._known[settings.algorithm] = code_of(plugin, plugin.dependencies, self._plugins)
        return self._known[settings.algorithm]

    def _environment(self, settings: Settings) -> Code:
        key = settings.model_dump_json(include={"environment", "environment_params", "wrappers", "train_wrappers"})
        if key not in self._known:
            dependencies: list = [wrapper_class(w.path).__module__ for w in settings.wrappers + settings.train_wrappers]
            with suppress(Exception):  # a plugin that raises here fails its runs, with the error
                dependencies += make_environment(self._registry, settings).dependencies()
            plugin = self._registry.environments[settings.environment]
            self._known[key] = code_of(plugin, dependencies, self._plugins)
        return self._known[key]


def fingerprint(code: Code) -> str:
    """Of the contents alone, so that renaming a file changes nothing."""
    return digest(sorted(code.parts.values()))


def same_files(one: dict[str, str], other: dict[str, str]) -> bool:
    """Whether two processes have the same code. A class from a notebook travels with its job, so it cannot differ."""
    first, second = (sorted(part for name, part in parts.items() if IN_MEMORY not in name) for parts in (one, other))
    return first == second

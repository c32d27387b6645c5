"""The code behind a run: its algorithm's, its environment's and its wrappers'."""

from collections.abc import Sequence
from contextlib import suppress

from ..discovery.lookup import make_environment, wrapper_class
from ..discovery.registry import Registry
from ..records.settings import Settings
from .fingerprint import IN_MEMORY, Code, Dependency, code_of


class Codebase:
    """The code that a registry's plugins have now. It is read once, so make a new one to see an edit."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._known: dict[str, Code] = {}

    def behind(self, settings: Settings, found: Sequence[Dependency] = ()) -> Code:
        """`found` is what making the environment showed it to depend on."""
        algorithm, environment = self._algorithm(settings), self._environment(settings, found)
        parts = {f"{settings.algorithm}: {name}": value for name, value in algorithm.parts.items()}
        parts |= {f"{settings.environment}: {name}": value for name, value in environment.parts.items()}
        versions, libraries = algorithm.versions | environment.versions, algorithm.libraries | environment.libraries
        return Code(parts, versions, libraries, algorithm.modules | environment.modules)

    def _algorithm(self, settings: Settings) -> Code:
        if settings.algorithm not in self._known:
            plugin = self._registry.algorithms[settings.algorithm]
            self._known[settings.algorithm] = code_of(plugin, plugin.dependencies, self._registry.classes)
        return self._known[settings.algorithm]

    def _environment(self, settings: Settings, found: Sequence[Dependency]) -> Code:
        facets = {"environment", "environment_params", "observation", "wrappers", "train_wrappers"}
        if (key := f"{settings.model_dump_json(include=facets)}{found}") not in self._known:
            wrappers = [wrapper_class(each.path).__module__ for each in settings.wrappers + settings.train_wrappers]
            dependencies = [*wrappers, *found]
            with suppress(Exception):  # planning has seen it raise, and fails its runs
                dependencies += make_environment(self._registry, settings).dependencies()
            plugin = self._registry.environments[settings.environment]
            self._known[key] = code_of(plugin, dependencies, self._registry.classes)
        return self._known[key]


def is_part_of(now: dict[str, str], recorded: dict[str, str]) -> bool:
    """Whether this process has only code that a run records. A notebook's class travels with its job, unchanged."""
    return {part for name, part in now.items() if IN_MEMORY not in name} <= set(recorded.values())

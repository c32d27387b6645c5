"""The code behind a run: its algorithm's, its environment's, its wrappers' and the harness's own."""

from collections.abc import Sequence
from contextlib import suppress

from ..discovery.lookup import make_environment, wrapper_class
from ..discovery.registry import Registry
from ..plugin.params import ImportPath
from ..records.settings import Settings, Wrapper
from .data import texts_in
from .fingerprint import IN_MEMORY, Code, Dependency, code_of

PROTOCOL = "Stepmark's seeding and evaluation"
PROTOCOL_VERSION = 2
"""Raise it with any change to the harness that changes a run's numbers. Release 0.1.0, which records none, had 1."""


class Codebase:
    """The code that a registry's plugins have now. It is read once, so make a new one to see an edit."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._known: dict[str, Code] = {}

    def behind(self, settings: Settings, found: Sequence[Dependency] = (), data: Sequence[Dependency] = ()) -> Code:
        """`found` is what the environment has been found to depend on, and `data` the algorithm."""
        plugin = self._registry.algorithms[settings.algorithm]
        named = _modules_named(plugin.Params.model_validate(settings.params), settings.algorithm_wrappers)
        algorithm = self._code(plugin, [*plugin.dependencies, *named, *data], settings)
        return algorithm | self.of_environment(settings, found)

    def of_environment(self, settings: Settings, found: Sequence[Dependency]) -> Code:
        facets = {"environment", "environment_params", "observation", "wrappers", "train_wrappers"}
        if (key := f"{settings.model_dump_json(include=facets)}{found}") not in self._known:
            dependencies = [*_modules_named(None, settings.wrappers + settings.train_wrappers), *found]
            with suppress(Exception):  # planning has seen it raise, and fails its runs
                environment = make_environment(self._registry, settings)
                dependencies += [*_modules_named(environment.params, ()), *environment.dependencies()]
            code = self._code(self._registry.environments[settings.environment], dependencies, settings)
            self._known[key] = code | Code({PROTOCOL: f"version {PROTOCOL_VERSION}"})
        return self._known[key]

    def _code(self, plugin: type, dependencies: Sequence[Dependency], settings: Settings) -> Code:
        if (key := f"{id(plugin)}{dependencies}") not in self._known:
            code = code_of(plugin, dependencies, self._registry.classes, settings.folder)
            code.parts = {f"{plugin.name}: {name}": part for name, part in code.parts.items()}  # type: ignore[attr-defined]
            self._known[key] = code
        return self._known[key]


def _modules_named(params: object, wrappers: Sequence[Wrapper]) -> list[str]:
    paths = [text for text in texts_in(params) if isinstance(text, ImportPath)]
    return [path.module for path in paths] + [wrapper_class(wrapper.path).__module__ for wrapper in wrappers]


def is_part_of(now: dict[str, str], recorded: dict[str, str]) -> bool:
    """Whether this process has only code that a run records. A notebook's class travels with its job, unchanged."""
    return {part for name, part in now.items() if IN_MEMORY not in name} <= set(recorded.values())

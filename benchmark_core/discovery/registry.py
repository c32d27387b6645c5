"""Finding plugins. One that is broken is noted, and spoils nothing else."""

import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from ..errors import InputError, suggest
from ..plugin import hookspecs
from ..plugin.report import ReportAnalysis, ReportFormat, ReportSection
from ..plugin.watcher import Watcher
from .classes import name_of
from .local_files import import_file


@dataclass(frozen=True)
class Offer:
    """Something that a plugin registered, and where it comes from."""

    name: str
    value: Any
    source: str


class Catalogue:
    """Everything registered through one hook, by name."""

    def __init__(self, kind: str, offers: Iterable[Offer], broken: dict[str, str]) -> None:
        self.kind = kind
        self.offers = sorted(offers, key=lambda offer: offer.name)
        self._broken = broken

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(offer.name for offer in self.offers))

    def __getitem__(self, name: str) -> Any:
        found = {offer.value: offer.source for offer in self.offers if offer.name == name}
        if len(found) > 1:
            sources = " and ".join(found.values())
            raise InputError(f"{sources} each offer a different {self.kind} named {name}; rename or remove one")
        if not found:
            broken = "".join(f" ({source} failed to load: {error})" for source, error in self._broken.items())
            raise InputError(f"unknown {self.kind} {name!r}; {suggest(name, self.names)}{broken}")
        return next(iter(found))


class Registry:
    """The installed plugins, those in the given local files, and the given classes."""

    def __init__(self, files: Iterable[Path] = (), classes: Iterable[type] = ()) -> None:
        self.broken: dict[str, str] = {}
        """The error of each plugin that failed, by its source."""
        self._manager = pluggy.PluginManager("stepmark")
        self._manager.add_hookspecs(hookspecs)
        # Not pluggy's own loader: it stops at the first broken plugin, and skips one whose name is taken.
        for source, point in _installed():
            self._add(source, point.load)
        for file in files:
            self._add(str(file), partial(_import_plugin_file, file))
        if classes := list(classes):
            self._add("the classes passed in Python", lambda: _offering(classes))

    @cached_property
    def algorithms(self) -> Catalogue:
        from ..plugin.algorithm import BaseAlgorithm

        return self._catalogue("algorithm", lambda cls: name_of(cls, BaseAlgorithm))

    @cached_property
    def environments(self) -> Catalogue:
        from ..plugin.environment import Environment

        return self._catalogue("environment", lambda cls: name_of(cls, Environment))

    @cached_property
    def suites(self) -> Catalogue:
        return self._catalogue("suite", lambda path: Path(path).stem)

    @cached_property
    def watchers(self) -> Catalogue:
        return self._catalogue("watcher", lambda cls: name_of(cls, Watcher))

    @cached_property
    def reports(self) -> Catalogue:
        return self._catalogue("report", lambda cls: name_of(cls, ReportFormat, ReportSection, ReportAnalysis))

    @property
    def classes(self) -> list[type]:
        """Every algorithm and environment."""
        return [offer.value for offer in self.algorithms.offers + self.environments.offers]

    def require(self, files: Iterable[Path]) -> None:
        """Call after reading the catalogues that are needed, since their hooks may fail too."""
        if errors := [f"{file} failed to load: {self.broken[str(file)]}" for file in files if str(file) in self.broken]:
            raise InputError(*errors)

    def _catalogue(self, kind: str, name: Callable[[Any], str]) -> Catalogue:
        """Call a `register_*` hook on each plugin. `name` raises if a value is not of the right kind."""
        offers = []
        for impl in getattr(self._manager.hook, f"register_{kind}s").get_hookimpls():
            try:
                offers += [Offer(name(value), value, impl.plugin_name) for value in impl.function()]
            except Exception as error:
                self.broken[impl.plugin_name] = _explain(error)
        return Catalogue(kind, offers, self.broken)

    def _add(self, source: str, load: Callable[[], object]) -> None:
        try:
            plugin = load()
            if not self._manager.is_registered(plugin) and not self._manager.has_plugin(source):
                self._manager.register(plugin, source)
                self._check_hooks(plugin)
        except (Exception, SystemExit) as error:
            self.broken[source] = _explain(error)

    def _check_hooks(self, plugin: object) -> None:
        callers = self._manager.get_hookcallers(plugin) or []
        known = [name for name, caller in vars(self._manager.hook).items() if caller.has_spec()]
        if not callers:
            raise TypeError("it has no hooks; mark register_algorithms or register_environments with @hookimpl")
        for caller in callers:
            if not caller.has_spec():
                raise TypeError(f"unknown hook {caller.name}; {suggest(caller.name, known)}")


@cache
def _installed() -> list[tuple[str, EntryPoint]]:
    points = sorted(entry_points(group="stepmark"), key=lambda point: (point.name, point.value))
    return [(f"{point.dist.name if point.dist else point.name} ({point.value})", point) for point in points]


def _import_plugin_file(file: Path) -> object:
    """One that has no hooks is fine if it registers Gymnasium ids."""
    import gymnasium

    before = dict(gymnasium.registry)
    module = import_file(file)
    if any(spec is not before.get(name) for name, spec in gymnasium.registry.items()):
        vars(module).setdefault("register_suites", hookspecs.hookimpl(lambda: ()))
    return module


def _offering(classes: list[type]) -> ModuleType:
    """The plugin that would register these classes."""
    from ..plugin.environment import Environment

    def kind_of(cls: type) -> str:
        bases = getattr(cls, "__mro__", ())
        return "environments" if Environment in bases else "watchers" if Watcher in bases else "algorithms"

    module = ModuleType("classes")
    for kind in {kind_of(cls) for cls in classes}:
        offered = [cls for cls in classes if kind_of(cls) == kind]
        setattr(module, f"register_{kind}", hookspecs.hookimpl(lambda offered=offered: offered))
    return module


def _explain(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"

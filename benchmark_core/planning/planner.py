"""From a checked suite to its plan, with every problem reported at once."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from ..discovery.imports import imports_of
from ..discovery.plugins import import_all, slow_modules
from ..discovery.registry import Catalogue
from ..errors import InputError, nearest, suggest
from ..hardware import Hardware
from ..identity.data import matching
from ..processes.worker import Died, Sealed, in_fresh_process
from ..suite.keys import MOST_RUNS, read_device
from ..suite.load import LoadedSuite
from ..suite.overrides import derive_name
from ..suite.stored_params import stored_params
from ..suite.yaml import KeyPath
from .admission import admit
from .look import UNKNOWN, Findings, look
from .pairs import Game, Pairer, Variant
from .plan import Pair, Plan

T = TypeVar("T")


def make_plan(suite: LoadedSuite, hardware: Hardware, device: str | None = None) -> Plan:
    """Plugins are imported only in fresh processes, so a plan is of their files as they are now, also in a notebook."""
    _check_size(suite)
    findings = {label: _look_at(suite, label) for label in suite.environments}
    return admit(suite, with_plugins(suite, partial(_plan, suite, findings, hardware, device)), _preload_for(suite))


def with_plugins(suite: LoadedSuite, call: Callable[[], T]) -> T:
    try:
        return in_fresh_process(call, _preload_for(suite))
    except Died as error:
        raise InputError(f"{suite.file}: {error} while it loaded the plugins; see what it printed above") from None


def _look_at(suite: LoadedSuite, label: str) -> Sealed[Findings]:
    try:
        return in_fresh_process(partial(look, suite, label), _preload_for(suite), suite.keys.timeout)
    except Died as error:
        fault = f"{error} while it made the environment"
    except TimeoutError:
        fault = (
            f"Making the environment took over {suite.keys.timeout:g} s; if that is normal, raise the suite's timeout"
        )
    return Sealed(Findings({UNKNOWN: fault}))


def _preload_for(suite: LoadedSuite) -> Callable[[], None]:
    libraries = {library for file in suite.plugins.files for library in imports_of(file, at_once=True)}
    return partial(import_all, (__name__, *slow_modules(libraries)))


def _check_size(suite: LoadedSuite) -> None:
    runs = len(suite.keys.seeds) * sum(
        math.prod(map(len, entry.sweep.values())) * len(entry.environments or suite.keys.environments or [None])
        for entry in suite.algorithms.values()
    )
    if runs > MOST_RUNS:
        problem = f"more runs than the limit of {MOST_RUNS:,}; use fewer seeds or sweep less"
        suite.document.complain(("algorithms",), problem)
        suite.document.raise_problems()


def _plan(suite: LoadedSuite, findings: dict[str, Sealed[Findings]], hardware: Hardware, device: str | None) -> Plan:
    return _Planner(suite, findings).plan(hardware, device)


def _twins(pairs: list[Pair]) -> Iterator[str]:
    firsts: dict[tuple[str, str], Pair] = {}
    for pair in pairs:
        if (first := firsts.setdefault(pair.training_key, pair)) is not pair:
            yield (
                f"{' on '.join(pair.labels)}: it has the very settings of {' on '.join(first.labels)}, so the two "
                "share their trainings, and are one sample. Remove one, or set what should differ"
            )


class _Planner:
    def __init__(self, suite: LoadedSuite, findings: dict[str, Sealed[Findings]]) -> None:
        self.suite, self.keys, self.findings = suite, suite.keys, findings
        self.complain = suite.document.complain
        self.registry = suite.plugins.load()

    def plan(self, hardware: Hardware, device: str | None) -> Plan:
        command_files = self._check_plugin_files()
        device = self._device(hardware, device)
        variants = [variant for label in self.suite.algorithms for variant in self._variants(label)]
        self._check_labels(variants)
        pairs: list[Pair] = []
        warnings: list[str] = []
        pairer = Pairer(self.suite, self.registry, hardware, device, warnings)
        for label in self.keys.environments:
            entrants = [variant for variant in variants if label in (variant.entry.environments or [label])]
            pairs += pairer.pairs(entrants, label, self._game(label))
            if not entrants:
                warnings.append(f"no algorithm runs on {label}")
        self.suite.document.raise_problems()
        return Plan(
            suite=self.suite.name,
            file=self.suite.file,
            origin=self.suite.origin,
            is_named=bool(self.keys.name),
            text=self.suite.document.text,
            seeds=tuple(self.keys.seeds),
            pairs=tuple(pairs),
            device=device,
            baseline=self.keys.baseline,
            plugins=self.suite.plugins,
            command_files=command_files,
            warnings=(*warnings, *_twins(pairs)),
            timeout=self.keys.timeout,
            checkpoint_seconds=self.keys.checkpoint_seconds,
        )

    def _check_plugin_files(self) -> tuple[Path, ...]:
        """Returns those that have watchers or reports."""
        registry, files = self.registry, self.suite.plugins.files
        _ = registry.classes  # calls the hooks, which may fail too
        sources = {offer.source for offer in registry.watchers.offers + registry.reports.offers}
        for i, file in enumerate(files):
            if not file.is_file():
                self.complain(("plugins", i), f"there is no file {file}; give its path from the suite's folder")
            elif error := registry.broken.get(str(file)):
                self.complain(("plugins", i), f"{file.name} failed to load: {error}")
        return tuple(file for file in files if str(file) in sources)

    def _device(self, hardware: Hardware, asked: str | None) -> str:
        try:
            device = read_device(asked or self.keys.device)
        except ValueError as error:
            raise InputError(f"--device: {error}") from None
        if asked:
            self.suite.document.places["device",] = "--device"
        if problem := hardware.lacks(device):
            self.complain(("device",), problem)
        return device

    def _plugin(self, catalogue: Catalogue, path: KeyPath, use: str | None) -> Any:
        try:
            return catalogue[use or str(path[-1])]
        except InputError as error:
            if "plugins" not in self.suite.document.faulty_keys:  # else the name may be in the file that did not load
                hint = (
                    ""
                    if use or nearest(path[-1], catalogue.names)
                    else "; to keep this label, name its plugin with use:"
                )
                self.complain((*path, "use") if use else path, f"{error}{hint}")
            return None

    def _game(self, label: str) -> Game | None:
        """None if its entry is at fault."""
        entry, path = self.suite.environments.get(label), ("environments", label)
        if not entry or not (plugin := self._plugin(self.registry.environments, path, entry.use)):
            return None
        if not (checked := stored_params(self.suite.document, plugin.Params, entry.params, (*path, "params").__add__)):
            return None
        findings = self.findings[label].open()
        if findings.refusal and not findings.observations:
            self.complain((*path, *findings.refusal[0]), findings.refusal[1])
            return None
        return Game(label, entry, plugin, checked[1], findings, self._files(path, entry.files))

    def _files(self, path: KeyPath, patterns: list[str]) -> tuple[Path, ...]:
        found = [matching(pattern, self.suite.folder.resolve()) for pattern in patterns]
        for i in (i for i, files in enumerate(found) if not files):
            self.complain((*path, "files", i), f"no file matches {patterns[i]}; give its path from the suite's folder")
        return tuple(file for files in found for file in files)

    def _variants(self, label: str) -> Iterator[Variant]:
        entry, path = self.suite.algorithms[label], ("algorithms", label)
        named: dict[KeyPath, str] = {("environments", i): name for i, name in enumerate(entry.environments or ())}
        named |= {("per_environment", name): name for name in entry.per_environment}
        for key, name in named.items():
            if name not in self.keys.environments:
                cure = suggest(name, self.keys.environments)
                self.complain((*path, *key), f"the suite has no environment {name}; {cure}")
        for name, special in entry.per_environment.items():
            if special.tuned and (reused := set(special.tuned.seeds) & set(self.keys.seeds)):
                self.complain(("seeds",), f"{label} was tuned on seed {min(reused)}, which would flatter it; remove it")
            for parameter in special.params.keys() & entry.sweep.keys():
                self.complain((*path, "per_environment", name, "params", parameter), "it is also swept; remove one")
        for parameter in entry.params.keys() & entry.sweep.keys():
            self.complain((*path, "params", parameter), "it is also swept; remove one")
        files = self._files(path, entry.files)
        if plugin := self._plugin(self.registry.algorithms, path, entry.use):
            for values in product(*entry.sweep.values()):
                swept = dict(zip(entry.sweep, values, strict=True))
                yield Variant(derive_name(label, swept), path, entry, plugin, swept, files)

    def _check_labels(self, variants: list[Variant]) -> None:
        labels = Counter(variant.label for variant in variants)
        for variant in variants:
            if labels[variant.label] > 1:
                self.complain(variant.path, f"two algorithms are labelled {variant.label}; rename one")
        unresolved = self.keys.algorithms.keys() - {variant.path[-1] for variant in variants}
        if (baseline := self.keys.baseline) and baseline not in labels and baseline not in unresolved:
            self.complain(("baseline",), f"no algorithm is labelled {baseline}; {suggest(baseline, labels)}")

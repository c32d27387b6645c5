"""From a checked suite to its plan, with every problem reported at once."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..discovery.imports import imports_of
from ..discovery.plugins import import_all, slow_modules
from ..discovery.registry import Catalogue
from ..errors import InputError, nearest, suggest
from ..hardware import Hardware
from ..identity.data import matching
from ..processes.worker import Died, Sealed, in_fresh_process
from ..suite.keys import MOST_RUNS, AlgorithmEntry, EnvironmentEntry, read_device
from ..suite.load import LoadedSuite
from ..suite.stored_params import stored_params
from ..suite.variants import EnvironmentVariant, combinations, variants_of
from ..suite.yaml import KeyPath
from .admission import admit
from .look import UNKNOWN, Findings, look
from .pairs import Game, Pairer, Variant
from .plan import Pair, Plan

T = TypeVar("T")
_AllFindings = dict[tuple[str, str | None], Sealed[Findings]]
"""By the environment's label, and the test's name."""


def make_plan(suite: LoadedSuite, hardware: Hardware, device: str | None = None) -> Plan:
    """Plugins are imported only in fresh processes, so a plan is of their files as they are now, also in a notebook."""
    _check_size(suite)
    variants = [each for variant in _environments(suite) for each in (variant, *variant.tests())]
    findings = {(each.label, each.test): _look_at(suite, each) for each in variants if each.name in suite.environments}
    return admit(suite, with_plugins(suite, partial(_plan, suite, findings, hardware, device)), _preload_for(suite))


def with_plugins(suite: LoadedSuite, call: Callable[[], T]) -> T:
    try:
        return in_fresh_process(call, _preload_for(suite))
    except Died as error:
        raise InputError(f"{suite.file}: {error} while it loaded the plugins; see what it printed above") from None


def _environments(suite: LoadedSuite) -> list[EnvironmentVariant]:
    """An entry that cannot be read has a blank one, so that its algorithms' own problems are found too."""
    entries = {name: suite.environments.get(name) or EnvironmentEntry() for name in suite.keys.environments}
    return [variant for name, entry in entries.items() for variant in variants_of(name, entry)]


def _look_at(suite: LoadedSuite, variant: EnvironmentVariant) -> Sealed[Findings]:
    try:
        return in_fresh_process(partial(look, suite, variant), _preload_for(suite), suite.keys.timeout)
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
    def size(entry: AlgorithmEntry | EnvironmentEntry | None) -> int:
        return math.prod(map(len, entry.sweep.values())) if entry else 1

    sizes = {name: size(suite.environments.get(name)) for name in suite.keys.environments}
    runs = len(suite.keys.all_seeds) * sum(
        size(entry) * sum(sizes.get(name, 1) for name in entry.environments or sizes or [""])
        for entry in suite.algorithms.values()
    )
    if max(runs, sum(sizes.values())) > MOST_RUNS:
        problem = f"more runs than the limit of {MOST_RUNS:,}; use fewer seeds or sweep less"
        suite.document.complain(("algorithms",), problem)
        suite.document.raise_problems()


def _plan(suite: LoadedSuite, findings: _AllFindings, hardware: Hardware, device: str | None) -> Plan:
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
    def __init__(self, suite: LoadedSuite, findings: _AllFindings) -> None:
        self.suite, self.keys, self.findings = suite, suite.keys, findings
        self.complain = suite.document.complain
        self.registry = suite.plugins.load()
        self.environments = _environments(suite)

    def plan(self, hardware: Hardware, device: str | None) -> Plan:
        command_files = self._check_plugin_files()
        device = self._device(hardware, device)
        variants = [variant for label in self.suite.algorithms for variant in self._variants(label)]
        self._check_labels(variants)
        pairs: list[Pair] = []
        warnings: list[str] = []
        pairer = Pairer(self.suite, self.registry, hardware, device, warnings)
        for environment in self.environments:
            names, game = set(environment.names), self._game(environment)
            entrants = [variant for variant in variants if names.intersection(variant.entry.environments or names)]
            tests = [test for each in environment.tests() if game and (test := self._game(each, game.files))]
            pairs += pairer.pairs(entrants, environment, game, tests)
            if not entrants:
                warnings.append(f"no algorithm runs on {environment.label}")
        self.suite.document.raise_problems()
        return Plan(
            suite=self.suite.name,
            file=self.suite.file,
            origin=self.suite.origin,
            is_named=bool(self.keys.name),
            text=self.suite.document.text,
            seeds=self.keys.all_seeds,
            rounds=self.keys.rounds,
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

    def _game(self, variant: EnvironmentVariant, files: tuple[Path, ...] = ()) -> Game | None:
        """None if its entry is at fault. `files` count beside its own."""
        entry, path, document = variant.entry, ("environments", variant.name), self.suite.document
        if variant.name not in self.suite.environments:
            return None
        self._check_sweep(path, self.suite.environments[variant.name])
        if variant.test is not None and not (variant.test.strip() and variant.test.isprintable()):
            self.complain(variant.place(), "a test's name must be visible text on one line; rename it")
        if not (plugin := self._plugin(self.registry.environments, path, entry.use)):
            return None
        if not (
            checked := stored_params(document, plugin.Params, entry.params, lambda key: variant.place(("params", *key)))
        ):
            return None
        findings = self.findings[variant.label, variant.test].open()
        if findings.refusal and not findings.observations:
            variant.complain(document, *findings.refusal)
            return None
        return Game(variant, plugin, checked[1], findings, files + self._files(variant.place(), entry.files))

    def _files(self, path: KeyPath, patterns: list[str]) -> tuple[Path, ...]:
        found = [matching(pattern, self.suite.folder.resolve()) for pattern in patterns]
        for i in (i for i, files in enumerate(found) if not files):
            self.complain((*path, "files", i), f"no file matches {patterns[i]}; give its path from the suite's folder")
        return tuple(file for files in found for file in files)

    def _variants(self, label: str) -> Iterator[Variant]:
        entry, path = self.suite.algorithms[label], ("algorithms", label)
        named: dict[KeyPath, str] = {("environments", i): name for i, name in enumerate(entry.environments or ())}
        named |= {("per_environment", name): name for name in entry.per_environment}
        known = {name for environment in self.environments for name in environment.names}
        for key, name in named.items():
            if name not in known:
                cure = suggest(name, known)
                self.complain((*path, *key), f"the suite has no environment {name}; {cure}")
        for name, special in entry.per_environment.items():
            if special.tuned and (reused := set(special.tuned.seeds) & set(self.keys.all_seeds)):
                self.complain(("seeds",), f"{label} was tuned on seed {min(reused)}, which would flatter it; remove it")
            for parameter in special.params.keys() & entry.sweep.keys():
                self.complain((*path, "per_environment", name, "params", parameter), "it is also swept; remove one")
        self._check_sweep(path, entry)
        files = self._files(path, entry.files)
        if plugin := self._plugin(self.registry.algorithms, path, entry.use):
            for name, swept in combinations(label, entry.sweep):
                yield Variant(name, path, entry, plugin, swept, files)

    def _check_sweep(self, path: KeyPath, entry: AlgorithmEntry | EnvironmentEntry) -> None:
        for parameter in entry.params.keys() & entry.sweep.keys():
            self.complain((*path, "params", parameter), "it is also swept; remove one")

    def _check_labels(self, variants: list[Variant]) -> None:
        labels = Counter(environment.label for environment in self.environments)
        for environment in self.environments:
            if labels[environment.label] > 1:
                self.complain(environment.place(), f"two environments are labelled {environment.label}; rename one")
        labels = Counter(variant.label for variant in variants)
        for variant in variants:
            if labels[variant.label] > 1:
                self.complain(variant.path, f"two algorithms are labelled {variant.label}; rename one")
        unresolved = self.keys.algorithms.keys() - {variant.path[-1] for variant in variants}
        if (baseline := self.keys.baseline) and baseline not in labels and baseline not in unresolved:
            self.complain(("baseline",), f"no algorithm is labelled {baseline}; {suggest(baseline, labels)}")

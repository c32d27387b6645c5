"""From a checked suite to its plan, with every problem reported at once."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import cloudpickle

from ..discovery.registry import Catalogue, Registry
from ..errors import InputError, suggest
from ..hardware import Hardware
from ..suite.keys import MOST_RUNS, read_device
from ..suite.load import LoadedSuite
from ..suite.overrides import derive_name
from ..suite.stored_params import stored_params
from ..suite.yaml import KeyPath
from .look import Examiner, Game, Request, examine
from .pairs import Pairer, Variant
from .plan import Pair, Plan


def make_plan(
    suite: LoadedSuite, hardware: Hardware, device: str | None = None, examiner: Examiner | None = None
) -> Plan:
    """Each environment is made once, to learn its spaces: by the `examiner`, or else in this process."""
    return _Planner(suite, examiner).plan(hardware, device)


class _Planner:
    def __init__(self, suite: LoadedSuite, examiner: Examiner | None) -> None:
        self.suite, self.keys = suite, suite.keys
        self.complain = suite.document.complain
        self.registry = Registry(classes=suite.classes)
        self.examine = examiner or partial(examine, registry=self.registry)
        self.files = tuple((suite.file.parent / name.replace("\\", "/")).resolve() for name in self.keys.plugins)

    def plan(self, hardware: Hardware, device: str | None) -> Plan:
        self._check_size()
        self._check_classes()
        self._load_plugin_files()
        device = self._device(hardware, device)
        variants = [variant for label in self.suite.algorithms for variant in self._variants(label)]
        self._check_labels(variants)
        pairs: list[Pair] = []
        warnings: list[str] = []
        pairer = Pairer(self.suite, hardware, warnings)
        for label in self.keys.environments:
            entrants = [variant for variant in variants if label in (variant.entry.environments or [label])]
            pairs += pairer.pairs(entrants, label, self._game(label))
            if not entrants:
                warnings.append(f"no algorithm runs on {label}")
        self.suite.document.raise_problems()
        return Plan(
            suite=self.suite.name,
            file=self.suite.file,
            text=self.suite.document.text,
            seeds=tuple(self.keys.seeds),
            pairs=tuple(pairs),
            device=device,
            baseline=self.keys.baseline,
            plugin_files=self.files,
            registry=self.registry,
            warnings=tuple(warnings),
            plugin_classes=self.suite.classes,
            timeout=self.keys.timeout,
        )

    def _check_size(self) -> None:
        runs = len(self.keys.seeds) * sum(
            math.prod(map(len, entry.sweep.values())) * len(entry.environments or self.keys.environments or [None])
            for entry in self.suite.algorithms.values()
        )
        if runs > MOST_RUNS:
            self.complain(("algorithms",), f"more runs than the limit of {MOST_RUNS:,}; use fewer seeds or sweep less")
            self.suite.document.raise_problems()

    def _check_classes(self) -> None:
        for cls in self.suite.classes:
            try:
                cloudpickle.dumps(cls)
            except Exception as error:
                cure = "make that object inside a method, or move the class to a plugin file"
                raise InputError(f"{cls!r} cannot be sent to a worker ({error}); {cure}") from None

    def _load_plugin_files(self) -> None:
        for i, file in enumerate(self.files):
            if file.is_file():
                self.registry.add_file(file)
            else:
                self.complain(("plugins", i), f"there is no file {file}; give its path from the suite's folder")
        _ = self.registry.algorithms, self.registry.environments  # calls the hooks, which may fail too
        for i, file in enumerate(self.files):
            if error := self.registry.broken.get(str(file)):
                self.complain(("plugins", i), f"{file.name} failed to load: {error}")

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
            if not self.suite.document.mentions(": plugins."):  # else the name may be in the file that did not load
                hint = "" if use or "did you mean" in str(error) else "; to keep this label, name its plugin with use:"
                self.complain((*path, "use") if use else path, f"{error}{hint}")
            return None

    def _game(self, label: str) -> Game | None:
        """None if its entry is at fault."""
        entry, path = self.suite.environments.get(label), ("environments", label)
        if not entry or not (plugin := self._plugin(self.registry.environments, path, entry.use)):
            return None
        if not (checked := stored_params(self.suite.document, plugin.Params, entry.params, (*path, "params").__add__)):
            return None
        folder = self.suite.folder.resolve()
        findings = self.examine(Request(plugin.name, entry, folder, self.files, self.suite.classes, self.keys.timeout))
        if findings.refusal and not findings.observations:
            self.complain((*path, *findings.refusal[0]), findings.refusal[1])
            return None
        return Game(label, entry, plugin, checked[1], folder, findings)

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
        if plugin := self._plugin(self.registry.algorithms, path, entry.use):
            for values in product(*entry.sweep.values()):
                swept = dict(zip(entry.sweep, values, strict=True))
                yield Variant(derive_name(label, swept), path, entry, plugin, swept)

    def _check_labels(self, variants: list[Variant]) -> None:
        labels = Counter(variant.label for variant in variants)
        for variant in variants:
            if labels[variant.label] > 1:
                self.complain(variant.path, f"two algorithms are labelled {variant.label}; rename one")
        unresolved = self.keys.algorithms.keys() - {variant.path[-1] for variant in variants}
        if (baseline := self.keys.baseline) and baseline not in labels and baseline not in unresolved:
            self.complain(("baseline",), f"no algorithm is labelled {baseline}; {suggest(baseline, labels)}")

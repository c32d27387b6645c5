"""From a checked suite to its plan, with every problem reported at once."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from ..errors import InputError, suggest
from ..hardware import Hardware, gigabytes
from ..plugin.algorithm import BaseAlgorithm, Needs, Task, VectorAlgorithm
from ..plugin.registry import Catalogue, Registry
from ..training.normalizer import Normalizer
from ..training.settings import UNKNOWN, Evaluation, Settings
from .arenas import Arena, survey
from .checking import check
from .loading import LoadedSuite
from .model import MOST_MARKS, MOST_RUNS, AlgorithmEntry, EvaluationKeys, PerEnvironment, read_device
from .overrides import derive_name
from .plan import Pair, Plan
from .probing import DEFAULT_CAP
from .reading import KeyPath


@dataclass(frozen=True)
class _Variant:
    """An algorithm's entry, with one combination of its sweep."""

    label: str
    path: KeyPath
    entry: AlgorithmEntry
    plugin: type[BaseAlgorithm]
    swept: dict[str, Any]

    def on(self, environment: str) -> PerEnvironment:
        return self.entry.per_environment.get(environment) or PerEnvironment()

    def tuning(self, environment: str) -> str:
        if tuned := self.on(environment).tuned:
            seeds = f"{len(tuned.seeds)} other seed{'s' * (len(tuned.seeds) > 1)}"
            return f"best of {tuned.trials} trials of {tuned.steps:,} steps on {seeds}"
        if self.swept:
            return f"one of {math.prod(map(len, self.entry.sweep.values()))} swept settings"
        return "the suite's own settings" if self.entry.params or self.on(environment).params else "defaults"


def make_plan(suite: LoadedSuite, hardware: Hardware, device: str | None = None) -> Plan:
    return _Planner(suite, hardware, device).plan()


class _Planner:
    def __init__(self, suite: LoadedSuite, hardware: Hardware, device: str | None) -> None:
        self.suite, self.keys, self.hardware = suite, suite.keys, hardware
        self.complain = suite.document.complain
        try:
            self.device = read_device(device or suite.keys.device)
        except ValueError as error:
            raise InputError(f"--device: {error}") from None
        if device:
            suite.document.places["device",] = "--device"
        self.registry = Registry(classes=suite.classes)
        self.warnings: list[str] = []
        self.twins: Counter[str] = Counter()

    def plan(self) -> Plan:
        self._check_size()
        files = self._load_plugin_files()
        if problem := self.hardware.lacks(self.device):
            self.complain(("device",), problem)
        arenas = dict(self._arenas())
        variants = [variant for label in self.suite.algorithms for variant in self._variants(label)]
        self._check_labels(variants)
        pairs: list[Pair] = []
        for label in self.keys.environments:
            entrants = [variant for variant in variants if label in (variant.entry.environments or [label])]
            on_this = [pair for variant in entrants if (pair := self._pair(variant, label, arenas.get(label)))]
            self._check_marks(on_this)
            pairs += on_this
            if not entrants:
                self.warnings.append(f"no algorithm runs on {label}")
        self.suite.document.raise_problems()
        return Plan(
            suite=self.suite.name,
            file=self.suite.file,
            text=self.suite.document.text,
            seeds=tuple(self.keys.seeds),
            pairs=tuple(pairs),
            device=self.device,
            baseline=self.keys.baseline,
            plugin_files=files,
            registry=self.registry,
            warnings=tuple(self.warnings),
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

    def _load_plugin_files(self) -> tuple[Path, ...]:
        files = [(self.suite.file.parent / name.replace("\\", "/")).resolve() for name in self.keys.plugins]
        for i, file in enumerate(files):
            if not file.is_file():
                self.complain(("plugins", i), f"there is no file {file}; give its path from the suite's folder")
            else:
                self.registry.add_file(file)
        _ = self.registry.algorithms, self.registry.environments  # calls the hooks, which may fail too
        for i, file in enumerate(files):
            if error := self.registry.broken.get(str(file)):
                self.complain(("plugins", i), f"{file.name} failed to load: {error}")
        return tuple(files)

    def _plugin(self, catalogue: Catalogue, path: KeyPath, use: str | None) -> Any:
        try:
            return catalogue[use or str(path[-1])]
        except InputError as error:
            if any(": plugins." in problem for problem in self.suite.document.problems):
                return None  # the name may well be in the file that did not load
            hint = "" if use or "did you mean" in str(error) else "; to keep this label, name its plugin with use:"
            self.complain((*path, "use") if use else path, f"{error}{hint}")
            return None

    def _arenas(self) -> Iterator[tuple[str, Arena]]:
        document, file = self.suite.document, self.suite.file
        built_in = file in (Path(offer.value) for offer in self.registry.suites.offers)
        folder = Path.cwd() if built_in else file.parent.resolve()  # nobody keeps their files beside a built-in suite
        for label, entry in self.suite.environments.items():
            path = ("environments", label)
            plugin = self._plugin(self.registry.environments, path, entry.use)
            params = plugin and check(document, plugin.Params, entry.params, (*path, "params").__add__, "parameter")
            if params and (arena := survey(label, entry, plugin, params, folder, document)):
                if arena.error:
                    self.warnings.append(f"{label} raised {arena.error}; its runs will fail")
                yield label, arena

    def _variants(self, label: str) -> Iterator[_Variant]:
        entry, path = self.suite.algorithms[label], ("algorithms", label)
        named = [(("environments", i), name) for i, name in enumerate(entry.environments or ())]
        named += [(("per_environment", name), name) for name in entry.per_environment]  # type: ignore[misc]
        for key, name in named:
            if name not in self.keys.environments:
                self.complain(
                    (*path, *key), f"the suite has no environment {name}; {suggest(name, self.keys.environments)}"
                )
        for name, special in entry.per_environment.items():
            if special.tuned and (reused := set(special.tuned.seeds) & set(self.keys.seeds)):
                self.complain(("seeds",), f"{label} was tuned on seed {min(reused)}, which would flatter it; remove it")
            for parameter in special.params.keys() & entry.sweep.keys():
                self.complain((*path, "per_environment", name, "params", parameter), "it is also swept; remove one")
        if plugin := self._plugin(self.registry.algorithms, path, entry.use):
            for values in product(*entry.sweep.values()):
                swept = dict(zip(entry.sweep, values, strict=True))
                yield _Variant(derive_name(label, swept), path, entry, plugin, swept)

    def _check_labels(self, variants: list[_Variant]) -> None:
        labels = Counter(variant.label for variant in variants)
        for variant in variants:
            if labels[variant.label] > 1:
                self.complain(variant.path, f"two algorithms are labelled {variant.label}; rename one")
        unresolved = self.keys.algorithms.keys() - {variant.path[-1] for variant in variants}
        if (baseline := self.keys.baseline) and baseline not in labels and baseline not in unresolved:
            self.complain(("baseline",), f"no algorithm is labelled {baseline}; {suggest(baseline, labels)}")

    def _pair(self, variant: _Variant, environment: str, arena: Arena | None) -> Pair | None:
        params, budget = self._params(variant, environment), self._budget(variant, environment)
        faulty = {variant.path, ("environments", environment)} & self.suite.faulty
        if arena is None or params is None or faulty:
            return None
        special = variant.on(environment)
        normalize = tuple(
            sorted(set((variant.entry.normalize if special.normalize is None else special.normalize) or ()))
        )
        tasks = {
            name: Task(Normalizer(p.observation_space, normalize).space, p.action_space, budget or 1, p.masked)
            for name, p in arena.probes.items()
        }
        observation, needs = next(iter(tasks or arena.plugin.observations), UNKNOWN), Needs()
        try:
            if tasks:
                observation = self._observation(variant, environment, params, tasks)
                needs = variant.plugin.needs(params, tasks[observation])
                notes = list(variant.plugin.warnings(params, tasks[observation]))
                if tasks[observation].masked and not variant.plugin.uses_masks:
                    notes.append("it ignores the environment's action masks; ppo and sb3-maskable-ppo honour them")
                self.warnings += [f"{variant.label} on {environment}: {note}" for note in notes]
        except InputError as error:
            self.complain(variant.path, str(error))
            return None
        except Exception as error:
            self.warnings.append(f"{variant.label} on {environment} raised {type(error).__name__}: {error}")
        if budget is None:
            return None
        self._check_needs(variant, environment, needs, budget)
        probe = arena.probes.get(observation)
        settings = Settings(
            algorithm=variant.plugin.name,
            params=params.model_dump(mode="json", by_alias=True, round_trip=True),
            environment=arena.plugin.name,
            environment_params=arena.params.model_dump(mode="json", by_alias=True, round_trip=True),
            observation=observation,
            budget=budget,
            evaluation=self._evaluation(arena, budget, probe.max_episode_steps if probe else DEFAULT_CAP),
            copies=needs.copies if issubclass(variant.plugin, VectorAlgorithm) else 1,
            masked=bool(probe and probe.masked),
            wrappers=tuple(arena.entry.wrappers),
            train_wrappers=tuple(arena.entry.train_wrappers),
            normalize=normalize,
            win_above=arena.entry.win.return_above if arena.entry.win else None,
        )
        self.twins[key := settings.model_dump_json()] += 1
        return Pair(
            algorithm=variant.label,
            environment=environment,
            entry=str(variant.path[-1]),
            settings=settings.from_folder(arena.folder),
            twin=self.twins[key] - 1,
            needs=needs,
            threshold=arena.entry.threshold,
            reference=arena.reference,
            task=tasks.get(observation),
            tuning=variant.tuning(environment),
        )

    def _params(self, variant: _Variant, environment: str) -> Any:
        layers: dict[KeyPath, dict[str, Any]] = {
            ("params",): variant.entry.params,
            ("sweep",): variant.swept,
            ("per_environment", environment, "params"): variant.on(environment).params,
        }
        origins = {key: where for where, layer in layers.items() for key in layer}

        def place(path: KeyPath) -> KeyPath:
            return (*variant.path, *origins.get(str(path[0]) if path else "", ("params",)), *path)

        merged = {key: layers[where][key] for key, where in origins.items()}
        return check(self.suite.document, variant.plugin.Params, merged, place, "parameter")

    def _budget(self, variant: _Variant, environment: str) -> int | None:
        if steps := variant.on(environment).steps:
            return steps
        entry = self.suite.environments.get(environment)
        if variant.entry.steps and entry and entry.steps:
            cure = f"say which applies, with per_environment: {{{environment}: {{steps: …}}}}"
            self.complain((*variant.path, "steps"), f"the environment {environment} sets steps too; {cure}")
            return None
        steps = variant.entry.steps or (entry and entry.steps) or self.keys.steps
        if not steps and not any("steps" in problem for problem in self.suite.document.problems):
            self.complain(
                ("steps",), f"there is no budget for {variant.label} on {environment}; add one, such as steps: 50k"
            )
        return steps or None

    def _observation(self, variant: _Variant, environment: str, params: Any, tasks: dict[str, Task]) -> str:
        """The observation that the entry names, or else the first that the algorithm supports."""
        named = variant.on(environment).observation or variant.entry.observation
        if named and named not in tasks:
            cure = "name the observation under per_environment if it is meant for another environment"
            raise InputError(f"{environment} has no observation {named!r}; {suggest(named, tasks)} ({cure})")
        reasons: dict[str, list[str]] = {}
        for name in [named] if named else tasks:
            if not (reason := variant.plugin.unsupported(params, tasks[name])):
                return name
            reasons.setdefault(reason, []).append(name)
        why = " ".join(f"With {' or '.join(names)}, {reason}." for reason, names in reasons.items())
        cure = "name another observation, or list" if named and len(tasks) > 1 else "list"
        raise InputError(f"cannot run on {environment}. {why} Or {cure} where it should run under environments:")

    def _check_needs(self, variant: _Variant, environment: str, needs: Needs, budget: int) -> None:
        if needs.copies > budget:
            self.warnings.append(
                f"{variant.label} on {environment}: one step of its copies passes the budget; lower n_envs"
            )
        if needs.memory > self.hardware.memory:
            amounts = f"{gigabytes(needs.memory)}, and this machine has {gigabytes(self.hardware.memory)}"
            path = (*variant.path, "params", needs.memory_setting)
            self.complain(path, f"one run on {environment} needs {amounts}; lower {needs.memory_setting}")

    def _evaluation_keys(self, environment: str) -> EvaluationKeys:
        own = self.suite.environments[environment].evaluation
        return self.keys.evaluation.model_copy(update=own.model_dump(exclude_unset=True))

    def _evaluation(self, arena: Arena, budget: int, limit: int) -> Evaluation:
        keys = self._evaluation_keys(arena.label)
        return Evaluation(
            every=min(keys.every or max(budget // 20, 1), budget),
            episodes=keys.episodes,
            deterministic=keys.deterministic,
            max_episode_steps=keys.max_episode_steps or limit,
        )

    def _check_marks(self, pairs: list[Pair]) -> None:
        """The pairs of one environment must share their marks, or their curves could not be compared."""
        for pair in pairs:
            path = ("environments", pair.environment)
            differ = pair.settings.budget != pairs[0].settings.budget
            if (
                differ
                and not self._evaluation_keys(pair.environment).every
                and "evaluation" not in str(self.suite.document.problems)
            ):
                self.complain(
                    path, "its algorithms have different budgets; set evaluation.every, so that they share marks"
                )
            if pair.settings.budget > MOST_MARKS * pair.settings.evaluation.every:
                self.complain(path, f"more marks than the limit of {MOST_MARKS:,}; raise evaluation.every")

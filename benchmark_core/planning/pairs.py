"""Resolving one algorithm on one environment: its parameters, budget, observation and marks."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..discovery.registry import Registry
from ..errors import InputError, suggest, traceback_of
from ..hardware import GPU_OVERHEAD, Hardware, gigabytes
from ..identity.codebase import Codebase
from ..identity.data import named_files
from ..identity.fingerprint import digest
from ..identity.run_ids import settings_key
from ..plugin.algorithm import BaseAlgorithm, Needs, Task, VectorAlgorithm
from ..plugin.environment import Environment
from ..plugin.spaces import kind_of, parts_of
from ..processes.worker import Sealed
from ..records.settings import Evaluation, Normalized, Settings, Wrapper
from ..suite.keys import MOST_MARKS, AlgorithmEntry, PerEnvironment
from ..suite.load import LoadedSuite
from ..suite.stored_params import stored_defaults, stored_params
from ..suite.variants import EnvironmentVariant
from ..suite.yaml import KeyPath
from ..training.normalizer import Normalizer
from ..training.saved_policy import is_restorable
from ..training.wrapping import are_stackable
from .devices import gpu_bytes, seeds_on_gpu
from .look import UNKNOWN, Findings
from .needs import needs_of, says_its_copies
from .plan import Pair
from .probe import DEFAULT_CAP, Probe
from .testable import unfit_for_test


@dataclass(frozen=True)
class Game:
    """An environment's variant, resolved."""

    variant: EnvironmentVariant
    plugin: type[Environment]
    params: dict[str, Any]
    """As they are stored."""
    findings: Findings
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Variant:
    """An algorithm's entry, with one combination of its sweep."""

    label: str
    path: KeyPath
    entry: AlgorithmEntry
    plugin: type[BaseAlgorithm]
    swept: dict[str, Any]
    files: tuple[Path, ...]

    def on(self, environment: EnvironmentVariant) -> PerEnvironment:
        return self.entry.on(environment.names)

    def normalize(self, environment: EnvironmentVariant) -> tuple[Normalized, ...]:
        special = self.on(environment).normalize
        return tuple(sorted(set((self.entry.normalize if special is None else special) or ())))

    def wrappers(self, environment: EnvironmentVariant) -> tuple[Wrapper, ...]:
        special = self.on(environment).wrappers
        return tuple((self.entry.wrappers if special is None else special) or ())

    def tuning(self, environment: EnvironmentVariant) -> str:
        if tuned := self.on(environment).tuned:
            seeds = f"{len(tuned.seeds)} other seed{'s' * (len(tuned.seeds) > 1)}"
            return f"best of {tuned.trials} trials of {tuned.steps:,} steps on {seeds}"
        if self.swept:
            return f"one of {math.prod(map(len, self.entry.sweep.values()))} swept settings"
        return "the suite's own settings" if self.entry.params or self.on(environment).params else "defaults"


@dataclass(frozen=True)
class _Fit:
    """How an algorithm takes an environment; or, with a fault, what one of the two plugins raised."""

    observation: str
    probe: Probe | None = None
    task: Task | None = None
    needs: Needs = Needs()  # noqa: RUF009
    fault: str | None = None


class Pairer:
    def __init__(
        self, suite: LoadedSuite, registry: Registry, hardware: Hardware, device: str, warnings: list[str]
    ) -> None:
        self._suite, self._hardware, self._device, self._warnings = suite, hardware, device, warnings
        self._complain = suite.document.complain
        self._codebase = Codebase(registry)
        self._twins: Counter[str] = Counter()

    def pairs(
        self, variants: list[Variant], environment: EnvironmentVariant, game: Game | None, tests: list[Game]
    ) -> list[Pair]:
        """Without a game there are none, but the algorithms' own problems are still noted."""
        pairs = [pair for variant in variants if (pair := self._pair(variant, environment, game, tests))]
        if pairs:
            self._check_marks(environment, [pair.settings for pair in pairs])
        return pairs

    def _pair(
        self, variant: Variant, environment: EnvironmentVariant, game: Game | None, tests: list[Game]
    ) -> Pair | None:
        checked, budget = self._params(variant, environment), self._budget(variant, environment)
        if not game or not checked or {variant.path, ("environments", environment.name)} & self._suite.faulty:
            return None
        params, stored = checked
        try:
            fit = self._fit(variant, game, params, budget or 1)
        except InputError as error:
            self._complain(variant.path, str(error))
            return None
        if budget is None:
            return None
        self._check_fit(variant, environment, fit, budget)
        variant = replace(variant, files=variant.files + fit.needs.files)
        settings = Settings(
            algorithm=variant.plugin.name,
            params=stored,
            observation=fit.observation,
            budget=budget,
            copies=fit.needs.copies,
            discount=fit.needs.discount,
            algorithm_wrappers=variant.wrappers(environment),
            normalize=variant.normalize(environment),
            **self._settings_of(game, fit.probe, budget),
        ).from_folder(self._suite.folder.resolve())
        self._twins[key := settings_key(settings)] += 1
        # An external game's program has one seed.
        stacks = not (game.plugin.external or fit.fault) and are_stackable(settings.train_wrappers)
        pair = Pair(
            algorithm=variant.label,
            environment=environment.label,
            entry=str(variant.path[-1]),
            twin=self._twins[key] - 1,
            needs=fit.needs if stacks else replace(fit.needs, cpu_stack=1, gpu_stack=1),
            threshold=environment.entry.threshold,
            task=Sealed(fit.task) if fit.task else None,
            tuning=variant.tuning(environment),
            defaults={
                "params": stored_defaults(variant.plugin.Params, stored),
                "environment_params": stored_defaults(game.plugin.Params, game.params),
            },
            uses_simulator=variant.plugin.uses_simulator,
            external=game.plugin.external,
            fault=fit.fault,
            **self._fields_of(game, fit.probe, variant, settings),
        )
        self._warnings += [pair.fault_warning] if pair.fault else []
        return replace(pair, tests=tuple(self._test(pair, variant, fit.probe, test) for test in tests))

    def _test(self, pair: Pair, variant: Variant, trained_on: Probe | None, game: Game) -> Pair:
        """The pair, moved to one of its environment's tests."""
        offered = game.findings.observations
        found = offered.get(pair.settings.observation) or offered.get(UNKNOWN)
        probe, fault = (None, found) if isinstance(found, str) else (found, None)
        if trained_on and not fault and (problem := unfit_for_test(pair.settings, trained_on, game.findings)):
            game.variant.complain(self._suite.document, *problem)
        if not is_restorable(variant.plugin):
            cure = "give its plugin save and load, or leave the tests out"
            self._complain(variant.path, f"it cannot be tested, since its policies cannot be loaded; {cure}")
        settings = pair.settings.model_copy(update=self._settings_of(game, probe, pair.settings.budget))
        test = replace(pair, fault=pair.fault or fault, **self._fields_of(game, probe, variant, settings))
        self._warnings += [test.fault_warning] if test.fault != pair.fault else []
        return test

    def _settings_of(self, game: Game, probe: Probe | None, budget: int) -> dict[str, Any]:
        """The settings that the environment decides."""
        entry, keys = game.variant.entry, game.variant.evaluation(self._suite.keys)
        return {
            "environment": game.plugin.name,
            "environment_params": game.params,
            "evaluation": Evaluation(
                every=min(keys.every or max(budget // 20, 1), budget) if game.variant.test is None else budget,
                episodes=keys.episodes,
                deterministic=keys.deterministic,
                max_episode_steps=keys.max_episode_steps or (probe.max_episode_steps if probe else DEFAULT_CAP),
            ),
            "seeding": entry.seeding or game.plugin.seeding,
            "masked": bool(probe and probe.masked),
            "wrappers": tuple(entry.wrappers),
            "train_wrappers": tuple(entry.train_wrappers),
            "win_above": entry.win.return_above if entry.win else None,
        }

    def _fields_of(self, game: Game, probe: Probe | None, variant: Variant, settings: Settings) -> dict[str, Any]:
        """The fields of a pair that its tests do not share."""
        folder, dependencies = self._suite.folder.resolve(), probe.dependencies if probe else ()
        # Data is left out of what a job checks: a parameter may name a file that the job itself writes.
        data = [*variant.files, *named_files([settings.params, settings.algorithm_wrappers], folder)]
        named = named_files(
            [game.params, settings.wrappers, settings.train_wrappers], folder, folders=not game.plugin.external
        )
        found = [*dependencies, *game.files, *named, *(probe.named_files if probe else ())]
        facets = settings.model_dump(
            mode="json", include={"environment_params", "observation", "wrappers", "train_wrappers", "seeding"}
        )
        return {
            "variant": game.variant,
            "settings": settings,
            "reference": game.findings.reference,
            "return_bounds": game.findings.return_bounds.get(settings.observation),
            "dependencies": dependencies,
            "code": self._codebase.behind(settings, found, data),
            "environment_key": digest([self._codebase.of_environment(settings, found).fingerprint, facets]),
            "time_limit": probe.time_limit if probe else None,
        }

    def _params(self, variant: Variant, environment: EnvironmentVariant) -> tuple[Any, dict[str, Any]] | None:
        layers: dict[KeyPath, dict[str, Any]] = {
            ("params",): variant.entry.params,
            ("sweep",): variant.swept,
            **{("per_environment", name, "params"): variant.entry.on([name]).params for name in environment.names},
        }
        origins = {key: where for where, layer in layers.items() for key in layer}

        def place(path: KeyPath) -> KeyPath:
            return (*variant.path, *origins.get(str(path[0]) if path else "", ("params",)), *path)

        merged = {key: layers[where][key] for key, where in origins.items()}
        return stored_params(self._suite.document, variant.plugin.Params, merged, place)

    def _budget(self, variant: Variant, environment: EnvironmentVariant) -> int | None:
        if steps := variant.on(environment).steps:
            return steps
        entry, name = environment.entry, environment.name
        if variant.entry.steps and entry.steps:
            cure = f"say which applies, with per_environment: {{{name}: {{steps: …}}}}"
            self._complain((*variant.path, "steps"), f"the environment {name} sets steps too; {cure}")
            return None
        steps = variant.entry.steps or entry.steps or self._suite.keys.steps
        if not steps and "steps" not in self._suite.document.faulty_keys:
            cure = "add one, such as steps: 50k"
            self._complain(("steps",), f"there is no budget for {variant.label} on {name}; {cure}")
        return steps or None

    def _fit(self, variant: Variant, game: Game, params: Any, budget: int) -> _Fit:
        """With the observation that the entry names, or else the first that the algorithm supports."""
        offered, plugin, environment = game.findings.observations, variant.plugin, game.variant
        named = variant.on(environment).observation or variant.entry.observation
        names = [named] if named in offered else list(offered)
        reasons: dict[str, list[str]] = {}
        for name in names:
            if isinstance(probe := offered[name], str):  # passing on to the next would change the task unasked
                return _Fit(name, fault=probe)
            if named and named != name:
                cure, parts = suggest(named, offered), parts_of(probe.observation_space)
                others = [str(key) for key, part in parts.items() if kind_of(part) != named]
                if 0 < len(others) == len(parts) - 1:
                    cure = f"for that alone, take the sensor or part {', '.join(others)} out of the game"
                elsewhere = "name the observation under per_environment if it is meant for another environment"
                raise InputError(f"{environment.label} has no observation {named!r}; {cure} ({elsewhere})")
            wrappers, normalize = list(variant.wrappers(environment)), variant.normalize(environment)
            if isinstance(seen := probe.views[repr(wrappers)] if wrappers else probe.observation_space, str):
                reasons.setdefault(f"its wrappers are refused: {seen}", []).append(name)
                continue
            space = Normalizer(seen, normalize).space
            task = Task(space, probe.action_space, budget, probe.masked, folder=self._suite.folder.resolve())
            try:
                if not (reason := plugin.unsupported(params, task)):
                    notes = list(plugin.warnings(params, task))
                    if task.masked and not plugin.uses_masks:
                        notes.append("it ignores the environment's action masks; ppo and sb3-maskable-ppo honour them")
                    if issubclass(plugin, VectorAlgorithm) and not says_its_copies(plugin, params):
                        notes.append(
                            "it gets one copy of the environment; for more, give its plugin a parameter n_envs"
                        )
                    self._warnings += [f"{variant.label} on {environment.label}: {note}" for note in notes]
                    return _Fit(name, probe, task, needs_of(plugin, params, task, normalize))
            except InputError:
                raise
            except Exception as error:
                return _Fit(name, fault=traceback_of(error))
            reasons.setdefault(reason, []).append(name)
        why = " ".join(f"With {' or '.join(names)}, {reason}." for reason, names in reasons.items())
        cure = "name another observation, or list" if named and len(offered) > 1 else "list"
        raise InputError(f"cannot run on {environment.label}. {why} Or {cure} where it should run under environments:")

    def _check_fit(self, variant: Variant, environment: EnvironmentVariant, fit: _Fit, budget: int) -> None:
        title, needs = f"{variant.label} on {environment.label}", fit.needs
        if needs.copies > budget:
            self._warnings.append(f"{title}: one step of its copies passes the budget; lower n_envs")
        hardware, path = self._hardware, (*variant.path, "params", needs.memory_setting)
        gpu = "cuda" if self._device == "auto" and needs.prefers_gpu else self._device
        wants_gpu = needs.uses_device and gpu not in ("auto", "cpu") and not hardware.lacks(gpu)
        if needs.memory > hardware.memory:
            amounts = f"{gigabytes(needs.memory)}, and this machine has {gigabytes(hardware.memory)}"
            self._complain(path, f"one run on {environment.label} needs {amounts}; lower {needs.memory_setting}")
        elif wants_gpu and not seeds_on_gpu(needs, gpu, hardware):
            needed, size = gigabytes(GPU_OVERHEAD + gpu_bytes(needs)), gigabytes(hardware.gpu_memory(gpu))
            cause = f"needs {needed} of the GPU, which has {size}"
            if self._device == "auto":
                self._warnings.append(f"{title}: it {cause}, so it trains on the CPU; lower {needs.memory_setting}")
            else:
                self._complain(
                    path, f"one run on {environment.label} {cause}; lower {needs.memory_setting}, or use the CPU"
                )

    def _check_marks(self, environment: EnvironmentVariant, settings: list[Settings]) -> None:
        """The pairs of one environment must share their marks, or their curves could not be compared."""
        path, given = environment.place(), environment.evaluation(self._suite.keys).every
        if len({each.budget for each in settings}) > 1 and not (
            given or "evaluation" in self._suite.document.faulty_keys
        ):
            self._complain(
                path, "its algorithms have different budgets; set evaluation.every, so that they share marks"
            )
        if any(each.budget > MOST_MARKS * each.evaluation.every for each in settings):
            self._complain(path, f"more marks than the limit of {MOST_MARKS:,}; raise evaluation.every")

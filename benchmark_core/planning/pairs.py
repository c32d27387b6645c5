"""Resolving one algorithm on one environment: its parameters, budget, observation and marks."""

import math
from collections import Counter
from dataclasses import dataclass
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
from ..processes.worker import Sealed
from ..records.settings import Evaluation, Normalized, Settings, Wrapper
from ..suite.keys import MOST_MARKS, AlgorithmEntry, EnvironmentEntry, EvaluationKeys, PerEnvironment
from ..suite.load import LoadedSuite
from ..suite.stored_params import stored_defaults, stored_params
from ..suite.yaml import KeyPath
from ..training.normalizer import Normalizer
from .devices import gpu_bytes, seeds_on_gpu
from .look import Findings
from .needs import needs_of, says_its_copies
from .plan import Pair
from .probe import DEFAULT_CAP, Probe


@dataclass(frozen=True)
class Game:
    """An environment's entry, resolved."""

    label: str
    entry: EnvironmentEntry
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

    def on(self, environment: str) -> PerEnvironment:
        return self.entry.per_environment.get(environment) or PerEnvironment()

    def normalize(self, environment: str) -> tuple[Normalized, ...]:
        special = self.on(environment).normalize
        return tuple(sorted(set((self.entry.normalize if special is None else special) or ())))

    def wrappers(self, environment: str) -> tuple[Wrapper, ...]:
        special = self.on(environment).wrappers
        return tuple((self.entry.wrappers if special is None else special) or ())

    def tuning(self, environment: str) -> str:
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

    def pairs(self, variants: list[Variant], environment: str, game: Game | None) -> list[Pair]:
        """Without a game there are none, but the algorithms' own problems are still noted."""
        pairs = [pair for variant in variants if (pair := self._pair(variant, environment, game))]
        if pairs:
            self._check_marks(environment, [pair.settings for pair in pairs])
        return pairs

    def _pair(self, variant: Variant, environment: str, game: Game | None) -> Pair | None:
        checked, budget = self._params(variant, environment), self._budget(variant, environment)
        if not game or not checked or {variant.path, ("environments", environment)} & self._suite.faulty:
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
        keys = self._evaluation_keys(environment)
        settings = Settings(
            algorithm=variant.plugin.name,
            params=stored,
            environment=game.plugin.name,
            environment_params=game.params,
            observation=fit.observation,
            budget=budget,
            evaluation=Evaluation(
                every=min(keys.every or max(budget // 20, 1), budget),
                episodes=keys.episodes,
                deterministic=keys.deterministic,
                max_episode_steps=keys.max_episode_steps or (fit.probe.max_episode_steps if fit.probe else DEFAULT_CAP),
            ),
            copies=fit.needs.copies,
            discount=fit.needs.discount,
            seeding=game.entry.seeding or game.plugin.seeding,
            algorithm_wrappers=variant.wrappers(environment),
            masked=bool(fit.probe and fit.probe.masked),
            wrappers=tuple(game.entry.wrappers),
            train_wrappers=tuple(game.entry.train_wrappers),
            normalize=variant.normalize(environment),
            win_above=game.entry.win.return_above if game.entry.win else None,
        ).from_folder(folder := self._suite.folder.resolve())
        dependencies = fit.probe.dependencies if fit.probe else ()
        # Data is left out of what a job checks: a parameter may name a file that the job itself writes.
        data = [*variant.files, *named_files([stored, settings.algorithm_wrappers], folder)]
        named = named_files(
            [game.params, settings.wrappers, settings.train_wrappers], folder, folders=not game.plugin.external
        )
        found = [*dependencies, *game.files, *named, *(fit.probe.named_files if fit.probe else ())]
        facets = settings.model_dump(
            mode="json", include={"environment_params", "observation", "wrappers", "train_wrappers", "seeding"}
        )
        self._twins[key := settings_key(settings)] += 1
        pair = Pair(
            algorithm=variant.label,
            environment=environment,
            entry=str(variant.path[-1]),
            settings=settings,
            twin=self._twins[key] - 1,
            needs=fit.needs,
            threshold=game.entry.threshold,
            reference=game.findings.reference,
            task=Sealed(fit.task) if fit.task else None,
            tuning=variant.tuning(environment),
            dependencies=dependencies,
            code=self._codebase.behind(settings, found, data),
            environment_key=digest([self._codebase.of_environment(settings, found).fingerprint, facets]),
            defaults={
                "params": stored_defaults(variant.plugin.Params, stored),
                "environment_params": stored_defaults(game.plugin.Params, game.params),
            },
            time_limit=fit.probe.time_limit if fit.probe else None,
            uses_simulator=variant.plugin.uses_simulator,
            external=game.plugin.external,
            fault=fit.fault,
        )
        self._warnings += [pair.fault_warning] if pair.fault else []
        return pair

    def _params(self, variant: Variant, environment: str) -> tuple[Any, dict[str, Any]] | None:
        layers: dict[KeyPath, dict[str, Any]] = {
            ("params",): variant.entry.params,
            ("sweep",): variant.swept,
            ("per_environment", environment, "params"): variant.on(environment).params,
        }
        origins = {key: where for where, layer in layers.items() for key in layer}

        def place(path: KeyPath) -> KeyPath:
            return (*variant.path, *origins.get(str(path[0]) if path else "", ("params",)), *path)

        merged = {key: layers[where][key] for key, where in origins.items()}
        return stored_params(self._suite.document, variant.plugin.Params, merged, place)

    def _budget(self, variant: Variant, environment: str) -> int | None:
        if steps := variant.on(environment).steps:
            return steps
        entry = self._suite.environments.get(environment)
        if variant.entry.steps and entry and entry.steps:
            cure = f"say which applies, with per_environment: {{{environment}: {{steps: …}}}}"
            self._complain((*variant.path, "steps"), f"the environment {environment} sets steps too; {cure}")
            return None
        steps = variant.entry.steps or (entry and entry.steps) or self._suite.keys.steps
        if not steps and "steps" not in self._suite.document.faulty_keys:
            cure = "add one, such as steps: 50k"
            self._complain(("steps",), f"there is no budget for {variant.label} on {environment}; {cure}")
        return steps or None

    def _fit(self, variant: Variant, game: Game, params: Any, budget: int) -> _Fit:
        """With the observation that the entry names, or else the first that the algorithm supports."""
        offered, plugin = game.findings.observations, variant.plugin
        named = variant.on(game.label).observation or variant.entry.observation
        names = [named] if named in offered else list(offered)
        reasons: dict[str, list[str]] = {}
        for name in names:
            if isinstance(probe := offered[name], str):  # passing on to the next would change the task unasked
                return _Fit(name, fault=probe)
            if named and named != name:
                cure = "name the observation under per_environment if it is meant for another environment"
                raise InputError(f"{game.label} has no observation {named!r}; {suggest(named, offered)} ({cure})")
            wrappers, normalize = list(variant.wrappers(game.label)), variant.normalize(game.label)
            if isinstance(seen := probe.views[repr(wrappers)] if wrappers else probe.observation_space, str):
                reasons.setdefault(f"its wrappers are refused: {seen}", []).append(name)
                continue
            space = Normalizer(seen, normalize).space
            task = Task(space, probe.action_space, budget, probe.masked)
            try:
                if not (reason := plugin.unsupported(params, task)):
                    notes = list(plugin.warnings(params, task))
                    if task.masked and not plugin.uses_masks:
                        notes.append("it ignores the environment's action masks; ppo and sb3-maskable-ppo honour them")
                    if issubclass(plugin, VectorAlgorithm) and not says_its_copies(plugin, params):
                        notes.append(
                            "it gets one copy of the environment; for more, give its plugin a parameter n_envs"
                        )
                    self._warnings += [f"{variant.label} on {game.label}: {note}" for note in notes]
                    return _Fit(name, probe, task, needs_of(plugin, params, task, normalize))
            except InputError:
                raise
            except Exception as error:
                return _Fit(name, fault=traceback_of(error))
            reasons.setdefault(reason, []).append(name)
        why = " ".join(f"With {' or '.join(names)}, {reason}." for reason, names in reasons.items())
        cure = "name another observation, or list" if named and len(offered) > 1 else "list"
        raise InputError(f"cannot run on {game.label}. {why} Or {cure} where it should run under environments:")

    def _check_fit(self, variant: Variant, environment: str, fit: _Fit, budget: int) -> None:
        title, needs = f"{variant.label} on {environment}", fit.needs
        if needs.copies > budget:
            self._warnings.append(f"{title}: one step of its copies passes the budget; lower n_envs")
        hardware, path = self._hardware, (*variant.path, "params", needs.memory_setting)
        gpu = "cuda" if self._device == "auto" and needs.prefers_gpu else self._device
        wants_gpu = needs.uses_device and gpu not in ("auto", "cpu") and not hardware.lacks(gpu)
        if needs.memory > hardware.memory:
            amounts = f"{gigabytes(needs.memory)}, and this machine has {gigabytes(hardware.memory)}"
            self._complain(path, f"one run on {environment} needs {amounts}; lower {needs.memory_setting}")
        elif wants_gpu and not seeds_on_gpu(needs, gpu, hardware):
            needed, size = gigabytes(GPU_OVERHEAD + gpu_bytes(needs)), gigabytes(hardware.gpu_memory(gpu))
            cause = f"needs {needed} of the GPU, which has {size}"
            if self._device == "auto":
                self._warnings.append(f"{title}: it {cause}, so it trains on the CPU; lower {needs.memory_setting}")
            else:
                self._complain(path, f"one run on {environment} {cause}; lower {needs.memory_setting}, or use the CPU")

    def _evaluation_keys(self, environment: str) -> EvaluationKeys:
        own = self._suite.environments[environment].evaluation
        return self._suite.keys.evaluation.model_copy(update=own.model_dump(exclude_unset=True))

    def _check_marks(self, environment: str, settings: list[Settings]) -> None:
        """The pairs of one environment must share their marks, or their curves could not be compared."""
        path, given = ("environments", environment), self._evaluation_keys(environment).every
        if len({each.budget for each in settings}) > 1 and not (
            given or "evaluation" in self._suite.document.faulty_keys
        ):
            self._complain(
                path, "its algorithms have different budgets; set evaluation.every, so that they share marks"
            )
        if any(each.budget > MOST_MARKS * each.evaluation.every for each in settings):
            self._complain(path, f"more marks than the limit of {MOST_MARKS:,}; raise evaluation.every")

"""Putting each environment of a plan through its trial, in fresh processes. A pass is remembered by fingerprint."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import platformdirs

from ..discovery.lookup import make_environment
from ..discovery.plugins import Plugins
from ..errors import EnvironmentMistake, traceback_of
from ..identity.fingerprint import digest
from ..plugin import conform
from ..plugin.environment import Seeding
from ..processes.worker import Died, in_fresh_process
from ..records.settings import Handling, Settings, Wrapper
from ..suite.load import LoadedSuite
from ..suite.variants import EnvironmentVariant
from ..suite.yaml import KeyPath
from ..training import copies, episodes
from ..training import seeding as generators
from ..training.copies import Copies
from . import trial
from .plan import Pair, Plan


class _Failed(Exception):
    """The environment raised, crashed or hung, which fails its own runs only."""


def admit(suite: LoadedSuite, plan: Plan, preload: Callable[[], None]) -> Plan:
    """The plan with each environment's handling. Raises `InputError` for those that would give wrong numbers."""
    changes: dict[str, dict[str, Any]] = {}
    limits: dict[tuple[str, str | None], tuple[EnvironmentVariant, int | None]] = {}
    for pair in plan.pairs_and_tests:
        if pair.environment_key not in changes and not (pair.fault or pair.external):
            try:
                changes[pair.environment_key] = _Trial(suite, pair, preload).outcome()
            except EnvironmentMistake as mistake:
                changes[pair.environment_key] = {"mistake": mistake.message}
            except _Failed as failure:
                changes[pair.environment_key] = {"fault": str(failure)}
        outcome = changes.get(pair.environment_key, {})
        # The trial saw the game through its wrappers, so the limit that it met is the game's only if they set none.
        met = outcome.get("time_limit")
        is_the_games = all(each and each != met for each in map(_limit_of, pair.settings.wrappers))
        limits[pair.environment, pair.variant.test] = pair.variant, pair.time_limit or (met if is_the_games else None)
        if mistake_found := outcome.get("mistake"):
            pair.variant.complain(suite.document, (), f"it {mistake_found}")
    _check_time_limits(suite, list(limits.values()))
    suite.document.raise_problems()
    admitted = replace(plan, pairs=tuple(_with(pair, changes) for pair in plan.pairs))
    both = zip(plan.pairs_and_tests, admitted.pairs_and_tests, strict=True)
    failing = [new.fault_warning for old, new in both if new.fault != old.fault]
    return replace(admitted, warnings=(*plan.warnings, *failing))


def _with(pair: Pair, changes: dict[str, dict[str, Any]]) -> Pair:
    outcome = changes.get(pair.environment_key, {})
    settings = pair.settings.model_copy(update={"handling": Handling(**outcome.get("handling", {}))})
    tests = tuple(_with(test, changes) for test in pair.tests)
    return replace(pair, settings=settings, fault=pair.fault or outcome.get("fault"), tests=tests)


def _check_time_limits(suite: LoadedSuite, limits: list[tuple[EnvironmentVariant, int | None]]) -> None:
    """A longer limit around a shorter one changes nothing, and its owner would believe that it had."""
    shared = suite.keys.evaluation.max_episode_steps or 0
    shared_is_idle = all(limit and limit < shared for _, limit in limits)
    for variant, limit in limits:
        if not limit:
            continue
        asked = _limits_asked(variant)
        if shared_is_idle and variant.test is None and not variant.entry.evaluation.max_episode_steps:
            asked["evaluation", "max_episode_steps"] = shared
        for place in (place for place, steps in asked.items() if (steps or 0) > limit):
            suite.document.complain(
                place,
                f"{variant.label} already ends its episodes after {limit:,} steps, so a limit of {asked[place]:,} "
                "changes nothing. Remove it, or raise the game's own: for a Gymnasium id, with max_episode_steps in "
                "params",
            )


def _limits_asked(variant: EnvironmentVariant) -> dict[KeyPath, int | None]:
    """By their places. A test answers only for those that it sets itself."""
    entry = variant.entry
    cap, wrappers = entry.evaluation.max_episode_steps, entry.wrappers
    if variant.test is not None:
        cap, wrappers = entry.tests[variant.test].max_episode_steps, entry.tests[variant.test].wrappers or []
    asked = {variant.place(("evaluation", "max_episode_steps")): cap}
    for key, listed in (("wrappers", wrappers), ("train_wrappers", entry.train_wrappers)):
        asked |= {variant.place((key, i)): _limit_of(wrapper) for i, wrapper in enumerate(listed)}
    return asked


def _limit_of(wrapper: Wrapper) -> int | None:
    return wrapper.arguments.get("max_episode_steps") if wrapper.path.endswith("TimeLimit") else None


class _Trial:
    def __init__(self, suite: LoadedSuite, pair: Pair, preload: Callable[[], None]) -> None:
        self._plugins, self._settings, self._preload = suite.plugins, pair.settings, preload
        self._timeout = 10 * suite.keys.timeout + 10  # the suite's is for one step
        key = digest([pair.environment_key, *map(inspect.getsource, (trial, episodes, conform, copies, generators))])
        self._note = platformdirs.user_cache_path("stepmark") / "trials" / f"{key}.json"

    def outcome(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return json.loads(self._note.read_bytes())
        passed = self._passed_or_advise()
        outcome = {"handling": passed.handling.model_dump(), "time_limit": passed.time_limit}
        with suppress(OSError):
            self._note.parent.mkdir(parents=True, exist_ok=True)
            self._note.write_text(json.dumps(outcome), encoding="utf-8")
        return outcome

    def _passed_or_advise(self) -> trial.Passed:
        """A weaker `seeding` is offered only once it has been seen to work."""
        ladder: list[Seeding] = ["episode", "start", "none"]
        try:
            return self._passed(self._settings.seeding)
        except trial.Unseedable as first:
            mistake: EnvironmentMistake = first
            for seeding in ladder[ladder.index(self._settings.seeding) + 1 :]:
                try:
                    self._passed(seeding)
                except EnvironmentMistake as later:
                    mistake = later
                else:
                    cure = f"Or, if it cannot be changed or plays a data set in turn, give its entry seeding: {seeding}"
                    raise EnvironmentMistake("seeding", f"{first.message}. {cure}") from None
            raise mistake from None

    def _passed(self, seeding: Seeding) -> trial.Passed:
        passed = self._call(
            partial(trial.try_environment, seeding=seeding, train_wrappers=self._settings.train_wrappers)
        )
        self._call(partial(trial.confirm, passed=passed))
        return passed

    def _call(self, function: Callable[[Copies], Any]) -> Any:
        try:
            call = partial(_on_copies, function, self._plugins, self._settings)
            return in_fresh_process(call, self._preload, self._timeout)
        except Died as error:
            raise _Failed(f"{error} while it tried the environment") from None
        except TimeoutError:
            cure = "if that is normal, raise the suite's timeout"
            raise _Failed(f"Trying the environment took over {self._timeout:g} s; {cure}") from None


def _on_copies(function: Callable[[Copies], Any], plugins: Plugins, settings: Settings) -> Any:
    try:
        return function(Copies(make_environment(plugins.load(), settings), settings.wrappers))
    except EnvironmentMistake:
        raise
    except (Exception, SystemExit) as error:
        raise _Failed(traceback_of(error)) from None

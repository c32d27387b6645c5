"""From a name, a file or a class to the results of its checks."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..discovery.classes import name_of
from ..discovery.plugins import import_all
from ..discovery.registry import Registry
from ..errors import InputError, suggest
from ..plugin.algorithm import BaseAlgorithm
from ..plugin.environment import Environment
from ..processes.worker import Died, in_fresh_process
from ..suite import validation
from ..suite.yaml import Document
from .algorithms import check_algorithm
from .environments import check_environment
from .result import CheckResult

T = TypeVar("T")
Plugin = type[BaseAlgorithm] | type[Environment]


def check(
    plugin: str | Path | Plugin, params: Mapping[str, Any] | None = None, *, steps: int | None = None
) -> list[CheckResult]:
    """Run the conformance checks on an installed plugin's name, a class, or every plugin in a `.py` file.

    `params` go on top of the plugin's `check_params`, and `steps` replaces an algorithm's `check_steps`.
    """
    if isinstance(plugin, str | Path):
        return in_checking_process(partial(_all_results, plugin, params, steps))
    return _all_results(plugin, params, steps)  # a class stays here, where its test or notebook can see it


def in_checking_process(call: Callable[[], T]) -> T:
    try:
        return in_fresh_process(call, partial(import_all, [__name__]), console=True)
    except Died as error:
        raise InputError(f"{error} during the checks, as it would in a run; see what it printed above") from None


def _all_results(plugin: str | Path | Plugin, params: Mapping[str, Any] | None, steps: int | None) -> list[CheckResult]:
    with redirect_stdout(sys.stderr):  # what plugins print is no result
        return list(results_of(plugin, params, steps))


def assert_conforms(
    plugin: str | Path | Plugin, params: Mapping[str, Any] | None = None, *, steps: int | None = None
) -> None:
    """`check`, for a test: raises `AssertionError` with each failure and its cure."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    failures = [result for result in check(plugin, params, steps=steps) if result.status == "failed"]
    if failures:
        lines = (f"{f.plugin} failed {f.check}{f' ({f.case})' if f.case else ''}: {f.message}" for f in failures)
        raise AssertionError("\n".join(lines))


def results_of(
    target: str | Path | Plugin, params: Mapping[str, Any] | None, steps: int | None
) -> Iterator[CheckResult]:
    """Each result as soon as it is known."""
    if steps is not None and steps < 1:
        raise InputError(f"--steps {steps}: must be at least 1; leave it out for the algorithm's own check_steps")
    for plugin, values in [(plugin, _params(plugin, params or {})) for plugin in _find(target)]:
        if issubclass(plugin, BaseAlgorithm):
            yield from check_algorithm(plugin, values, steps or plugin.check_steps)
        else:
            yield from check_environment(plugin, values)


def _find(target: str | Path | Plugin) -> list[Plugin]:
    if isinstance(target, str | Path):
        return _in_file(Path(target)) if str(target).endswith(".py") else _installed(str(target))
    is_environment = inspect.isclass(target) and issubclass(target, Environment)
    try:
        name_of(target, Environment if is_environment else BaseAlgorithm)
    except TypeError as error:
        raise InputError(str(error)) from None
    return [target]


def _installed(name: str) -> list[Plugin]:
    registry = Registry()
    if found := [each[name] for each in (registry.algorithms, registry.environments) if name in each.names]:
        return found
    cure = suggest(name, registry.algorithms.names + registry.environments.names)
    broken = [f"{source} failed to load: {error}" for source, error in registry.broken.items()]
    raise InputError(f"no installed plugin is named {name!r}; {cure} (or name a .py file)", *broken)


def _in_file(file: Path) -> list[Plugin]:
    if not file.is_file():
        raise InputError(f"{file}: there is no such file; give a plugin's .py file, or a name from stepmark list")
    registry = Registry([file])
    offers = registry.algorithms.offers + registry.environments.offers
    registry.require([file])
    if found := [offer.value for offer in offers if offer.source == str(file)]:
        return found
    raise InputError(f"{file} registers nothing to check; return your class from its register_… hook")


def _params(plugin: Plugin, given: Mapping[str, Any]) -> Any:
    document = Document(plugin.name)
    values = {**plugin.check_params, **given}

    def place(path: Any) -> Any:
        declared = path and path[0] in plugin.check_params and path[0] not in given
        document.places[path] = f"{plugin.name}: {'check_params' if declared else '--set'}"
        return path

    params = validation.check(document, plugin.Params, values, place, "parameter")
    document.raise_problems()
    return params

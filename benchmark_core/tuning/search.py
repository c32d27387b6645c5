"""The suite's side of tuning: what to search, and the suite that is written with the winners."""

import json
import os
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError, suggest
from ..planning.plan import Pair, Plan
from ..plugin.params import Range, Search
from ..store.naming import seen_from
from ..suite.keys import AlgorithmEntry
from ..suite.load import LoadedSuite
from ..suite.writing import write_yaml


def search_spaces(suite: LoadedSuite, plan: Plan) -> list[tuple[Pair, dict[str, Search]]]:
    """The pairs to tune, each with its search. Whatever would make the effort unequal is refused."""
    complain, spaces, algorithms = suite.document.complain, [], suite.plugins.load().algorithms
    for pair in plan.pairs:
        entry, path = suite.algorithms[pair.entry], ("algorithms", pair.entry)
        plugin = algorithms[pair.settings.algorithm]
        space = TypeAdapter(dict[str, Search]).validate_python(plugin.search if entry.search is None else entry.search)
        has_search = bool(space)
        if entry.search is None:  # an ablation's setting must survive its tuning
            space = {name: search for name, search in space.items() if name not in _set_by_hand(entry, pair)}
        if entry.sweep:
            complain((*path, "sweep"), "a sweep would give it more tries than the others; move its lists under search")
        elif not has_search and entry.search is None and plugin.Params.model_fields:
            complain(path, "its plugin has no default search; give it search: {…}, or search: {} to leave it untuned")
        for name, search in space.items():
            space[name], problem = _checked(plugin.Params, pair.settings.params, name, search)
            if problem:
                complain((*path, "search", name), problem)
        spaces += [(pair, space)] if space else []
    budgets: dict[str, int] = {}
    for pair, _ in spaces:
        if (
            budgets.setdefault(pair.environment, pair.settings.budget) != pair.settings.budget
            and not suite.keys.tune.steps
        ):
            complain(("tune",), f"the budgets on {pair.environment} differ; set tune.steps, so that all get the same")
    if not spaces and not suite.document.problems:
        complain(("algorithms",), "none has anything to tune; give one search: {…}")
    suite.document.raise_problems()
    return spaces


def _set_by_hand(entry: AlgorithmEntry, pair: Pair) -> set[str]:
    """The parameters that the entry sets, less those that an earlier tuning chose."""
    special = entry.on(pair.variant.names)
    chosen = () if not special.tuned else special.params if special.tuned.searched is None else special.tuned.searched
    return {*entry.params, *special.params} - set(chosen)


def _checked(model: Any, params: dict[str, Any], name: str, search: Search) -> tuple[Search, str | None]:
    if name not in params:
        return search, f"unknown parameter; {suggest(name, params)}"
    for value in (search.low, search.high) if isinstance(search, Range) else search:
        try:
            model.model_validate(params | {name: value})
        except ValidationError as failure:
            if own := [error for error in failure.errors() if error["loc"][:1] == (name,)]:
                return search, f"{value} is not allowed ({own[0]['msg']}); narrow the search"
    if isinstance(search, Range) and isinstance(params[name], float | dict):  # {low: 0, high: 1} for a decimal
        return search.model_copy(update={"low": float(search.low), "high": float(search.high)}), None
    return search, None


def tuned_path(suite: LoadedSuite, output: str | Path | None) -> Path:
    """By default beside the suite's files."""
    path = Path(output or suite.folder / f"{suite.file.stem}-tuned.yaml")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(
            f"{path}: cannot write the tuned suite there; name a file in a folder that exists with --output"
        )
    return path


def write_tuned(suite: LoadedSuite, winners: Iterable[tuple[Pair, dict, dict]], path: Path) -> Path:
    """Write the suite with each pair's winning parameters. A file that says something else is never overwritten."""
    data = json.loads(json.dumps(suite.document.data))
    data.pop("name", None)  # it goes by its file's, so a later tuning never hides this one's results
    data.pop("folder", None)
    if suite.keys.plugins:
        data["plugins"] = [seen_from(suite.folder, file) for file in suite.plugins.files]
    if (folder := seen_from(path.parent, suite.folder)) != ".":  # so that every path and module means the same there
        data = {"folder": folder, **data}
    for pair, params, effort in winners:
        section = data["algorithms"]
        for key in (pair.algorithm, "per_environment", pair.environment):
            section[key] = section.get(key) or {}
            section = section[key]
        if earlier := suite.algorithms[pair.algorithm].on(pair.variant.names).tuned:
            # Its winner was this tuning's start, so its effort counts too.
            seeds = sorted({*earlier.seeds, *effort["seeds"]})
            steps = max(earlier.steps, effort["steps"])
            effort = effort | {"trials": earlier.trials + effort["trials"], "steps": steps, "seeds": seeds}
        section |= {"params": (section.get("params") or {}) | params, "tuned": effort}
    content = f"# {suite.name}, with the best settings that `stepmark tune` found.\n{write_yaml(data)}".encode()
    free = next(file for file in _names(path) if not file.exists() or file.read_bytes() == content)
    free.write_bytes(content)
    return free


def _names(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_stem(f"{path.stem}-{number}") for number in count(2))

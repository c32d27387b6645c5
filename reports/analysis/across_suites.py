"""What a reader must know of imported scores, and of a comparison that is not one whole suite."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from benchmark_core import Outcome, Source

from ..presentation.phrases import Caveat, UnlikeTerms, counted, listed
from .contests import Grid, sample_of
from .stored_runs import Origin

Origins = Mapping[tuple[str, str], Origin]
"""By the algorithm's and the environment's label in the report."""
_GAME = ("environment_plugin", "environment_params", "wrappers")
_TERMS = ("evaluation", "train_wrappers", "win", "seeding")
"""Within a suite, an environment has the same for every algorithm."""
_LEARNER = ("plugin", "params", "normalize", "algorithm_wrappers")


def across_suites(grid: Grid, origins: Origins, sources: Sequence[Source]) -> Iterator[str]:
    outcomes = [outcome for row in grid.values() for outcome in row.values()]
    yield from _imports(outcomes)
    if left_out := sum(source.left_out for source in sources):
        yield f"--only left out {counted(left_out, 'pair')}. The verdicts are corrected for those in this report alone."
    if len(sources) == 1:
        return
    if absent := [source.name for source in sources if all(outcome.suite != source.name for outcome in outcomes)]:
        yield Caveat(f"Nothing of {listed(absent)} is in this report.")
    yield from _unmatched(grid, outcomes, origins)
    for row in grid.values():
        yield from _unequal_terms(list(row.values()), origins)
    yield from _shared_labels(grid, origins)


def _imports(outcomes: Sequence[Outcome]) -> Iterator[str]:
    imported = [outcome for outcome in outcomes if outcome.imported]
    if foreign := [outcome.algorithm for outcome in imported if not is_described(outcome)]:
        yield Caveat(
            f"Imported: {listed(foreign)}. Stepmark did not train or evaluate them, so check that their returns are "
            "the same measure, on the same environments."
        )
    if described := [outcome.algorithm for outcome in imported if is_described(outcome)]:
        yield f"Imported, with the settings and provenance that Stepmark stored: {listed(described)}."
    if unknown := [outcome for outcome in imported if outcome.budget is None]:
        yield Caveat(
            f"The budget of {listed(outcome.algorithm for outcome in unknown)} is unknown: its file has no steps. "
            f"So final scores on {listed(outcome.environment for outcome in unknown)} may not be like for like."
        )


def _unmatched(grid: Grid, outcomes: Sequence[Outcome], origins: Origins) -> Iterator[str]:
    labelled: dict[str, dict[str, Outcome]] = {}
    for outcome in outcomes:
        labelled.setdefault(_origin(outcome, origins).environment, {}).setdefault(outcome.environment, outcome)
    for label, namesakes in labelled.items():
        if len(namesakes) > 1:
            differences = "; ".join(_differences(namesakes.values(), _GAME))
            yield Caveat(
                f"{listed(namesakes)} share the label {label}, but are not taken for one environment, so no algorithm "
                f"is compared across them{f': {differences}' if differences else ''}."
            )
    suites = {name: {outcome.suite for outcome in row.values()} for name, row in grid.items()}
    if alone := [f"{name} ({min(own)})" for name, own in suites.items() if len(own) == 1]:
        yield Caveat(f"Environments that match none of another suite: {listed(alone)}.")
    renamed = [
        f"{outcome.suite}/{own} = {outcome.environment}"
        for outcome in outcomes
        if (own := _origin(outcome, origins).environment) != outcome.environment.removeprefix(f"{outcome.suite}/")
    ]
    if renamed:
        yield f"The same environment under several labels: {listed(renamed)}."


def _unequal_terms(row: Sequence[Outcome], origins: Origins) -> Iterator[str]:
    """Of one environment."""
    described = list({outcome.suite: outcome for outcome in row if is_described(outcome)}.values())
    environment = row[0].environment
    if differences := "; ".join(_differences(described, _TERMS)):
        yield UnlikeTerms(f"On {environment}, the suites differ, so scores are not like for like: {differences}.")
    codes: dict[str, dict[str, str]] = {}
    for outcome in row:
        if code := _origin(outcome, origins).environment_code:
            codes.setdefault(outcome.suite, {}).update({part: name for name, part in code.items()})
    if changed := [name for code in codes.values() for part, name in code.items() if not _in_all(part, codes.values())]:
        yield UnlikeTerms(f"The suites ran {environment} with different code or data: {listed(changed)}.")
    if described and (foreign := [outcome for outcome in row if not is_described(outcome)]):
        settings, suites = described[0].settings, listed(outcome.suite for outcome in foreign)
        labels = {_origin(outcome, origins).environment.casefold() for outcome in (described[0], *foreign)}
        # Beside an id, a parameter is a change to the game. A plugin's own are stored even at their defaults, so they
        # are named only where the file has not used the suite's label.
        keys = ["environment_params"] * ("id" in settings["environment_params"] or len(labels) > 1) + ["wrappers"]
        if changes := [name for name in _flat(settings, keys) if name != "environment_params.id"]:
            yield Caveat(f"{environment} sets {listed(changes)}, which the runs of {suites} may not have had.")


def _in_all(part: str, codes: Iterable[dict[str, str]]) -> bool:
    return all(part in code for code in codes)


def _shared_labels(grid: Grid, origins: Origins) -> Iterator[str]:
    changes: dict[str, list[str]] = {}
    overlaps = []
    for environment, row in grid.items():
        for one, other in combinations(row.values(), 2):
            if one.suite == other.suite:
                continue
            if (own := sample_of(one)) & (theirs := sample_of(other)) and own != theirs:
                overlaps.append(f"{one.algorithm} and {other.algorithm}")
            is_namesake = _origin(one, origins).algorithm == _origin(other, origins).algorithm
            if is_namesake and not own & theirs and is_described(one) and is_described(other):
                what = "; ".join(_differences((one, other), _LEARNER))
                codes = [{run.fingerprint for run in each.runs} for each in (one, other)]
                if what := what or "their code" * codes[0].isdisjoint(codes[1]):
                    changes.setdefault(f"{one.algorithm} and {other.algorithm} differ in {what}", []).append(
                        environment
                    )
    for change, environments in changes.items():
        yield Caveat(f"A shared label: on {listed(environments)}, {change}.")
    if overlaps:
        yield f"Some runs are the very same in {'; '.join(dict.fromkeys(overlaps))}. No test is made between them."


def _origin(outcome: Outcome, origins: Origins) -> Origin:
    return origins[outcome.algorithm, outcome.environment]


def is_described(outcome: Outcome) -> bool:
    """False for scores that came without their settings."""
    return not outcome.imported or outcome.settings["environment_plugin"] is not None


def _differences(outcomes: Iterable[Outcome], keys: Sequence[str], most: int = 4) -> list[str]:
    """Such as `evaluation.episodes (20 in a and 5 in b)`. How often they evaluate alters no score."""
    settings = {outcome.suite: _flat(outcome.settings, keys) for outcome in outcomes if is_described(outcome)}
    names = dict.fromkeys(name for flat in settings.values() for name in flat if name != "evaluation.every")
    values = {name: {suite: flat.get(name, "unset") for suite, flat in settings.items()} for name in names}
    found = [
        f"{name} ({listed(f'{value} in {suite}' for suite, value in by_suite.items())})"
        for name, by_suite in values.items()
        if len(set(by_suite.values())) > 1
    ]
    return found if len(found) <= most else [*found[: most - 1], f"{len(found) - most + 1} more"]


def _flat(settings: Mapping[str, Any], keys: Sequence[str]) -> dict[str, str]:
    """As text, by dotted names. What is unset, or at the value that release 0.1.0 did not store, is left out."""
    flat = {}
    for key in keys:
        value = settings.get(key)
        for name, part in ((f"{key}.{k}", v) for k, v in value.items()) if isinstance(value, dict) else [(key, value)]:
            if part not in (None, [], {}) and (name, part) != ("seeding", "episode"):
                flat[name] = json.dumps(part, ensure_ascii=False, sort_keys=True)
    return flat

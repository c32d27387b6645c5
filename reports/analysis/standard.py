"""From a stored suite to its `Report`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from benchmark_core import InputError, Outcome, Report

from .across_suites import across_suites
from .aggregates import aggregate
from .answer import answer
from .bounds import within_bounds
from .comparisons import compare, duels
from .contests import choose_scales, contest, contests
from .notes import about_tests, caveats_first, notes
from .outcomes import outcome, provenance
from .rounds import about_rounds
from .stored_runs import (
    StoredRun,
    origins_of,
    read_extremes,
    read_runs,
    read_sources,
    read_suite,
    read_test_names,
    read_tested_runs,
    read_trials,
)


@np.errstate(invalid="ignore", over="ignore")  # returns that are not finite are expected, and noted in the report
def analyse(connection: DuckDBPyConnection, suite: str, test: str | None = None) -> Report:
    baseline, suite_text = read_suite(connection, suite)
    tests = read_test_names(connection, suite)
    if test is not None and test not in tests:
        cure = f"choose from {', '.join(tests)}" if tests else "add it under an environment's tests, and run the suite"
        raise InputError(f"--test {test}: the suite {suite} has no such test; {cure}")
    runs = read_runs(connection, suite) if test is None else read_tested_runs(connection, suite, test)
    if not runs:
        raise InputError(f"the suite {suite} has no runs; make some with `stepmark run`")
    grid = _grid(runs, read_trials(connection) if test is None else {}, with_curves=test is None)
    grid, about_bounds = within_bounds(grid, read_extremes(connection, suite, test))
    scales = choose_scales(grid)
    held = list(contests(grid, scales))
    tested = duels(held, baseline)
    comparisons = tuple(replace(comparison, test=test) for comparison in compare(held, tested))
    outcomes = tuple(found for row in grid.values() for found in row.values())
    sources = read_sources(connection)
    context = *about_tests(tests, test), *across_suites(grid, origins_of(runs), sources), *about_rounds(grid, tested)
    return Report(
        suite=suite,
        baseline=baseline,
        algorithms=tuple(dict.fromkeys(run.row["algorithm"] for run in runs)),
        environments=tuple(grid),
        answer=answer(comparisons, baseline, outcomes),
        notes=caveats_first([*context, *notes(grid, scales, held, comparisons, baseline), *about_bounds]),
        comparisons=comparisons,
        outcomes=outcomes,
        scales=scales,
        aggregates=aggregate(contest(grid, tuple(scale.environment for scale in scales), scales)),
        provenance=provenance(runs),
        suite_text=suite_text,
        test=test,
        sources=sources,
    )


def _grid(
    runs: Sequence[StoredRun], trials: Mapping[tuple[str, str], list[dict[str, Any]]], with_curves: bool
) -> dict[str, dict[str, Outcome]]:
    groups: dict[str, dict[str, list[StoredRun]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        groups[run.row["environment"]][run.row["algorithm"]].append(run)
    return {
        environment: {
            name: outcome(group, trials.get((name, environment), ()), with_curves) for name, group in row.items()
        }
        for environment, row in groups.items()
    }

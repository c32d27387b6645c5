"""The commands that take a suite."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import benchmark_core as stepmark

from ..processes.worker import start_ahead
from .output import print_table

if TYPE_CHECKING:
    from ..api import PairStatus

PLANNER = "benchmark_core.planning.planner"
Suite = Annotated[str, typer.Argument(metavar="SUITE", help="A YAML file, or a built-in suite's name.")]
Device = Annotated[
    str | None, typer.Option(metavar="D", help="auto, cpu, cuda, cuda:N or mps, in place of the suite's.")
]
Results = Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Worker processes. By default, one a core.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on the Dask cluster with this scheduler.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key. Results go under a name such as demo[steps=1000]."),
]


def run(
    suite: Suite,
    results: Results = Path("results"),
    jobs: Jobs = None,
    device: Device = None,
    overrides: Overrides = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Train just this algorithm or environment for now.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and what is done; train nothing.")] = False,
    keep_stale: Annotated[bool, typer.Option("--keep-stale", help="Reuse runs whose code has changed.")] = False,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Train the I-th of N parts, from 1.")] = None,
    cluster: Cluster = None,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Stream returns and losses as they come.")] = False,
    watch: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Switch on a plugin's watcher.")] = None,
    debug: Annotated[
        bool, typer.Option("--debug", help="Train one job at a time, so that breakpoint() works.")
    ] = False,
) -> None:
    """Train what a suite still lacks, and print the comparison."""
    start_ahead(PLANNER)
    from ..reporting.cache import comparison
    from ..suite.overrides import parse_overrides

    what: dict[str, Any] = {"device": device, "only": only or [], "shard": shard, "keep_stale": keep_stale}
    what["overrides"] = parse_overrides(overrides or [])
    if dry_run:
        _print_statuses(stepmark.dry_run(suite, results, **what))
        return
    watch = (watch or []) + ["tensorboard"] * tensorboard
    outcome = stepmark.run(suite, results, jobs=jobs, cluster=cluster, watch=watch, debug=debug, **what)
    print(comparison(outcome.suite, outcome.results, outcome.plugin_files), end="")
    if outcome.errors:
        _print_failures("runs", outcome.errors, outcome.trained)
    if outcome.test_errors:
        errors = {f"{test} of {run_id}": error for (run_id, test), error in outcome.test_errors.items()}
        _print_failures("tests", errors, outcome.tested)
    if outcome.errors or outcome.test_errors:
        raise typer.Exit(1)


def _print_failures(table: str, errors: dict[str, str], total: int) -> None:
    name, error = next(iter(errors.items()))
    print(f"\n{len(errors):,} of {total:,} {table} failed. The first, {name}:\n{error}", file=sys.stderr)
    print(f"For all: stepmark sql \"SELECT record, error FROM {table} WHERE status = 'failed'\"", file=sys.stderr)


def _print_statuses(statuses: list["PairStatus"]) -> None:
    counts = ["runs", "done", "shared", "to_train", "to_test"]
    idle = [name for name in ("shared", "to_test", "why") if not any(getattr(status, name) for status in statuses)]
    fields = ["algorithm", "environment", "observation", "budget", "device", *counts, "why"]
    fields = [name for name in fields if name not in idle]
    columns = [name.replace("budget", "steps").replace("_", " ") for name in fields]
    print_table(columns, ([getattr(status, name) for name in fields] for status in statuses))
    runs, done, _, due, tests = (sum(getattr(status, name) for status in statuses) for name in counts)
    print(f"\n{runs:,} runs: {done:,} already done, {due:,} to train" + f"; {tests:,} tests to run" * bool(tests))


def tune(
    suite: Suite,
    results: Results = Path("results"),
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="For each algorithm, in place of tune.trials.")
    ] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, SUITE-tuned.yaml.")] = None,
    jobs: Jobs = None,
    device: Device = None,
    overrides: Overrides = None,
    cluster: Cluster = None,
) -> None:
    """Give every algorithm the same search for its settings, and write a suite with the best."""
    from ..suite.overrides import parse_overrides

    how: dict[str, Any] = {"jobs": jobs, "device": device, "cluster": cluster}
    tuning = stepmark.tune(
        suite, results, trials=trials, output=output, overrides=parse_overrides(overrides or []), **how
    )
    rows = [
        (w.algorithm, w.environment, w.untuned_return, w.final_return, w.trial, w.failed_trials, w.params)
        for w in tuning.winners
    ]
    print_table(["algorithm", "environment", "untuned", "best", "trial", "failed", "settings"], rows, wrap=True)
    command = f"stepmark run {shlex.quote(str(tuning.suite))}"
    print(f"\nThese returns are from the tuning seeds. For a fair comparison: {command}")
    if any(winner.failed_trials for winner in tuning.winners):
        print("Some trials failed: stepmark sql \"FROM trials WHERE status = 'failed'\"", file=sys.stderr)
        raise typer.Exit(1)


def validate(suite: Suite, device: Device = None, overrides: Overrides = None) -> None:
    """Check a suite, without training."""
    start_ahead(PLANNER)
    from ..suite.overrides import parse_overrides

    plan = stepmark.validate(suite, overrides=parse_overrides(overrides or []), device=device)
    for warning in plan.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    seeds = f"{plan.rounds[0]} to {plan.rounds[-1]}" if plan.rounds else len(plan.seeds)
    rows = [(*pair.labels, pair.settings.observation, pair.settings.budget, seeds) for pair in plan.pairs]
    print_table(["algorithm", "environment", "observation", "steps", "runs"], rows)
    print(f"\n{plan.suite} is valid: {'at most ' * bool(plan.rounds)}{plan.n_runs:,} run{'s' * (plan.n_runs != 1)}")


def schema() -> None:
    """Print the JSON Schema of a suite, for your editor."""
    print(json.dumps(stepmark.schema(), indent=2))

"""The commands that take a suite."""

import json
import sys
from dataclasses import astuple
from pathlib import Path
from typing import Annotated

import typer

import benchmark_core as stepmark

from .output import print_table

Suite = Annotated[str, typer.Argument(metavar="SUITE", help="A YAML file, or a built-in suite's name.")]
Device = Annotated[
    str | None, typer.Option(metavar="D", help="auto, cpu, cuda, cuda:N or mps, in place of the suite's.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key. Results go under a name such as demo[steps=1000]."),
]


def run(
    suite: Suite,
    results: Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")] = Path("results"),
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Worker processes. By default, one a core.")] = None,
    device: Device = None,
    overrides: Overrides = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Train just this algorithm or environment for now.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and what is done; train nothing.")] = False,
    keep_stale: Annotated[bool, typer.Option("--keep-stale", help="Reuse runs whose code has changed.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Train in this process, so that breakpoint() works.")] = False,
) -> None:
    """Train what a suite still lacks, and print the comparison."""
    from ..suite.overrides import parse_overrides
    from .report import show_comparison

    changes, only = parse_overrides(overrides or []), only or []
    if dry_run:
        statuses = stepmark.dry_run(suite, results, device=device, overrides=changes, only=only, keep_stale=keep_stale)
        columns = ["algorithm", "environment", "observation", "steps", "device", "runs", "done", "to train"]
        print_table(columns, map(astuple, statuses))
        runs, done, due = (sum(getattr(s, count) for s in statuses) for count in ("runs", "done", "to_train"))
        print(f"\n{runs:,} runs: {done:,} already done, {due:,} to train")
        return
    outcome = stepmark.run(
        suite, results, jobs=jobs, device=device, overrides=changes, only=only, keep_stale=keep_stale, debug=debug
    )
    show_comparison(outcome.suite, outcome.results, outcome.changed)
    if outcome.errors:
        run_id, error = next(iter(outcome.errors.items()))
        print(
            f"\n{len(outcome.errors):,} of {outcome.trained:,} runs failed. The first, {run_id}:\n{error}",
            file=sys.stderr,
        )
        print("For all: stepmark sql \"SELECT record, error FROM runs WHERE status = 'failed'\"", file=sys.stderr)
        raise typer.Exit(1)


def validate(suite: Suite, device: Device = None, overrides: Overrides = None) -> None:
    """Check a suite, without training."""
    from ..suite.overrides import parse_overrides

    plan = stepmark.validate(suite, overrides=parse_overrides(overrides or []), device=device)
    for warning in plan.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    rows = [(*pair.labels, pair.settings.observation, pair.settings.budget, len(plan.seeds)) for pair in plan.pairs]
    print_table(["algorithm", "environment", "observation", "steps", "runs"], rows)
    print(f"\n{plan.suite} is valid: {plan.n_runs:,} run{'s' * (plan.n_runs != 1)}")


def schema() -> None:
    """Print the JSON Schema of a suite, for your editor."""
    print(json.dumps(stepmark.schema(), indent=2))

"""The commands that read results."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import benchmark_core as stepmark

from .output import print_csv, print_json, print_table
from .plugin_commands import Files
from .suite_commands import Results


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def sql(
    query: Annotated[str, typer.Argument(metavar="QUERY", help='Such as "FROM summary".')],
    results: Annotated[Path, typer.Option(metavar="DIR", help="A results folder or a .duckdb file.")] = Path("results"),
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.table,
) -> None:
    """Query the results: runs, episodes, evaluations, metrics, tests and summary."""
    rows = stepmark.sql(query, results)
    if format is Format.json:
        print_json(rows)
    else:
        (print_csv if format is Format.csv else print_table)(rows.columns, [list(row.values()) for row in rows])


def play(
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID", help="From the runs table. Its first characters will do.")],
    results: Results = Path("results"),
    episodes: Annotated[int | None, typer.Option(metavar="N", help="By default, the run's own evaluation.")] = None,
    gif: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the first episodes into a GIF.")] = None,
    files: Files = None,
) -> None:
    """Replay a run's saved policy, and print its returns."""
    replay = stepmark.play(run_id, results, episodes=episodes, gif=gif, plugins=files or [])
    if replay.code_changed:
        print("warning: the plugins' code has changed since this run was trained", file=sys.stderr)
    columns: dict[str, Any] = {
        "episode": range(1, len(replay.returns) + 1),
        "return": replay.returns,
        "won": replay.won,
    }
    columns = {name: values for name, values in columns.items() if values is not None}
    print_table(list(columns), zip(*columns.values(), strict=True))
    print(f"\nMean return {replay.mean_return:.6g}; the stored final return is {replay.stored_return:.6g}")
    if gif:
        print(f"GIF: {gif}")


def merge(
    sources: Annotated[list[Path], typer.Argument(metavar="DIR...", help="The results folders to copy from.")],
    results: Results = Path("results"),
) -> None:
    """Join results folders, such as those of shards. Exits with 1 if any run conflicts."""
    merged = stepmark.merge(sources, results)
    for folder in merged.damaged:
        print(f"warning: {folder} is damaged, and was left out", file=sys.stderr)
    for conflict in merged.conflicts:
        print(f"conflict: {conflict}", file=sys.stderr)
    counts = f"{merged.added:,} runs added, {merged.present:,} already there, {len(merged.conflicts):,} in conflict"
    others = {"test": merged.tests_added, "import": merged.imports_added}
    added = (f"{count:,} {kind}{'s' * (count > 1)} added" for kind, count in others.items() if count)
    print(f"{results}: {counts}", *added, sep="; ")
    if merged.conflicts:
        print("Conflicting runs were left as they were. Keep both by merging into another --results.", file=sys.stderr)
        raise typer.Exit(1)


def import_scores(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="CSV, JSON or Parquet: algorithm, environment, seed, return, perhaps step."
        ),
    ],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The suite that the scores become.")],
    results: Results = Path("results"),
    decimal: Annotated[
        str | None, typer.Option(metavar="point|comma", help="The decimal mark, if the numbers could have either.")
    ] = None,
) -> None:
    """Store outside scores, so that reports can set them beside your own."""
    stored = stepmark.import_scores(file, results, name=name, decimal=decimal)
    fate = "imported" if stored.is_new else "already there"
    print(f"{name}: {stored.runs:,} run{'s' * (stored.runs != 1)} {fate}")
    print(f"Algorithms: {', '.join(stored.algorithms)}\nEnvironments: {', '.join(stored.environments)}")


def report(
    suites: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SUITE]...",
            help="Stored suites' names or suite files; demo@1 is the version of demo before its current one. "
            "Needed if the results hold several.",
        ),
    ] = None,
    results: Annotated[Path, typer.Option(help="The results folder, or a lone .duckdb file.")] = Path("results"),
    format: Annotated[
        str | None,
        typer.Option(
            help="html, markdown, latex, latex-files, csv, json, parquet or table; pdf, svg or png for the figures. "
            "By default what the suffix of --output says, or else html."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            help="The file, or the folder of several. By default text is printed, and the rest goes with the results."
        ),
    ] = None,
    plugin: Annotated[
        list[Path] | None, typer.Option(help="A local plugin file that adds a format or section.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Keep only this algorithm or environment. Repeatable.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="LABEL|none", help="Compare the others with this algorithm; with none, every two."),
    ] = None,
    fail_if_worse: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="Exit with 1 if this algorithm is worse, has a failed run, or is unjudged."),
    ] = None,
    test: Annotated[
        str | None, typer.Option(metavar="NAME", help="Rank on this one of the suite's tests, not on final returns.")
    ] = None,
) -> None:
    """Compare the algorithms of one or several suites: curves, intervals and verdicts."""
    from ..reporting.reporter import Options, Reporter

    reporter, options = Reporter(results, plugin or ()), Options(only or (), baseline, test)
    chosen = reporter.format(format, output)
    computed = reporter.compute(suites, options, fail_if_worse)
    rendered = chosen.render(computed)
    if isinstance(rendered, str) and output is None and chosen.name != "html":
        sys.stdout.write(rendered)
    else:
        paths = reporter.write(rendered, output or reporter.default_path(computed.suite, chosen, options))
        sys.stdout.write("".join(f"{path}\n" for path in paths))
    if computed.shortfalls:
        print(*computed.shortfalls, sep="\n", file=sys.stderr)
        raise typer.Exit(1)

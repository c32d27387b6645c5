"""`stepmark report`, and the comparison that ends `stepmark run`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError


def report(
    suite: Annotated[
        str | None, typer.Argument(help="A stored suite's name or a suite file. Needed if the results hold several.")
    ] = None,
    results: Annotated[Path, typer.Option(help="The results folder, or a lone .duckdb file.")] = Path("results"),
    format: Annotated[
        str | None,
        typer.Option(
            help="html, markdown, latex, csv, json or table; pdf, svg or png for the figures. "
            "By default what the suffix of --output says, or else html."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            help="The file, or the figures' folder. By default text is printed, and the rest goes with the results."
        ),
    ] = None,
    plugin: Annotated[
        list[Path] | None, typer.Option(help="A local plugin file that adds a format or section.")
    ] = None,
) -> None:
    """Compare a suite's algorithms: curves, intervals and verdicts."""
    from ..reporting import Reporter

    reporter = Reporter(results, plugin or ())
    chosen = reporter.format(format, output)
    computed = reporter.compute(suite)
    rendered = chosen.render(computed)
    if isinstance(rendered, str) and output is None and chosen.name != "html":
        sys.stdout.write(rendered)
    else:
        paths = reporter.write(rendered, output or reporter.default_path(computed.suite, chosen))
        sys.stdout.write("".join(f"{path}\n" for path in paths))


def show_comparison(suite: str, results: Path, plugins: Iterable[Path] = ()) -> None:
    """Print the comparison table and the path of the page, which is written if it is missing or out of date."""
    from ..reporting import Reporter
    from ..store.folder import ResultsFolder

    reporter = Reporter(results, plugins)
    computed = reporter.compute(suite)
    sys.stdout.write(str(reporter.format("table").render(computed)))
    page = reporter.format("html")
    path = reporter.default_path(suite, page)
    try:
        if not path.is_file() or path.stat().st_mtime_ns <= ResultsFolder(results).last_change():
            reporter.write(page.render(computed), path)
    except InputError as error:  # the runs are safe, and the exit status is about them
        typer.echo(f"{error} for `stepmark report`", err=True)
    else:
        sys.stdout.write(f"\nReport: {path}\n")

"""`stepmark report`, and the comparison that ends `stepmark run`."""

import os
import shutil
import sys
import time
from collections.abc import Sequence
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
    from ..reporting.reporter import Reporter

    reporter = Reporter(results, plugin or ())
    chosen = reporter.format(format, output)
    computed = reporter.compute(suite)
    rendered = chosen.render(computed)
    if isinstance(rendered, str) and output is None and chosen.name != "html":
        sys.stdout.write(rendered)
    else:
        paths = reporter.write(rendered, output or reporter.default_path(computed.suite, chosen))
        sys.stdout.write("".join(f"{path}\n" for path in paths))


def show_comparison(suite: str, results: Path, plugins: Sequence[Path] = ()) -> None:
    """Print the comparison table and the path of the page. Both are kept, and made again only when out of date."""
    from ..reporting.reporter import Reporter
    from ..store.folder import ResultsFolder

    reporter = Reporter(results, plugins)
    page = reporter.default_path(suite, reporter.format("html"))
    table = page.with_name(f".{page.stem}.{shutil.get_terminal_size().columns}.txt")
    changed = max([ResultsFolder(results).last_change(), *(file.stat().st_mtime_ns for file in plugins)])
    kept = {"table": table, "html": page}
    due = {name: file for name, file in kept.items() if not file.is_file() or file.stat().st_mtime_ns <= changed}
    began = time.time_ns()
    computed = reporter.compute(suite) if due else None
    texts = {name: str(reporter.format(name).render(computed)) for name in due if computed}
    sys.stdout.write(texts.get("table") or table.read_text(encoding="utf-8"))
    try:
        for name, text in texts.items():
            reporter.write(text, due[name])
            os.utime(due[name], ns=(began, began))  # so that a run which another command stored meanwhile outdates it
    except InputError as error:  # the runs are safe, and the exit status is about them
        print(f"{error} for `stepmark report`", file=sys.stderr)
    else:
        print(f"\nReport: {page}")

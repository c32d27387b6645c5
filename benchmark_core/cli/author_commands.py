"""The commands for plugin authors."""

import sys
import textwrap
from collections import Counter
from contextlib import redirect_stdout
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

_MARKS = {"passed": "ok", "failed": "FAILED", "skipped": "skipped"}


class Kind(StrEnum):
    algorithm = "algorithm"
    environment = "environment"
    suite = "suite"


def new(
    kind: Annotated[Kind, typer.Argument(metavar="algorithm|environment|suite")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as my-idea.")],
) -> None:
    """Start a plugin's package in ./NAME, or a suite in NAME.yaml."""
    from ..scaffolds.writing import next_steps, write_scaffold

    written = write_scaffold(kind.value, name, Path())
    print(*(f"wrote {file}" for file in written), "\nNext:", sep="\n")
    print(*(f"  {command}" for command in next_steps(kind.value, name)), sep="\n")


def check(
    name: Annotated[str, typer.Argument(metavar="NAME", help="An installed plugin, or a .py file of plugins.")],
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set one of the plugin's parameters.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="The steps that an algorithm is first given to learn a tiny task.")
    ] = None,
) -> None:
    """Look for the usual mistakes in an algorithm or an environment."""
    from ..checks.check import in_checking_process
    from ..suite.overrides import parse_overrides

    counts = in_checking_process(partial(_print_checks, name, parse_overrides(overrides or []), steps))
    print("\n" + ", ".join(f"{counts[status]} {status}" for status in _MARKS))
    if counts["failed"]:
        raise typer.Exit(1)


def _print_checks(name: str, params: dict[str, Any], steps: int | None) -> Counter[str]:
    from ..checks.check import results_of

    stdout, heading = sys.stdout, None
    counts: Counter[str] = Counter()
    with redirect_stdout(sys.stderr):  # what plugins print is no result
        for result in results_of(name, params, steps):
            if heading != (heading := ": ".join(filter(None, (result.plugin, result.case)))):
                print(heading, file=stdout)
            print(_line(_MARKS[result.status], result.check, result.message), file=stdout, flush=True)
            counts[result.status] += 1
    return counts


def _line(mark: str, check: str, message: str) -> str:
    """A message's first paragraph is wrapped beside its check. What follows, such as a traceback, is left whole."""
    start = f"  {mark:<8} {check:<18}"
    first, *rest = message.split("\n")
    indent = " " * len(start)
    lines = textwrap.wrap(first, 110, initial_indent=start, subsequent_indent=indent, break_on_hyphens=False)
    return "\n".join([*(lines or [start.rstrip()]), *(indent + line for line in rest)])

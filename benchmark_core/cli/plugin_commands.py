"""The commands that say what is installed."""

import json
from dataclasses import astuple
from pathlib import Path
from typing import Annotated

import typer

import benchmark_core as stepmark

from .output import print_table

Files = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", exists=True, dir_okay=False, help="Also load this local plugin file."),
]


def list_plugins(files: Files = None) -> None:
    """List the algorithms, environments and suites."""
    rows = [(listing.kind, listing.name, listing.summary) for listing in stepmark.list_plugins(files or [])]
    print_table(["kind", "name", "summary"], rows, wrap=True)


def describe(name: Annotated[str, typer.Argument(metavar="NAME")], files: Files = None) -> None:
    """Show a plugin's parameters, or a built-in suite's text."""
    found = stepmark.describe(name, files or [])
    if found.kind == "suite":
        print(found.text, end="")
        return
    print(f"{found.name}: an {found.kind} from {found.source}\n\n{found.text}\n")
    if found.observations:
        print(f"Observations: {', '.join(found.observations)}\n")
    if found.parameters:
        print_table(["parameter", "default", "accepts", "meaning"], map(astuple, found.parameters), wrap=True)
    else:
        print("It has no parameters.")
    if found.search:
        print("\nBy default, `stepmark tune` searches:")
        print(*(f"  {name}: {json.dumps(search)}" for name, search in found.search.items()), sep="\n")

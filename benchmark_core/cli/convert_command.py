"""The command that brings settings from other tools."""

from pathlib import Path
from typing import Annotated

import typer

import benchmark_core as stepmark

from ..plugin.text import printable


def convert(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A trainer's YAML, or one such as the Zoo's ppo.yml.")],
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, FILE-suite.yaml, here.")] = None,
    player: Annotated[
        str | None, typer.Option(metavar="BUILD", help="ML-Agents: the build. It is launched, to count its agents.")
    ] = None,
    algorithm: Annotated[
        str | None, typer.Option(metavar="NAME", help="Zoo: whose settings they are. By default, the file's name.")
    ] = None,
    env: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Zoo: convert this environment alone. May be repeated.")
    ] = None,
) -> None:
    """Write a suite from the settings of ML-Agents or RL Zoo."""
    from ..converting.convert import listed

    conversion = stepmark.convert(file, output, player=player, algorithm=algorithm, environments=env or ())
    print(printable(f"Wrote {conversion.file}"))
    for name, environments in conversion.algorithms.items():
        count = f"{len(environments)} environments: " * (len(environments) > 1)
        print(printable(f"{name} runs on {count}{', '.join(environments)}"))
    for line in listed(conversion.notes):
        print(line)

"""The command that takes a policy away."""

from pathlib import Path
from typing import Annotated

import typer

import benchmark_core as stepmark

from ..plugin.text import printable
from .plugin_commands import Files
from .suite_commands import Results


def export(
    run_id: Annotated[str, typer.Argument(metavar="RUN_ID", help="From the runs table. Its first characters will do.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Such as policy.onnx or policy.zip.")],
    format: Annotated[
        str | None, typer.Option(metavar="NAME", help="onnx, unity or sb3. By default, onnx or sb3 by the suffix.")
    ] = None,
    results: Results = Path("results"),
    files: Files = None,
) -> None:
    """Write a run's policy for ONNX runtimes, Unity or stable-baselines3."""
    exported = stepmark.export(run_id, results, output=output, format=format, plugins=files or [])
    print(f"Wrote {' and '.join(map(str, exported.files))}")
    print(f"It chose the policy's action for {exported.matched:,} of {exported.checked:,} evaluation observations.")
    for note in exported.notes:
        print(printable(note))

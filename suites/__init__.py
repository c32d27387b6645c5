"""The built-in suites."""

from pathlib import Path

from benchmark_core import hookimpl


@hookimpl
def register_suites() -> list[Path]:
    return sorted(Path(__file__).parent.glob("*.yaml"))

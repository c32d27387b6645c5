"""Time, memory and page size of `stepmark report` on 10 algorithms × 26 environments × 10 seeds, for docs/speed.md.

Usage: python benchmarks/report_scale.py
"""

import math
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import duckdb
import psutil
from pages import record

from benchmark_core.store.database import create_schema


def make_database(path: Path, algorithms: int = 10, environments: int = 26, episodes: int = 10_000_000) -> None:
    sizes = {"algorithms": algorithms, "environments": environments}
    sizes["episodes"] = math.ceil(episodes / (algorithms * environments * 10))
    with duckdb.connect(path) as connection:
        create_schema(connection)
        for name, size in sizes.items():
            connection.execute(f"SET VARIABLE {name} = {size}")
        connection.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))


def measure(*arguments: str | Path) -> tuple[float, int]:
    """The seconds that the command takes in a new process, and the most memory seen in use."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "benchmark_core", *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        sys.exit(f"stepmark exited with {process.returncode}")
    return time.perf_counter() - started, peak


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        database, page = Path(folder, "large.duckdb"), Path(folder, "large.html")
        make_database(database)
        _, (seconds, peak), _ = sorted(measure("report", "--results", database, "--output", page) for _ in range(3))
        size = page.stat().st_size
    row = {"Seconds": f"{seconds:.1f}", "Peak memory": f"{peak / 1e6:.0f} MB", "The page": f"{size / 1e6:.1f} MB"}
    record("report", [row])

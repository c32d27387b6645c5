"""Whole runs of dqn, ppo and sac, timed beside stable-baselines3 on one core. For docs/speed.md and the README.

Usage: python benchmarks/learners_speed.py [ROW ...] [--sbx PYTHON] [--rejax PYTHON]

Each side is a fresh process, timed from outside: start-up and evaluations are included. Both get
the same settings and environments, and a row is refused unless both made the same number of updates. SB3 and
sbx-rl train seeds one after another, so each is timed on one, and charged its start-up once and the rest once a seed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import psutil
from pages import ROOT, fill, number, record, recorded
from workloads import ROWS, UNTUNED, Row

import benchmark_core as stepmark

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Timing(NamedTuple):
    """Of all seeds."""

    seconds: float
    training_seconds: float
    """Without start-up and evaluation."""
    updates: int
    """Of each seed."""
    final_return: float


def timed(*command: str | Path) -> tuple[float, str]:
    started = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | ONE_THREAD).stdout
    return time.perf_counter() - started, output


def ours(row: Row, device: str = "cpu") -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "speed.yaml")
        file.write_text(json.dumps(row.suite(device)), encoding="utf-8")
        stepmark.validate(file)  # the environment's trial is made once on a machine, and not for each command
        program = "import sys, benchmark_core; benchmark_core.run(*sys.argv[1:], jobs=1, quiet=True)"
        seconds, _ = timed(sys.executable, "-c", program, file, folder)
        if failed := stepmark.sql("SELECT error FROM runs WHERE status != 'completed'", folder):
            sys.exit(f"{row.title}: {failed[0]['error']}")
        (updates,) = stepmark.sql("SELECT max(value) AS n FROM metrics WHERE name = 'n_updates'", folder)
        (runs,) = stepmark.sql("SELECT sum(train_seconds) AS seconds, avg(final_return) AS score FROM runs", folder)
    return Timing(seconds, runs["seconds"], int(updates["n"]), runs["score"])


@cache
def by_peer(python: str, script: str, work: str) -> tuple[float, dict]:
    seconds, output = timed(python, Path(__file__).parent / "learners" / script, work)
    return seconds, json.loads(output.splitlines()[-1])


def peer(
    row: Row, updates: int, device: str = "cpu", library: str = "stable_baselines3", python: str = sys.executable
) -> Timing:
    script, rounds = ("rejax_peer.py", 1) if library == "rejax" else ("peer.py", row.seeds)
    work = {key: value for key, value in asdict(row).items() if key not in ("title", "precision")}
    work |= {"seeds": row.seeds // rounds, "library": library, "device": device}
    seconds, told = by_peer(python, script, json.dumps(work))
    if told["updates"] != updates:
        sys.exit(f"{row.title}: we made {updates} updates, and {library} made {told['updates']}")
    return Timing(seconds + (rounds - 1) * told["seconds"], rounds * told["training_seconds"], updates, told["return"])


def described(row: Row, updates: int) -> dict[str, str]:
    title = row.title if row.precision == "float32" else f"{row.title}, ours in {row.precision}"
    return {"Work": title, "Seeds": str(row.seeds), "Steps": f"{row.steps:,}", "Updates": f"{updates:,}"}


def measure(row: Row, sbx: str | None, rejax: str | None) -> dict[str, str]:
    own, is_pooled = ours(row), row.library == "envpool"
    is_vector = row.environment != "gridworld" and not row.wrappers
    peers = [
        ("SB3", "stable_baselines3", not is_pooled and sys.executable),
        ("sbx-rl", "sbx", is_vector and not is_pooled and sbx),
        ("rejax", "rejax", row.algorithm == "ppo" and row.environment == "CartPole-v1" and row.seeds > 1 and rejax),
    ]
    cells = described(row, own.updates) | {"Ours, steps/s": f"{row.seeds * row.steps / own.seconds:,.0f}"}
    returns = [own.final_return]
    for name, library, python in peers:
        theirs = peer(row, own.updates, "cpu", library, python) if python else None
        cells[f"Ours ÷ {name}"] = f"{theirs.seconds / own.seconds:.1f}" if theirs else ""
        returns += [theirs.final_return] if theirs else []
    return cells | {
        "Final return: ours; the peers'": "; ".join(number(r, ",.2f" if abs(r) < 2 else ",.0f") for r in returns)
    }


def is_installed(row: Row) -> bool:
    if not (found := find_spec(row.library)):
        print(f"{row.title}: left out, as {row.library} is not installed")
    return bool(found)


def headline() -> str:
    """The README's sentence, from every row on the page, whether it was measured now or before."""
    cells = (row["Ours ÷ SB3"] for block in ("learners", "learners-untuned") for row in recorded(block))
    ratios = [float(cell) for cell in cells if cell]
    return (
        f"Over all {len(ratios)} workloads that we time, the built-in DQN, PPO and SAC are **{min(ratios)} to "
        f"{max(ratios)} times as fast** as\nstable-baselines3 on one core."
    )


def keep_to_one_core() -> None:
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):  # macOS has none; each side still has one thread
        process.cpu_affinity(process.cpu_affinity()[-1:])


def main() -> None:
    known = ROWS | UNTUNED
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"by default {', '.join(ROWS)}; also {', '.join(UNTUNED)}"
    )
    parser.add_argument("--sbx", metavar="PYTHON", help="the interpreter of an environment that has sbx-rl")
    parser.add_argument("--rejax", metavar="PYTHON", help="the interpreter of an environment that has rejax")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(known):
        parser.error(f"no such row: {', '.join(unknown)}")

    keep_to_one_core()
    for name in arguments.rows or [name for name, row in ROWS.items() if is_installed(row)]:
        cells = measure(known[name], arguments.sbx, arguments.rejax)
        record("learners" if name in ROWS else "learners-untuned", [cells], keys=2)
        fill(ROOT / "README.md", {"speed": headline()})


if __name__ == "__main__":
    main()

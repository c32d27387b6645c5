"""Whole runs of dqn, ppo and sac, timed beside stable-baselines3 on one core. For docs/speed.md and the README.

Usage: python benchmarks/learners_speed.py [ROW ...] [--sbx PYTHON]

Each side is a fresh process, timed from outside: start-up and evaluations are included. Both get
the same settings and environments, and a row is refused unless both made the same number of updates. A peer trains
seeds one after another, so it is timed on one, and charged its start-up once and the rest once for each seed.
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
from pages import ROOT, fill, record, recorded
from workloads import AS_THE_PEERS, ROWS, UNTUNED, Row

import benchmark_core as stepmark

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Timing(NamedTuple):
    """Of all seeds."""

    seconds: float
    training_seconds: float
    """Without start-up and evaluation."""
    updates: int
    """Of each seed."""


def timed(*command: str | Path) -> tuple[float, str]:
    started = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | ONE_THREAD).stdout
    return time.perf_counter() - started, output


def ours(row: Row, device: str = "cpu") -> Timing:
    environment = {"use": "gymnasium", "params": {"id": row.environment}, "wrappers": row.wrappers}
    own = {"precision": row.precision, "weight_decay": 0, "scale_rewards": False} | AS_THE_PEERS[row.algorithm]
    suite = {
        "seeds": row.seeds,
        "steps": row.steps,
        "device": device,
        "evaluation": {"every": row.steps // row.marks, "episodes": row.episodes},
        "environments": {"game": {"use": "gridworld"} if row.environment == "gridworld" else environment},
        "algorithms": {row.algorithm: {"params": row.params | own}},
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "speed.yaml")
        file.write_text(json.dumps(suite), encoding="utf-8")
        stepmark.validate(file)  # the environment's trial is made once on a machine, and not for each command
        program = "import sys, benchmark_core; benchmark_core.run(*sys.argv[1:], jobs=1, quiet=True)"
        seconds, _ = timed(sys.executable, "-c", program, file, folder)
        if failed := stepmark.sql("SELECT error FROM runs WHERE status != 'completed'", folder):
            sys.exit(f"{row.title}: {failed[0]['error']}")
        (updates,) = stepmark.sql("SELECT max(value) AS n FROM metrics WHERE name = 'n_updates'", folder)
        (training,) = stepmark.sql("SELECT sum(train_seconds) AS seconds FROM runs", folder)
    return Timing(seconds, training["seconds"], int(updates["n"]))


@cache
def one_seed(python: str, work: str) -> tuple[float, dict]:
    seconds, output = timed(python, Path(__file__).parent / "learners" / "peer.py", work)
    return seconds, json.loads(output.splitlines()[-1])


def peer(
    row: Row, updates: int, device: str = "cpu", library: str = "stable_baselines3", python: str = sys.executable
) -> Timing:
    work = {key: value for key, value in asdict(row).items() if key not in ("title", "seeds", "precision")}
    seconds, seed = one_seed(python, json.dumps(work | {"library": library, "device": device}))
    if seed["updates"] != updates:
        sys.exit(f"{row.title}: we made {updates} updates, and {library} made {seed['updates']}")
    return Timing(seconds + (row.seeds - 1) * seed["seconds"], row.seeds * seed["training_seconds"], updates)


def described(row: Row, updates: int) -> dict[str, str]:
    title = row.title if row.precision == "float32" else f"{row.title}, ours in {row.precision}"
    return {"Work": title, "Seeds": str(row.seeds), "Steps": f"{row.steps:,}", "Updates": f"{updates:,}"}


def measure(row: Row, sbx: str | None) -> dict[str, str]:
    seconds, _, updates = ours(row)
    total = row.seeds * row.steps
    cells = described(row, updates) | {"Ours, steps/s": f"{total / seconds:,.0f}"}
    peers = [("SB3", "stable_baselines3", sys.executable)]
    if sbx and row.environment != "gridworld":  # sbx-rl's Python environment does not have that game
        peers.append(("sbx-rl", "sbx", sbx))
    for name, library, python in peers:
        theirs = peer(row, updates, "cpu", library, python).seconds
        cells |= {f"{name}, steps/s": f"{total / theirs:,.0f}", f"Ours ÷ {name}": f"{theirs / seconds:.1f}"}
    return cells


def is_installed(row: Row) -> bool:
    if not (found := find_spec(row.library)):
        print(f"{row.title}: left out, as {row.library} is not installed")
    return bool(found)


def headline() -> str:
    """The README's sentence, from every row on the page, whether it was measured now or before."""
    ratios = [float(row["Ours ÷ SB3"]) for block in ("learners", "learners-untuned") for row in recorded(block)]
    return (
        f"Over all {len(ratios)} workloads that we time, the built-in DQN, PPO and SAC are **{min(ratios)} to "
        f"{max(ratios)} times as fast** as\nstable-baselines3 on one core."
    )


def main() -> None:
    known = ROWS | UNTUNED
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"by default {', '.join(ROWS)}; also {', '.join(UNTUNED)}"
    )
    parser.add_argument("--sbx", metavar="PYTHON", help="the interpreter of an environment that has sbx-rl")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(known):
        parser.error(f"no such row: {', '.join(unknown)}")

    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):  # macOS has none; each side still has one thread
        process.cpu_affinity(process.cpu_affinity()[-1:])

    for name in arguments.rows or [name for name, row in ROWS.items() if is_installed(row)]:
        record("learners" if name in ROWS else "learners-untuned", [measure(known[name], arguments.sbx)], keys=2)
        fill(ROOT / "README.md", {"speed": headline()})


if __name__ == "__main__":
    main()

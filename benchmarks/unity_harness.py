"""`mlagents-ppo` under Stepmark against `mlagents-learn` by itself, with one trainer file and one stand-in scene.

    python benchmarks/unity_harness.py [--seeds 0 1 2] [--size 3] [--steps 10000] [--learning-rate 3e-3]

Both run to the end of the budget. Times are of the whole command, and CPU seconds of every process that it starts,
the player included. The figures go to docs/unity-trainers.md. It needs Linux, and `stepmark-install-mlagents`.
"""

import argparse
import ctypes
import json
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from pages import ROOT, Row, record
from unity_trainers import STAND_IN, TARGET, THEIRS, mlagents_learn

import benchmark_core as stepmark

SCENE = ["--game", "gridworld", "--areas", "9", "--observation", "vector"]
SUMMARY = 500
PR_SET_CHILD_SUBREAPER = 36


def under_stepmark(options: argparse.Namespace, seed: int, folder: Path) -> list[str]:
    player = {"player": STAND_IN, "args": SCENE, "environment_parameters": {"size": options.size}}
    suite = {
        "seeds": [seed],
        "steps": options.steps,
        "evaluation": {"every": options.steps, "episodes": 45},
        "environments": {"gridworld": {"use": "unity", "params": player}},
        "algorithms": {"mlagents-ppo": {"params": {"config": "run.yaml", "n_envs": 9}}},
    }
    (folder / "suite.yaml").write_text(json.dumps(suite))
    return [sys.executable, "-m", "benchmark_core", "run", "suite.yaml"]


def timed(command: list[str], folder: Path) -> tuple[str, float, float]:
    """Output, seconds and CPU seconds. Orphans become this process's children, so that theirs are counted too."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    began, before = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    variables = os.environ | {"OMP_NUM_THREADS": "1", "XDG_STATE_HOME": str(folder)}
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    seconds = time.monotonic() - began
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr[-3000:]}")
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return result.stdout, seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def logged_curve(folder: Path) -> list[tuple[int, float]]:
    query = f"SELECT step // {SUMMARY} * {SUMMARY} AS step, value FROM metrics WHERE name = ? ORDER BY metrics.step"
    rows = stepmark.sql(query, folder / "results", ["Environment/Cumulative Reward"])
    return [(row["step"], row["value"]) for row in rows]


def printed_curve(output: str) -> list[tuple[int, float]]:
    return [(int(step), float(mean)) for step, mean in re.findall(r"Step: (\d+)\..*?Mean Reward: (\S+)\. ", output)]


def counts(folder: Path) -> Row:
    query = "SELECT name, last(value ORDER BY step)::INT AS value FROM metrics WHERE name LIKE 'Step%' GROUP BY name"
    found = {row["name"]: row["value"] for row in stepmark.sql(query, folder / "results")}
    ((meter,),) = (row.values() for row in stepmark.sql("SELECT steps FROM runs", folder / "results"))
    trainer = f"{found['Step']:,} + {found['Steps in Open Trajectories']}"
    return {"The meter's count": f"{meter:,}", "The trainer's count": trainer}


def rows(options: argparse.Namespace) -> Iterator[Row]:
    settings = THEIRS["ppo"] | {"max_steps": options.steps, "summary_freq": SUMMARY}
    settings["hyperparameters"] |= {"learning_rate": options.learning_rate}
    config = {"behaviors": {"GridWorld": settings}, "environment_parameters": {"size": options.size}}
    for seed in options.seeds:
        for name in ("`mlagents-ppo`", "`mlagents-learn`"):
            with TemporaryDirectory() as place:
                (folder := Path(place)).joinpath("run.yaml").write_text(json.dumps(config))
                ours = name == "`mlagents-ppo`"
                command = under_stepmark(options, seed, folder) if ours else mlagents_learn(SCENE, seed)
                output, seconds, cpu_seconds = timed(command, folder)
                curve = logged_curve(folder) if ours else printed_curve(output)
                reached = [f"{steps:,}" for steps, mean in curve if mean >= TARGET]
                yield {
                    "Seed": str(seed),
                    "Trainer": name,
                    f"Steps to {TARGET}": reached[0] if reached else "not reached",
                    "Return, last fifth": f"{fmean(mean for steps, mean in curve if steps > 0.8 * options.steps):.2f}",
                    "Seconds": f"{seconds:.0f}",
                    "CPU seconds": f"{cpu_seconds:.0f}",
                    **(counts(folder) if ours else {}),
                }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--size", type=int, default=3)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--learning-rate", type=float, default=3e-3)
    record("unity-harness", rows(parser.parse_args()), keys=2, page=ROOT / "docs" / "unity-trainers.md")


if __name__ == "__main__":
    main()

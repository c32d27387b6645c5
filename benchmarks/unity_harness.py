"""`mlagents-ppo` under Stepmark against `mlagents-learn` by itself, with one trainer file and one stand-in scene.

    python benchmarks/unity_harness.py [--seeds 0 1 2] [--size 4] [--steps 30000]

Both run to the end of the budget. Times are of the whole command, and CPU seconds of every process that it starts,
the player included. The figures go to docs/unity-trainers.md. It needs Linux, and `stepmark-install-mlagents`.
"""

import argparse
import ctypes
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pages import ROOT, Row, record
from unity_trainers import STAND_IN, TARGET, THEIRS, curve_in, mlagents_learn

import benchmark_core as stepmark

SCENE = ["--game", "gridworld", "--areas", "9", "--observation", "vector"]
PR_SET_CHILD_SUBREAPER = 36


def under_stepmark(options: argparse.Namespace, seed: int, folder: Path) -> tuple[list[str], str]:
    player = {"player": STAND_IN, "args": SCENE, "environment_parameters": {"size": options.size}}
    suite = {
        "seeds": [seed],
        "steps": options.steps,
        "evaluation": {"every": options.steps, "episodes": 45},
        "environments": {"gridworld": {"use": "unity", "params": player}},
        "algorithms": {"mlagents-ppo": {"params": {"config": "run.yaml", "n_envs": 9}}},
    }
    (folder / "suite.yaml").write_text(json.dumps(suite))
    return [sys.executable, "-m", "benchmark_core", "run", "suite.yaml"], "results/**/training-0.log"


def timed(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds, and CPU seconds. Orphans become this process's children, so that theirs are counted too."""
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
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def counts(folder: Path) -> Row:
    query = "SELECT name, last(value ORDER BY step)::INT AS value FROM metrics WHERE name LIKE 'Step%' GROUP BY name"
    found = {row["name"]: row["value"] for row in stepmark.sql(query, folder / "results")}
    ((meter,),) = (row.values() for row in stepmark.sql("SELECT steps FROM runs", folder / "results"))
    trainer = f"{found['Step']:,} + {found['Steps in Open Trajectories']}"
    return {"The meter's count": f"{meter:,}", "The trainer's count": trainer}


def rows(options: argparse.Namespace) -> Iterator[Row]:
    config = {
        "behaviors": {"GridWorld": THEIRS["ppo"] | {"max_steps": options.steps}},
        "environment_parameters": {"size": options.size},
    }
    for seed in options.seeds:
        for name in ("`mlagents-learn`", "`mlagents-ppo`"):
            with TemporaryDirectory() as place:
                (folder := Path(place)).joinpath("run.yaml").write_text(json.dumps(config))
                ours = name == "`mlagents-ppo`"
                command, log = under_stepmark(options, seed, folder) if ours else mlagents_learn(SCENE, seed)
                seconds, cpu_seconds = timed(command, folder)
                curve = curve_in(folder, log)
                reached = [f"{steps / 1000:.0f}k" for steps, mean in curve if mean >= TARGET]
                yield {
                    "Seed": str(seed),
                    "Trainer": name,
                    f"Steps to {TARGET}": reached[0] if reached else "not reached",
                    "Last mean return": f"{curve[-1][1]:.2f}",
                    "Seconds": f"{seconds:.0f}",
                    "CPU seconds": f"{cpu_seconds:.0f}",
                    **(counts(folder) if ours else {}),
                }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--size", type=int, default=4)
    parser.add_argument("--steps", type=int, default=30_000)
    record("unity-harness", rows(parser.parse_args()), keys=2, page=ROOT / "docs" / "unity-trainers.md")


if __name__ == "__main__":
    main()

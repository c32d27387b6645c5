"""What `make gpu` runs: the learners' tests on a GPU, and then their speed on it beside stable-baselines3.

Usage: python benchmarks/gpu.py [--no-tests] [ROW ...]

Without a GPU it does the same on the CPU, with a tenth of the steps, and leaves docs/speed.md as it is.
"""

import argparse
import os
import subprocess
import sys
from dataclasses import replace

import torch
from learners_speed import described, is_installed, ours, peer
from pages import ROOT, SPEED, fill, markdown, record
from workloads import LONG_EPISODES, ROWS, Row

STEPS = {
    "dqn": 16_000,
    "ppo": 8_192,
    "ppo-copies": 51_200,
    "dqn-one": 16_000,
    "ppo-one": 8_192,
    "dqn-pixels": 10_000,
    "ppo-pixels": 8_192,
    "sac": 1_500,
    "ppo-hopper": 8_192,
    "sac-cheetah": 1_500,
    "ppo-atari": 10_240,
}
"""Short enough for all of it to take under ten minutes."""


def shortened(name: str, device: str) -> Row:
    row = ROWS[name]
    round_steps = row.params["n_envs"] * row.params["n_steps" if row.algorithm == "ppo" else "train_freq"]
    steps = STEPS[name] if device != "cpu" else max(STEPS[name] // 10 // round_steps, 1) * round_steps
    return replace(row, steps=steps, **LONG_EPISODES)


def measure(row: Row, device: str) -> dict[str, str]:
    own = ours(row, device)
    theirs, total = peer(row, own.updates, device), row.seeds * row.steps
    return described(row, own.updates) | {
        "Ours, steps/s": f"{total / own.training_seconds:,.0f}",
        "SB3, steps/s": f"{total / theirs.training_seconds:,.0f}",
        "Ours ÷ SB3": f"{theirs.training_seconds / own.training_seconds:.1f}",
        "The same, whole commands": f"{theirs.seconds / own.seconds:.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"by default {', '.join(STEPS)}")
    parser.add_argument("--no-tests", action="store_true", help="only measure")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(STEPS):
        parser.error(f"no such row: {', '.join(unknown)}")

    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    os.environ["STEPMARK_CUDA_GRAPHS"] = "1"
    pytest = [sys.executable, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=8", "--quiet", "-m", "not slow"]
    if not arguments.no_tests:
        tests = ["tests/plugins/algorithms", "tests/training/test_checkpoints.py"]
        subprocess.run([*pytest, *tests, f"--device={device}"], cwd=ROOT, check=True)
    rows = (measure(shortened(name, device), device) for name in arguments.rows or STEPS if is_installed(ROWS[name]))
    if device == "cuda":
        record("gpu", rows, keys=2)
        fill(
            SPEED,
            {"gpu-name": f"It was measured on one {torch.cuda.get_device_name()}, with torch {torch.__version__}."},
        )
    else:
        print(markdown(rows))


if __name__ == "__main__":
    main()

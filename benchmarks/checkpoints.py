"""What checkpoints cost, in time and in memory. For docs/speed.md.

Usage: python benchmarks/checkpoints.py

A checkpoint pauses training, and a thread then signs it. Both count against the 300 s between two checkpoints.
Every step is also noted, so that the game can be restored. That is timed alone, and set against the run's own steps.
"""

import re
import tempfile
import timeit
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
from harness import RARELY, peak_memory
from pages import Row, record

import benchmark_core as stepmark
from benchmark_core.training.history import RememberedEnv

CARTPOLE, GRIDWORLD = {"use": "gymnasium", "params": {"id": "CartPole-v1"}}, {"use": "gridworld"}
FILLING = {"n_envs": 64, "learning_starts": 10**7}
"""It makes no update, so that the buffer fills in seconds. A checkpoint is as large as ever."""
WORK = {
    "`q-learning`, GridWorld": ("q-learning", GRIDWORLD, 1, 1_500_000, {}),
    "`ppo`, CartPole, 10 seeds": ("ppo", CARTPOLE, 10, 30_000, {}),
    "`sb3-dqn`, CartPole": ("sb3-dqn", CARTPOLE, 1, 20_000, {}),
    "`dqn`, a full buffer of pictures": ("dqn", GRIDWORLD, 1, 900_000, FILLING | {"buffer_size": 310_000}),
    "`sb3-dqn`, the same": ("sb3-dqn", GRIDWORLD, 1, 450_000, FILLING | {"buffer_size": 155_000}),
}
LOGGED = re.compile(r"Checkpoint at step .*: ([\d,]+) bytes, a pause of ([\d.]+) s, and ([\d.]+) s to seal")


@cache
def noting_seconds() -> float:
    """What noting one step of one copy adds."""

    class Idle(gym.Env):
        def step(self, action: object) -> tuple:
            return ()

    bare, action = Idle(), np.int64(0)
    noted, plain = (
        min(timeit.repeat(lambda env=env: env.step(action), number=100_000)) for env in (RememberedEnv(bare, 1), bare)
    )
    return (noted - plain) / 100_000


def train(suite: dict, results: Path) -> int:
    """Returns the peak memory of its largest process."""
    return peak_memory(f"import benchmark_core; benchmark_core.run({suite!r}, {str(results)!r}, quiet=True)")[0]


def measure(title: str, algorithm: str, environment: dict, seeds: int, steps: int, params: dict) -> Row:
    suite = {"seeds": seeds, "steps": steps, "evaluation": RARELY, "device": "cpu"}
    suite |= {"environments": {"game": environment}, "algorithms": {algorithm: {"params": params}}}
    with tempfile.TemporaryDirectory() as folder:
        without = train(suite, Path(folder, "without"))
        (run,) = stepmark.sql("SELECT max(train_seconds) AS seconds FROM runs", Path(folder, "without"))
        with_them = train(suite | {"checkpoint_seconds": 0.6 * seeds * run["seconds"]}, Path(folder, "with"))
        (log,) = Path(folder, "with").glob("records/*/log.txt")
        size, pause, sealing = (float(each.replace(",", "")) for each in LOGGED.findall(log.read_text())[-1])
    return {
        "Work": title,
        "A checkpoint": f"{size / 1e6:,.1f} MB",
        "Pause": f"{pause:.2f} s",
        "Signing": f"{sealing:.2f} s",
        "Both, of 300 s": f"{(pause + sealing) / 300:.2%}",
        "Noting steps": "" if params else f"{noting_seconds() * steps / run['seconds']:.1%}",
        "Peak memory without, and with": f"{without / 1e6:,.0f} and {with_them / 1e6:,.0f} MB",
    }


if __name__ == "__main__":
    record("checkpoints", (measure(title, *work) for title, work in WORK.items()))

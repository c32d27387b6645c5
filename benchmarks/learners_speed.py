"""Whole runs of dqn, ppo and sac, timed beside stable-baselines3 on one core. For docs/speed.md and the README.

Usage: python benchmarks/learners_speed.py [ROW ...] [--sbx PYTHON]

Each side is a fresh process, timed from outside: start-up and Stepmark's default evaluations are included. Both get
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
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import psutil
from pages import ROOT, fill, record, recorded

import benchmark_core as stepmark


@dataclass(frozen=True)
class Row:
    title: str
    algorithm: str
    environment: str
    steps: int
    params: dict
    seeds: int = 1
    precision: str = "float32"


# Every setting whose default differs between the sides is given.
REPLAY = {"n_envs": 1, "gamma": 0.99, "n_steps": 1, "gradient_steps": 1, "buffer_size": 100_000, "learning_starts": 100}
DQN = REPLAY | {
    "train_freq": 4,
    "target_update_interval": 500,
    "exploration_fraction": 0.1,
    "exploration_final_eps": 0.05,
}
DQN_MLP = DQN | {"net_arch": [64, 64], "batch_size": 64, "learning_rate": 1e-3}
DQN_CNN = DQN | {"net_arch": [], "batch_size": 32, "learning_rate": 1e-4, "buffer_size": 10_000}
SAC = REPLAY | {"net_arch": [256, 256], "batch_size": 256, "learning_rate": 3e-4, "train_freq": 1, "ent_coef": "auto"}
SAC |= {"tau": 0.005}
PPO = {"n_envs": 1, "n_steps": 2048, "batch_size": 64, "n_epochs": 10, "net_arch": [64, 64]}
PPO |= {"learning_rate": 3e-4, "gamma": 0.99, "gae_lambda": 0.95, "ent_coef": 0.0}
PPO_WIDE = PPO | {"n_envs": 8, "n_steps": 128, "batch_size": 256, "n_epochs": 4}
PPO_CNN = PPO | {"n_steps": 256, "batch_size": 32, "n_epochs": 3, "net_arch": []}
AS_THE_PEERS = {
    "dqn": {"double": False, "dueling": False},
    "ppo": {"activation_fn": "tanh", "scale_actions": False},
    "sac": {},
}

ROWS = {
    "dqn": Row("DQN, CartPole, 64×64, batch 64, update every 4 steps", "dqn", "CartPole-v1", 50_000, DQN_MLP, 10),
    "ppo": Row("PPO, CartPole, SB3's defaults", "ppo", "CartPole-v1", 102_400, PPO, 10),
    "ppo-copies": Row(
        "PPO, CartPole, 8 copies × 128 steps, batch 256, 4 epochs", "ppo", "CartPole-v1", 512_000, PPO_WIDE, 10
    ),
}
ROWS |= {f"{name}-one": replace(ROWS[name], seeds=1) for name in ("dqn", "ppo")}
HEAVY = {
    "dqn-pixels": Row("DQN, pixel GridWorld, batch 32, update every 4 steps", "dqn", "gridworld", 10_000, DQN_CNN),
    "ppo-pixels": Row("PPO, pixel GridWorld, 256 steps, batch 32, 3 epochs", "ppo", "gridworld", 20_480, PPO_CNN),
    "sac": Row("SAC, Pendulum, 256×256", "sac", "Pendulum-v1", 10_000, SAC),
}
ROWS |= HEAVY | {f"{name}-bfloat16": replace(row, precision="bfloat16") for name, row in HEAVY.items()}
UNTUNED = {
    "dqn-acrobot": Row("DQN, Acrobot, 128×128", "dqn", "Acrobot-v1", 20_000, DQN_MLP | {"net_arch": [128, 128]}, 10),
    "ppo-pendulum": Row("PPO, Pendulum, 96×96×96", "ppo", "Pendulum-v1", 20_480, PPO | {"net_arch": [96] * 3}, 10),
    "sac-car": Row(
        "SAC, MountainCarContinuous, 400×300", "sac", "MountainCarContinuous-v0", 2_000, SAC | {"net_arch": [400, 300]}
    ),
}
"""Work that played no part in tuning. These rows run only when named."""


def timed(*command: str | Path) -> tuple[float, str]:
    started = time.perf_counter()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - started, output


def ours(row: Row) -> tuple[float, int]:
    """The seconds for all seeds, and each seed's updates."""
    environment = {"use": "gymnasium", "params": {"id": row.environment}}
    own = {"precision": row.precision, "weight_decay": 0, "scale_rewards": False} | AS_THE_PEERS[row.algorithm]
    suite = {
        "seeds": row.seeds,
        "steps": row.steps,
        "device": "cpu",
        "environments": {"game": {"use": "gridworld"} if row.environment == "gridworld" else environment},
        "algorithms": {row.algorithm: {"params": row.params | own}},
    }
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "speed.yaml")
        file.write_text(json.dumps(suite), encoding="utf-8")
        program = "import sys, benchmark_core; benchmark_core.run(*sys.argv[1:], jobs=1, quiet=True)"
        seconds, _ = timed(sys.executable, "-c", program, file, folder)
        if failed := stepmark.sql("SELECT error FROM runs WHERE status != 'completed'", folder):
            sys.exit(f"{row.title}: {failed[0]['error']}")
        (updates,) = stepmark.sql("SELECT max(value) AS n FROM metrics WHERE name = 'n_updates'", folder)
    return seconds, int(updates["n"])


@cache
def one_seed(python: str, work: str) -> tuple[float, dict]:
    seconds, output = timed(python, Path(__file__).parent / "learners" / "peer.py", work)
    return seconds, json.loads(output.splitlines()[-1])


def peer(row: Row, library: str, python: str, updates: int) -> float:
    """The seconds for all seeds."""
    work = {key: getattr(row, key) for key in ("algorithm", "environment", "steps", "params")}
    seconds, seed = one_seed(python, json.dumps({"library": library, **work}))
    if seed["updates"] != updates:
        sys.exit(f"{row.title}: we made {updates} updates, and {library} made {seed['updates']}")
    return seconds + (row.seeds - 1) * seed["seconds"]


def measure(row: Row, sbx: str | None) -> dict[str, str]:
    seconds, updates = ours(row)
    total = row.seeds * row.steps
    title = row.title if row.precision == "float32" else f"{row.title}, ours in {row.precision}"
    cells = {"Work": title, "Seeds": str(row.seeds), "Steps": f"{row.steps:,}", "Updates": f"{updates:,}"}
    cells["Ours, steps/s"] = f"{total / seconds:,.0f}"
    peers = [("SB3", "stable_baselines3", sys.executable)]
    if sbx and row.environment != "gridworld":  # sbx-rl's Python environment does not have that game
        peers.append(("sbx-rl", "sbx", sbx))
    for name, library, python in peers:
        theirs = peer(row, library, python, updates)
        cells |= {f"{name}, steps/s": f"{total / theirs:,.0f}", f"Ours ÷ {name}": f"{theirs / seconds:.1f}"}
    return cells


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

    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):  # macOS has none; each side still has one thread
        process.cpu_affinity(process.cpu_affinity()[-1:])

    for name in arguments.rows or ROWS:
        record("learners" if name in ROWS else "learners-untuned", [measure(known[name], arguments.sbx)], keys=2)
        fill(ROOT / "README.md", {"speed": headline()})


if __name__ == "__main__":
    main()

"""Stepmark's PPO and SAC against `mlagents-learn`'s, with Unity's GridWorld settings, on the same stand-in player.

    python benchmarks/unity_trainers.py [--seeds 0 1 2] [--algorithms ppo sac] [--observation vector]

The player is the judge of both: a run is stopped at the first 5,000 decisions whose training episodes have a mean
return of 0.5. Times run from the command's start, and so include imports, launches and the player's own work. The
figures go to docs/speed.md. Pin this command to an idle core. It needs `stepmark-install-mlagents`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil
from pages import Row, number, record
from ruamel.yaml import YAML
from unity.loopback import free_port

from benchmark_plugins.algorithms.mlagents.install import COMMAND, python_in, usual_folder

HERE = Path(__file__).parent.resolve()
TARGET = 0.5
STAND_IN = "stepmark-stand-in"
OURS = YAML(typ="safe").load((files("benchmark_suites") / "paper-unity.yaml").read_bytes())["algorithms"]
THEIRS = YAML(typ="safe").load(HERE / "unity" / "mlagents.yaml")


class Result(NamedTuple):
    steps: int
    seconds: float
    cpu_seconds: float
    curve: list[float]

    @property
    def reached(self) -> bool:
        return self.curve[-1] >= TARGET


def stepmark(options: argparse.Namespace, algorithm: str, seed: int, folder: Path) -> tuple[list[str], str]:
    """The command, and where the player's log will be."""
    grid = {"use": "unity", "params": {"player": STAND_IN, "args": player_args(options)}}
    suite = {
        "seeds": [seed],
        "device": "cpu",
        "evaluation": {"every": OURS[algorithm]["steps"], "episodes": 1},
        "environments": {"gridworld": grid},
        "algorithms": {algorithm: OURS[algorithm]},
    }
    (folder / "suite.yaml").write_text(json.dumps(suite))
    return [sys.executable, "-m", "benchmark_core", "run", "suite.yaml"], "results/**/training-0.log"


def mlagents(options: argparse.Namespace, algorithm: str, seed: int, folder: Path) -> tuple[list[str], str]:
    budget = int(OURS[algorithm]["steps"].replace("k", "000"))
    YAML(typ="safe").dump({"behaviors": {"GridWorld": THEIRS[algorithm] | {"max_steps": budget}}}, folder / "run.yaml")
    return mlagents_learn(player_args(options), seed), "results/**/Player-0.log"


def mlagents_learn(scene: list[str], seed: int) -> list[str]:
    """The command that trains with run.yaml."""
    if not (python := python_in(usual_folder())):
        sys.exit(f"ML-Agents is not installed; run {COMMAND}")
    player = shutil.which(STAND_IN, path=sysconfig.get_path("scripts"))
    command = [str(python), str(HERE / "unity" / "mlagents_learn.py"), "run.yaml", "--torch-device", "cpu"]
    command += ["--seed", str(seed), "--base-port", str(free_port()), "--env", str(player), "--env-args"]
    return command + scene


def player_args(options: argparse.Namespace) -> list[str]:
    return ["--game", "gridworld", "--areas", "9", "--channels-first", "--observation", options.observation]


def watch(command: list[str], log_pattern: str, folder: Path) -> Result:
    """Run a trainer until its player reports the target, or its budget ends."""
    started, cpu, lines = time.monotonic(), {}, []
    with (folder / "output.txt").open("w") as output:
        environment = os.environ | {"OMP_NUM_THREADS": "1", "XDG_STATE_HOME": str(folder)}
        trainer = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT, env=environment)
    try:
        running = True
        while running and not any(float(mean) >= TARGET for _, mean in lines):
            time.sleep(0.5)
            running = trainer.poll() is None
            with suppress(psutil.Error, OSError):
                cpu |= {each: sum(each.cpu_times()[:2]) for each in [trainer, *trainer.children(recursive=True)]}
            with suppress(OSError):
                log = "".join(file.read_text() for file in folder.glob(log_pattern))
                lines = re.findall(r"After (\d+) decisions.*mean return (\S+)\n", log) or lines
        seconds = time.monotonic() - started
    finally:
        for process in [trainer, *cpu]:
            with suppress(psutil.Error):
                process.kill()
    if trainer.wait() > 0 or not lines:
        sys.exit(f"{' '.join(command)} failed:\n{(folder / 'output.txt').read_text()[-3000:]}")
    return Result(int(lines[-1][0]), seconds, sum(cpu.values()), [float(mean) for _, mean in lines])


def row(trainer: str, algorithm: str, options: argparse.Namespace, results: list[Result]) -> Row:
    def steps(result: Result) -> str:
        taken = f"{result.steps / 1000:.0f}k"
        return taken if result.reached else f"not within {taken} (ended at {number(result.curve[-1])})"

    return {
        "Trainer": {"stepmark": "Stepmark", "mlagents": "`mlagents-learn`"}[trainer],
        "Algorithm": algorithm.upper(),
        "Observation": options.observation,
        "Seeds": ", ".join(map(str, options.seeds)),
        f"Steps to {TARGET}": ", ".join(map(steps, results)),
        "CPU seconds": ", ".join(f"{result.cpu_seconds:.0f}" for result in results),
    }


def main() -> None:
    trainers = {"stepmark": stepmark, "mlagents": mlagents}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--algorithms", choices=["ppo", "sac"], nargs="+", default=["ppo", "sac"])
    parser.add_argument("--trainers", choices=trainers, nargs="+", default=list(trainers))
    parser.add_argument("--observation", choices=["pixels", "vector"], default="pixels")
    options = parser.parse_args()
    for algorithm in options.algorithms:
        results: dict[str, list[Result]] = {name: [] for name in options.trainers}
        for seed in options.seeds:
            for name in options.trainers:
                with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                    result = watch(*trainers[name](options, algorithm, seed, Path(folder)), Path(folder))
                results[name].append(result)
                print(
                    f"{algorithm} {name} seed {seed}: {'reached' if result.reached else 'had not reached'} {TARGET} at "
                    f"{result.steps:,} steps, {result.seconds:.0f} s ({result.cpu_seconds:.0f} s of CPU)\n"
                    f"    {' '.join(f'{mean:.2f}' for mean in result.curve)}",
                    flush=True,
                )
        record("unity-trainers", [row(name, algorithm, options, each) for name, each in results.items()], keys=3)


if __name__ == "__main__":
    main()

"""Puts other people's environments through the trial, and trains `random` on each. None may be refused.

python benchmarks/real_environments.py [FAMILY ...]

It needs: pip install "gymnasium[box2d,mujoco]" ale-py minigrid highway-env popgym minatar
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator

from pages import Row, record

import benchmark_core as stepmark

FAMILIES = {
    "classic control": ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "MountainCarContinuous-v0", "Pendulum-v1"],
    "toy text": ["Blackjack-v1", "FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4"],
    "Box2D": ["LunarLander-v3", "LunarLanderContinuous-v3", "BipedalWalker-v3", "CarRacing-v3"],
    "MuJoCo": ["Hopper-v5", "HalfCheetah-v5", "Ant-v5", "Humanoid-v5", "Reacher-v5"],
    "ALE": ["ale_py:ALE/Breakout-v5", "ale_py:PongNoFrameskip-v4", "ale_py:ALE/Seaquest-v5"],
    "MiniGrid": [f"minigrid:MiniGrid-{name}-v0" for name in ("Empty-5x5", "DoorKey-8x8", "Dynamic-Obstacles-6x6")],
    "highway-env": [f"highway_env:{name}" for name in ("highway-fast-v0", "merge-v0", "roundabout-v0", "parking-v0")],
    "popgym": [
        f"popgym:popgym-{name}Easy-v0"
        for name in ("RepeatPrevious", "Autoencode", "CountRecall", "HigherLower", "Battleship", "MineSweeper")
    ],
    "MinAtar": [f"minatar_ids:MinAtar/{name}-v1" for name in ("Breakout", "Freeway", "SpaceInvaders")],
}


def tried(name: str, folder: str, **keys: str) -> float:
    """The seconds that the trial adds to planning."""
    suite = {
        "folder": folder,
        "seeds": 1,
        "steps": 60,
        "evaluation": {"every": 30, "episodes": 2, "max_episode_steps": 10},
        "environments": {"game": {"use": "gymnasium", "params": {"id": name}, **keys}},
        "algorithms": ["random"],
    }
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        stepmark.validate(suite)
        seconds.append(time.perf_counter() - started)
    if errors := stepmark.run(suite, tempfile.mkdtemp(dir=folder), jobs=1, quiet=True).errors:
        raise stepmark.InputError(*errors.values())
    return seconds[0] - seconds[1]


def rows(families: list[str], folder: str) -> Iterator[Row]:
    stepmark.validate({"steps": 1, "environments": ["basic"], "algorithms": ["random"]})  # starts the server
    for family in families:
        keys, seconds = {"seeding": "start"} if family == "MinAtar" else {}, []
        for name in FAMILIES[family]:
            try:
                seconds.append(tried(name, folder, **keys))
            except stepmark.InputError as refusal:
                print(f"{name}: {refusal}", file=sys.stderr)
        yield {
            "Family": family,
            "Accepted": f"{len(seconds)} of {len(FAMILIES[family])}" + ", with `seeding: start`" * bool(keys),
            "Seconds for a trial": f"{min(seconds, default=0):.1f} to {max(seconds, default=0):.1f}",
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch  # so that no trial is remembered from before
        with open(f"{scratch}/minatar_ids.py", "w") as module:  # noqa: PTH123
            module.write("import minatar.gym\nminatar.gym.register_envs()\n")
        record("trials", rows(sys.argv[1:] or list(FAMILIES), scratch), keys=1)

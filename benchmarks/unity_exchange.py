"""The time of one exchange with the stand-in player, through the plugin and through the bare official client.

    python benchmarks/unity_exchange.py

Both take random actions and get their observations, rewards and masks as arrays. They take turns, and each figure is
the median of the turns. The player's own work is included. The figures go to docs/speed.md.
Pin this command to an idle core.
"""

import os
import shutil
import statistics
import sysconfig
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from benchmark_plugins.environments.unity import Unity, protocol  # noqa: F401  (makes the client importable)

# isort: split
from mlagents_envs.base_env import ActionTuple
from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel
from pages import number, record
from unity.loopback import confine, free_port

STAND_IN = "stepmark-stand-in"
TURNS, EXCHANGES = 9, 100
CASES = {
    "Basic, 1 agent": ("--game basic", 1),
    "GridWorld, vectors, 9 agents": ("--observation vector --areas 9", 9),
    "GridWorld, vectors, 1 agent of 9": ("--observation vector --areas 9", 1),
    "GridWorld, PNG, 9 agents": ("--areas 9", 9),
    "GridWorld, raw pictures, 1 agent": ("--raw", 1),
}


def milliseconds(exchange: Callable[[], None]) -> float:
    started = time.perf_counter()
    for _ in range(EXCHANGES):
        exchange()
    return 1000 * (time.perf_counter() - started) / EXCHANGES


def compare(args: list[str], count: int) -> list[float]:
    rng, lanes, stats = np.random.default_rng(0), np.arange(count), StatsSideChannel()
    player = shutil.which(STAND_IN, path=sysconfig.get_path("scripts"))
    quiet = [*args, "-logFile", os.devnull]
    with (
        closing(
            UnityEnvironment(player, base_port=free_port(), additional_args=quiet, side_channels=[stats])
        ) as client,
        closing(Unity(Unity.Params(player=STAND_IN, args=args)).launch(count, 0, None, lambda *stat: None)) as scene,
    ):
        client.reset()
        (behavior,) = client.behavior_specs

        def bare() -> None:
            decisions, _ = client.get_steps(behavior)
            client.set_actions(behavior, ActionTuple(discrete=rng.integers(3, size=(len(decisions), 1))))
            client.step()

        def plugin() -> None:
            step = scene.step(lanes, rng.integers(3, size=count))
            if (ended := lanes[step.terminated | step.truncated]).size:
                scene.reset(ended)
            scene.action_masks()

        turns = [(milliseconds(bare), milliseconds(plugin)) for _ in range(TURNS)]
    return [statistics.median(each) for each in zip(*turns, strict=True)]


if __name__ == "__main__":
    os.environ["GRPC_VERBOSITY"] = "ERROR"  # for the players
    confine()
    for name, (args, count) in CASES.items():
        bare, plugin = compare(args.split(), count)
        row = {"Scene": name, "Unity's client alone": f"{bare:.2f} ms", "The plugin": f"{plugin:.2f} ms"}
        record("unity-exchange", [row | {"Difference": number(plugin / bare - 1, ".0%")}], keys=1)

"""Every command and its Python twin, and every algorithm on every kind of observation. For docs/speed.md.

python benchmarks/product.py [commands] [checks] [algorithms]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from itertools import count
from pathlib import Path

import gymnasium as gym
import numpy as np
from pages import Row, record

import benchmark_core as stepmark

SMALL = """
seeds: 3
steps: 2k
tune: {trials: 4}
environments: [basic]
algorithms: [random, q-learning]
"""
LARGE = """
seeds: 5
steps: 5k
evaluation: {every: 250, episodes: 5}
environments:
  tiny: {use: gridworld, params: {size: 2}}
  small: {use: gridworld, params: {size: 3}}
  short: {use: basic, params: {size: 4, start: 1}}
  lake: {use: gymnasium, params: {id: FrozenLake-v1}}
algorithms:
  q-learning:
    sweep: {learning_rate: [0.05, 0.1, 0.2, 0.4, 0.8], gamma: [0.8, 0.9, 0.95, 0.99]}
"""
WITHOUT_TORCH = ["random", "q-learning", "basic", "gridworld", "gymnasium"]
CURVES = "SELECT algorithm, environment, step // 500, avg(episode_return) FROM episodes GROUP BY ALL"


def timed(work: Callable[[], object], repeats: int) -> str:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return f"{np.median(seconds):.2f}"


def command(*arguments: str) -> None:
    subprocess.run([Path(sys.executable).with_name("stepmark"), *arguments], check=True, capture_output=True)


def commands() -> Iterator[Row]:
    fresh = (f"fresh-{number}" for number in count())

    def row(title: str, size: str, arguments: list[str], twin: Callable[[], object] | None, repeats: int = 3) -> Row:
        shell = timed(lambda: command(*(next(fresh) if word == "FRESH" else word for word in arguments)), repeats)
        python = timed(twin, repeats) if twin else ""
        return {"Command": f"`{title}`", "Input": size, "Seconds in a shell": shell, "Seconds from Python": python}

    def on_results(name: str, text: str) -> Iterator[Row]:
        suite, at = f"{name}.yaml", ["--results", name]
        Path(suite).write_text(text)
        size = f"{stepmark.validate(suite).n_runs} runs"
        yield row("validate", size, ["validate", suite], lambda: stepmark.validate(suite))
        yield row("run", size, ["run", suite, *at], lambda: stepmark.run(suite, next(fresh), quiet=True), 1)
        yield row("run", f"{size}, all done", ["run", suite, *at], lambda: stepmark.run(suite, name, quiet=True))
        episodes = f"{stepmark.sql('SELECT count(*) AS n FROM episodes', name)[0]['n']:,} episodes"
        yield row("sql", episodes, ["sql", CURVES, *at], lambda: stepmark.sql(CURVES, name))
        yield row("report", size, ["report", *at], lambda: stepmark.report(results=name, format="html"), 1)
        yield row("merge", size, ["merge", name, "--results", "FRESH"], lambda: stepmark.merge([name], next(fresh)), 1)

    yield row("--help", "", ["--help"], None)
    yield row("list", "", ["list"], stepmark.list_plugins)
    yield row("describe", "`sb3-ppo`", ["describe", "sb3-ppo"], lambda: stepmark.describe("sb3-ppo"))
    yield row("schema", "", ["schema"], stepmark.schema)
    yield row("new", "an algorithm", ["new", "algorithm", "FRESH"], None)
    for plugin in ("gridworld", "dqn"):
        yield row("check", f"`{plugin}`", ["check", plugin], lambda plugin=plugin: stepmark.check(plugin), 1)
    yield from on_results("small", SMALL)
    run_id = stepmark.sql("SELECT run_id FROM runs", "small")[-1]["run_id"]
    yield row("play", "20 episodes", ["play", run_id, "--results", "small"], lambda: stepmark.play(run_id, "small"))
    tune = ["tune", "small.yaml", "--results", "FRESH"]
    yield row("tune", "4 trials", tune, lambda: stepmark.tune("small.yaml", next(fresh), quiet=True), 1)
    yield from on_results("large", LARGE)


def checks() -> Iterator[Row]:
    def cpu_seconds(plugin: str) -> float:
        before = os.times()
        command("check", plugin)
        after = os.times()
        return after.children_user + after.children_system - before.children_user - before.children_system

    sb3 = [plugin.name for plugin in stepmark.list_plugins() if plugin.name.startswith("sb3-")]
    groups = {
        "`random`, `q-learning`, `basic`, `gridworld`, `gymnasium`": WITHOUT_TORCH,
        "`dqn`, `ppo`, `sac`": ["dqn", "ppo", "sac"],
        "`sb3-*`": sb3,
        "`unity`, with the stand-in player": ["unity"],
    }
    for title, plugins in groups.items():
        seconds = sorted(map(cpu_seconds, plugins))
        ends = dict.fromkeys(f"{end:.0f}" for end in (seconds[0], seconds[-1]))
        yield {"Plugins": title, "CPU seconds": "under 1" if seconds[-1] < 1 else " to ".join(ends)}


class Sensors(gym.Env):
    """Costs next to nothing, so that the time is the learner's and the harness's."""

    def __init__(self, space: gym.Space, continuous: bool) -> None:
        self.observation_space, self.observation = space, space.sample()
        self.action_space = gym.spaces.Box(-1, 1, (3,)) if continuous else gym.spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return self.observation, {}

    def step(self, action):
        self.time += 1
        return self.observation, 0.0, self.time == 40, False, {}


PICTURE = gym.spaces.Box(0, 255, (48, 48, 3), np.uint8)
SPACES = {
    "`Discrete(500)`": gym.spaces.Discrete(500),
    "12 numbers": gym.spaces.Box(-1, 1, (12,)),
    "1,000 numbers": gym.spaces.Box(-1, 1, (1000,)),
    "48×48 picture": PICTURE,
    "`Dict` of both": gym.spaces.Dict(camera=PICTURE, joints=gym.spaces.Box(-1, 1, (12,))),
}


class Rig(stepmark.Environment):
    name = "rig"

    class Params(stepmark.Params):
        space: str
        continuous: bool

    def make(self) -> gym.Env:
        return Sensors(SPACES[self.params.space], self.params.continuous)


def algorithms() -> Iterator[Row]:
    """Default settings, but for a short rollout or warm-up, so that a short run has its share of updates."""
    for name in [plugin.name for plugin in stepmark.list_plugins() if plugin.kind == "algorithm"]:
        if name.startswith("mlagents-"):  # unity_harness.py times those
            continue
        takes = {parameter.name for parameter in stepmark.describe(name).parameters}
        params = {"learning_starts": 8} if "learning_starts" in takes else {}
        params |= {"n_steps": 256} if name in ("sb3-ppo", "sb3-maskable-ppo") else {}
        continuous, cells = name in ("sb3-sac", "sb3-td3"), []
        for space in SPACES:
            steps = 64 if continuous else 512 if takes & {"n_envs"} else 50_000
            suite = {"seeds": 1, "steps": steps, "evaluation": {"every": steps, "episodes": 1}}
            suite |= {"environments": {"rig": {"params": {"space": space, "continuous": continuous}}}}
            try:
                stepmark.run(suite | {"algorithms": {name: {"params": params}}}, plugins=[Rig], jobs=1, quiet=True)
                cells.append(f"{stepmark.sql('SELECT steps / train_seconds AS rate FROM runs')[0]['rate']:,.0f}")
            except stepmark.InputError:  # it cannot take this observation
                cells.append("")
        yield {"Algorithm": f"`{name}`"} | dict(zip(SPACES, cells, strict=True))


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    parts = {"commands": commands, "checks": checks, "algorithms": algorithms}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            record(part, parts[part]())

"""Every command and its Python twin, and every algorithm on every kind of observation. Prints Markdown tables.

python benchmarks/product.py [commands] [algorithms]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from itertools import count
from pathlib import Path

import gymnasium as gym
import numpy as np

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


def commands() -> None:
    fresh = (f"fresh-{number}" for number in count())
    print("| Seconds | Input | Command | Python |\n|---|---|--:|--:|")

    def row(title: str, size: str, arguments: list[str], twin: Callable[[], object] | None, repeats: int = 3) -> None:
        shell = timed(lambda: command(*(next(fresh) if word == "FRESH" else word for word in arguments)), repeats)
        print(f"| `{title}` | {size} | {shell} | {timed(twin, repeats) if twin else ''} |", flush=True)

    def on_results(name: str, text: str) -> None:
        suite, at = f"{name}.yaml", ["--results", name]
        Path(suite).write_text(text)
        size = f"{stepmark.validate(suite).n_runs} runs"
        row("validate", size, ["validate", suite], lambda: stepmark.validate(suite))
        row("run", size, ["run", suite, *at], lambda: stepmark.run(suite, next(fresh), quiet=True), 1)
        row("run", f"{size}, all done", ["run", suite, *at], lambda: stepmark.run(suite, name, quiet=True))
        episodes = f"{stepmark.sql('SELECT count(*) AS n FROM episodes', name)[0]['n']:,} episodes"
        row("sql", episodes, ["sql", CURVES, *at], lambda: stepmark.sql(CURVES, name))
        row("report", size, ["report", *at], lambda: stepmark.report(results=name, format="html"), 1)
        row("merge", size, ["merge", name, "--results", "FRESH"], lambda: stepmark.merge([name], next(fresh)), 1)

    row("--help", "", ["--help"], None)
    row("list", "", ["list"], stepmark.list_plugins)
    row("describe", "`sb3-ppo`", ["describe", "sb3-ppo"], lambda: stepmark.describe("sb3-ppo"))
    row("schema", "", ["schema"], stepmark.schema)
    row("new", "an algorithm", ["new", "algorithm", "FRESH"], None)
    for plugin in ("gridworld", "dqn"):
        row("check", f"`{plugin}`", ["check", plugin], lambda plugin=plugin: stepmark.check(plugin), 1)
    on_results("small", SMALL)
    run_id = stepmark.sql("SELECT run_id FROM runs", "small")[-1]["run_id"]
    row("play", "20 episodes", ["play", run_id, "--results", "small"], lambda: stepmark.play(run_id, "small"))
    tune = ["tune", "small.yaml", "--results", "FRESH"]
    row("tune", "4 trials", tune, lambda: stepmark.tune("small.yaml", next(fresh), quiet=True), 1)
    on_results("large", LARGE)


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


def algorithms() -> None:
    """Default settings, but for a short rollout or warm-up, so that a short run has its share of updates."""
    print("| Steps/s |", " | ".join(SPACES), "|\n|---" + "|--:" * len(SPACES) + "|")
    for name in [plugin.name for plugin in stepmark.list_plugins() if plugin.kind == "algorithm"]:
        takes = {parameter.name for parameter in stepmark.describe(name).parameters}
        params = {"learning_starts": 8} if "learning_starts" in takes else {}
        params |= {"n_steps": 256} if name in ("sb3-ppo", "sb3-maskable-ppo") else {}
        continuous, cells = name in ("sb3-sac", "sb3-td3"), []
        for space in SPACES:
            steps = 64 if continuous else 512 if takes & {"n_envs"} else 50_000
            suite = {"seeds": 1, "steps": steps, "evaluation": {"every": steps, "episodes": 1}}
            suite |= {"environments": {"rig": {"params": {"space": space, "continuous": continuous}}}}
            try:
                stepmark.run(suite | {"algorithms": {name: {"params": params}}}, plugins=[Rig], debug=True, quiet=True)
                cells.append(f"{stepmark.sql('SELECT steps / train_seconds AS rate FROM runs')[0]['rate']:,.0f}")
            except stepmark.InputError:  # it cannot take this observation
                cells.append("")
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    for part in sys.argv[1:] or ("commands", "algorithms"):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            {"commands": commands, "algorithms": algorithms}[part]()
        print()

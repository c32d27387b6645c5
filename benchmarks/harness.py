"""What the harness costs, for docs/speed.md. Run it on a quiet machine with two cores or more.

python benchmarks/harness.py [sb3] [q-learning] [jobs] [stacks] [tiny-runs] [memory]
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from pages import record
from workloads import ROWS

import benchmark_core as stepmark

CARTPOLE = {"cartpole": {"use": "gymnasium", "params": {"id": "CartPole-v1"}}}
RARELY = {"every": "1e9", "episodes": 1}

LOGGER = """
import gymnasium as gym, benchmark_core as stepmark

class Game(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None): return 0, {{}}
    def step(self, action): return 0, 1.0, True, False, {{}}

class Logger(stepmark.Algorithm):
    name = "logger"
    def learn(self, env):
        for step in range(self.run.budget):
            env.reset(), env.step(0)
            for name in ("train/policy_loss", "train/value_loss", "train/entropy"):
                self.run.log(name, 1 / (step + len(name)))
    def act(self, batch): return [0] * len(batch)

gym.register("Game-v0", Game)
game = {{"use": "gymnasium", "params": {{"id": "Game-v0"}}}}
suite = {{"seeds": 1, "steps": {steps}, "environments": {{"game": game}}, "algorithms": [Logger]}}
stepmark.run(suite, {results!r}, quiet=True)
"""

Results = Iterator[tuple[str, str]]
"""What was measured, which names a row of the table, and the result."""


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def train_seconds(steps: int, environments: object, algorithms: object, seed: int) -> float:
    suite = {"seeds": [seed], "steps": steps, "evaluation": RARELY, "environments": environments}
    with tempfile.TemporaryDirectory() as results:
        stepmark.run(suite | {"algorithms": algorithms}, results, jobs=1, quiet=True)
        return stepmark.sql("SELECT train_seconds FROM runs WHERE status = 'completed'", results)[0]["train_seconds"]


def in_turns(ours: Callable[[int], float], bare: Callable[[int], float]) -> tuple[float, float]:
    """The median seconds of each, over five seeds, taking turns so that both meet the same noise."""
    times = [(ours(seed), bare(seed)) for seed in range(5)]
    return statistics.median(t for t, _ in times), statistics.median(t for _, t in times)


def sb3() -> Results:
    import stable_baselines3
    import torch

    torch.set_num_threads(1)
    for name, steps in [("PPO", 10_240), ("A2C", 10_000), ("DQN", 20_000)]:

        def bare(seed: int, name: str = name, steps: int = steps) -> float:
            model = getattr(stable_baselines3, name)("MlpPolicy", "CartPole-v1", seed=seed, device="cpu")
            return timed(lambda: model.learn(steps))

        def ours(seed: int, name: str = name, steps: int = steps) -> float:
            return train_seconds(steps, CARTPOLE, [f"sb3-{name.lower()}"], seed)

        through, alone = in_turns(ours, bare)
        yield f"SB3's {name} on CartPole: training time in Stepmark ÷ alone", f"{through / alone:.2f}"


def bare_q_learning(seed: int, steps: int) -> float:
    """The plainest quick loop, on the same environment with the same settings."""
    from benchmark_plugins.environments.gridworld import GridWorld

    env, rng = GridWorld(GridWorld.Params(), "state").make(), random.Random(seed)
    table = [[rng.uniform(0, 0.01) for _ in range(5)] for _ in range(13_800)]
    state, _ = env.reset(seed=seed)
    started = time.perf_counter()
    for step in range(steps):
        row, epsilon = table[state], max(0.05, 1 - 0.95 * step / (0.2 * steps))
        action = int(rng.random() * 5) if rng.random() < epsilon else row.index(max(row))
        state, reward, terminated, truncated, _ = env.step(action)
        row[action] += 0.5 * (reward + (0 if terminated else 0.9 * max(table[state])) - row[action])
        if terminated or truncated:
            state, _ = env.reset()
    return time.perf_counter() - started


def q_learning() -> Results:
    steps = 600_000
    through, alone = in_turns(
        lambda seed: train_seconds(steps, ["gridworld"], ["q-learning"], seed),
        lambda seed: bare_q_learning(seed, steps),
    )
    speeds = f"{round(steps / through, -3):,.0f} and {round(steps / alone, -3):,.0f} steps/s"
    yield "Q-learning on GridWorld, in Stepmark and in a plain loop", f"{speeds}: {alone / through:.2f} of the speed"


def jobs() -> Results:
    suite = {"seeds": 8, "steps": 30_720, "environments": CARTPOLE, "algorithms": ["sb3-ppo"]}
    seconds = []
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as results:
            seconds.append(timed(lambda: stepmark.run(suite, results, jobs=count, quiet=True)))  # noqa: B023
    yield "Eight runs of `sb3-ppo`, on two workers against one", f"{seconds[0] / seconds[1]:.2f} times as fast"


def stacks() -> Results:
    """Each is a whole command. On one core, its own process shares that core with the job."""
    cores = psutil.Process().cpu_affinity()
    for row in (ROWS["ppo-copies"], ROWS["ppo"]):
        seconds, scores = [], []
        for count in (1, 2):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "suite.yaml").write_text(json.dumps(row.suite()), encoding="utf-8")
                stepmark.validate(Path(folder, "suite.yaml"))
                psutil.Process().cpu_affinity(cores[:count])
                command = [sys.executable, "-m", "benchmark_core", "run", "suite.yaml", "--results", "."]
                seconds.append(timed(partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)))
                psutil.Process().cpu_affinity(cores)
                scores.append(stepmark.sql("SELECT seed, step, mean_return FROM evaluations ORDER BY ALL", folder))
        assert scores[0] == scores[1]
        yield f"Ten seeds of {row.title}, on two cores against one", f"{seconds[0] / seconds[1]:.2f} times as fast"


def tiny_runs() -> Results:
    """All of a tiny run's time counts as overhead, its two evaluations and the command's start-up included."""
    for runs in (1_000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            suite = f"{{seeds: {runs}, steps: 10, evaluation: {RARELY}, environments: [basic], algorithms: [random]}}"
            with open(f"{folder}/tiny.yaml", "w") as file:  # noqa: PTH123
                file.write(suite)
            command = [sys.executable, "-m", "benchmark_core", "run", "tiny.yaml", "--jobs", "1"]
            first, again = (
                timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))  # noqa: B023
                for _ in range(2)
            )
        yield f"{runs:,} runs of ten steps, on one worker", f"{first / runs * 1000:.0f} ms a run"
    yield f"The same command again, once those {runs:,} are done", f"{again:.1f} s"


def peak_memory(program: str) -> tuple[int, int]:
    """The bytes of a program's largest process, and of all its processes together, each shared page counted once."""
    command, largest, together = psutil.Popen([sys.executable, "-c", program]), 0, 0
    while command.poll() is None:
        with suppress(psutil.Error):
            usage = [each.memory_full_info() for each in (command, *command.children(recursive=True))]
            largest = max(largest, *(each.rss for each in usage))
            together = max(together, sum(getattr(each, "pss", each.rss) for each in usage))
        time.sleep(0.05)
    return largest, together


def memory() -> Results:
    """Every step is also a whole episode, which is the worst case."""
    for steps in (1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as results:
            largest, together = peak_memory(LOGGER.format(steps=steps, results=results))
            assert stepmark.sql("SELECT count(*) AS n FROM metrics", results) == [{"n": 3 * steps}]
            size = sum(file.stat().st_size for file in Path(results, "records").rglob("*"))
        sizes = f"{together / 1e6:.0f} MB in all processes, {largest / 1e6:.0f} MB in the largest"
        yield f"Peak memory for {steps:,} steps that log three values each", f"{sizes}; a record of {size / 1e6:.0f} MB"


if __name__ == "__main__":
    parts = {"sb3": sb3, "q-learning": q_learning, "jobs": jobs, "stacks": stacks}
    parts |= {"tiny-runs": tiny_runs, "memory": memory}
    for part in sys.argv[1:] or parts:
        record("harness", ({"Measure": measure, "Result": result} for measure, result in parts[part]()), keys=1)

"""What the harness costs, for docs/speed.md. Run it on a quiet machine with two cores or more.

python benchmarks/harness.py [sb3] [q-learning] [jobs] [tiny-runs] [memory]
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import psutil
from pages import record

import benchmark_core as stepmark

CARTPOLE = {"cartpole": {"use": "gymnasium", "params": {"id": "CartPole-v1"}}}
RARELY = {"every": "1e9", "episodes": 1}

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


def memory() -> Results:
    peaks = []
    for steps in (200_000, 2_000_000, 8_000_000):
        suite = {"seeds": 1, "steps": steps, "environments": ["gridworld"], "algorithms": ["q-learning"]}
        with tempfile.TemporaryDirectory() as results:
            command = psutil.Popen(
                [sys.executable, "-c", f"import benchmark_core as s; s.run({suite}, {results!r}, quiet=True)"]
            )
            peak = 0
            while command.poll() is None:
                try:
                    peak = max([peak, *(child.memory_info().rss for child in command.children(recursive=True))])
                except psutil.NoSuchProcess:
                    continue
                time.sleep(0.01)
            episodes = stepmark.sql("SELECT count(*) AS n FROM episodes", results)[0]["n"]
        peaks.append((episodes, peak))
        yield f"A worker's peak memory in {steps:,} steps of Q-learning", f"{peak / 1e6:.0f} MB"
    (fewest, least), *_, (most, greatest) = peaks
    yield "The memory that each of those episodes adds", f"{(greatest - least) / (most - fewest):.0f} bytes"


if __name__ == "__main__":
    parts = {"sb3": sb3, "q-learning": q_learning, "jobs": jobs, "tiny-runs": tiny_runs, "memory": memory}
    for part in sys.argv[1:] or parts:
        record("harness", ({"Measure": measure, "Result": result} for measure, result in parts[part]()), keys=1)

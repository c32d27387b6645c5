"""Tiny plugins whose right answers are known."""

import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np

from benchmark_core import Algorithm, Environment, Needs, Params, VectorAlgorithm, hookimpl


class ClockEnv(gym.Env):
    """Shows the time, pays the same whatever is done, and ends after one of `lengths` steps."""

    def __init__(self, params):
        self.params = params
        self.observation_space = gym.spaces.Box(0, 1000, (1,), np.float32)
        self.action_space = gym.spaces.Box(-1, 1, (1,), np.float32) if params.continuous else gym.spaces.Discrete(2)

    def observe(self):
        return np.array([0 if self.params.blind else min(self.time, 1000)], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.length = 0, self.np_random.choice(self.params.lengths)
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        over = bool(self.time == self.length)
        reward = float(self.params.reward)
        return self.observe(), reward, over and not self.params.truncates, over and self.params.truncates, {}


class Clock(Environment):
    name = "clock"

    class Params(Params):
        lengths: list[int] = [5]  # noqa: RUF012
        reward: float | str = 1.0
        truncates: bool = False
        blind: bool = False
        continuous: bool = False

    def make(self):
        return ClockEnv(self.params)


class LotteryEnv(gym.Env):
    """One step, which pays a random number plus the action. It mentions a win only when there is one."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.np_random.random() + action, True, False, {"is_success": True} if action == 2 else {}


class Lottery(Environment):
    name = "lottery"

    def make(self):
        return LotteryEnv()


class Constant(Algorithm):
    """Always takes one action. Logs, at each evaluation, how many steps it has seen."""

    name = "constant"

    class Params(Params):
        action: int = 0
        stop_after: int | None = None

    seen = 0

    def learn(self, env):
        env.reset()
        while self.seen != self.params.stop_after:
            _, _, terminated, truncated, _ = env.step(self.choose())
            self.seen += 1
            if terminated or truncated:
                env.reset()

    def choose(self):
        return self.params.action

    def act(self, batch):
        if batch.episode_starts.all():
            self.run.log("seen", self.seen)
        return [self.choose() for _ in range(len(batch))]


SHARED = np.random.default_rng(0)


class Gambler(Constant):
    """Draws from one generator, while it trains and while it is evaluated."""

    name = "gambler"

    class Params(Constant.Params):
        source: str

    def __init__(self, params, run):
        super().__init__(params, run)
        self.own = {"nested": np.random.default_rng(run.seed)}

    def choose(self):
        draws = {
            "random": lambda: random.randrange(3),
            "numpy": lambda: np.random.randint(3),
            "space": self.run.action_space.sample,
            "attribute": lambda: self.own["nested"].integers(3),
            "module": lambda: SHARED.integers(3),
        }
        return draws[self.params.source]()


class Crowd(VectorAlgorithm):
    """Steps parallel copies with action 0, stacks seeds, and logs what it sees."""

    name = "crowd"

    class Params(Params):
        n_envs: int = 4
        stack: int = 1
        doomed_seed: int | None = None
        memory: int = 0

    seen = 0

    @classmethod
    def needs(cls, params, task):
        return Needs(params.n_envs, params.stack, memory=params.memory, memory_setting="memory", discount=0.99)

    def learn(self, envs):
        envs.reset()
        while True:
            observations, rewards, _, _, info = envs.step(np.zeros(envs.num_envs, int))
            self.seen += self.params.n_envs
            self.run.log("reward", rewards[0])
            self.run.log("observation", np.ravel(observations)[0])
            if "final_obs" in info and info["_final_obs"][0]:
                self.run.log("final", np.ravel(info["final_obs"][0])[0])
            for run in self.runs:
                if run.seed == self.params.doomed_seed:
                    run.fail("diverged")

    def act(self, batch):
        if batch.episode_starts.all():
            self.run.log("seen", self.seen)
            self.run.log("evaluated on", np.ravel(batch.observations)[0])
        return np.zeros(len(batch), int)


class Saboteur(Constant):
    """Goes wrong at its third step, on the seeds named, unless the file `mended` exists."""

    name = "saboteur"

    class Params(Constant.Params):
        how: str = "raise"
        seeds: list[int] = [0]  # noqa: RUF012

    def choose(self):
        if self.seen == 3 and self.run.seed in self.params.seeds and not Path("mended").exists():
            print("last words")
            Path(f"pid-{os.getpid()}").touch()
            match self.params.how:
                case "segfault":
                    signal.raise_signal(signal.SIGSEGV)
                case "exit":
                    sys.exit(3)
                case "hard exit":
                    os._exit(3)
                case "hang":
                    while not Path("mended").exists():
                        time.sleep(0.02)
                case "hang in C":
                    re.match(r"(a+)+b", "a" * 99)  # holds the GIL
                case "flood":
                    while True:
                        print("again and again " * 999)
                case "spawn and hang" | "spawn and segfault":
                    child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
                    Path(f"child-{child.pid}").touch()
                    signal.raise_signal(signal.SIGSEGV) if "segfault" in self.params.how else time.sleep(600)
                case "leak":
                    self.hoard = np.ones(150_000_000)
                    Path("leaked").touch()
                    time.sleep(600)
                case _:
                    raise ValueError("sabotage")
        return 0


@hookimpl
def register_algorithms():
    return [Constant, Gambler, Crowd, Saboteur]


@hookimpl
def register_environments():
    return [Clock, Lottery]

"""One seed of stable-baselines3 or sbx-rl, as its users run it: without Stepmark's harness.

learners_speed.py starts this with a row as JSON. It prints the seconds that the seed took, and its updates.
"""

import json
import math
import sys
import time
from importlib import import_module

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv

MARKS, EPISODES = 20, 20  # Stepmark's defaults


def make(name: str) -> gym.Env:
    if name != "gridworld":
        return gym.make(name, disable_env_checker=True)
    from benchmark_plugins.environments.gridworld import GridWorld

    return GridWorld(GridWorld.Params(), "pixels").make()


class Evaluation(BaseCallback):
    """Stepmark's evaluations, as cheaply as they can be had: in one batch, which ended episodes leave."""

    def __init__(self, environment: str, steps: int) -> None:
        super().__init__()
        self.envs = [make(environment) for _ in range(EPISODES)]
        self.marks = list(range(0, steps, steps // MARKS))

    def _on_step(self) -> bool:
        if self.marks and self.num_timesteps >= self.marks[0]:
            self.marks.pop(0)
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        self._evaluate()

    def _evaluate(self) -> None:
        playing = [(env, env.reset(seed=episode)[0]) for episode, env in enumerate(self.envs)]
        while playing:
            observations = [observation for _, observation in playing]
            if not isinstance(self.model.policy, torch.nn.Module):  # JAX would compile for every size of batch
                observations += observations[:1] * (EPISODES - len(playing))
            actions = self.model.predict(np.array(observations), deterministic=True)[0]
            steps = [(env, env.step(action)) for (env, _), action in zip(playing, actions, strict=False)]
            playing = [(env, step[0]) for env, step in steps if not (step[2] or step[3])]


def train(library: str, algorithm: str, environment: str, steps: int, params: dict) -> int:
    """Returns the number of gradient steps."""
    params = dict(params)
    envs = DummyVecEnv([lambda: make(environment)] * params.pop("n_envs"))
    policy = "CnnPolicy" if environment == "gridworld" else "MlpPolicy"
    params["policy_kwargs"] = {"net_arch": params.pop("net_arch")}
    model = getattr(import_module(library), algorithm.upper())(policy, envs, seed=0, device="cpu", **params)
    model.learn(steps, Evaluation(environment, steps))
    minibatches = math.ceil(model.n_steps * model.n_envs / model.batch_size) if algorithm == "ppo" else 1
    return model._n_updates * minibatches  # PPO counts epochs


def main() -> None:
    row = json.loads(sys.argv[1])
    torch.set_num_threads(1)
    # What the first seed imports lazily is start-up, which a second seed would not pay again.
    import_module(row["library"])
    if row["library"] == "stable_baselines3":
        torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()
    make(row["environment"])
    started = time.perf_counter()
    updates = train(**row)
    print(json.dumps({"seconds": time.perf_counter() - started, "updates": updates}))


if __name__ == "__main__":
    main()

"""One seed of stable-baselines3 or sbx-rl, as its users run it: without Stepmark's harness.

learners_speed.py starts this with a row as JSON. It prints the seconds that the seed took, and its updates.
"""

import json
import math
import sys
import time
from functools import partial
from importlib import import_module

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv


def make(name: str, wrappers: list[dict]) -> gym.Env:
    if name != "gridworld":
        env = gym.make(name, disable_env_checker=True)
        for ((wrapper, arguments),) in map(dict.items, wrappers):
            env = getattr(gym.wrappers, wrapper)(env, **arguments)
        return env
    from benchmark_plugins.environments.gridworld import GridWorld

    return GridWorld(GridWorld.Params(), "pixels").make()


class Evaluation(BaseCallback):
    """Stepmark's evaluations, as cheaply as they can be had: in one batch, which ended episodes leave."""

    def __init__(self, envs: list[gym.Env], marks: range) -> None:
        super().__init__()
        self.envs, self.marks, self.seconds = envs, list(marks), 0.0

    def _on_step(self) -> bool:
        if self.marks and self.num_timesteps >= self.marks[0]:
            self.marks.pop(0)
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        self._evaluate()

    def _evaluate(self) -> None:
        self.seconds -= time.perf_counter()
        self.mean_return = 0.0
        playing = [(env, env.reset(seed=episode)[0]) for episode, env in enumerate(self.envs)]
        while playing:
            observations = [observation for _, observation in playing]
            if not isinstance(self.model.policy, torch.nn.Module):  # JAX would compile for every size of batch
                observations += observations[:1] * (len(self.envs) - len(playing))
            actions = self.model.predict(np.array(observations), deterministic=True)[0]
            steps = [(env, env.step(action)) for (env, _), action in zip(playing, actions, strict=False)]
            self.mean_return += sum(float(step[1]) for _, step in steps) / len(self.envs)
            playing = [(env, step[0]) for env, step in steps if not (step[2] or step[3])]
        self.seconds += time.perf_counter()


def train(library: str, algorithm: str, steps: int, params: dict, device: str, **row) -> dict:
    params, new_env = dict(params), partial(make, row["environment"], row["wrappers"])
    envs = DummyVecEnv([new_env] * params.pop("n_envs"))
    policy = "CnnPolicy" if len(envs.observation_space.shape) == 3 else "MlpPolicy"
    params["policy_kwargs"] = {"net_arch": params.pop("net_arch")}
    model = getattr(import_module(library), algorithm.upper())(policy, envs, seed=0, device=device, **params)
    evaluation = Evaluation([new_env() for _ in range(row["episodes"])], range(0, steps, steps // row["marks"]))
    started = time.perf_counter()
    model.learn(steps, evaluation)
    training_seconds = time.perf_counter() - started - evaluation.seconds
    minibatches = math.ceil(model.n_steps * model.n_envs / model.batch_size) if algorithm == "ppo" else 1
    updates = model._n_updates * minibatches  # PPO counts epochs
    return {"updates": updates, "training_seconds": training_seconds, "return": evaluation.mean_return}


def main() -> None:
    row = json.loads(sys.argv[1])
    torch.set_num_threads(1)
    # What the first seed imports lazily is start-up, which a second seed would not pay again.
    import_module(row["library"])
    if row["library"] == "stable_baselines3":
        layer = torch.nn.Linear(2, 2, device=row["device"])
        layer(layer.weight).sum().backward()
        torch.optim.Adam(layer.parameters()).step()
    make(row["environment"], row["wrappers"])
    started = time.perf_counter()
    measured = train(**row)
    print(json.dumps(measured | {"seconds": time.perf_counter() - started}))


if __name__ == "__main__":
    main()

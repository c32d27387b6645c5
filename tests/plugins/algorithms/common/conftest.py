from pathlib import Path

import pytest

from benchmark_core import Run
from benchmark_plugins.algorithms.common.declaration import StackedAlgorithm
from benchmark_plugins.algorithms.dqn import Dqn
from benchmark_plugins.algorithms.ppo import Ppo
from benchmark_plugins.algorithms.sac import Sac

ALGORITHMS = {each.name: each for each in (Dqn, Ppo, Sac)}
REPLAY = {"learning_starts": 32, "batch_size": 32, "train_freq": 1, "n_envs": 4, "n_steps": 1}
BRISK = {
    "dqn": REPLAY | {"target_update_interval": 20},
    "ppo": {"n_envs": 4, "n_steps": 16, "batch_size": 32, "n_epochs": 4},
    "sac": REPLAY | {"tau": 0.1, "ent_coef": "auto_0.05"},
}


@pytest.fixture(scope="session")
def build():
    """A learner outside the harness, for tests of its equations."""

    def build(name, observation_space, action_space, seeds=(0,), **params):
        runs = [Run(observation_space, action_space, 1000, False, seed, "cpu", print, pytest.fail) for seed in seeds]
        return ALGORITHMS[name](ALGORITHMS[name].Params(**params), *runs).learner

    return build


@pytest.fixture
def echo():
    """A suite of one learner on the game in games.py, with settings that learn it in a few hundred steps."""

    def echo(name, steps, seeds=1, game=None, deterministic=True, **params):
        small = {"learning_rate": 3e-3, "gamma": 0.5, "image_encoder": "simple", "features_dim": 32, "net_arch": [32]}
        return {
            "plugins": [str(Path(__file__).with_name("games.py"))],
            "seeds": seeds,
            "steps": steps,
            "evaluation": {"every": steps, "episodes": 30, "deterministic": deterministic},
            "environments": {"echo": {"params": game or {}}},
            "algorithms": {name: {"params": BRISK[name] | small | params}},
        }

    return echo


@pytest.fixture
def plugins(monkeypatch):
    """The plugin instances that have begun to learn in this process."""
    seen, learn = [], StackedAlgorithm.learn

    def recording(plugin, envs):
        seen.append(plugin)
        learn(plugin, envs)

    monkeypatch.setattr(StackedAlgorithm, "learn", recording)
    return seen

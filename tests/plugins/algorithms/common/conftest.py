from pathlib import Path

import pytest

from benchmark_core import Run
from benchmark_plugins.algorithms.common.declaration import StackedAlgorithm
from benchmark_plugins.algorithms.common.weights import Weights
from benchmark_plugins.algorithms.dqn import Dqn
from benchmark_plugins.algorithms.ppo import Ppo
from benchmark_plugins.algorithms.sac import Sac

ALGORITHMS = {each.name: each for each in (Dqn, Ppo, Sac)}
REPLAY = {"learning_starts": 32, "batch_size": 32, "train_freq": 1, "n_envs": 4, "n_steps": 1}
BRISK = {
    "dqn": REPLAY | {"target_update_interval": 20},
    "ppo": {"n_envs": 4, "n_steps": 16, "batch_size": 32, "n_epochs": 4, "gae_lambda": 0.8},
    "sac": REPLAY | {"tau": 0.1, "ent_coef": "auto_0.05"},
}
PLAIN = {name: {"weight_decay": 0} for name in ALGORITHMS}
PLAIN["dqn"] |= {"double": False, "dueling": False}
PLAIN["ppo"] |= {"layer_norm": False}
PLAIN["sac"] |= {"relative_entropy": False}


@pytest.fixture(scope="session")
def build():
    """A learner outside the harness, and without the extras that it has by default, for tests of its equations."""

    def build(name, observation_space, action_space, seeds=(0,), model=None, debug=False, device="cpu", **params):
        task = observation_space, action_space, 1000, False
        runs = [Run(*task, seed, device, print, pytest.fail, debug) for seed in seeds]
        plugin = type("Variant", (ALGORITHMS[name],), {"Model": model})
        return plugin(plugin.Params(**PLAIN[name] | params), *runs).learner

    return build


@pytest.fixture
def gradients(monkeypatch):
    """The latest gradient that Adam was given for each row of weights, in a learner that runs eagerly."""
    seen, step = {}, Weights.adam_step

    def recording(weights, gradient, *args):
        seen[weights] = gradient
        step(weights, gradient, *args)

    def of(model, network):
        """One for each of the network's parameters."""
        row = model.row(network)
        weights = [each for name, each in model.named_parameters() if name.partition(".")[0] == network]
        starts = [each.storage_offset() - row.values.storage_offset() for each in weights]
        return [seen[row].as_strided(w.shape, w.stride(), start) for w, start in zip(weights, starts, strict=True)]

    monkeypatch.setattr(Weights, "adam_step", recording)
    return of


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

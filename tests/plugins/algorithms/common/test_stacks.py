"""Seeds that train together stay strangers."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from torch.utils._pytree import tree_map

from benchmark_core import Batch
from benchmark_plugins.algorithms.common.declaration import StackedAlgorithm
from benchmark_plugins.algorithms.common.learner import Learner

KINDS = [("dqn", "discrete"), ("ppo", "branches"), ("ppo", "continuous"), ("sac", "branches"), ("sac", "continuous")]
UNEVEN = {"ending": 0.3, "truncates": True}


def policies(plugin):
    return plugin.learner.stack.tensors["rows.policy.values"]


@pytest.mark.parametrize(
    ("sight", "network"),
    [
        ("vector", {"net_arch": [64, 64], "activation_fn": "tanh"}),
        ("multi-discrete", {"net_arch": [21, 7], "activation_fn": "silu", "layer_norm": True, "batch_size": 13}),
    ],
    ids=["round", "ragged"],
)
@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_seed_has_the_very_same_numbers_alone_and_in_any_stack(lab, echo, plugins, name, answer, sight, network):
    params = network | {"max_grad_norm": 0.05}
    if name == "dqn":
        params |= {"target_update_unit": "episodes", "target_update_interval": 7, "tau": 0.7}
    game = UNEVEN | {"answer": answer, "sight": sight, "masked": answer == "branches"}
    sizes = [1, 5, 16] if sight == "vector" and answer == "discrete" else [1, 3]
    for size in sizes:
        suite = echo(name, 160, list(range(21 - size, 21)), game, deterministic=False, **params)
        lab.train(suite | {"name": f"of-{size}"})

    assert [len(plugin.runs) for plugin in plugins] == sizes
    assert not any(plugin.learner.stack.eager for plugin in plugins)
    assert all(torch.equal(policies(plugin)[-1], policies(plugins[0])[0]) for plugin in plugins)
    assert (policies(plugins[1])[0] - policies(plugins[1])[1]).abs().max() > 0.1
    for table, row in {"episodes": "step, episode_return", "metrics": "step, name, value"}.items():
        rows = f"SELECT list(({row}) ORDER BY {row}) FROM {table} WHERE seed = 20 GROUP BY suite"
        alone, *stacked = lab.column(rows)
        assert stacked == [alone] * (len(sizes) - 1)


@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_debugging_runs_eagerly_and_changes_no_number(lab, echo, plugins, monkeypatch, name, answer):
    suite = echo(name, 64, 2, UNEVEN | {"answer": answer, "sight": "dict"}, activation_fn="elu")
    needs = StackedAlgorithm.needs.__func__
    monkeypatch.setattr(StackedAlgorithm, "needs", classmethod(lambda *args: replace(needs(*args), cpu_stack=2)))
    lab.train(suite | {"name": "traced"})
    with lab.in_this_process():
        lab.run(suite | {"name": "debugged"}, debug=True)
    assert [plugin.learner.stack.eager for plugin in plugins] == [False, True]
    assert torch.equal(*map(policies, plugins))


class Stop(Exception):
    pass


@pytest.mark.parametrize("name", ["dqn", "ppo", "sac"])
def test_a_learner_given_the_pickled_state_of_another_goes_on_as_that_one_does(build, name):
    class Envs:
        """What it shows depends on the step alone."""

        def __init__(self, learner, last_step):
            self.learner, self.last_step = learner, last_step

        def reset(self):
            return np.zeros((2, 4, 4, 2)), {}

        def action_masks(self):
            return None

        def step(self, actions):
            if self.learner.steps == self.last_step:
                raise Stop
            rng = np.random.default_rng(self.learner.steps)
            seen, (terminated, truncated) = rng.integers(9, size=(2, 4, 4, 2)), rng.random((2, 2)) < 0.2
            return seen, actions * rng.random(), terminated, truncated, {"next_observations": seen + 1}

    params = {"n_steps": 8} if name == "ppo" else {"learning_starts": 5, "train_freq": 3}
    task = spaces.Box(0, 9, (4, 4, 2), np.uint8), spaces.Discrete(2)
    first, second = (build(name, *task, seeds=[0, 1], n_envs=1, batch_size=4, **params) for _ in range(2))
    first.start(Envs(first, 13), 8)
    with pytest.raises(Stop):
        first.learn()
    second.restore(pickle.loads(pickle.dumps(first.state())))
    for learner in (first, second):
        learner.envs = Envs(learner, 30)
        with pytest.raises(Stop):
            learner.learn()
    assert first.updates == second.updates
    torch.testing.assert_close(first.stack.tensors, second.stack.tensors, rtol=0, atol=0)


@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_seed_that_diverges_fails_alone(lab, echo, plugins, monkeypatch, name, answer):
    suite = echo(name, 256, 3, UNEVEN | {"answer": answer, "masked": answer != "continuous"}, max_grad_norm=0.5)
    lab.train(suite | {"name": "healthy"})
    step = Learner.step

    def poisoned(learner, actions):
        if learner.steps == 100:
            learner.stack.tensors["rows.policy.values"][1] = torch.nan
        return step(learner, actions)

    monkeypatch.setattr(Learner, "step", poisoned)
    lab.run_here(suite | {"name": "poisoned"})

    first, second, third = lab.column("SELECT error FROM runs WHERE suite = 'poisoned' ORDER BY seed")
    assert first is third is None
    assert "training diverged" in second
    healthy, survivors = (policies(plugin)[[0, 2]] for plugin in plugins)
    assert torch.equal(healthy, survivors)


def test_a_seed_that_diverges_after_its_last_update_is_not_scored(lab, echo, monkeypatch):
    log = Learner.log

    def poisoned(learner, updates):
        log(learner, updates)
        if learner.progress == 1:
            learner.stack.tensors["rows.policy.values"][0, 0] = torch.inf

    monkeypatch.setattr(Learner, "log", poisoned)
    lab.run_here(echo("dqn", 64, seeds=2))
    assert lab.column("SELECT status FROM runs ORDER BY seed") == ["failed", "completed"]


@pytest.mark.parametrize("name", ["dqn", "ppo", "sac"])
def test_evaluation_leaves_training_untouched(lab, echo, plugins, name):
    for every, episodes in [(256, 2), (20, 9)]:
        evaluation = {"every": every, "episodes": episodes, "deterministic": False}
        lab.train(echo(name, 256, 2, UNEVEN) | {"evaluation": evaluation})
    assert torch.equal(*(policies(plugin) for plugin in plugins))


@pytest.mark.parametrize(("sight", "precision"), [("vector", "bfloat16"), ("dict", "float32")])
@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_saved_seed_acts_alone_exactly_as_it_did_in_its_stack(lab, echo, plugins, name, answer, sight, precision):
    lab.train(echo(name, 64, 2, {"answer": answer, "sight": sight}, precision=precision, net_arch=[64, 50]))
    trained = plugins[-1]
    seeds, loaded = len(trained.runs), type(trained)(trained.params, trained.runs[-1])
    loaded.load_stack([next(lab.results.rglob(f"{lab.value('SELECT run_id FROM runs WHERE seed = 1')}/policy"))])

    def last_seeds_actions(plugin, seeds, deterministic):
        space = batch_space(plugin.run.observation_space, 7)
        space.seed(0)
        observations = tree_map(lambda rows: np.concatenate([rows] * seeds), space.sample())
        rngs = [np.random.default_rng(0) for _ in range(seeds)]
        return plugin.act(Batch(observations, None, np.ones(7 * seeds, bool), deterministic, rngs))[-7:]

    for deterministic in (True, False):
        actions = last_seeds_actions(loaded, 1, deterministic)
        np.testing.assert_array_equal(actions, last_seeds_actions(trained, seeds, deterministic))


def test_weights_of_another_shape_are_refused(lab, echo, plugins):
    lab.train(echo("dqn", 8))
    (trained,) = plugins
    other = type(trained)(trained.params.model_copy(update={"net_arch": [8]}), trained.run)
    with pytest.raises(ValueError, match="another shape"):
        other.load_stack(list(lab.results.rglob("policy")))

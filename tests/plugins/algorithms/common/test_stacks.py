"""Seeds that train together stay strangers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from gymnasium.vector.utils import batch_space
from torch.utils._pytree import tree_map

from benchmark_core import Batch, Task
from benchmark_core.training.evaluation import Evaluator
from benchmark_plugins.algorithms.common.declaration import StackedAlgorithm
from benchmark_plugins.algorithms.common.learner import Learner
from benchmark_plugins.algorithms.ppo import Ppo

KINDS = [("dqn", "discrete"), ("ppo", "branches"), ("ppo", "continuous"), ("sac", "branches"), ("sac", "continuous")]
KINDS += [("ppo", "mixed")]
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
    tables = {"episodes": "step, episode_return", "metrics": "step, name, value"}
    rows = []
    for size in sizes:
        lab.results = lab.folder / f"of-{size}"
        lab.train(echo(name, 160, list(range(21 - size, 21)), game, deterministic=False, **params))
        rows.append(
            [lab.sql(f"SELECT {row} FROM {table} WHERE seed = 20 ORDER BY ALL") for table, row in tables.items()]
        )

    assert [len(plugin.runs) for plugin in plugins] == sizes
    assert not any(plugin.learner.stack.eager for plugin in plugins)
    assert all(torch.equal(policies(plugin)[-1], policies(plugins[0])[0]) for plugin in plugins)
    assert (policies(plugins[1])[0] - policies(plugins[1])[1]).abs().max() > 0.1
    assert rows == rows[:1] * len(sizes)


@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_debugging_runs_eagerly_and_changes_no_number(lab, echo, plugins, monkeypatch, name, answer):
    suite = echo(name, 64, 2, UNEVEN | {"answer": answer, "sight": "dict"}, activation_fn="elu")
    needs = StackedAlgorithm.needs.__func__
    monkeypatch.setattr(StackedAlgorithm, "needs", classmethod(lambda *args: replace(needs(*args), cpu_stack=2)))
    lab.train(suite)
    lab.results = lab.folder / "debugged"
    with lab.in_this_process():
        lab.run(suite, debug=True)
    assert [plugin.learner.stack.eager for plugin in plugins] == [False, True]
    assert torch.equal(*map(policies, plugins))


@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_seed_that_diverges_fails_alone(lab, echo, plugins, monkeypatch, name, answer):
    suite = echo(name, 256, 3, UNEVEN | {"answer": answer, "masked": answer != "continuous"}, max_grad_norm=0.5)
    lab.train(suite)
    lab.results = lab.folder / "poisoned"
    step = Learner.step

    def poisoned(learner, actions):
        if learner.steps == 100:
            learner.stack.tensors["rows.policy.values"][1] = torch.nan
        return step(learner, actions)

    monkeypatch.setattr(Learner, "step", poisoned)
    lab.run_here(suite)

    first, second, third = lab.column("SELECT error FROM runs ORDER BY seed")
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
    loaded.load_stack([lab.results / lab.value("SELECT record FROM runs WHERE seed = 1") / "policy"])

    def last_seeds_actions(plugin, seeds, deterministic):
        space = batch_space(plugin.run.observation_space, 7)
        space.seed(0)
        observations = tree_map(lambda rows: np.concatenate([rows] * seeds), space.sample())
        rngs = [np.random.default_rng(0) for _ in range(seeds)]
        actions = plugin.act(Batch(observations, None, np.ones(7 * seeds, bool), deterministic, rngs))
        return tree_map(lambda rows: rows[-7:], actions)

    for deterministic in (True, False):
        actions = last_seeds_actions(loaded, 1, deterministic)
        np.testing.assert_equal(actions, last_seeds_actions(trained, seeds, deterministic))


def test_weights_of_another_shape_are_refused(lab, echo, plugins):
    lab.train(echo("dqn", 8))
    (trained,) = plugins
    other = type(trained)(trained.params.model_copy(update={"net_arch": [8]}), trained.run)
    with pytest.raises(ValueError, match="another shape"):
        other.load_stack(list(lab.results.rglob("policy")))


def test_idle_workers_share_a_stack_and_no_number_changes(lab, echo):
    found = []
    for jobs in (1, 2):
        lab.results = lab.folder / f"on-{jobs}"
        lab.run(echo("ppo", 128, 3, UNEVEN), jobs=jobs)
        found.append(lab.numbers())
    groups = [sorted({tuple(run.pop("group_seeds")) for run in numbers["runs"]}) for numbers in found]
    assert groups == [[(0, 1, 2)], [(0,), (1, 2)]]
    assert found[0] == found[1]


SHAPING = """
    import gymnasium as gym

    class Doubled(gym.RewardWrapper):
        stackable = True
        def reward(self, reward): return 2 * reward

    class Undeclared(gym.RewardWrapper):
        def reward(self, reward): return reward

    class Twice(gym.Wrapper):
        stackable = True
        def step(self, action):
            result = self.env.step(action)
            return result if result[2] or result[3] else self.env.step(action)
"""


def shaped(lab, suite, *wrappers):
    lab.write("shaping.py", SHAPING)
    return suite | {"environments": {"echo": suite["environments"]["echo"] | {"train_wrappers": list(wrappers)}}}


def test_train_wrappers_that_keep_in_step_are_stacked_and_no_number_changes(lab, echo, plugins):
    rows = []
    for seeds in ([2], [0, 1, 2]):
        lab.results = lab.folder / f"of-{len(seeds)}"
        lab.train(shaped(lab, echo("ppo", 130, seeds, UNEVEN), "shaping.Doubled", "NormalizeReward"))
        rows.append(lab.sql("SELECT step, episode_return FROM episodes WHERE seed = 2 ORDER BY ALL"))
    assert [len(plugin.runs) for plugin in plugins] == [1, 3]
    assert torch.equal(policies(plugins[0])[0], policies(plugins[1])[2])
    assert rows[0] == rows[1]
    assert lab.column("SELECT DISTINCT steps FROM runs") == [128]


def test_seeds_train_apart_under_a_wrapper_that_does_not_say_it_stacks(lab, echo, plugins):
    lab.train(shaped(lab, echo("ppo", 8, 2, UNEVEN), "shaping.Undeclared"))
    assert [len(plugin.runs) for plugin in plugins] == [1, 1]


def test_a_stacked_wrapper_cannot_take_steps_that_are_not_counted(lab, echo):
    errors = lab.run_here(shaped(lab, echo("ppo", 64, 2, UNEVEN), "shaping.Twice")).errors
    assert ["remove its stackable = True" in error for error in errors.values()] == [True, True]


def test_only_the_built_in_learners_promise_the_same_numbers_in_any_stack():
    task = Task(Box(0, 1), Discrete(2), 100, False)
    variant = type("Variant", (Ppo,), {})
    assert [each.needs(each.Params(), task).splits for each in (Ppo, variant)] == [True, False]


@pytest.mark.parametrize("name", ["dqn", "sb3-dqn"])
def test_a_cnn_is_not_shown_ended_episodes_and_scores_the_same(lab, echo, monkeypatch, name):
    suite = echo("dqn", 32, game=UNEVEN | {"sight": "channels-last"})
    if name == "sb3-dqn":  # which takes only actions that start at 0
        suite |= {"algorithms": [name], "environments": {"gridworld": {"params": {"size": 3}}}}
    score, sizes, returns = Evaluator.score, {}, {}

    def both_ways(evaluator, algorithm, **options):
        act, own = algorithm.act, algorithm.fixed_rows
        for fixed in (True, own):
            seen = sizes[fixed] = set()
            algorithm.fixed_rows, algorithm.act = fixed, lambda batch, seen=seen: seen.add(len(batch)) or act(batch)
            returns[fixed] = score(evaluator, algorithm, **options)
        del algorithm.act
        return returns[own]

    monkeypatch.setattr(Evaluator, "score", both_ways)
    lab.train(suite)
    assert sizes[True] == {30}
    assert min(sizes[False]) < 30
    assert returns[False][0].returns.tolist() == returns[True][0].returns.tolist()

"""Seeds that train together stay strangers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium.vector.utils import batch_space
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from benchmark_core import Batch
from benchmark_plugins.algorithms.common.declaration import StackedAlgorithm
from benchmark_plugins.algorithms.common.learner import Learner

KINDS = [("dqn", "discrete"), ("ppo", "branches"), ("ppo", "continuous"), ("sac", "branches"), ("sac", "continuous")]
UNEVEN = {"ending": 0.3, "truncates": True}


@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_seed_learns_the_same_in_a_stack_as_alone(lab, echo, plugins, name, answer):
    params = {"max_grad_norm": 0.05, "adam_epsilon": 1e-4}
    if name == "dqn":
        params |= {"target_update_unit": "episodes", "target_update_interval": 7}
    for label, seeds in {"together": [3, 4, 5], "alone": [4]}.items():
        lab.train(echo(name, 256, seeds, UNEVEN | {"answer": answer}, **params) | {"name": label})
    together, alone = (plugin.learner.policy.weights.values for plugin in plugins)
    torch.testing.assert_close(together[1], alone[0], rtol=0, atol=1e-4)
    assert (together[0] - together[1]).abs().max() > 0.1


@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_seed_that_diverges_fails_alone(lab, echo, plugins, monkeypatch, name, answer):
    suite = echo(name, 256, 3, UNEVEN | {"answer": answer, "masked": answer != "continuous"}, max_grad_norm=0.5)
    lab.train(suite | {"name": "healthy"})
    step = Learner.step

    def poisoned(learner, actions):
        if learner.steps == 100:
            learner.policy.weights.values[1] = torch.nan
        return step(learner, actions)

    monkeypatch.setattr(Learner, "step", poisoned)
    lab.run_here(suite | {"name": "poisoned"})

    first, second, third = lab.column("SELECT error FROM runs WHERE suite = 'poisoned' ORDER BY seed")
    assert first is third is None
    assert "training diverged" in second
    healthy, survivors = (plugin.learner.policy.weights.values[[0, 2]] for plugin in plugins)
    assert torch.equal(healthy, survivors)


def test_a_seed_that_diverges_after_its_last_update_is_not_scored(lab, echo, monkeypatch):
    log = Learner.log

    def poisoned(learner, updates):
        log(learner, updates)
        if learner.progress == 1:
            learner.policy.weights.values[0, 0] = torch.inf

    monkeypatch.setattr(Learner, "log", poisoned)
    lab.run_here(echo("dqn", 64, seeds=2))
    assert lab.column("SELECT status FROM runs ORDER BY seed") == ["failed", "completed"]


@pytest.mark.parametrize("name", ["dqn", "ppo", "sac"])
def test_evaluation_leaves_training_untouched(lab, echo, plugins, name):
    for every, episodes in [(256, 2), (20, 9)]:
        evaluation = {"every": every, "episodes": episodes, "deterministic": False}
        lab.train(echo(name, 256, 2, UNEVEN) | {"evaluation": evaluation})
    assert torch.equal(*(plugin.learner.policy.weights.values for plugin in plugins))


@pytest.mark.parametrize(("sight", "precision"), [("vector", "float32"), ("dict", "bfloat16")])
@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_saved_seed_acts_alone_exactly_as_it_did_in_its_stack(lab, echo, plugins, name, answer, sight, precision):
    lab.train(echo(name, 128, 3, {"answer": answer, "sight": sight}, precision=precision, net_arch=[64, 50]))
    trained = plugins[-1]
    seeds, loaded = len(trained.runs), type(trained)(trained.params, trained.runs[-1])
    loaded.load_stack([next(lab.results.rglob(f"{lab.value('SELECT run_id FROM runs WHERE seed = 2')}/policy"))])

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


class OneDevice(TorchDispatchMode):
    """Lets torch's meta device stand in for a GPU: an operation may not mix devices, and reading back gives zeros."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves([args, kwargs]) if isinstance(leaf, torch.Tensor) and leaf.dim()]
        assert len({tensor.device for tensor in tensors}) <= 1, f"{operation} mixes devices"
        if operation is torch.ops.aten._to_copy.default and args[0].is_meta and str(kwargs.get("device")) == "cpu":
            return torch.zeros(args[0].shape, dtype=args[0].dtype)
        return operation(*args, **kwargs)


@pytest.mark.parametrize(("name", "answer"), KINDS)
def test_a_stack_of_pixel_learners_keeps_to_its_device(lab, echo, plugins, monkeypatch, name, answer):
    init, needs = StackedAlgorithm.__init__, StackedAlgorithm.needs.__func__
    on_meta = lambda self, params, *runs: init(self, params, *(replace(run, device="meta") for run in runs))  # noqa: E731
    monkeypatch.setattr(StackedAlgorithm, "__init__", on_meta)
    monkeypatch.setattr(StackedAlgorithm, "needs", classmethod(lambda *args: replace(needs(*args), cpu_stack=2)))
    game = {"sight": "dict", "answer": answer, "masked": answer != "continuous", "strict": False, "truncates": True}
    params = {"n_steps": 3, "n_epochs": 1} if name == "ppo" else {"learning_starts": 4, "n_steps": 2}
    with OneDevice():
        lab.train(echo(name, 12, 2, game, deterministic=False, max_grad_norm=1, **params))
    (plugin,) = plugins
    assert plugin.learner.updates > 0
    assert all(tensor.is_meta for tensor in [*plugin.learner.buffer.frames, plugin.learner.policy.weights.values])

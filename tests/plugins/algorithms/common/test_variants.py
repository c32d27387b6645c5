"""A subclass of a model is ordinary torch: whatever it does, it gets what plain autograd and Adam would give it."""

import copy
import itertools
import random
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional

from benchmark_plugins.algorithms.common.buffer import Transitions
from benchmark_plugins.algorithms.dqn.learner import DqnModel
from benchmark_plugins.algorithms.engine import kernels

TASK = spaces.Box(-1, 1, (5,)), spaces.Discrete(3)
SETTINGS = {"learning_rate": 1e-2, "adam_epsilon": 1e-3, "max_grad_norm": 0.5, "weight_decay": 0.3}
UPDATES = 5  # the first two are watched, and the rest replayed


@pytest.fixture(scope="session")
def build(build, device):
    return partial(build, device=device)


def batches(seeds, device, size=6):
    """Each seed's depend on that seed alone."""
    generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def draw(*shape):
        return torch.stack([torch.rand(size, *shape, generator=generator) for generator in generators]).to(device)

    return [Transitions([draw(5)], (3 * draw(1)).long(), draw(), draw(), [draw(5)]) for _ in range(UPDATES)]


def trained(build, model, seeds, size=6, **params):
    learner = build("dqn", *TASK, seeds=seeds, model=model, **SETTINGS | params)
    for update, batch in enumerate(batches(seeds, learner.device, size)):
        learner.stack.tensors["progress"].fill_(update / UPDATES)
        learner.update(batch)
    return learner


def plainly(model, seed, size=6):
    """The same updates of one model, with `backward` and torch's own Adam."""
    weights = [each for each in model.parameters() if each.requires_grad]
    adam = torch.optim.AdamW(weights, SETTINGS["learning_rate"], eps=SETTINGS["adam_epsilon"], weight_decay=0.3)
    for update, batch in enumerate(batches([seed], model.progress.device, size)):
        own = Transitions(*([part[0][0]] if isinstance(part, list) else part[0] for part in batch))
        model.progress.fill_(update / UPDATES)
        adam.zero_grad()
        model.train().loss(own.read(model.read))[0].backward()
        nn.utils.clip_grad_norm_(weights, SETTINGS["max_grad_norm"])
        adam.step()
    return model.state_dict()


def variant(term=lambda self, batch: 0, *layers):
    """DQN with another term in its loss, and these layers in the middle of its network."""

    class Q(nn.Sequential):
        def forward(self, observations):
            return super().forward(observations.values[0])

    class Variant(DqnModel):
        def __init__(self, params, task):
            super().__init__(params, task)
            self.extra = nn.Linear(5, 1)
            self.register_buffer("average", torch.zeros(()))
            self.calls, self.history, self.unregistered = 0, [], torch.zeros(())

        def network(self):
            return Q(nn.Linear(5, 7), *(make() for make in layers), nn.Linear(7, 3))

        def loss(self, batch):
            loss, metrics = super().loss(batch)
            return loss + term(self, batch), metrics

    return Variant


class Twice(nn.Linear):
    def __init__(self, width=7):
        super().__init__(width, width)

    def forward(self, x):
        return super().forward(super().forward(x).tanh())


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x.clone())
    backward = staticmethod(lambda ctx, dy: -dy)


def size_of_q(self, batch):
    return self.policy(batch.next_observations).square().mean()


def weight_penalty(self, batch):
    return 0.1 * sum(weight.square().sum() for weight in self.policy.parameters())


def gradient_penalty(self, batch):
    x = batch.observations.values[0].clone().requires_grad_()
    q = self.policy(batch.observations._replace(values=[x]))
    return torch.autograd.grad(q.sum(), x, create_graph=True)[0].square().mean()


def running_average(self, batch):
    self.average.lerp_(batch.rewards.mean(), 0.5)
    return self.average * size_of_q(self, batch)


LAYERS = [Twice, nn.SiLU, nn.Sigmoid, nn.GELU, nn.Tanh, nn.Softplus, lambda: nn.LayerNorm(7), lambda: nn.Softmax(-1)]
TRACEABLE = {
    "norm, reused layer, weight penalty": variant(weight_penalty, lambda: nn.LayerNorm(7), Twice),
    "second call": variant(size_of_q),
    "added network": variant(lambda self, batch: self.extra(batch.observations.values[0]).square().mean()),
    "recurrent cell": variant(size_of_q, lambda: nn.GRUCell(7, 7)),
    "frozen layer": variant(size_of_q, lambda: nn.Linear(7, 7).requires_grad_(False)),
    "batch norm": variant(size_of_q, lambda: nn.BatchNorm1d(7)),
    "gradient penalty": variant(gradient_penalty, nn.Tanh),
    "own derivative": variant(lambda self, batch: Reversed.apply(size_of_q(self, batch))),
    "schedule": variant(lambda self, batch: self.progress * size_of_q(self, batch)),
    "buffer": variant(running_average),
    "constant": variant(
        lambda self, batch: (self.policy(batch.observations) * batch.rewards.new_tensor([1.0, 2, 3])).mean()
    ),
    "constant on the host": variant(
        lambda self, batch: (self.policy(batch.observations) * torch.tensor([1.0, 2, 3]).to(batch.rewards)).mean()
    ),
    "indexing": variant(
        lambda self, batch: self.policy(batch.observations)[torch.arange(6), batch.actions[:, 0]].std()
    ),
}


def counter(self, batch):
    self.calls += 1
    return size_of_q(self, batch) if self.calls > 3 else 0


def history(self, batch):
    self.history.append(1)
    return size_of_q(self, batch) if len(self.history) > 3 else 0


def unregistered(self, batch):
    return self.unregistered.add_(self.progress.cpu() > 0.5) * size_of_q(self, batch)


def reassigned(self, batch):
    self.average = 0.5 * self.average + batch.rewards.mean()
    return self.average * size_of_q(self, batch)


def assigned_data(self, batch):
    self.average.data = 0.5 * self.average.data + batch.rewards.mean()
    return self.average * size_of_q(self, batch)


def weighted(weight):
    return variant(lambda self, batch: weight(self, batch) * size_of_q(self, batch))


UNTRACEABLE = {
    "branch on data": weighted(lambda self, batch: 1 if self.progress > 0.5 else 0),
    "tolist": weighted(lambda self, batch: int(self.progress.tolist() > 0.5)),
    "numpy": weighted(lambda self, batch: int(self.progress.cpu().numpy() > 0.5)),
    "rebuilt tensor": weighted(lambda self, batch: torch.tensor([(self.progress > 0.5).float()])[0]),
    "size from data": weighted(lambda self, batch: len(batch.rewards[batch.rewards < self.progress - 0.3])),
    "changed argument": weighted(lambda self, batch: batch.rewards.mul_(2).mean()),
    "counter": variant(counter),
    "list": variant(history),
    "unregistered tensor": variant(unregistered),
    "reassigned buffer": variant(reassigned),
    "assigned data": variant(assigned_data),
}


def assert_plain(build, model, seeds, size=6):
    learner = trained(build, model, seeds, size)
    for seed, own in zip(seeds, learner.models, strict=True):
        plain = copy.deepcopy(build("dqn", *TASK, seeds=[seed], model=model, **SETTINGS).models[0])
        torch.testing.assert_close(own.state_dict(), plainly(plain, seed, size), rtol=1e-4, atol=1e-5)
    return learner


def assert_same_seed(learner, other):
    """The last seeds of two stacks, to the bit."""
    torch.testing.assert_close(learner.models[-1].state_dict(), other.models[-1].state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("case", [*TRACEABLE, *UNTRACEABLE])
def test_a_variant_learns_as_in_plain_torch_alone_and_in_a_stack(build, capsys, case):
    model = (TRACEABLE | UNTRACEABLE)[case]
    alone, stacked = (assert_plain(build, model, seeds) for seeds in ([2], [1, 2]))
    assert_same_seed(alone, stacked)
    said = capsys.readouterr().err
    assert alone.stack.eager == stacked.stack.eager == ("runs eagerly" in said) == (case in UNTRACEABLE), said


@settings(max_examples=12)
@given(st.lists(st.sampled_from(LAYERS), max_size=3), st.integers(2, 5), st.sampled_from([1, 5, 32, 37]))
def test_any_layers_give_a_seed_the_same_bits_alone_in_a_stack_and_eagerly(build, layers, seeds, size):
    model = variant(weight_penalty, *layers)
    stacked = trained(build, model, range(seeds), size)
    assert not stacked.stack.eager
    assert_same_seed(stacked, trained(build, model, [seeds - 1], size))
    assert_same_seed(stacked, trained(build, model, [seeds - 1], size, debug=True))


@pytest.mark.skipif(not hasattr(torch.ops.mkldnn, "_linear_pointwise"), reason="this build of torch has no oneDNN")
def test_the_kernel_for_large_products_is_right_and_blind_to_the_stack(build, monkeypatch):
    monkeypatch.setattr(kernels, "_ONEDNN", True)
    monkeypatch.setattr(kernels, "_ONEDNN_FROM", 100)
    assert_same_seed(*(assert_plain(build, variant(size_of_q, Twice), seeds) for seeds in ([2], [1, 2])))


def test_a_term_of_zero_changes_nothing_and_a_weight_penalty_shrinks_the_weights(build):
    models = variant(), weighted(lambda self, batch: 0), variant(lambda *args: 1000 * weight_penalty(*args))
    plain, zero, penalised = (trained(build, model, [0, 1]).stack.tensors["rows.policy.values"] for model in models)
    assert torch.equal(plain, zero)
    assert (penalised.norm(dim=1) < 0.95 * plain.norm(dim=1)).all()


def test_dropout_is_each_seeds_own_and_is_off_for_acting_and_targets(build):
    model = variant(size_of_q, nn.Dropout)
    stacked = trained(build, model, [1, 2])
    assert_same_seed(stacked, trained(build, model, [2]))
    without = trained(build, variant(size_of_q, nn.Identity), [2])
    assert not torch.equal(stacked.stack.tensors["rows.policy.values"][1], without.models[0].row("policy").values)
    frames = batches([1, 2], stacked.device, 200)[0].observations
    assert torch.equal(stacked.stack.call("act_on", frames), stacked.stack.call("act_on", frames))
    assert not stacked.models[0].train().target.training


CALLS = 0


def count_globally():
    global CALLS
    CALLS += 1


@pytest.mark.parametrize(
    "effect",
    [
        count_globally,
        lambda count=itertools.count(): next(count),  # noqa: B008
        lambda rng=np.random.default_rng(0): rng.random(),  # noqa: B008
        lambda: np.random.random(),
        lambda: random.random(),
        lambda: functional.dropout(torch.ones(1)),
    ],
)
def test_code_that_changes_anything_outside_its_tensors_is_not_replayed(build, effect):
    assert trained(build, weighted(lambda self, batch: (effect(), 1)[1]), [0]).stack.eager


def test_a_number_changed_from_outside_is_refused_before_anything_is_scored(lab, echo, plugins, monkeypatch):
    def after_step(learner, ended):
        learner.models[0].outputs += learner.steps == 60

    monkeypatch.setattr("benchmark_plugins.algorithms.dqn.learner.DqnLearner.after_step", after_step)
    lab.run_here(echo("dqn", 64))
    assert "self.outputs was changed from outside the model" in lab.value("SELECT error FROM runs")


def test_a_number_that_is_not_a_tensor_is_refused_as_an_argument(build):
    with pytest.raises(TypeError, match="takes tensors"):
        build("dqn", *TASK).stack.call("update_target", 0.5)


def test_a_target_update_copies_a_batch_norms_statistics_for_the_seeds_that_are_due(build):
    learner = trained(build, TRACEABLE["batch norm"], [0, 1])
    for _ in range(3):
        learner.stack.call("update_target", torch.tensor([0.0, 1.0], device=learner.device))
    same = [torch.equal(model.target[1].running_mean, model.policy[1].running_mean) for model in learner.models]
    assert same == [False, True]


def test_weights_shared_between_networks_are_refused_with_the_cure(build):
    class Shared(DqnModel):
        def __init__(self, params, task):
            super().__init__(params, task)
            self.other = nn.Sequential(self.policy.heads[0], nn.Linear(3, 1))

    with pytest.raises(ValueError, match="make the shared part an attribute of the model alone"):
        build("dqn", *TASK, model=Shared)


def test_a_model_that_keeps_a_counter_outside_its_buffers_is_not_saved_without_it(build):
    assert trained(build, TRACEABLE["buffer"], [0]).state()["stack"][0]["average"] > 0
    with pytest.raises(RuntimeError, match=r"self\.calls changes, and cannot be saved"):
        trained(build, UNTRACEABLE["counter"], [0]).state()

"""Our layers state their own derivatives. Here they are held against autograd."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from benchmark_plugins.algorithms.common.kernels import linear
from benchmark_plugins.algorithms.common.layers import ACTIVATIONS
from benchmark_plugins.algorithms.common.networks import Head, Network
from benchmark_plugins.algorithms.common.observations import Reader
from benchmark_plugins.algorithms.common.settings import LearnerParams
from benchmark_plugins.algorithms.common.shapes import CNNS, Blueprint

SPACE = spaces.Dict(
    camera=spaces.Box(0, 255, (44, 52, 3), np.uint8), speed=spaces.Box(-1, 1, (2,)), gear=spaces.Discrete(3)
)
BATCH = 4


def stacked(seeds, **params):
    """A network, a batch of observations, and its inputs."""
    blueprint = Blueprint(LearnerParams(features_dim=64, **params), SPACE)
    network = Network(blueprint, [Head(3)], [torch.Generator().manual_seed(i) for i in range(seeds)], "cpu", 1)
    batched = batch_space(SPACE, seeds * BATCH)
    batched.seed(0)
    observations, reader = batched.sample(), Reader(blueprint, seeds, "cpu")
    return network, observations, reader.inputs(reader.frames(observations, None))


def plainly(weights, observations, actions, encoder, activation):
    """The same network for one seed, in torch's own operations."""
    layers, cnn = iter(zip(weights[::2], weights[1::2], strict=True)), CNNS[encoder]
    x = observations["camera"].permute(0, 3, 1, 2) / 255
    for filters, (weight, bias) in zip(cnn.convolutions, layers, strict=False):
        x = getattr(functional, cnn.activation)(
            functional.conv2d(x, weight.permute(0, 3, 1, 2), bias[0], filters.stride)
        )
    x = getattr(functional, cnn.activation)(functional.linear(x.permute(0, 2, 3, 1).flatten(1), *next(layers)))
    rest = {"gear": functional.one_hot(observations["gear"], 3), "speed": observations["speed"]}
    x = torch.cat([x, *(rest[key] for key in SPACE if key in rest), actions], 1)
    *hidden, last = layers
    for layer in hidden:
        x = getattr(functional, activation)(functional.linear(x, *layer))
    return functional.linear(x, *last)


@settings(max_examples=25)
@given(
    st.integers(1, 3),
    st.sampled_from(list(CNNS)),
    st.sampled_from(list(ACTIVATIONS)),
    st.lists(st.integers(1, 40), max_size=3),
)
def test_each_seed_gets_the_outputs_and_gradients_of_its_own_plain_network(seeds, encoder, activation, widths):
    network, observations, inputs = stacked(seeds, image_encoder=encoder, activation_fn=activation, net_arch=widths)
    actions = torch.linspace(-1, 1, seeds * BATCH).view(seeds, BATCH, 1).requires_grad_()
    (outputs,) = network(inputs, actions, learn=True)
    outputs.square().sum().backward()

    for seed in range(seeds):
        weights = [slot.value[seed].clone().requires_grad_() for slot in network.weights.slots]
        rows = {key: torch.tensor(array[seed * BATCH :][:BATCH]) for key, array in observations.items()}
        own_actions = actions[seed].detach().requires_grad_()
        expected = plainly(weights, rows, own_actions, encoder, activation)
        expected.square().sum().backward()
        torch.testing.assert_close(outputs[seed], expected)
        torch.testing.assert_close(actions.grad[seed], own_actions.grad)
        for slot, weight in zip(network.weights.slots, weights, strict=True):
            torch.testing.assert_close(slot.gradient[seed], weight.grad)


def test_bfloat16_gives_float32_outputs_and_nearly_the_same_gradient():
    gradients = []
    for precision in ("float32", "bfloat16"):
        network, _, inputs = stacked(2, precision=precision, net_arch=[64, 64])
        (outputs,) = network(inputs, torch.ones(2, BATCH, 1), learn=True)
        outputs.square().sum().backward()
        assert outputs.dtype == torch.float32
        gradients.append(network.weights.gradient)
    assert 0 < (gradients[0] - gradients[1]).norm() / gradients[0].norm() < 0.05


@pytest.mark.parametrize("seeds", [1, 2])
@pytest.mark.parametrize("transposed", [False, True])
def test_large_products_are_the_same_on_the_faster_kernel(seeds, transposed):
    x, weight = (each.mT if transposed else each for each in torch.randn(2, seeds, 160, 160))
    bias = torch.randn(seeds, 1, 160)
    torch.testing.assert_close(linear(x, weight, bias), x @ weight.mT + bias, rtol=0, atol=1e-4)

"""Spaces as ML-Agents has them. These tests need no trainers."""

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from benchmark_core import Task
from benchmark_plugins.algorithms.mlagents.behavior import Behavior, unsupported

VECTOR, CHOICE = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)


def behavior(observations=VECTOR, actions=CHOICE):
    return Behavior(Task(observations, actions, 100, False))


@given(low=st.integers(-1000, 1000), width=st.integers(1, 1000))
def test_continuous_actions_span_their_bounds(low, width):
    actions = behavior(actions=spaces.Box(low, low + width, (3, 1))).actions(np.float32([[-1, 0, 1]]), None)
    assert actions.tolist() == [[[low], [low + width / 2], [low + width]]]


@pytest.mark.parametrize(
    ("space", "branches", "chosen", "expected"),
    [
        (spaces.Discrete(3, start=-1), (3,), [0], -1),
        (spaces.MultiDiscrete([[2, 3]], start=[[5, 0]]), (2, 3), [1, 2], [[6, 2]]),
        (spaces.MultiBinary(2), (2, 2), [1, 0], [1, 0]),
    ],
)
def test_discrete_actions_are_the_spaces_own_alone_or_beside_continuous_ones(space, branches, chosen, expected):
    mixed = behavior(actions=spaces.Tuple((VECTOR, space)))
    continuous, discrete = mixed.actions(np.float32([[0.25, -1]]), np.array([chosen]))
    assert (mixed.spec["continuous"], mixed.spec["branches"]) == (2, branches)
    assert (continuous.tolist(), discrete.tolist()) == ([[0.25, -1]], [expected])
    assert behavior(actions=space).actions(None, np.array([chosen])).tolist() == [expected]


@pytest.mark.parametrize(("shape", "red"), [((20, 30, 3), (0, 4, 7, 0)), ((3, 20, 30), (0, 0, 4, 7))])
def test_pictures_have_their_channels_first_and_all_else_is_a_vector(shape, red):
    space = {"a": spaces.Box(0, 255, shape, np.uint8), "b": spaces.Discrete(3, start=1), "c": spaces.Box(0, 9, (2, 2))}
    picture = np.zeros((1, *shape), np.uint8)
    picture[red] = 255
    seen = behavior(spaces.Dict(space)).read({"a": picture, "b": np.array([3]), "c": np.arange(4).reshape(1, 2, 2)})
    assert (seen[0].shape, np.argwhere(seen[0]).tolist()) == ((1, 3, 20, 30), [[0, 0, 4, 7]])
    assert [each.tolist() for each in seen[1:]] == [[[0, 0, 1]], [[0, 1, 2, 3]]]


def test_a_scenes_sensors_keep_their_order_and_their_kinds():
    space = spaces.Dict(Goal=VECTOR, buffer=spaces.Box(0, 1, (4, 3)), grid=spaces.Box(0, 255, (5, 6, 8), np.uint8))
    space.sensors = [{"key": key, "goal": key == "Goal"} for key in ("buffer", "Goal", "grid")]
    assert behavior(space).spec["sensors"] == [((4, 3), False), ((2,), True), ((8, 5, 6), False)]


@pytest.mark.parametrize(
    ("observations", "actions", "cause"),
    [
        (spaces.Text(3), CHOICE, "it reads arrays"),
        (VECTOR, spaces.Box(-np.inf, 1, (1,)), "scaled to their bounds"),
        (VECTOR, spaces.Box(0, 3, (1,), int), "a Box of floats"),
        (VECTOR, spaces.Tuple((CHOICE, CHOICE)), "a Tuple of the two"),
        (VECTOR, spaces.Tuple(()), "a Tuple of the two"),
        (VECTOR, spaces.Dict(a=CHOICE), "a Tuple of the two"),
    ],
)
def test_other_spaces_are_refused(observations, actions, cause):
    assert cause in unsupported(Task(observations, actions, 100, False))

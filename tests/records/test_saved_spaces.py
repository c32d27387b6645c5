import numpy as np
import pytest
from gymnasium import spaces

from benchmark_core.records.spaces import read_spaces, write_spaces

SPACES = [
    spaces.Box(-np.inf, np.inf, (3,), np.float64),
    spaces.Box(np.float32([-np.inf, 0.1]), np.float32([np.finfo(np.float32).max, 0.7])),
    spaces.Box(0, 255, (84, 84, 3), np.uint8),
    spaces.Box(0, 1, (2, 2), bool),
    spaces.Box(0, 1, ()),
    spaces.Discrete(3, start=-1, dtype=np.int32),
    spaces.MultiDiscrete([[2, 3]], start=[[1, -4]]),
    spaces.MultiBinary(2),
    spaces.MultiBinary([2, 3]),
    spaces.Dict([("z", spaces.Discrete(2)), ("a", spaces.Tuple([spaces.MultiBinary(1), spaces.Discrete(4)]))]),
]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_a_space_comes_back_as_it_was(tmp_path, space):
    write_spaces(tmp_path, space, space)
    assert read_spaces(tmp_path) == (space, space)
    assert repr(read_spaces(tmp_path).observation) == repr(space)


@pytest.mark.parametrize("kind", [lambda box: box, lambda box: spaces.Dict(a=box), lambda box: spaces.Tuple([box])])
def test_what_a_plugin_adds_to_a_space_comes_back(tmp_path, kind):
    space = kind(spaces.Box(0, 1, (6,), seed=0))
    space.ones = 2
    write_spaces(tmp_path, space, spaces.Discrete(2))
    assert read_spaces(tmp_path).observation.ones == 2


def test_a_space_that_is_more_than_data_is_left_to_its_game(tmp_path):
    write_spaces(tmp_path, spaces.Dict(mission=spaces.Text(5)), spaces.Discrete(2))
    assert read_spaces(tmp_path) is None

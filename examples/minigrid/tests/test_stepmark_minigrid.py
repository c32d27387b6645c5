import pytest
from stepmark_minigrid import MiniGrid

import benchmark_core as stepmark

RIGHT, FORWARD = 1, 2


def test_it_conforms():
    stepmark.assert_conforms("minigrid", {"id": "MiniGrid-LavaGapS5-v0"})


def test_only_the_step_onto_the_goal_is_a_win():
    env = MiniGrid(MiniGrid.Params()).make()
    env.reset(seed=0)
    wins = [env.step(action)[4]["is_success"] for action in (FORWARD, FORWARD, RIGHT, FORWARD, FORWARD)]
    assert wins == [False, False, False, False, True]


def test_an_unknown_task_is_refused():
    with pytest.raises(stepmark.InputError, match="MiniGrid-Nothing"):
        MiniGrid(MiniGrid.Params(id="MiniGrid-Nothing-v0")).make()

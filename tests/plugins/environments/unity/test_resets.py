"""Unity's RESET gives no clean episode, so no score follows one."""

import numpy as np
import pytest

from benchmark_plugins.environments.basic import RIGHT

ONE = np.arange(1)


def test_the_stand_in_keeps_its_frames_and_basic_its_place_over_a_reset_as_real_players_do(launch, stand_in):
    scene = launch(stand_in("--game basic --stack 3"))
    assert np.flatnonzero(scene.reset(ONE)).tolist() == [24]
    scene.step(ONE, np.array([RIGHT]))
    (behavior := scene._behavior).force_reset()
    assert np.flatnonzero(behavior.sensors.read(behavior.deciding)).tolist() == [4, 15, 25]
    assert not behavior.beginners


@pytest.mark.parametrize(("agents", "episodes"), [(1, 4), (4, 6)], ids=["by playing on", "by launching again"])
def test_an_episode_after_one_that_was_cut_starts_clean(lab, stand_in, suite, rightward, agents, episodes):
    """The goal is five steps away. After a RESET, every second episode would reach it in two."""
    plan = suite(stand_in(f"--game basic --stack 3 --areas {agents}"), steps=1, episodes=episodes) | rightward()
    plan["evaluation"]["max_episode_steps"] = 3
    lab.train(plan)
    assert lab.value("SELECT returns FROM evaluations WHERE step = 1") == pytest.approx([-0.03] * episodes)

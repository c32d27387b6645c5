"""EnvPool under the fairness promises. These need the `envpool` extra."""

import numpy as np
import pytest

from benchmark_plugins.environments.env_pool import EnvPool

pytest.importorskip("envpool")


def lanes_of(count, task="CartPole-v1", **params):
    return EnvPool(EnvPool.Params(id=task, **params)).make_lanes(count)


def entry(task, **params):
    return {"environments": {"game": {"use": "envpool", "params": {"id": task, **params}}}}


def test_a_seed_decides_a_lanes_episodes_whatever_its_neighbours_do():
    lanes, alone, one = lanes_of(3), lanes_of(1), np.array([0])
    lanes.reset(np.arange(3), [5, 6, 2**32 - 1])
    first = lanes.reset(np.array([1]), [7])
    assert np.array_equal(first, alone.reset(one, [7]))
    step = lanes.step(np.arange(3), np.array([0, 1, 0]))
    assert np.array_equal(step.observations[1], alone.step(one, np.array([1])).observations[0])
    later = lanes.reset(np.arange(3))
    assert np.array_equal(later[1], alone.reset(one)[0])
    assert len({*later[:, 0], first[0, 0]}) == 4


def test_a_time_limit_is_no_terminal_state_and_gives_the_true_last_observation():
    short, long, one = lanes_of(1, max_episode_steps=3), lanes_of(1), np.array([0])
    for lanes in (short, long):
        lanes.reset(one, [0])
    for action in (0, 1, 0):
        cut, going = (lanes.step(one, np.array([action])) for lanes in (short, long))
    assert (cut.truncated[0], cut.terminated[0], going.truncated[0]) == (True, False, False)
    assert np.array_equal(cut.observations, going.observations)


def test_every_step_of_the_budget_is_a_step_of_the_game_alone_and_in_a_stack(lab):
    """Each of MountainCar's steps pays −1, and a step that went to an automatic reset would pay 0."""
    suite = entry("MountainCar-v0", max_episode_steps=8) | {"steps": 128, "evaluation": {"every": 64, "episodes": 3}}
    found = []
    for seeds in ([1], [0, 1]):
        lab.results = lab.folder / f"of-{len(seeds)}"
        lab.train(
            suite | {"seeds": seeds, "algorithms": {"ppo": {"params": {"n_envs": 2, "n_steps": 16}}, "random": {}}}
        )
        assert set(lab.column("SELECT sum(episode_return) FROM episodes GROUP BY run_id")) == {-128}
        assert set(lab.column("SELECT mean_return FROM evaluations")) == {-8}
        found.append(lab.sql("SELECT step, name, value FROM metrics WHERE seed = 1 ORDER BY ALL"))
    assert found[0] == found[1] != []


@pytest.mark.parametrize(
    ("task", "params", "message"),
    [
        ("CartPole-v9", {}, "EnvPool has no task CartPole-v9"),
        ("CartPole-v1", {"seed": 3}, "Stepmark sets seed itself"),
        ("CartPole-v1", {"gravity": 3}, "refused its arguments"),
        ("Pong-v5", {"reward_clip": True}, "would not be raw"),
        ("Pong-v5", {"episodic_life": True}, "each life as an episode"),
        ("Go9x9-v1", {}, "has several players"),
    ],
)
def test_what_would_give_wrong_numbers_is_refused(lab, task, params, message):
    (problem,) = lab.problems(entry(task, **params) | {"steps": 10, "algorithms": ["random"]})
    assert message in problem

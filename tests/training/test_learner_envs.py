"""What learners are handed: resets, wrappers, normalisation and stacks."""

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from benchmark_core.training.normalizer import Moments, Normalizer


def logged(lab, name):
    return lab.column("SELECT value FROM metrics WHERE name = ? ORDER BY step", name)


def test_no_transition_crosses_a_reset(lab):
    lab.train({"steps": 16, "environments": {"clock": {"params": {"lengths": [2]}}}, "algorithms": ["crowd"]})
    assert logged(lab, "observation") == [1, 0, 1, 0]
    assert logged(lab, "final") == [2, 2]
    assert logged(lab, "reward") == [1, 1, 1, 1]


@pytest.mark.parametrize("algorithm", ["q-learning", "crowd"])
def test_returns_are_raw_though_rewards_are_normalised(lab, algorithm):
    clock = {"params": {"lengths": [10], "reward": 100}}
    entry = {"normalize": ["rewards"], "params": {"bins": 2} if algorithm == "q-learning" else {}}
    lab.train({"steps": 80, "environments": {"clock": clock}, "algorithms": {algorithm: entry}})
    assert lab.column("SELECT episode_return FROM episodes UNION SELECT mean_return FROM evaluations") == [1000]
    assert all(reward <= 10 for reward in logged(lab, "reward"))


def test_train_wrappers_reach_the_learner_alone_and_wrappers_reach_everyone(lab):
    clock = {
        "params": {"reward": 100},
        "wrappers": [{"TimeLimit": {"max_episode_steps": 3}}],
        "train_wrappers": [{"gymnasium.wrappers.ClipReward": {"min_reward": -1, "max_reward": 1}}],
    }
    lab.train({"steps": 24, "environments": {"clock": clock}, "algorithms": ["crowd", "constant"]})
    assert set(logged(lab, "reward")) == {1}
    assert lab.column("SELECT episode_return FROM episodes UNION SELECT mean_return FROM evaluations") == [300]
    assert lab.column("SELECT steps FROM runs") == [24, 24]


def test_evaluation_sees_observations_as_training_does_and_does_not_move_the_statistics(lab):
    suite = {"steps": 400, "environments": ["clock"], "algorithms": {"crowd": {"normalize": "observations"}}}
    lab.train(suite | {"evaluation": {"every": 400}})
    rarely = logged(lab, "observation")
    lab.train(suite | {"evaluation": {"every": 20}})
    assert logged(lab, "observation") == rarely
    assert logged(lab, "evaluated on")[-1] == rarely[-1] == pytest.approx(-2 / 2**0.5, abs=0.03)


def test_a_stack_gives_each_seed_the_run_it_would_have_had_alone(lab):
    algorithms = {"crowd": {"sweep": {"stack": [1, 3]}, "normalize": ["rewards"]}}
    lab.train({"seeds": 4, "steps": 40, "environments": ["lottery"], "algorithms": algorithms})
    assert lab.column("SELECT group_seeds FROM runs") == [[0], [1], [2], [3], *[[0, 1, 2]] * 3, [3]]
    for table, value in [("episodes", "episode_return"), ("evaluations", "returns")]:
        query = f"SELECT seed, step, {value} FROM {table} WHERE algorithm = ? ORDER BY ALL"
        assert lab.sql(query, "crowd[stack=1]") == lab.sql(query, "crowd[stack=3]")


def test_one_seed_of_a_stack_fails_alone(lab):
    algorithms = {"crowd": {"params": {"stack": 3, "doomed_seed": 1}}}
    lab.run_here({"seeds": 3, "steps": 40, "environments": ["lottery"], "algorithms": algorithms})
    assert lab.column("SELECT error FROM runs") == [None, "diverged (at step 4)", None]


@given(st.integers(0, 2**32 - 1), st.integers(1, 3), st.integers(1, 5))
def test_running_moments_are_each_runs_own_mean_and_variance(seed, runs, copies):
    batches = np.random.default_rng(seed).normal(5, 3, (40, runs * copies, 2))
    moments = Moments(runs, (2,))
    for batch in batches:
        moments.update(batch)
    by_run = batches.reshape(40, runs, copies, 2)
    np.testing.assert_allclose(moments.mean[:, 0], by_run.mean((0, 2)), rtol=1e-4)
    np.testing.assert_allclose(moments.variance[:, 0], by_run.var((0, 2)), rtol=1e-4)


def test_pictures_and_discrete_parts_are_not_normalised():
    space = spaces.Dict(
        camera=spaces.Box(0, 255, (4, 4, 3), np.uint8), cell=spaces.Discrete(3), speed=spaces.Box(0, 99)
    )
    normalizer = Normalizer(space, ["observations"])
    batch = {
        "camera": np.full((2, 4, 4, 3), 7, np.uint8),
        "cell": np.array([1, 2]),
        "speed": np.array([[10.0], [30.0]]),
    }
    result = normalizer.observations(batch, update=True)
    assert result["camera"] is batch["camera"]
    assert result["cell"] is batch["cell"]
    np.testing.assert_allclose(result["speed"], [[-1], [1]], atol=0.01)
    assert normalizer.space["speed"] == spaces.Box(-10, 10)

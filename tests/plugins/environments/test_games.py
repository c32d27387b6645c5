"""Basic and GridWorld, against exact values."""

import itertools
import os
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from benchmark_core import EnvLanes
from benchmark_plugins.environments.basic import Basic
from benchmark_plugins.environments.gridworld import DOWN, LEFT, RIGHT, STAY, UP, GridWorld

FORMS = [(game, observation) for game in (Basic, GridWorld) for observation in game.observations]
LAYOUTS = np.array(list(itertools.permutations(range(25), 3))).T


def made(game, observation=None, **params):
    return game(game.Params(**params), observation)


def exact(game, positions, starts):
    """The optimal return, and the uniformly random policy's return and win rate, over 100 steps."""
    after, reward, over, won = game.advance(np.arange(positions)[:, None], np.arange(game.actions))
    best = random = wins = np.zeros(positions)
    for _ in range(100):
        best = (reward + ~over * best[after]).max(1)
        random, wins = (reward + ~over * random[after]).mean(1), (won + ~over * wins[after]).mean(1)
    return best[starts].mean(), random[starts].mean(), wins[starts].mean()


def test_gridworld_has_the_papers_exact_values():
    game = made(GridWorld)
    best, random, wins = exact(game, 25**3, game.position(*LAYOUTS))
    assert (best, random, wins) == pytest.approx((0.976377, -0.296305, 0.468664), abs=1e-6)
    assert (game.reference().low, game.reference().high) == pytest.approx((random, best), abs=1e-6)


def test_basic_has_the_papers_exact_values():
    game = made(Basic)
    best, random, _ = exact(game, 10, [game.start(None)])
    assert best == pytest.approx(0.96)
    assert (game.reference().low, game.reference().high) == pytest.approx((random, best), abs=1e-6)


def test_another_game_has_no_reference_scores():
    assert made(GridWorld, size=6).reference() is made(Basic, small_reward=0).reference() is None


def test_random_on_gridworld_agrees_with_the_exact_values(lab):
    suite = {"steps": 400_000, "evaluation": {"every": "1m", "episodes": 2000}, "environments": ["gridworld"]}
    lab.train(suite | {"algorithms": {"random": {"observation": "state"}}})
    trained = lab.sql("SELECT avg(episode_return) AS r, avg(won::INT) AS w, count(*) AS n FROM episodes")[0]
    assert trained["r"] == pytest.approx(-0.296305, abs=3 / trained["n"] ** 0.5)
    assert trained["w"] == pytest.approx(0.468664, abs=1.5 / trained["n"] ** 0.5)
    assert lab.value("SELECT final_return FROM runs") == pytest.approx(-0.296305, abs=3 / 2000**0.5)


def test_gridworlds_states_number_the_13800_layouts():
    game = made(GridWorld, "state")
    assert sorted(game.observe(game.position(*LAYOUTS))) == list(range(13_800))


def test_gridworlds_actions_are_in_unitys_order_and_walls_block_them():
    game = made(GridWorld, action_mask=True)
    assert tuple(range(5)) == (STAY, UP, DOWN, LEFT, RIGHT)
    assert game.pieces(game.advance(game.position(12, 0, 1), np.arange(5))[0])[0].tolist() == [12, 7, 17, 11, 13]
    assert game.pieces(game.advance(game.position(4, 0, 1), np.arange(5))[0])[0].tolist() == [4, 4, 9, 3, 4]
    assert game.action_masks(game.position(4, 0, 1)).tolist() == [True, False, True, True, False]


def test_the_time_limit_is_a_truncation():
    env = made(GridWorld).make()
    env.reset(seed=0)
    assert [env.step(STAY)[2:4] for _ in range(100)] == [(False, False)] * 99 + [(False, True)]


@pytest.mark.parametrize(("game", "observation"), FORMS)
def test_each_form_passes_gymnasiums_checker(game, observation):
    env = made(game, observation).make()
    check_env(env, skip_render_check=True)
    with pytest.raises(ValueError, match="has actions 0 to"):
        env.step(9)


@given(st.sampled_from(FORMS), st.integers(0, 2**32 - 1))
def test_the_batched_form_plays_exactly_as_the_single_one(form, seed):
    game = made(*form, action_mask=True, **({"time_limit": 7, "size": 3} if form[0] is GridWorld else {}))
    rng, everyone = np.random.default_rng(seed), np.arange(4)
    both = game.make_lanes(4), EnvLanes([game.make() for _ in range(4)])
    np.testing.assert_array_equal(*(lanes.reset(everyone, [seed, 1, 2, 3]) for lanes in both), strict=True)
    for _ in range(25):
        some = np.sort(rng.choice(4, rng.integers(1, 5), replace=False))
        actions = rng.integers(game.actions, size=len(some))
        step, single = (lanes.step(some, actions) for lanes in both)
        for batched_part, single_part in zip(step, single, strict=True):
            np.testing.assert_array_equal(batched_part, single_part, strict=True)
        if len(ended := some[step.terminated | step.truncated]):
            np.testing.assert_array_equal(*(lanes.reset(ended) for lanes in both))
        np.testing.assert_array_equal(*(lanes.action_masks() for lanes in both))


@pytest.mark.skipif("STEPMARK_UNITY_DATA" not in os.environ, reason="STEPMARK_UNITY_DATA names Unity's recordings")
def test_gridworld_looks_like_unitys():
    real = np.load(Path(os.environ["STEPMARK_UNITY_DATA"], "gridworld_frames.npz"))
    game = made(GridWorld, "pixels")
    cells = (real[piece].astype(int) @ [5, 1] for piece in ("agent", "goal", "obstacle"))
    difference = abs(game.observe(game.position(*cells)).astype(int) - real["frames"])
    print(f"mean difference: {difference.mean():.2f}/255")
    assert difference.mean() <= 3
    assert difference.max() < 40  # no pixel of a piece is out of place

import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_plugins.environments.basic import Basic
from benchmark_plugins.environments.gridworld import GridWorld
from benchmark_plugins.environments.gym_registry import Gymnasium

CARTPOLE = {"use": "gymnasium", "params": {"id": "CartPole-v1"}}
rewards = st.integers(-3, 3).map(float)


def ends(estimate):
    return estimate.low, estimate.high


def test_no_interval_or_band_passes_what_the_game_can_give(lab):
    """With two seeds, each interval would be some twenty times as wide as the gap between them."""
    lottery = {"return_bounds": {"low": 0, "high": 3}}
    lottery["tests"] = {"same": {}, "cut": {"max_episode_steps": 1}}
    keys = {"seeds": [0, 1], "steps": 150, "evaluation": {"every": 150, "episodes": 3}, "algorithms": ["random"]}
    lab.train(keys | {"environments": {"basic": {}, "lottery": lottery}})
    report = stepmark.report(results=lab.results)
    basic, lottery = report.outcomes
    assert ends(basic.final_return) == ends(basic.area_under_curve) == pytest.approx((-1, 0.96))
    assert ends(lottery.final_return) == ends(report.comparisons[2].standings[0].score) == (0, 3)
    for outcome, high in (basic, 0.96), (lottery, 3):
        highs = [end for curve in outcome.curves if curve.measure == "return" for end in curve.high if end is not None]
        assert max(highs) == pytest.approx(high)
    assert min(filter(None, basic.curves[2].low)) < -1  # the cap does not cut training episodes
    assert ends(stepmark.report(results=lab.results, test="same").outcomes[0].final_return) == (0, 3)
    assert stepmark.report(results=lab.results, test="cut").outcomes[0].final_return.high > 3


def test_normalised_intervals_stay_within_the_normalised_bounds(database):
    def runs(reference_high):
        bounds = {"return_bounds": {"evaluation": [0, 8]}}
        given = {"reference_low": -2, "reference_high": reference_high, "settings": bounds}
        return [given | {"final_return": final} for final in (0.5, 7.5)]

    report = stepmark.report(results=database({("a", "one"): runs(8), ("a", "other"): runs(18)}))
    (overall,) = report.aggregates
    for found in overall.iqm, overall.mean, overall.median, report.comparisons[0].standings[0].score:
        assert ends(found) == pytest.approx(((0.2 + 0.1) / 2, (1 + 0.5) / 2))
    assert ends(overall.optimality_gap) == pytest.approx((0.25, 0.85))


def test_bounds_train_nothing_and_are_dropped_if_an_episode_passes_them(lab):
    keys = {"seeds": 2, "steps": 50, "evaluation": {"every": 50, "episodes": 2}, "algorithms": ["random"]}
    lab.train(keys | {"environments": ["lottery"]})
    plain = stepmark.report(results=lab.results).outcomes[0].final_return
    in_evaluations = lab.value("SELECT max(list_max(returns)) FROM evaluations")
    assert lab.train(keys | {"environments": {"lottery": {"return_bounds": {"high": in_evaluations}}}}).trained == 0
    report = stepmark.report(results=lab.results)
    assert report.outcomes[0].final_return == plain
    assert plain.high > in_evaluations
    assert any("return_bounds do not hold for lottery" in note and "in training" in note for note in report.notes)


@pytest.mark.filterwarnings("ignore:.*budgets of x are unknown")
def test_imported_scores_have_their_environments_bounds_unless_they_pass_them(lab):
    keys = {"steps": 9, "evaluation": {"every": 9, "episodes": 1, "max_episode_steps": 50}, "algorithms": ["random"]}
    lab.train(keys | {"environments": {"pole": CARTPOLE}})
    highs = []
    for best in 480, 520:
        file = lab.write("theirs.csv", f"algorithm,environment,seed,return\nx,pole,0,{best}\nx,pole,1,391\n")
        stepmark.import_scores(file, lab.results, name="theirs")
        report = stepmark.report(["suite", "theirs"], lab.results)
        highs.append(report.outcomes[1].final_return.high)
        assert report.outcomes[0].return_bounds == (1, 50)
        assert any("may be of another game" in note for note in report.notes) == (best > 500)
    assert highs[0] == 500 < 520 < highs[1]


def test_a_plugins_bounds_are_no_part_of_its_fingerprint(lab):
    source = lab.toys.read_text(encoding="utf-8")
    method = '    name = "lottery"\n\n    def return_bounds(self, steps):\n        return 0, 3\n'
    keys = {"steps": 5, "plugins": ["mine.py"], "environments": ["lottery"], "algorithms": ["random"]}
    pairs = []
    for text in source, source.replace('    name = "lottery"\n', method):
        lab.write("mine.py", text)
        pairs += stepmark.validate(lab.suite(keys)).pairs
    assert pairs[0].training_key == pairs[1].training_key
    assert [pair.return_bounds for pair in pairs] == [None, {"evaluation": [0, 3], "training": [0, 3]}]


def test_bounds_follow_parameters_wrappers_caps_and_tests(lab, here):
    environments = {
        "plain": CARTPOLE | {"tests": {"long": {"params": {"max_episode_steps": 900}}}},
        "capped": CARTPOLE | {"evaluation": {"max_episode_steps": 50}},
        "limited": CARTPOLE | {"wrappers": [{"TimeLimit": {"max_episode_steps": 70}}, "FlattenObservation"]},
        "sutton": CARTPOLE | {"params": {"id": "CartPole-v1", "sutton_barto_reward": True}},
        "skipping": CARTPOLE | {"wrappers": [{"MaxAndSkipObservation": {"skip": 2}}]},
        "stated": CARTPOLE | {"return_bounds": {"low": 5}},
    }
    plan = stepmark.validate(lab.suite({"steps": 9, "environments": environments, "algorithms": ["random"]}))
    found = [pair.return_bounds and [*pair.return_bounds.values()] for pair in plan.pairs_and_tests]
    assert found == [
        [[1, 500], [1, 500]],
        [[1, 900], [1, 900]],
        [[1, 50], [1, 500]],
        [[1, 70], [1, 70]],
        [[-1, 0], [-1, 0]],
        None,
        [[5, 500], [5, 500]],
    ]


def returns_of(game, starts, steps):
    """Of every episode, by brute force."""
    playing, ended = {(start, 0.0) for start in starts}, set()
    for _ in range(steps):
        moves = [(game.advance(place, action), total) for place, total in playing for action in range(game.actions)]
        ended |= {total + reward for (_, reward, over, _), total in moves if over}
        playing = {(place, total + reward) for (place, reward, over, _), total in moves if not over}
    return ended | {total for _, total in playing}


@given(st.integers(1, 3), st.integers(1, 7), rewards, rewards, rewards)
def test_the_built_in_games_bounds_are_their_worst_and_best_episodes(start, steps, one, other, step):
    basic = Basic(Basic.Params(size=5, start=start, small_reward=one, large_reward=other, step_reward=step))
    returns = returns_of(basic, [start], steps)
    assert basic.return_bounds(steps) == (min(returns), max(returns))
    grid = GridWorld(GridWorld.Params(size=2, goal_reward=one, obstacle_reward=other, step_reward=step))
    returns = returns_of(grid, [grid.position(0, 1, 2)], steps)
    assert grid.return_bounds(steps) == (min(returns), max(returns))


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_gymnasiums_tasks_stay_within_their_bounds():
    rng, known = np.random.default_rng(0), 0
    for name, spec in gym.registry.items():
        plugin = Gymnasium(Gymnasium.Params(id=name))
        if plugin.return_bounds(1) is None:
            continue
        known, env = known + 1, plugin.make()
        for seed in range(5):
            env.reset(seed=seed)
            env.action_space.seed(seed)
            total, cap = 0, rng.integers(1, spec.max_episode_steps or 200)
            for _ in range(cap):
                _, reward, terminated, _, _ = env.step(env.action_space.sample())
                total += reward
                if terminated:
                    break
            low, high = plugin.return_bounds(cap)
            assert low <= total <= high < math.inf, name
    assert known >= 10

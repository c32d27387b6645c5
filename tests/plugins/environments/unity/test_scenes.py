"""What a scene reports reaches the right lane, and a scene that cannot be read correctly is refused."""

import ctypes
import os
import runpy
import sys
from ast import literal_eval
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from benchmark_plugins.environments.basic import RIGHT, STAY
from benchmark_plugins.environments.gridworld import GridWorld

ONE = np.arange(1)
WINE = sys.platform == "win32" and hasattr(ctypes.cdll.ntdll, "wine_get_version")


@pytest.mark.parametrize("name", ["Expert3DBall", "ExpertBasic", "ExpertGrid"])
def test_unitys_recordings_give_their_observations_rewards_and_ends(lab, launch, puppet, name):
    if not (folder := os.environ.get("STEPMARK_UNITY_DATA")):
        pytest.skip("set STEPMARK_UNITY_DATA to the folder with Unity's recordings")
    recordings = runpy.run_path(str(Path(__file__).with_name("recordings.py")))
    _, records = recordings["read"](file := Path(folder, f"{name}.demo").absolute())
    env = launch(puppet("recording", str(file))).as_env()

    def recorded(info):
        (sensor,) = info.observations
        return np.array(sensor.float_data.data, np.float32).reshape(sensor.shape)

    def as_unity(observation):
        return observation / np.float32(255) if observation.dtype == np.uint8 else observation

    taken, ends, observation = [], 0, env.reset()[0]
    for record, following in pairwise(records):
        now, after = record.agent_info, following.agent_info
        if now.done:
            observation, ends = env.reset()[0], ends + 1
            if not recordings["also_decides"](record, following):
                continue
        assert np.array_equal(as_unity(observation), recorded(now))
        if now.action_mask:
            assert env.action_masks().tolist() == [not forbidden for forbidden in now.action_mask]
        taken.append(action := list(record.action_info.vector_actions_deprecated))
        observation, *outcome, _ = env.step(action if env.action_space.shape else int(action[0]))
        assert np.array_equal(as_unity(observation), recorded(after))
        assert outcome == [after.reward, after.done, False]
    assert (len(taken), ends) == {"Expert3DBall": (548, 0), "ExpertBasic": (72, 10), "ExpertGrid": (39, 13)}[name]
    received = map(literal_eval, (lab.folder / "player.log").read_text().splitlines()[1:])
    assert [actions[0] for actions in received if actions] == np.clip(taken, -1, 4 if ends else 1).tolist()


@pytest.mark.parametrize(("act", "count"), [("churn", 1), ("churn", 3), ("churn", 5), ("churn unruly", 1)])
def test_rewards_reach_the_right_lane_when_ids_order_and_timing_change(launch, puppet, act, count):
    scene, lanes, rng = launch(puppet(*act.split()), count, seed=count), np.arange(count), np.random.default_rng(0)
    observations, ends = scene.reset(lanes), 0
    for _ in range(200):
        serials, ages, _ = observations.T
        step = scene.step(lanes, actions := rng.integers(2, size=count))
        assert np.array_equal(step.observations, np.transpose([serials, ages + 1, actions]))
        assert np.array_equal(step.rewards, serials * actions)
        assert not (step.terminated & (serials % 2 == 1)).any()
        assert not (step.truncated & (serials % 2 == 0)).any()
        observations = step.observations
        if (ended := lanes[step.terminated | step.truncated]).size:
            observations[ended] = scene.reset(ended)
            assert (observations[ended, 1] == 0).all()
            ends += len(ended)
    assert ends > 40 * count


def test_branches_masks_and_several_sensors_and_idlers_keep_to_their_masks(launch, puppet):
    scene = launch(puppet("mirror"), 2)
    assert scene.action_space == spaces.MultiDiscrete([2, 3])
    assert scene.observation_space == spaces.Dict(
        Top_Camera=spaces.Box(0, 255, (4, 6, 3), np.uint8), Actions=spaces.Box(-np.inf, np.inf, (6,))
    )
    assert scene.action_masks().tolist() == [[True, True, False, True, True]] * 2
    seen = scene.step(np.arange(2), np.array([[1, 2], [0, 2]])).observations
    assert seen["Actions"].tolist() == [[1, 2, 0, 2, 0, 1]] * 2
    assert (seen["Top_Camera"] == 9).all()
    with pytest.raises(ValueError, match="MultiDiscrete"):
        scene.step(ONE, np.array([[2, 0]]))
    with pytest.raises(RuntimeError, match="cannot reset one agent"):
        scene.reset(ONE)


def test_continuous_actions_are_clipped_to_their_space(launch, puppet):
    scene = launch(puppet("mirror", "continuous"))
    assert (scene.action_space, scene.action_masks()) == (spaces.Box(-1, 1, (2,)), None)
    assert scene.step(ONE, np.array([[0.25, -7]])).observations["Actions"].tolist() == [[0.25, -1, 0, 0, 0, 0]]


def test_continuous_and_discrete_actions_both_arrive_and_masks_cover_the_branches(launch, stand_in):
    scene, lanes = launch(stand_in("--game targets --continuous 2 --branches 3 4 --areas 3"), 2), np.arange(2)
    assert scene.action_space == spaces.Tuple((spaces.Box(-1, 1, (2,)), spaces.MultiDiscrete([3, 4])))
    numbers, shown = np.hsplit(scene.reset(lanes), [2])
    right = np.transpose([branch.argmax(1) for branch in np.hsplit(shown * scene.action_masks(), [3])])
    right[1, 0] = (right[1, 0] + 1) % 3
    assert scene.step(lanes, (numbers, right)).rewards == pytest.approx([1, 0.75])


def test_agents_with_another_decision_step_idle_while_those_that_keep_together_are_driven(lab, launch, stand_in):
    scene, lanes = launch(stand_in("--game basic --areas 4 --decision-period 3 --decision-step 0 1"), 9), np.arange(2)
    assert scene.count == 2
    steps = [scene.step(lanes, np.array([RIGHT, STAY])) for _ in range(5)]
    assert sum(step.rewards for step in steps) == pytest.approx([0.96, -0.05])
    assert steps[-1].terminated.tolist() == [True, False]


def test_the_two_goal_gridworld_pays_for_the_piece_that_its_second_sensor_names(launch, stand_in):
    env = launch(stand_in("--game two-goals --observation vector", environment_parameters={"size": 2})).as_env()
    assert list(env.observation_space) == ["Goal", "board"]
    assert env.observation_space.sensors == [
        {"key": "board", "name": "board", "shape": [12], "channels_first": False, "goal": False},
        {"key": "Goal", "name": "Goal", "shape": [2], "channels_first": False, "goal": True},
    ]
    outcomes, rng = set(), np.random.default_rng(0)
    for _ in range(30):
        goal, over = env.reset()[0]["Goal"].argmax(), False
        while not over:
            seen, reward, over, *_ = env.step(rng.integers(5))
        agent, plus, _ = seen["board"].reshape(3, 4).argmax(1)
        outcomes.add((("plus", "cross")[goal], "plus" if agent == plus else "cross", reward))
    assert outcomes == {("plus", "plus", 1), ("plus", "cross", -1), ("cross", "plus", -1), ("cross", "cross", 1)}


@pytest.mark.skipif(WINE, reason="Wine sends only part of a large write, and then gRPC aborts the player")
def test_a_message_over_4_mib_arrives_whole(launch, puppet):
    scene = launch(puppet("big_camera"), seed=5)
    sent = np.random.default_rng(5).integers(256, size=(700, 700, 3), dtype=np.uint8)
    assert 4 * sent.size > 4 * 2**20
    assert np.array_equal(scene.step(ONE, np.zeros(1, int)).observations[0], sent)


@pytest.mark.parametrize(("behavior", "width", "reward"), [("A", 1, 1), ("B?team=0", 3, 7)])
def test_a_named_behavior_is_driven_alone(launch, puppet, behavior, width, reward):
    scene = launch(puppet("two_behaviors", behavior=behavior))
    assert scene.observation_space.shape == (width,)
    assert [scene.step(ONE, np.ones(1, int)).rewards.item() for _ in range(4)] == [reward] * 4


@pytest.mark.parametrize(
    ("act", "params", "reason"),
    [
        ("churn", {"args": ["churn", "unruly"]}, "decide at different times, or come and go"),
        ("changes_behavior", {}, "an agent changed its behaviour from A?team=0 to B?team=0"),
        ("teams", {}, "form teams, whose scores depend on each other's play"),
        ("two_behaviors", {}, "several behaviours; set behavior to one of A?team=0, B?team=0"),
        ("two_behaviors", {"behavior": "C"}, "no behaviour C; set behavior to one of A?team=0, B?team=0"),
        ("groups", {}, "groups with shared rewards"),
        ("mirror", {"no_graphics": True}, "Top_Camera is a camera, which sees nothing with no_graphics"),
        ("mirror", {"args": ["-logFile", "mine.log"]}, "Stepmark gives each player its own -logFile"),
        ("mirror", {"time_scale": 0.5}, "Unity runs any time_scale under 1 as 1"),
        ("mirror", {"player": "editor"}, "the Editor is already running, so it takes no args"),
        ("mirror", {"player": "editor", "args": [], "time_scale": 101}, "any time_scale over 100 as 100"),
    ],
)
def test_a_scene_that_would_be_misread_is_refused_before_anything_trains(lab, puppet, suite, act, params, reason):
    (problem,) = lab.problems(suite(puppet(act, **params)))
    assert "environments.game.params" in problem
    assert reason in problem


def test_the_stand_in_plays_gridworld_as_the_built_in_game_does(lab, launch, stand_in):
    stats, returns, total, cuts = [], [], 0.0, 0
    params = stand_in("--channels-first", environment_parameters={"time_limit": 8}, time_scale=5)
    env = launch(params, seed=3, log=lambda *stat: stats.append(stat)).as_env("rgb_array")
    twin = GridWorld(GridWorld.Params(time_limit=8, action_mask=True)).make()
    twin.np_random = np.random.default_rng(np.random.SeedSequence(3).spawn(1)[0])
    assert np.array_equal(env.reset()[0], twin.reset()[0])
    for action in np.random.default_rng(0).integers(5, size=200):
        assert np.array_equal(env.action_masks(), twin.action_masks())
        (observation, reward, *ends, _), (picture, wanted, *wanted_ends, _) = env.step(action), twin.step(action)
        assert np.array_equal(observation, picture)
        assert np.array_equal(env.render(), picture)
        assert (reward, ends) == (np.float32(wanted), wanted_ends)
        total += wanted
        if any(ends):
            assert env.action_masks().all()
            assert np.array_equal(env.reset()[0], twin.reset()[0])
            returns, total, cuts = [*returns, total], 0.0, cuts + ends[1]
    assert 0 < cuts < len(returns)
    assert stats == [("Stand-in/Episode Return", np.float32(each)) for each in returns]
    assert "Time scale 5\n" in (lab.folder / "player.log").read_text()

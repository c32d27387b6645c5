"""A file of RL Zoo's becomes a suite that validates, with the reason for each entry that is left out."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_core.converting.draft import Heading
from benchmark_core.converting.expressions import parse
from benchmark_core.converting.zoo_entries import read_entry
from benchmark_plugins.environments.frames import FrameStack

pytestmark = pytest.mark.usefixtures("here")
ZOO = """
    default: {n_timesteps: 5000, policy: MlpPolicy, gamma: 0.5}
    CartPole-v1: &pole
      n_timesteps: !!float 2e4
      policy: 'MlpPolicy'
      n_envs: 2
      normalize: "{'norm_obs': False, 'norm_reward': True}"
      learning_rate: lin_3e-4
      policy_kwargs: "dict(ortho_init=False, activation_fn=nn.ELU,
                           net_arch=dict(pi=[8, 4], vf=[8, 4]))"
    Pendulum-v1:
      <<: *pole
      normalize: true
      use_sde: True
      frame_stack: 3
      env_kwargs: {g: 5}
      env_wrapper:
        - gymnasium.wrappers.TimeLimit: {max_episode_steps: 20}
    MountainCar-v0: {<<: *pole, policy_kwargs: "open('ran', 'w')"}
    MissingBulletEnv-v0: *pole
"""


@pytest.fixture
def converted(lab):
    """The settings of each pair in the validated suite, and the notes by their subjects."""

    def converted(text, name="ppo.yml", **options):
        conversion = stepmark.convert(lab.write(name, text), **options)
        pairs = stepmark.validate(conversion.file).pairs
        assert not any(pair.fault for pair in pairs)
        return {pair.labels: pair.settings for pair in pairs}, {note.subject: note for note in conversion.notes}

    return converted


def test_entries_convert_with_ours_beside_them_where_it_has_every_setting(converted):
    pairs, notes = converted(ZOO)
    assert set(pairs) == {("sb3-ppo", "CartPole-v1"), ("ppo", "CartPole-v1"), ("sb3-ppo", "Pendulum-v1")}
    theirs, ours, pendulum = (
        pairs["sb3-ppo", "CartPole-v1"],
        pairs["ppo", "CartPole-v1"],
        pairs["sb3-ppo", "Pendulum-v1"],
    )
    assert (theirs.budget, theirs.copies, theirs.normalize) == (ours.budget, ours.copies, ours.normalize)
    assert (theirs.budget, theirs.copies, theirs.normalize) == (20_000, 2, ("rewards",))
    assert theirs.params["learning_rate"] == {"start": 3e-4, "end": 0}
    assert (theirs.params["net_arch"], theirs.params["policy_kwargs"]["activation_fn"]) == (
        {"pi": [8, 4], "vf": [8, 4]},
        "ELU",
    )
    shared = theirs.params.keys() & ours.params.keys() - {"net_arch"}
    assert {key: ours.params[key] for key in shared} == {key: theirs.params[key] for key in shared}
    assert [ours.params[key] for key in ("net_arch", "activation_fn", "ortho_init")] == [[8, 4], "elu", False]
    assert not any(ours.params[key] for key in ("weight_decay", "scale_rewards", "scale_actions", "layer_norm"))
    assert (pendulum.environment_params["kwargs"], pendulum.normalize) == ({"g": 5}, ("observations", "rewards"))
    assert [each.arguments for each in pendulum.wrappers] == [{"max_episode_steps": 20}, {"count": 3}]

    assert (notes["Pendulum-v1"].heading, notes["Pendulum-v1"].line) == (Heading.LACKING, 10)
    assert "ppo lacks use_sde" in notes["Pendulum-v1"].text
    assert "open('ran', 'w') would have to be run" in notes["MountainCar-v0"].text
    assert not Path("ran").exists()
    assert "no module pybullet_envs_gymnasium" in notes["MissingBulletEnv-v0"].text
    assert "--env CartPole-v1" in notes["default"].text


def test_a_named_environment_without_an_entry_takes_the_default(converted):
    pairs, notes = converted(ZOO, "mine.yml", algorithm="dqn", environments="Acrobot-v1")
    theirs, ours = pairs["sb3-dqn", "Acrobot-v1"].params, pairs["dqn", "Acrobot-v1"].params
    assert (theirs["gamma"], len(pairs), list(notes)) == (0.5, 2, ["Acrobot-v1"])
    assert all(ours[key] == theirs[key] for key in theirs.keys() & ours.keys() - {"net_arch"})
    assert (ours["net_arch"], ours["double"], ours["dueling"]) == ([64, 64], False, False)


def test_an_id_may_name_its_package_and_ours_is_left_out_where_it_refuses_a_value(converted):
    entry = "CartPole-v1: {n_timesteps: 500, n_steps: 2000}\ndefault: {n_timesteps: 9}"
    pairs, notes = converted(entry, "dqn.yml", environments=["gymnasium:CartPole-v1"])
    assert [(settings.algorithm, settings.budget) for settings in pairs.values()] == [("sb3-dqn", 500)]
    assert notes["gymnasium:CartPole-v1"].text.startswith("dqn refuses it (n_steps: must be less than or equal to 1000")


def test_ours_reads_a_grid_of_flags_flat_as_sb3_does(lab, converted):
    board = """
        import gymnasium as gym
        import numpy as np

        class Board(gym.ObservationWrapper):
            observation_space = gym.spaces.MultiBinary([2, 2, 1])

            def observation(self, observation):
                return (observation > 0).astype(np.int8).reshape(2, 2, 1)
    """
    lab.write("boards.py", board)
    pairs, _ = converted("CartPole-v1: {n_timesteps: 500, env_wrapper: boards.Board}", "dqn.yml")
    assert pairs["dqn", "CartPole-v1"].params["grid_encoder"] == "flat"


def test_names_in_a_list_are_written_as_others_are():
    entry = read_entry("A-v0", {"n_timesteps": 1, "policy_kwargs": "dict(layers=[th.sigmoid, mine.Layer])"})
    layers = entry.algorithm["params"]["policy_kwargs"]["layers"]
    assert [(each, type(each)) for each in layers] == [("torch.sigmoid", str), ("mine.Layer", str)]


def test_noise_is_carried_over_and_keeps_our_sac_out(converted):
    entry = "Pendulum-v1: {n_timesteps: 500, noise_type: ornstein-uhlenbeck, noise_std: 0.5, train_freq: [4, step]}"
    pairs, notes = converted(entry, "sac.yml")
    ((labels, settings),) = pairs.items()
    assert (labels[0], notes["Pendulum-v1"].text) == ("sb3-sac", "sac lacks noise_type, so only sb3-sac runs")
    assert [settings.params[key] for key in ("noise_type", "noise_std", "train_freq")] == ["ornstein-uhlenbeck", 0.5, 4]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ("train_freq: [1, episode]", "updates by steps"),
        ("callback: [my.Callback]", "runs no callbacks"),
        ("normalize: dict(clip_obs=5)", "cannot set its clip_obs to 5"),
        ("learning_rat: 0.1", r"\(line 1\): learning_rat: unknown parameter; did you mean learning_rate"),
        ("policy: CnnPolicy", "builds a MlpPolicy, and no CnnPolicy"),
        ("policy_kwargs: dict(net_arch=", "cannot be read as Python"),
        ("env_wrapper: gymnasium.wrappers.NormalizeReward", "changes rewards"),
    ],
)
def test_an_entry_that_would_run_otherwise_is_left_out_with_the_reason(converted, keys, reason):
    with pytest.raises(stepmark.InputError, match=reason):
        converted(f"CartPole-v1:\n  n_timesteps: 500\n  {keys}", "dqn.yml")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tqc.yml", {}, "Stepmark has no tqc; .* say which with --algorithm"),
        ("a.yml", {"algorithm": "pop"}, "did you mean ppo"),
        ("ppo.yml", {"player": "Game"}, "--player: .* does not apply"),
    ],
)
def test_bad_options_are_refused(converted, name, options, message):
    with pytest.raises(stepmark.InputError, match=message):
        converted(ZOO, name, **options)


def test_atari_is_scored_raw_and_by_sampling_and_trained_on_clipped_lives():
    module = "stable_baselines3.common.atari_wrappers"
    given = {"n_timesteps": 1e7, "env_wrapper": [f"{module}.AtariWrapper"], "frame_stack": 4}
    game = read_entry("PongNoFrameskip-v4", given).environment
    assert (game["params"], game["evaluation"]) == ({"id": "ale_py:PongNoFrameskip-v4"}, {"deterministic": False})
    assert game["wrappers"][0] == {f"{module}.AtariWrapper": {"terminal_on_life_loss": False, "clip_reward": False}}
    assert game["train_wrappers"] == [f"{module}.EpisodicLifeEnv", f"{module}.ClipRewardEnv"]


@pytest.mark.parametrize("shape", [(3,), (8, 6, 1), (2, 8, 6)])
def test_frames_are_stacked_as_sb3_stacks_them(shape):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

    def make():
        space, env = gym.spaces.Box(0, 255, shape, np.uint8, seed=0), gym.make("CartPole-v1")
        return gym.wrappers.TransformObservation(env, lambda _: space.sample(), space)

    ours, theirs = FrameStack(make(), 3), VecFrameStack(DummyVecEnv([make]), 3)
    assert ours.observation_space == theirs.observation_space
    np.testing.assert_array_equal(ours.reset()[0], theirs.reset()[0])
    for _ in range(4):
        np.testing.assert_array_equal(ours.step(0)[0], theirs.step([0])[0][0])


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | st.text(max_size=5)


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner), max_leaves=8))
def test_a_literal_is_read_as_python_reads_it(value):
    assert parse(f"dict(a={value!r})") == {"a": value}


@pytest.mark.parametrize(
    "text", ["f()", "a().b", "2**9", "dict(**a)", "{**a}", "[" * 999, "a" + ".b" * 9999, "\0"], ids=range(8)
)
def test_whatever_is_not_a_plain_value_is_refused(text):
    with pytest.raises(stepmark.InputError):
        parse(text)

"""What the built-in networks read, and features extractors."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from stable_baselines3.common.preprocessing import preprocess_obs

import benchmark_core as stepmark
from benchmark_core.policies.play import replay
from benchmark_core.policies.restore import find_run
from benchmark_core.store.folder import ResultsFolder
from benchmark_plugins.algorithms.common.actions import Actions
from benchmark_plugins.algorithms.common.observations import extractor_space

HERE = Path(__file__).parent
CHOICE = spaces.Discrete(3)
EXTRACTOR = """
    from torch import nn

    class Tiny(nn.Module):
        def __init__(self, observation_space, features_dim):
            super().__init__()
            self.features_dim = features_dim
            self.layers = nn.Sequential(nn.Conv2d(observation_space.shape[0], 2, 36), nn.Tanh())
            self.last = nn.Linear(10, features_dim)

        def forward(self, observations):
            return self.last(self.layers(observations).view(len(observations), -1))
"""


def picture(*shape, high=255):
    return spaces.Box(0, high, shape, np.uint8)


def read(learner, observations):
    return learner.models[0].read([frame[0] for frame in learner.framer(observations, None)]).values


def sample(space, count=4):
    batched = batch_space(space, count)
    batched.seed(0)
    return batched.sample()


@pytest.mark.parametrize("name", ["dqn", "ppo", "sac"])
def test_pictures_are_centred_on_the_runs_own_frames_which_stay_uint8(lab, echo, plugins, name):
    lab.train(echo(name, 64, game={"sight": "channels-last"}, **({} if name == "ppo" else {"learning_starts": 60})))
    learner = plugins[0].learner
    levels = learner.models[0].read.levels["0"]
    shares = levels.mean[0, 0] / 255  # of the three cues, each of which lights one channel
    assert shares.sum().item() == pytest.approx(1)
    assert shares.min() > 0.1
    assert 1 / levels.scale.item() == pytest.approx(255 * (shares * (1 - shares)).mean().sqrt().item(), rel=1e-4)
    assert learner.buffer.frames[0].dtype == torch.uint8


def test_without_centring_a_picture_is_only_divided_by_its_highest_value(lab, echo, plugins):
    lab.train(echo("ppo", 64, game={"sight": "channels-first"}, centre_pictures=False))
    pictures = sample(plugins[0].run.observation_space)
    torch.testing.assert_close(
        read(plugins[0].learner, pictures), [torch.tensor(pictures / 255).float()], check_device=False
    )


@pytest.mark.parametrize(("shape", "step"), [((40, 40, 1), 32 / 255), ((7, 7, 3), 32 / 8)])
def test_frames_that_never_differed_are_not_stretched_without_limit(build, shape, step):
    learner = build("dqn", picture(*shape), CHOICE)
    learner.models[0].read.levels["0"].centre(torch.full((5, *shape), 8, dtype=torch.uint8))
    assert read(learner, np.full((1, *shape), 9))[0].unique().tolist() == pytest.approx([step])


@pytest.mark.parametrize("space", [picture(7, 7, 3), picture(1, 3, 1, high=1), spaces.Box(0, 1, (10, 10, 4), bool)])
def test_a_grid_gets_the_small_cnn_unless_it_is_to_be_flat(build, space):
    for encoder, kernels in {"cnn": [(3, 3)], "flat": []}.items():
        learner = build("dqn", space, CHOICE, grid_encoder=encoder)
        layers = learner.models[0].policy.modules()
        assert [each.kernel_size for each in layers if isinstance(each, torch.nn.Conv2d)] == kernels
        assert learner.stack.call("act_on", learner.framer(sample(space), None)).shape == (1, 4, 1)


def test_bfloat16_gives_float32_outputs_and_nearly_the_same_gradient(build):
    space, gradients = picture(20, 20, 3), []
    for precision in ("float32", "bfloat16"):
        learner = build("dqn", space, CHOICE, precision=precision, image_encoder="simple", net_arch=[64, 64])
        (model,) = learner.models
        q = model.policy(model.read([torch.tensor(sample(space))]))
        assert q.dtype == torch.float32
        found = torch.autograd.grad(q.square().sum(), list(model.policy.parameters()))
        gradients.append(torch.cat([each.flatten() for each in found]))
    assert 0 < (gradients[0] - gradients[1]).norm() / gradients[0].norm() < 0.1


def test_continuous_actions_span_their_bounds_and_start_inside_a_space_that_lacks_some():
    largest = np.finfo(np.float32).max
    space = spaces.Box(np.float32([15, -np.inf, 15, -largest]), np.float32([25, np.inf, np.inf, largest]))
    actions = Actions(space, scaled=True).for_environment(torch.tensor([0.0, 0.5, -3]).repeat(4, 1).T)
    assert actions.tolist() == [[20, 0, 15, 0], [22.5, 0.5, 15.5, 0.5], [15, -3, 15, -3]]


@pytest.mark.parametrize(
    "space",
    [
        picture(36, 40, 3),
        picture(3, 36, 40),
        picture(4, 4, 4),
        picture(5, 4, 2, high=1),
        spaces.Box(-1, 1, (2, 3)),
        spaces.Dict(
            camera=picture(36, 36, 1), gear=CHOICE, dials=spaces.MultiDiscrete([2, 3]), on=spaces.MultiBinary(2)
        ),
    ],
    ids=str,
)
def test_an_extractor_is_given_what_sb3_would_give_it(build, space):
    class Env(gym.Env):
        def __init__(self):
            self.observation_space, self.action_space = space, CHOICE

    composite = isinstance(space, spaces.Dict)
    path = f"stable_baselines3.common.torch_layers.{'Combined' if composite else 'Flatten'}Extractor"
    policy = sb3.A2C("MultiInputPolicy" if composite else "MlpPolicy", Env(), device="cpu").policy
    observations = sample(space)
    expected = preprocess_obs(policy.obs_to_tensor(observations)[0], policy.observation_space)

    assert extractor_space(space) == policy.observation_space
    torch.testing.assert_close(read(build("ppo", space, CHOICE, features_extractor_class=path), observations), expected)


@pytest.mark.parametrize("name", ["dqn", "ppo", "sac"])
@pytest.mark.ci
def test_an_extractor_beside_the_suite_is_trained_saved_and_part_of_the_fingerprint(lab, echo, plugins, name):
    file = lab.write("nets.py", EXTRACTOR)
    params = {"features_extractor_class": "nets.Tiny", "features_extractor_kwargs": {"features_dim": 6}}
    suite = echo(name, 96, game={"sight": "channels-last"}, deterministic=False, **params)
    lab.train(suite)

    untrained = type(plugins[0])(plugins[0].params, plugins[0].run)
    before, after = (each.learner.models[0].policy.encoders[0].extractor.last.weight for each in (untrained, *plugins))
    assert before.shape == (6, 10)
    assert not torch.equal(before, after)
    (run,) = lab.sql("SELECT run_id, final_return FROM runs")
    assert stepmark.play(run["run_id"], lab.results).mean_return == run["final_return"]
    file.write_text(file.read_text().replace("Tanh", "ReLU"))
    lab.run(suite)
    assert lab.value("SELECT count(*) FROM all_runs") == 2


def test_an_extractors_arguments_without_its_class_are_refused(lab, echo):
    (problem,) = lab.problems(echo("ppo", 64, features_extractor_kwargs={"features_dim": 6}))
    assert "needs features_extractor_class" in problem


def test_policies_saved_by_release_0_1_0_give_their_stored_scores(lab):
    """That release trained them on games.py: on pictures, small grids and a Dict, with masks and continuous actions."""
    shutil.unpack_archive(HERE / "release-0.1.0.zip", lab.results)
    runs = lab.sql("SELECT run_id, final_return FROM runs")
    assert len(runs) == 7
    for run in runs:
        again = replay(find_run(ResultsFolder(lab.results), run["run_id"]), (HERE / "games.py",), None, None)
        assert again.mean_return == pytest.approx(run["final_return"], abs=1e-5)

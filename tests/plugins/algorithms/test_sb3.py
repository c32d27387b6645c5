"""The stable-baselines3 adapter, with the real learners."""

import inspect
from importlib import import_module

import gymnasium as gym
import numpy as np
import pytest
import torch

from benchmark_core import Run
from benchmark_core.training.trainer import Trainer
from benchmark_plugins.algorithms.network_params import NetworkParams
from benchmark_plugins.algorithms.sb3.declarations import SB3_ALGORITHMS
from benchmark_plugins.algorithms.sb3.vec_env import MeteredVecEnv

CARTPOLE = {"use": "gymnasium", "params": {"id": "CartPole-v1"}}
PENDULUM = {"use": "gymnasium", "params": {"id": "Pendulum-v1", "max_episode_steps": 20}}
OFF_POLICY = {"learning_starts": 20, "batch_size": 8}
ON_POLICY = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}
SMALL = {
    "sb3-ppo": (PENDULUM, ON_POLICY | {"use_sde": True, "n_envs": 2}),
    "sb3-a2c": (CARTPOLE, {}),
    "sb3-dqn": (CARTPOLE, OFF_POLICY | {"exploration_final_eps": 0.5}),
    "sb3-sac": (PENDULUM, OFF_POLICY | {"use_sde": True, "train_freq": 8}),
    "sb3-td3": (PENDULUM, OFF_POLICY | {"noise_type": "normal", "train_freq": 4}),
    "sb3-qrdqn": (CARTPOLE, OFF_POLICY | {"policy_kwargs": {"n_quantiles": 4}}),
    "sb3-maskable-ppo": ({"use": "gridworld", "params": {"action_mask": True, "time_limit": 9}}, ON_POLICY),
    "sb3-recurrent-ppo": (CARTPOLE, ON_POLICY | {"policy_kwargs": {"lstm_hidden_size": 8}}),
}


def suite(name, environment, params, steps, **evaluation):
    algorithms = {name: {"params": params}}
    evaluation = {"every": steps, "episodes": 2} | evaluation
    return {"steps": steps, "evaluation": evaluation, "environments": {"game": environment}, "algorithms": algorithms}


@pytest.fixture
def models(monkeypatch):
    """The SB3 model of each run trained in this process."""
    trained, write = [], Trainer.write
    monkeypatch.setattr(Trainer, "write", lambda self: trained.append(self.algorithm.adapter.model) or write(self))
    return trained


@pytest.mark.parametrize("plugin", SB3_ALGORITHMS, ids=lambda plugin: plugin.name)
def test_names_and_defaults_are_sb3s(plugin):
    theirs = inspect.signature(getattr(import_module(plugin.dependencies[0]), plugin.model)).parameters
    renamed = {"n_envs", "net_arch", "policy_kwargs", "noise_type", "noise_std", *NetworkParams.model_fields}
    ours = plugin.Params().model_dump(exclude=renamed)
    assert ours == {name: theirs[name].default for name in ours}


@pytest.mark.parametrize("name", SMALL)
def test_each_stops_at_the_budget_is_untouched_by_evaluation_and_reloads(lab, models, name):
    environment, params = SMALL[name]
    for every in (90, 13):
        lab.train(suite(name, environment, params | {"net_arch": [8]}, 90, every=every, deterministic=False))
    for rarely, often in zip(models[0].policy.parameters(), models[1].policy.parameters(), strict=True):
        assert torch.equal(rarely, often)
    run = lab.sql("SELECT run_id, steps, final_return FROM runs")[0]
    assert run["steps"] == models[1].num_timesteps == 90
    assert lab.replay(run["run_id"]).mean_return == run["final_return"]


def test_a_budget_below_one_rollout_is_kept_all_the_same(lab, models):
    lab.train(suite("sb3-ppo", CARTPOLE, {}, 100))
    assert lab.value("SELECT steps FROM runs") == models[0].num_timesteps == 100


def test_schedules_decay_over_the_budget_and_losses_are_logged(lab):
    params = ON_POLICY | {"learning_rate": {"start": 1e-3, "end": 0}}
    lab.train(suite("sb3-ppo", CARTPOLE, params, 64))
    rates = dict(lab.column("SELECT (step, value) FROM metrics WHERE name = 'learning_rate'"))
    assert rates == pytest.approx({16: 7.5e-4, 32: 5e-4, 48: 2.5e-4, 64: 0})
    assert "value_loss" in lab.column("SELECT name FROM metrics")


def test_ppo_learns(lab):
    lab.train(
        suite("sb3-ppo", {"use": "basic"}, {"n_envs": 8, "n_steps": 32, "learning_rate": 3e-3, "n_epochs": 4}, 3000)
    )
    assert lab.value("SELECT final_return FROM runs") == pytest.approx(0.96)


@pytest.mark.parametrize(
    ("name", "params", "value"),
    [
        ("sb3-dqn", {"train_freq": 1, "target_update_interval": 5}, lambda model, x: model.q_net(x).max()),
        ("sb3-a2c", {"n_steps": 1}, lambda model, x: model.policy.predict_values(x)),
        ("sb3-ppo", {"n_steps": 5, "batch_size": 5, "n_epochs": 4}, lambda model, x: model.policy.predict_values(x)),
        ("sb3-td3", {"tau": 0.5, "batch_size": 8}, lambda model, x: model.critic(x, model.actor(x))[0]),
    ],
)
def test_a_time_limit_is_not_a_terminal_state(lab, models, name, params, value):
    clock = {"use": "clock", "params": {"blind": True, "truncates": True, "continuous": name == "sb3-td3"}}
    lab.train(
        suite(name, clock, params | {"gamma": 0.9, "net_arch": [8], "learning_rate": {"start": 0.05, "end": 0}}, 600)
    )
    assert value(models[0], torch.zeros(1, 1, device=lab.device)).item() == pytest.approx(10, abs=0.5)


def test_replay_holds_no_transition_across_a_reset(lab, models):
    lab.train(suite("sb3-dqn", {"use": "clock", "params": {"lengths": [2]}}, {"n_envs": 3}, 30))
    buffer = models[0].replay_buffer
    np.testing.assert_array_equal(buffer.next_observations[:10], buffer.observations[:10] + 1)


def test_tiny_pictures_get_no_cnn(lab, models):
    source = lab.toys.read_text().replace("gym.spaces.Discrete(1)", "gym.spaces.Box(0, 255, (7, 7, 3), np.uint8)")
    source = source.replace("return 0, ", "return self.observation_space.low, ")
    plugins = {"plugins": [str(lab.write("tiny.py", source))]}
    lab.train(suite("sb3-ppo", {"use": "lottery"}, ON_POLICY, 20) | plugins)
    assert type(models[0].policy.features_extractor).__name__ == "FlattenExtractor"


def test_an_extractor_and_an_optimiser_can_be_named(lab, models):
    lab.write(
        "nets.py",
        """
        from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

        class First(BaseFeaturesExtractor):
            def forward(self, observations):
                return observations[:, : self.features_dim]
        """,
    )
    optimiser = {"optimizer_class": "torch.optim.SGD", "optimizer_kwargs": {"momentum": 0.5}}
    params = {"features_extractor_class": "nets.First", "features_extractor_kwargs": {"features_dim": 3}}
    lab.train(suite("sb3-ppo", CARTPOLE, ON_POLICY | params | {"policy_kwargs": optimiser}, 20))
    policy = models[0].policy
    assert policy.mlp_extractor.policy_net[0].in_features == 3
    assert (type(policy.optimizer), policy.optimizer.defaults["momentum"]) == (torch.optim.SGD, 0.5)


@pytest.mark.parametrize(("name", "params"), [("sb3-ppo", ON_POLICY), ("sb3-dqn", OFF_POLICY)])
def test_layer_norm_standardises_what_each_hidden_dense_layer_hands_its_activation(lab, models, name, params):
    game = {"use": "gridworld", "params": {"time_limit": 2}}
    lab.train(suite(name, game, params | {"layer_norm": True, "net_arch": [8]}, 4))
    policy, means = models[0].policy, []
    for layer in policy.modules():
        if isinstance(layer, torch.nn.ReLU | torch.nn.Tanh):
            layer.register_forward_pre_hook(lambda _, x: means.append(x[0].mean().item()) if x[0].dim() == 2 else None)
    policy.predict(np.ones((64, 84, 3), np.uint8))
    assert means == pytest.approx([0, 0], abs=1e-6)  # the CNN's dense layer, and that of net_arch


def test_her_relabels_goals_with_the_environments_own_reward(lab, models):
    lab.write(
        "flips.py",
        """
        import gymnasium as gym

        gym.register("Flips-v0", "stable_baselines3.common.envs:BitFlippingEnv", kwargs={"n_bits": 6})
        """,
    )
    her = {"replay_buffer_class": "stable_baselines3.HerReplayBuffer", "replay_buffer_kwargs": {"n_sampled_goal": 9}}
    lab.train(suite("sb3-dqn", {"use": "gymnasium", "params": {"id": "flips:Flips-v0"}}, OFF_POLICY | her, 90))
    batch = models[0].replay_buffer.sample(200)
    reached = (batch.next_observations["achieved_goal"] == batch.next_observations["desired_goal"]).all(1)
    assert reached.sum() > 40
    assert torch.equal(batch.rewards[:, 0], reached.float() - 1)


def test_on_an_apple_gpu_sb3_is_given_no_float64():
    wide = gym.spaces.Box(-1, 1, (2,), np.float64)
    space = gym.spaces.Dict(position=wide, room=gym.spaces.Discrete(3))
    envs = {each: MeteredVecEnv(Run(space, wide, 1, False, 0, each, print, print), 1) for each in ("cpu", "mps")}
    assert envs["cpu"].observation_space == space
    assert envs["mps"].observation_space["position"].dtype == np.float32
    assert envs["mps"].narrowed(space.sample()) in envs["mps"].observation_space

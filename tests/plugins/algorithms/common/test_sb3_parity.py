"""From the same weights, batch and settings, our update is stable-baselines3's."""

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from torch import nn

from benchmark_plugins.algorithms.common.buffer import Transitions

VECTOR, PIXELS = spaces.Box(-2, 2, (5,)), spaces.Box(0, 255, (3, 44, 52), np.uint8)
BATCH, UPDATES = 16, 4  # Adam's first step is the gradient's sign; later ones show its size, and are replayed

pytestmark = pytest.mark.parametrize("eager", [False, True], ids=["traced", "eager"])


class Spaces(gym.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space


def peer(model, observation_space, action_space, policy_kwargs, **settings):
    policy = "CnnPolicy" if observation_space is PIXELS else "MlpPolicy"
    env = Spaces(observation_space, action_space)
    theirs = model(policy, env, seed=0, device="cpu", policy_kwargs=policy_kwargs, **settings)
    theirs.set_logger(Logger(None, []))
    return theirs


def in_our_layout(modules, of=lambda parameter: parameter):
    """Their arrays, in our order. We flatten an image with its channels last."""
    arrays, channels = [], None
    for layer in (layer for module in modules for layer in module.modules()):
        if isinstance(layer, nn.Conv2d):
            arrays += [of(layer.weight), of(layer.bias)]
            channels = layer.out_channels
        elif isinstance(layer, nn.Linear):
            arrays += [of(layer.weight).unflatten(1, (channels or 1, -1)).mT.flatten(1), of(layer.bias)]
            channels = None
    return [array.detach() for array in arrays]


def weights(learner, *networks):
    named = list(learner.models[0].named_parameters())
    return [each.detach() for network in networks for name, each in named if name.partition(".")[0] == network]


def copy_in(ours, arrays):
    for own, array in zip(ours, arrays, strict=True):
        own.copy_(array)


def assert_same(ours, arrays, rtol=0):
    torch.testing.assert_close(ours, arrays, rtol=rtol, atol=2e-6)


def gradient(parameter):
    return parameter.grad


def draw(space, count):
    return np.array([space.sample() for _ in range(count)])


def replayed(ours, theirs, observation_space, action_space):
    """One batch, which their buffer will hand out, in our form."""
    observation_space.seed(0), action_space.seed(0)
    now, after, actions = draw(observation_space, BATCH), draw(observation_space, BATCH), draw(action_space, BATCH)
    actions, rewards = torch.tensor(actions).view(BATCH, -1), 3 * torch.randn(BATCH, 1)
    dones = (torch.arange(BATCH)[:, None] % 4 == 0).float()
    batch = ReplayBufferSamples(torch.tensor(now), actions, torch.tensor(after), dones, rewards)
    theirs.replay_buffer.sample = lambda *_, **__: batch
    frames = [ours.framer(each, None) for each in (now, after)]
    return Transitions(frames[0], actions[None], rewards.T, theirs.gamma * (1 - dones.T), frames[1])


@pytest.mark.parametrize(
    ("observation_space", "net_arch"), [(VECTOR, [32, 16]), (PIXELS, [])], ids=["vector", "pixels"]
)
def test_dqn_updates_as_sb3_does(build, gradients, eager, observation_space, net_arch):
    settings = {"learning_rate": 1e-3, "gamma": 0.9, "max_grad_norm": 0.2, "buffer_size": 1}
    actions, policy = spaces.Discrete(4), {"net_arch": net_arch, "optimizer_kwargs": {"eps": 1e-5}}
    ours = build("dqn", observation_space, actions, debug=eager, net_arch=net_arch, adam_epsilon=1e-5, **settings)
    theirs = peer(sb3.DQN, observation_space, actions, policy, **settings)
    with torch.no_grad():
        for parameter in theirs.q_net_target.parameters():
            parameter.mul_(1.5)
    copy_in(weights(ours, "policy"), in_our_layout([theirs.q_net]))
    copy_in(weights(ours, "target"), in_our_layout([theirs.q_net_target]))
    batch = replayed(ours, theirs, observation_space, actions)

    for _ in range(UPDATES):
        loss = ours.update(batch)["loss"]
        theirs.train(1, BATCH)
        assert loss.item() == pytest.approx(theirs.logger.name_to_value["train/loss"], rel=1e-5)
        if eager:
            assert_same(gradients(ours.models[0], "policy"), in_our_layout([theirs.q_net], gradient), rtol=1e-3)
        assert_same(weights(ours, "policy"), in_our_layout([theirs.q_net]))


@pytest.mark.parametrize(
    ("observation_space", "action_space", "shared"),
    [
        (VECTOR, spaces.Discrete(3), True),
        (VECTOR, spaces.MultiDiscrete([2, 4]), True),
        (VECTOR, spaces.Box(-1, 1, (2,)), True),
        (PIXELS, spaces.Discrete(3), True),
        (PIXELS, spaces.Discrete(3), False),
    ],
    ids=["discrete", "branches", "continuous", "pixels", "two-encoders"],
)
def test_ppo_assesses_a_rollout_and_updates_as_sb3_does(
    build, gradients, eager, observation_space, action_space, shared
):
    settings = {"n_steps": BATCH, "batch_size": BATCH, "n_epochs": UPDATES, "learning_rate": 1e-3, "gamma": 0.9}
    settings |= {"gae_lambda": 0.8, "ent_coef": 0.1, "clip_range": 0.01, "clip_range_vf": 0.05}
    policy = {"net_arch": [16, 8], "share_features_extractor": shared}
    own = {"n_envs": 1, "activation_fn": "tanh", "centre_pictures": False, "scale_rewards": False}
    ours = build("ppo", observation_space, action_space, debug=eager, **own, **policy, **settings)
    theirs = peer(sb3.PPO, observation_space, action_space, policy, **settings)
    net = theirs.policy
    encoders = [net.pi_features_extractor, *([] if shared else [net.vf_features_extractor])]
    modules = [*encoders, net.mlp_extractor.policy_net, net.action_net, net.mlp_extractor.value_net, net.value_net]

    def arrays(of=lambda parameter: parameter):
        return in_our_layout(modules, of) + ([of(net.log_std).detach()] if hasattr(net, "log_std") else [])

    copy_in(weights(ours, "policy", "log_std"), arrays())

    observation_space.seed(0)
    observations, rewards = draw(observation_space, BATCH + 1), np.random.default_rng(0).normal(size=(BATCH, 1))
    ended = np.arange(BATCH)[:, None] % 6 == 5

    class Recording:
        def reset(self):
            return observations[:1], {}

        def action_masks(self):
            return None

        def step(self, actions):
            t = ours.steps
            if t == BATCH:
                raise StopIteration
            return observations[t + 1 : t + 2], rewards[t], ended[t], np.zeros(1, bool), {}

    taken, step = [], ours.step
    ours.step = lambda actions: (taken.append(actions[0]), step(actions))
    ours.start(Recording(), BATCH)
    with pytest.raises(StopIteration):
        ours.learn()

    with torch.no_grad():
        for t, action in enumerate(taken[:BATCH]):
            action = action - torch.tensor([0, 2]) if isinstance(action_space, spaces.MultiDiscrete) else action
            now = observations[t : t + 1]
            value, log_p, _ = net.evaluate_actions(torch.tensor(now), action.view(1, *action_space.shape))
            theirs.rollout_buffer.add(now, action.numpy(), rewards[t], ended[t - 1] & (t > 0), value, log_p)
        last_value = net.predict_values(torch.tensor(observations[-1:]))
    theirs.rollout_buffer.compute_returns_and_advantage(last_value, ended[-1])
    theirs.train()

    assert 0 < theirs.logger.name_to_value["train/clip_fraction"] < 1
    if eager:
        networks = ["policy", "log_std"] if hasattr(net, "log_std") else ["policy"]
        assert_same(
            [each for name in networks for each in gradients(ours.models[0], name)], arrays(gradient), rtol=1e-3
        )
    assert_same(weights(ours, "policy", "log_std"), arrays())


@pytest.mark.parametrize("ent_coef", ["auto_0.5", 0.2])
def test_continuous_sac_updates_as_sb3_does(build, gradients, eager, monkeypatch, ent_coef):
    settings = {"learning_rate": 1e-3, "gamma": 0.9, "tau": 0.1, "ent_coef": ent_coef, "buffer_size": 1}
    actions = spaces.Box(-1, 1, (2,))
    ours = build("sac", VECTOR, actions, debug=eager, net_arch=[32, 16], **settings)
    theirs = peer(sb3.SAC, VECTOR, actions, {"net_arch": [32, 16]}, **settings)

    def actor(of=lambda parameter: parameter):
        mean, log_std = (in_our_layout([layer], of) for layer in (theirs.actor.mu, theirs.actor.log_std))
        last = [torch.cat([mean[0], log_std[0]]), torch.cat([mean[1], log_std[1]])]
        return in_our_layout([theirs.actor.latent_pi], of) + last

    copy_in(weights(ours, "policy"), actor())
    copy_in(weights(ours, "critic"), in_our_layout([theirs.critic]))
    copy_in(weights(ours, "target"), in_our_layout([theirs.critic_target]))
    batch = replayed(ours, theirs, VECTOR, actions)
    our_noise, their_noise = [], []
    ours.streams.normal = lambda *shape: our_noise.pop(0)[None]
    monkeypatch.setattr(torch.distributions.Normal, "rsample", lambda self: self.loc + self.scale * their_noise.pop())

    for _ in range(UPDATES):
        our_noise += list(torch.randn(2, BATCH, 2))  # we draw for the next observations first, and they do last
        their_noise += our_noise
        metrics = ours.update(batch)
        theirs.train(1, BATCH)
        for name in ("critic_loss", "actor_loss", "ent_coef"):
            assert metrics[name].item() == pytest.approx(theirs.logger.name_to_value[f"train/{name}"], rel=1e-5)
        if eager:
            assert_same(gradients(ours.models[0], "policy"), actor(gradient), rtol=1e-3)
        assert_same(weights(ours, "policy"), actor())
        assert_same(weights(ours, "critic"), in_our_layout([theirs.critic]))
        assert_same(weights(ours, "target"), in_our_layout([theirs.critic_target]))

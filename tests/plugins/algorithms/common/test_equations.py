"""What stable-baselines3 has no counterpart of, on cases small enough to work by hand."""

from math import exp, log

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from benchmark_plugins.algorithms.common.actions import Categorical
from benchmark_plugins.algorithms.common.buffer import Transitions
from benchmark_plugins.algorithms.common.rewards import RewardScale
from benchmark_plugins.algorithms.common.streams import Streams
from benchmark_plugins.algorithms.ppo.advantages import advantages, episode_ages

STATES = spaces.Discrete(2)


def set_tables(learner, network, *tables):
    """With no hidden layer, a head is a table of [state][output]."""
    (model,) = learner.models
    model.row(network).values.zero_()
    for (layer,), table in zip(getattr(model, network).heads, tables, strict=True):
        layer.weight.detach().copy_(torch.tensor(table).T)


def from_0_to_1(learner, action, reward, discount, masks=(None, None)):
    now, after = (learner.framer(np.array([s]), mask and np.array([mask])) for s, mask in enumerate(masks))
    return Transitions(now, torch.tensor([[action]]), torch.tensor([[reward]]), torch.tensor([[discount]]), after)


def test_discrete_sac_matches_a_case_worked_by_hand(build, gradients):
    sac = build(
        "sac",
        STATES,
        spaces.Discrete(2),
        net_arch=[],
        ent_coef="auto_0.5",
        learning_rate=0.1,
        tau=0.5,
        target_entropy_ratio=0.2,
    )
    set_tables(sac, "policy", [[0, 0], [0, log(3)]])  # π(s) = ½, ½ and π(s′) = ¼, ¾
    set_tables(sac, "critic", [[1, 4], [0, 0]], [[3, 2], [0, 0]])  # the lower Q(s) is 1, 2
    set_tables(sac, "target", [[0, 0], [4, 1]], [[0, 0], [2, 3]])  # the lower Q(s′) is 2, 1

    metrics = sac.update(from_0_to_1(sac, [0], reward=1.0, discount=0.9))

    (model,) = sac.models
    # H(s′) = ¼·ln 4 + ¾·ln ⁴⁄₃ = 0.562335, V(s′) = ¼·2 + ¾·1 + ½·H = 1.531168, y = 1 + 0.9·V = 2.378051
    assert metrics["critic_loss"].item() == pytest.approx(1.142922)  # ½·((1 − y)² + (3 − y)²)
    assert metrics["actor_loss"].item() == pytest.approx(-1.846574)  # −(½·1 + ½·2 + ½·ln 2)
    first, second = (bias.tolist() for bias in gradients(model, "critic")[1::2])
    assert first + second == pytest.approx([-1.378051, 0, 0.621949, 0], abs=1e-6)  # Q − y
    assert gradients(model, "policy")[1].tolist() == pytest.approx([0.25, -0.25])  # π·(mean Q − Q)
    assert gradients(model, "log_alpha")[0].item() == pytest.approx(0.554518)  # ln 2 − 0.2·ln 2
    assert model.alpha.item() == pytest.approx(0.5 * exp(-0.1))  # Adam's first step is its rate
    assert model.target.heads[0][0].weight[0].tolist() == pytest.approx([0.55, 2])  # halfway to 1.1 and 0


def test_discrete_sac_leaves_forbidden_actions_out_of_values_and_entropies(build, gradients):
    sac = build(
        "sac", STATES, spaces.Discrete(3), net_arch=[], batch_size=1, ent_coef="auto_1", target_entropy_ratio=0.2
    )
    set_tables(sac, "policy", [[0, 0, 9], [9, 0, 9]])
    set_tables(sac, "critic", *[[[0, 0, 50], [0, 0, 0]]] * 2)
    set_tables(sac, "target", *[[[0, 0, 0], [50, 2, 50]]] * 2)
    metrics = sac.update(from_0_to_1(sac, [0], 0.0, 1.0, masks=([True, True, False], [False, True, False])))
    assert metrics["critic_loss"].item() == pytest.approx(2**2)
    assert metrics["actor_loss"].item() == pytest.approx(-log(2))
    assert gradients(sac.models[0], "log_alpha")[0].item() == pytest.approx(0.8 * log(2))


@pytest.mark.parametrize(("mask", "entropy"), [(None, log(2) - log(3)), ([True, True, False], 0)])
def test_relative_entropy_is_counted_from_a_uniform_choice_among_the_allowed_actions(build, mask, entropy):
    sac = build("sac", STATES, spaces.Discrete(3), net_arch=[], batch_size=1, ent_coef=1, relative_entropy=True)
    set_tables(sac, "policy", [[0, 0, 0], [0, 0, -99]])
    set_tables(sac, "critic", *[[[0] * 3] * 2] * 2)
    set_tables(sac, "target", *[[[0] * 3] * 2] * 2)
    loss = sac.update(from_0_to_1(sac, [0], 1.0, 1.0, masks=(mask, mask)))["critic_loss"]
    assert loss.item() == pytest.approx((1 + entropy) ** 2)


def test_sac_is_blind_to_how_a_critic_splits_a_constant_between_branches(build):
    sac = build("sac", STATES, spaces.MultiDiscrete([2, 2]), net_arch=[], batch_size=1, ent_coef=0)
    set_tables(sac, "policy", [[0] * 4] * 2)
    set_tables(sac, "critic", *[[[0] * 4] * 2] * 2)
    set_tables(sac, "target", [[0] * 4, [1, 3, 0, 2]], [[0] * 4, [11, 13, -10, -8]])  # the same Q, with a mean of 3
    assert sac.update(from_0_to_1(sac, [0, 2], 0.0, 1.0))["critic_loss"].item() == pytest.approx(3**2)


@pytest.mark.parametrize(
    ("options", "next_mask", "loss"),
    [
        ({"loss": "squared"}, None, (1 + 0.5 * 8 - 2) ** 2),
        ({"loss": "huber"}, None, (1 + 0.5 * 8 - 2) - 0.5),
        ({"loss": "squared"}, [True, True, False], (1 + 0.5 * 6 - 2) ** 2),
        ({"loss": "squared", "double": True}, None, (1 + 0.5 * 4 - 2) ** 2),
        ({"loss": "squared", "double": True}, [False, True, True], (1 + 0.5 * 6 - 2) ** 2),
    ],
)
def test_dqn_targets_follow_their_equations(build, options, next_mask, loss):
    dqn = build("dqn", STATES, spaces.Discrete(3), net_arch=[], **options)
    set_tables(dqn, "policy", [[0, 2, 0], [3, 2, 1]])
    set_tables(dqn, "target", [[0, 0, 0], [4, 6, 8]])
    assert dqn.update(from_0_to_1(dqn, [1], 1.0, 0.5, (None, next_mask)))["loss"].item() == pytest.approx(loss)


def test_dueling_q_is_the_value_plus_centred_advantages(build):
    dqn = build("dqn", STATES, spaces.Discrete(3), net_arch=[], dueling=True)
    set_tables(dqn, "policy", [[1, 2, 6], [0, 0, 0]], [[10], [0]])
    (model,) = dqn.models
    assert model.policy(model.read([torch.tensor([[0]])])).tolist() == [[8, 9, 13]]


@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans()), min_size=1, max_size=20), st.integers(0, 9))
def test_advantages_and_ages_match_their_definitions(steps, age):
    errors, stops = (np.array(column)[:, None] for column in zip(*steps, strict=True))
    found, ages = advantages(errors.astype(np.float32), stops, 0.5), episode_ages(stops, np.array([age]))
    for t in range(len(steps)):
        end = next((k for k in range(t, len(steps)) if stops[k]), len(steps) - 1)
        assert found[t] == pytest.approx(sum(0.5 ** (k - t) * errors[k] for k in range(t, end + 1)), abs=1e-5)
        age = 0 if stops[t] else age + 1
        assert ages[t] == age


@given(st.integers(0, 99), st.sampled_from([1e-3, 1, 1e4]))
def test_the_scale_of_rewards_is_the_deviation_of_a_seeds_own_discounted_returns(seed, size):
    rng, scale = np.random.default_rng(seed), RewardScale(seeds=2, copies=3, gamma=0.5)
    rewards, ended = rng.normal(size=(10, 6)) * [1, 1, 1, 9, 9, 9], rng.random((10, 6)) < 0.2
    returns = rewards.copy()
    for t in range(1, 10):
        returns[t] += 0.5 * returns[t - 1] * ~ended[t - 1]
    for step in zip(size * rewards, ended, strict=True):
        scale.add(*step)
    assert scale.deviations() == pytest.approx([size * returns[:, :3].std(), size * returns[:, 3:].std()], rel=1e-5)


def test_a_time_horizon_cuts_advantages_within_episodes_and_across_rollouts(lab, echo, monkeypatch):
    cuts = []

    def recording(errors, stops, decay):
        cuts.extend(stops[:, 0].tolist())
        return advantages(errors, stops, decay)

    monkeypatch.setattr("benchmark_plugins.algorithms.ppo.learner.advantages", recording)
    lab.train(echo("ppo", 16, game={"length": 7}, n_envs=1, n_steps=4, time_horizon=3))
    assert (np.flatnonzero(cuts) + 1).tolist() == [3, 6, 7, 10, 13, 14]


def test_samples_follow_the_probabilities_of_each_branch():
    logits = torch.tensor([1.0, 2, 1, 5, 3]).log().expand(20_000, 5)
    policy = Categorical(logits, [2, 3], torch.tensor([True, True, True, False, True]))
    counts = policy.sample(Streams([np.random.default_rng(0)], "cpu").gumbel(20_000, 5)[0]).flatten().bincount()
    assert (counts / 20_000).tolist() == pytest.approx([1 / 3, 2 / 3, 1 / 4, 0, 3 / 4], abs=0.01)

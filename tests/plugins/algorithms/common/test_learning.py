"""Each learner learns, with each kind of observation and action. In games.py, a perfect step pays 1."""

import numpy as np
import pytest
import torch

LEARNERS = ["dqn", "ppo", "sac"]
SIGHTS = ["vector", "discrete", "multi-discrete", "channels-last", "channels-first", "dict", "codes", "bits", "flags"]


def final_return(lab):
    return lab.value("SELECT min(final_return) FROM runs")


@pytest.mark.parametrize("sight", SIGHTS)
@pytest.mark.parametrize("name", LEARNERS)
def test_learns_from_each_kind_of_observation(lab, echo, name, sight):
    warm = {"ent_coef": "auto_0.5"} if name == "sac" else {}  # a cold actor can lock into an early choice
    lab.train(echo(name, (2560 if sight == "flags" else 1280) if name == "ppo" else 640, game={"sight": sight}, **warm))
    assert final_return(lab) == 1


@pytest.mark.parametrize("answer", ["branches", "binary", "continuous", "far"])
@pytest.mark.parametrize("name", ["ppo", "sac"])
def test_learns_each_kind_of_action(lab, echo, name, answer):
    is_box = answer in ("continuous", "far")
    lab.train(echo(name, 2560 if is_box else 960, seeds=2, game={"answer": answer}))
    assert final_return(lab) > (0.85 if is_box else 0.99)


def test_ppo_and_random_take_continuous_and_discrete_actions_together(lab, echo):
    """A third of the time the mask forbids the choice that pays, which costs at least half of the point."""
    suite = echo("ppo", 2560, seeds=2, game={"answer": "mixed", "masked": True})
    lab.train(suite | {"algorithms": suite["algorithms"] | {"random": {}}})
    random, ppo = lab.column("SELECT min(final_return) FROM runs GROUP BY algorithm ORDER BY algorithm DESC")
    assert 0 < random < 0.4
    assert ppo > 0.65


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("dqn", {"double": False, "dueling": False, "n_steps": 2, "loss": "squared", "target_update_unit": "episodes"}),
        ("ppo", {"time_horizon": 2, "share_features_extractor": False, "activation_fn": "silu"}),
        ("sac", {"train_freq": 2, "gradient_steps": 2, "ent_coef": 0.01, "target_entropy": 0.3}),
    ],
)
def test_learns_from_pixels_in_bfloat16_with_its_options(lab, echo, name, options):
    lab.train(echo(name, 960, game={"sight": "channels-last", "length": 3}, precision="bfloat16", **options))
    assert final_return(lab) == 3


@pytest.mark.parametrize(
    ("name", "answer"), [*((name, "discrete") for name in LEARNERS), ("ppo", "branches"), ("sac", "branches")]
)
def test_never_takes_a_forbidden_action(lab, echo, name, answer):
    """The game raises on one: in the warm-up, in training or in a stochastic evaluation."""
    game = {"answer": answer, "masked": True, "length": 3, "truncates": True}
    lab.train(echo(name, 1280 if name == "ppo" else 640, seeds=2, game=game, deterministic=False))
    assert lab.value("SELECT count(*) FROM runs WHERE status = 'completed' AND final_return > 1.5") == 2


@pytest.mark.parametrize(("truncates", "value"), [(True, 10), (False, 1 / (1 - 0.9 * 0.8))])
@pytest.mark.parametrize(("name", "continuous"), [("dqn", False), ("ppo", False), ("sac", False), ("sac", True)])
def test_a_time_limit_is_not_a_terminal_state(lab, plugins, name, continuous, truncates, value):
    """One state, reward 1, γ 0.9, and episodes of five steps."""
    replay = {"learning_starts": 50, "train_freq": 1, "n_steps": 1, "tau": 1}
    params = {
        "dqn": replay | {"target_update_interval": 1, "loss": "squared"},
        "ppo": {"n_steps": 5, "n_epochs": 1, "gae_lambda": 0, "max_grad_norm": None},
        "sac": replay | {"ent_coef": 0},
    }[name] | {
        "gamma": 0.9,
        "n_envs": 1,
        "net_arch": [],
        "weight_decay": 0,
        "scale_rewards": False,
        "learning_rate": {"start": 0.2, "end": 0},
    }
    clock = {"params": {"blind": True, "truncates": truncates, "continuous": continuous}}
    steps = 2000 if name == "ppo" else 500
    suite = {"steps": steps, "evaluation": {"every": steps, "episodes": 1}, "environments": {"clock": clock}}
    lab.train(suite | {"algorithms": {name: {"params": params}}})

    learner = plugins[0].learner
    (model,) = learner.models
    observations = model.read([frame[0] for frame in learner.frames])
    if name == "sac":
        learnt = model.expectations(observations, model.target, torch.zeros(1, 1, device=learner.device))[0]
    else:
        learnt = model.policy(observations)[1] if name == "ppo" else model.policy(observations).max()
    assert learnt.item() == pytest.approx(value, rel=0.1)


@pytest.mark.parametrize(
    ("name", "params", "updates", "losses"),
    [
        ("dqn", {"train_freq": 2}, (320 - 32) // 8, {"loss", "q"}),
        ("dqn", {"gradient_steps": -1}, 320 - 32, {"loss", "q"}),
        ("ppo", {"batch_size": 48}, 5 * 4 * 2, {"policy_loss", "value_loss", "entropy", "approx_kl"}),
        ("sac", {"gradient_steps": 2}, (320 - 32) // 2, {"critic_loss", "actor_loss", "entropy", "ent_coef"}),
    ],
)
def test_makes_every_update_that_its_settings_ask_for_and_logs_its_losses(lab, echo, name, params, updates, losses):
    lab.train(echo(name, 320, seeds=2, **params))
    assert lab.column("SELECT max(value) FROM metrics WHERE name = 'n_updates' GROUP BY seed") == [updates] * 2
    assert set(lab.column("SELECT name FROM metrics")) == losses | {"n_updates"}


@pytest.mark.parametrize("name", LEARNERS)
def test_the_size_of_rewards_changes_nothing(lab, echo, plugins, name):
    for pay in (1 / 1024, 1024):  # powers of two, which round nothing
        lab.train(echo(name, 128, game={"length": 3, "pay": pay}))
    assert torch.equal(*(plugin.learner.stack.tensors["rows.policy.values"] for plugin in plugins))


def test_dqn_explores_along_its_schedule(lab, echo):
    """Once it knows the game, it errs on two of every three random actions."""
    schedule = {"exploration_fraction": 0.5, "exploration_final_eps": 0.3}
    lab.train(echo("dqn", 8000, n_envs=40, **schedule))
    errors = lab.column(
        "SELECT avg((episode_return < 1)::INT) FROM episodes GROUP BY (step - 1) // 2000 ORDER BY min(step)"
    )
    assert errors[1:] == pytest.approx(np.array([0.475, 0.3, 0.3]) * 2 / 3, abs=0.03)

"""Whole runs through the plugin: learning, counting, evaluating and repeating."""

import re
import shutil

import pytest

import benchmark_core as stepmark

SMALL = {"n_envs": 9, "net_arch": [32]}


def areas(lab, player="training-0"):
    """The decisions that a stand-in counted for each of its agents, and how many of them were moves."""
    (log,) = lab.results.glob(f"records/*/{player}.log")
    return [(int(a), int(b)) for a, b in re.findall(r"Area \d+: (\d+) decisions, (\d+) moves", log.read_text())]


@pytest.mark.parametrize(
    ("algorithm", "params", "steps"),
    [
        ("q-learning", {"exploration_fraction": 0.8}, 800),
        ("dqn", SMALL | {"train_freq": 1, "learning_starts": 200, "exploration_fraction": 0.6, "gamma": 0.8}, 2700),
        ("ppo", SMALL | {"n_steps": 32, "batch_size": 96, "learning_rate": 3e-3}, 2700),
        ("sac", SMALL | {"train_freq": 1, "learning_starts": 500, "learning_rate": 3e-3}, 2700),
        ("sb3-ppo", {"n_envs": 9, "n_steps": 32, "batch_size": 96, "gamma": 0.8, "learning_rate": 3e-3}, 4500),
    ],
)
def test_learners_learn_and_are_charged_the_decisions_of_the_agents_they_drive(
    lab, stand_in, suite, algorithm, params, steps
):
    small_board = stand_in("--areas 9 --observation vector", environment_parameters={"size": 2})
    lab.train(suite(small_board, {algorithm: {"params": params}}, steps, episodes=18))
    before, after = lab.column("SELECT mean_return FROM evaluations ORDER BY step")
    assert before < 0.5 < 0.95 < after
    driven = [decisions for decisions, moves in areas(lab) if moves]
    assert len(driven) == params.get("n_envs", 1)
    assert lab.value("SELECT steps FROM runs") == sum(driven) == steps


def test_continuous_actions_are_learnt(lab, puppet, suite):
    params = {"n_envs": 4, "net_arch": [32], "learning_starts": 100, "learning_rate": 1e-2, "train_freq": 1}
    lab.train(suite(puppet("targets"), {"sac": {"params": params}}, 1200, episodes=20))
    before, after = lab.column("SELECT mean_return FROM evaluations ORDER BY step")
    assert before < -0.3 < -0.15 < after


def test_copies_beyond_one_players_agents_get_further_players_seeded_apart(lab, stand_in, suite):
    algorithms = {"ppo": {"params": {"n_envs": 5, "n_steps": 8}}}
    lab.train(suite(stand_in("--areas 3 --observation vector"), algorithms, 503))
    counts = areas(lab, "training-0") + areas(lab, "training-1")
    assert [decisions for decisions, moves in counts if moves] == [100] * 5
    assert lab.value("SELECT steps FROM runs") == 500
    assert len({log.read_text().splitlines()[0] for log in lab.results.glob("records/*/*-?.log")}) == 3
    ours = lab.column("SELECT round(episode_return, 4) FROM episodes")
    players = lab.column("SELECT round(value, 4) FROM metrics WHERE name = 'Stand-in/Episode Return'")
    assert sorted([*ours, -1.0]) == sorted(players)  # the idle agent's one episode runs into the time limit


def test_evaluation_plays_exactly_its_episodes_and_favours_no_short_ones(lab, puppet, suite):
    lab.train(suite(puppet("short_and_long"), steps=1, episodes=101))
    returns = lab.value("SELECT returns FROM evaluations WHERE step = 1")
    assert len(returns) == 101
    assert set(returns) == {1, 30}
    assert 35 < returns.count(30) < 66


def test_wrappers_apply_to_training_and_evaluation(lab, stand_in, suite):
    limit = [{"TimeLimit": {"max_episode_steps": 2}}]
    lab.train(
        suite(
            stand_in("--game basic --areas 9"),
            {"ppo": {"params": {"n_envs": 2, "n_steps": 4}}},
            40,
            episodes=3,
            wrappers=limit,
        )
    )
    assert lab.column("SELECT length FROM episodes") == [2] * 20
    assert lab.value("SELECT returns FROM evaluations WHERE step = 40") == pytest.approx([-0.02] * 3)


@pytest.mark.slow
def test_runs_at_once_give_the_numbers_of_runs_in_turn_however_often_evaluated(lab, stand_in, suite):
    def results():
        episodes = lab.sql("SELECT * EXCLUDE (run_id) FROM episodes ORDER BY ALL")
        return episodes, lab.column("SELECT returns FROM evaluations WHERE step = 300 ORDER BY seed")

    game = stand_in("--areas 3 --observation vector")
    assert lab.run(suite(game, ["q-learning"], 300, episodes=7) | {"seeds": 2}, jobs=2).completed == 2
    together = results()
    lab.train(suite(game, ["q-learning"], 300, episodes=7, every=150) | {"seeds": 2})
    assert results() == together
    assert together[1][0] != together[1][1]
    assert lab.replay(lab.value("SELECT run_id FROM runs WHERE seed = 1")).returns == together[1][1]


@pytest.mark.slow
def test_a_run_follows_its_builds_files_and_not_their_place(lab, puppet, suite, monkeypatch):
    plan, moved = lab.suite(suite(puppet("targets"))), lab.folder / "elsewhere"
    assert stepmark.run(plan, lab.results).completed == 1
    assert not [file for file in lab.results.glob("records/*/*/run.json") if str(lab.folder) in file.read_text()]
    moved.mkdir()
    for name in ("builds", "suite.yaml"):
        shutil.move(name, moved)
    assert stepmark.run(moved / "suite.yaml", lab.results).trained == 0
    lab.write("elsewhere/builds/Puppet_Data/level0", "a new scene")
    assert stepmark.run(moved / "suite.yaml", lab.results).trained == 1

    monkeypatch.setattr("platformdirs.user_state_path", lambda name: lab.folder / "a stranger's")
    with pytest.raises(stepmark.InputError, match="launches only what you have trained on this machine"):
        lab.replay(lab.value("SELECT run_id FROM runs"))

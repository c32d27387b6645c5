"""Whole runs through the plugin: learning, counting, evaluating and repeating."""

import re
import shutil

import pytest

import benchmark_core as stepmark
from benchmark_core.training import resuming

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


@pytest.mark.parametrize(
    ("actions", "algorithm", "params", "steps"),
    [
        ("--continuous 1", "sac", {"learning_starts": 100, "train_freq": 1}, 1800),
        ("--continuous 1 --branches 4", "ppo", {"n_steps": 16, "batch_size": 72}, 3600),
    ],
)
def test_continuous_actions_are_learnt_alone_or_with_discrete_ones(
    lab, stand_in, suite, actions, algorithm, params, steps
):
    algorithms = {algorithm: {"params": SMALL | params | {"learning_rate": 1e-2}}}
    lab.train(suite(stand_in(f"--game targets --areas 9 {actions}"), algorithms, steps, episodes=45))
    before, after = lab.column("SELECT mean_return FROM evaluations ORDER BY step")
    assert before < 0.65 < 0.85 < after


def test_agents_that_come_and_go_at_their_own_pace_are_driven_one_in_each_player(lab, stand_in, suite, rightward):
    scene = stand_in("--game basic --stack 2 --areas 3 --decision-period 2 3 --respawn 4", agents_per_player=1)
    lab.train(suite(scene, steps=40, episodes=3) | rightward(n_envs=2))
    assert lab.column("SELECT episode_return FROM episodes") == pytest.approx([0.96] * 8)
    assert lab.value("SELECT returns FROM evaluations WHERE step = 40") == pytest.approx([0.96] * 3)
    assert len([*lab.results.glob("records/*/training-?.log")]) == 2


def test_a_replicated_scene_has_all_the_copies_in_one_player(lab, stand_in, suite):
    lab.train(suite(stand_in("--replicator --observation vector"), {"crowd": {"params": {"n_envs": 5}}}, 50, 3))
    assert [decisions for decisions, _ in areas(lab)] == [10] * 5
    assert len(areas(lab, "evaluation-0")) == 3
    assert not [*lab.results.glob("records/*/training-1.log")]


@pytest.mark.slow
def test_a_resumed_run_keeps_its_budget_meets_new_boards_and_can_be_tested(lab, stand_in, suite, monkeypatch):
    def crash_after_saving(checkpointer, steps, save=resuming.Checkpointer._save):
        if steps >= 60:
            save(checkpointer, steps)
            raise RuntimeError("crashed")

    algorithms = {"ppo": {"params": {"n_envs": 3, "n_steps": 4, "net_arch": [8]}}}
    tests = {"same": {}, "short": {"params": {"environment_parameters": {"time_limit": 1}}, "episodes": 5}}
    plan = suite(stand_in("--areas 3 --observation vector"), algorithms, 120, 4) | {"checkpoint_seconds": 1e-9}
    with monkeypatch.context() as patch:
        patch.setattr(resuming.Checkpointer, "_save", crash_after_saving)
        assert lab.run_here(plan).errors
    plan["environments"]["game"]["tests"] = tests
    lab.train(plan)
    (run,) = lab.sql("SELECT steps, resumes, dropped_episodes, final_return FROM runs")
    assert (run["steps"], run["resumes"], run["dropped_episodes"] > 0) == (120, 1, True)
    played = [
        log.read_text() for log in lab.results.glob("records/*/training-0.log") if " 20 decisions" in log.read_text()
    ]
    assert len({log.splitlines()[0] for log in played}) == 2  # half the budget each, with other seeds
    same, short = lab.sql("SELECT mean_return, returns FROM tests ORDER BY test")
    assert same["mean_return"] == run["final_return"]
    assert len(short["returns"]) == 5
    assert {round(each, 4) for each in short["returns"]} <= {-1, -0.01, 1}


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


def test_evaluation_plays_exactly_its_episodes_in_one_player_and_favours_no_short_ones(lab, puppet, suite):
    lab.train(suite(puppet("short_and_long"), steps=1, episodes=101))
    returns = lab.value("SELECT returns FROM evaluations WHERE step = 1")
    assert len(returns) == 101
    assert set(returns) == {1, 30}
    assert 35 < returns.count(30) < 66
    assert (lab.folder / "launches").read_text().split().count("evaluation-0") == 2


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
    plan, moved = lab.suite(suite(puppet("short_and_long"))), lab.folder / "elsewhere"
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

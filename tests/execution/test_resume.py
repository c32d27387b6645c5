"""Running a suite again trains only what is missing, failed or changed."""

import os
import shutil

import pytest

import benchmark_core as stepmark

SUITE = {"seeds": 2, "steps": 10, "environments": ["lottery"], "algorithms": ["constant", "random"]}
PLUGIN = '''
"""A docstring."""
from benchmark_core import Algorithm, Environment, hookimpl
from benchmark_plugins.environments.basic import Basic

class Mine(Algorithm):
    name = "mine"
    def learn(self, env):
        import my_helper  # a comment
    def act(self, batch):
        return [1] * len(batch)

class Corridor(Basic):
    name = "corridor"

@hookimpl
def register_algorithms(): return [Mine]
@hookimpl
def register_environments(): return [Corridor]
'''
MINE = {"plugins": ["mine.py"], "steps": 5, "environments": ["corridor"], "algorithms": ["mine", "random"]}


@pytest.mark.parametrize(
    ("edit", "trained"),
    [
        ({}, 0),
        ({"seeds": 3}, 2),
        ({"seeds": [1]}, 0),
        ({"algorithms": {"renamed": {"use": "constant"}, "random": None}}, 0),
        ({"algorithms": {"constant": {"params": {"action": 0}}, "random": None}}, 0),
        ({"algorithms": {"constant": {"params": {"action": 1}}, "random": None}}, 2),
        ({"algorithms": {"constant": None, "twin": {"use": "constant"}}}, 0),
        ({"environments": {"game": {"use": "lottery", "threshold": 1, "reference": {"low": 0, "high": 3}}}}, 0),
        ({"steps": 11}, 4),
        ({"evaluation": {"episodes": 3}}, 4),
    ],
)
def test_an_edit_trains_only_what_it_changes_and_deletes_nothing(lab, edit, trained):
    lab.train(SUITE)
    completion = lab.train(SUITE | edit)
    assert completion.trained == trained
    assert lab.value("SELECT count(DISTINCT run_id) FROM runs WHERE status = 'completed'") == completion.planned
    assert lab.value("SELECT count(*) FROM episodes") == completion.planned * (SUITE | edit)["steps"]
    assert lab.value("SELECT count(DISTINCT training_id) FROM all_runs") == 4 + trained
    assert lab.train(SUITE).trained == 0
    assert lab.column("SELECT algorithm FROM summary") == ["constant", "random"]


def test_a_failed_run_shows_in_every_table_and_is_trained_again(lab):
    suite = SUITE | {"algorithms": ["saboteur"], "environments": {"lottery": {"threshold": 0}}}
    assert lab.run_here(suite).failed == 1
    summary = "SELECT n_planned, n_completed, n_failed, n_reached, mean_return IS NULL FROM summary"
    assert tuple(lab.sql(summary)[0].values()) == (2, 1, 1, 1, True)
    lab.write("mended", "")
    assert lab.train(suite).trained == 1
    assert tuple(lab.sql(summary)[0].values()) == (2, 2, 0, 2, False)
    assert lab.column("SELECT count(*) FROM episodes GROUP BY run_id") == [10, 10]


def test_only_leaves_the_plan_whole(lab):
    completion = lab.train(SUITE, only=["random"])
    assert (completion.completed, completion.pending) == (2, 2)
    assert lab.column("SELECT status FROM runs") == ["pending", "pending", "completed", "completed"]
    with pytest.raises(stepmark.InputError, match="did you mean random"):
        lab.run(SUITE, only=["randm"])


def test_a_smoke_test_hides_no_results(lab):
    lab.train(SUITE)
    lab.train(SUITE, overrides={"steps": 2})
    assert lab.sql("SELECT DISTINCT suite, steps FROM runs ORDER BY 1") == [
        {"suite": "suite", "steps": 10},
        {"suite": "suite[steps=2]", "steps": 2},
    ]


def test_a_dry_run_shows_what_is_done_and_writes_nothing(lab):
    assert [status.to_train for status in stepmark.dry_run(lab.suite(SUITE))] == [2, 2]
    assert not lab.results.exists()
    lab.train(SUITE, only="random")
    assert [(status.done, status.to_train) for status in stepmark.dry_run(lab.suite(SUITE))] == [(0, 2), (2, 0)]


@pytest.mark.parametrize(
    ("file", "old", "new", "trained"),
    [
        ("mine.py", "a comment", "another comment", 0),
        ("mine.py", "A docstring", "Other words", 0),
        ("mine.py", "[1] * len(batch)", "([1]*len( batch ))", 0),
        ("mine.py", "[1] *", "[2] *", 1),
        ("my_helper.py", "1", "22", 1),
        ("mine.py", '"corridor"', '"corridor"; max_episode_steps = 100', 2),
    ],
)
def test_a_run_is_stale_when_its_own_code_changes(lab, capsys, file, old, new, trained):
    sources = {"mine.py": PLUGIN, "my_helper.py": "RATE = 1"}
    for name, source in sources.items():
        lab.write(name, source)
    lab.train(MINE)
    lab.write(file, sources[file].replace(old, new))
    assert lab.train(MINE).trained == trained
    assert (f"{file} changed" in capsys.readouterr().err) == bool(trained)


def test_a_run_is_stale_when_the_library_that_it_wraps_changes(lab):
    lab.write("mine.py", PLUGIN)
    lab.write("site-packages/my_helper.py", "")
    env = os.environ | {"PYTHONPATH": str(lab.folder / "site-packages")}
    for version in ("1.0", "1.1"):
        lab.write("site-packages/my_helper.dist-info/METADATA", f"Name: my-helper\nVersion: {version}\n")
        output = lab.command("run", lab.suite(MINE), "--debug", env=env).stderr
    assert "1 run stale (--keep-stale would reuse them): mine: my_helper changed from 1.0 to 1.1" in output
    assert lab.value("SELECT provenance FROM runs WHERE algorithm = 'mine'")["packages"]["my-helper"] == "1.1"


def test_keep_stale_reuses_runs_and_marks_them(lab):
    lab.write("my_helper.py", "")
    lab.write("mine.py", PLUGIN)
    lab.train(MINE)
    lab.write("mine.py", PLUGIN.replace("[1] *", "[2] *"))
    assert lab.train(MINE | {"seeds": 2}, keep_stale=True).trained == 2
    assert lab.column("SELECT stale FROM runs") == [True, False, False, False]
    assert lab.column("SELECT count(DISTINCT fingerprint) FROM runs GROUP BY algorithm ORDER BY algorithm") == [2, 1]


def test_a_moved_project_is_still_done(lab):
    lab.write("here/my_helper.py", "")
    lab.write("here/mine.py", PLUGIN)
    assert lab.command("run", lab.suite(MINE, "here/suite.yaml"), "--results", "here/results").returncode == 0
    shutil.move("here", "there")
    assert "0 to train" in lab.command("run", "there/suite.yaml", "--results", "there/results").stderr


def test_keep_stale_also_shows_the_runs_that_only_leaves_out(lab):
    lab.write("my_helper.py", "")
    lab.write("mine.py", PLUGIN)
    lab.train(MINE)
    lab.write("mine.py", PLUGIN.replace("[1] *", "[2] *"))
    lab.train(MINE, only="random")
    assert lab.column("SELECT status FROM runs") == ["pending", "completed"]
    lab.train(MINE, only="random", keep_stale=True)
    assert lab.column("SELECT (status, stale) FROM runs") == [("completed", True), ("completed", False)]

"""The command, as its users meet it."""

import csv
import io
import json
import os
import subprocess
import sys

import pytest
from PIL import Image

SUITE = {"seeds": 2, "steps": 2000, "plugins": [], "environments": ["basic"], "algorithms": ["random", "q-learning"]}


def test_run_prints_the_comparison_on_stdout_and_progress_on_stderr(lab):
    result = lab.command("run", lab.suite(SUITE))
    assert result.returncode == 0
    assert "[4/4] " in result.stderr
    assert "\x1b" not in result.stderr + result.stdout
    (winner,) = [line.split() for line in result.stdout.splitlines() if line.startswith("1 ")]
    assert winner[:5] == ["1", "q-learning", "state", "2/2", "0.960"]
    assert "4 runs: 4 already done, 0 to train" in lab.command("run", "suite.yaml", "--dry-run").stdout


def test_a_terminal_gets_bars_with_the_latest_return_and_the_time_left(lab):
    env = os.environ | {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm", "COLUMNS": "100"}
    command = lab.start("run", lab.suite(SUITE | {"steps": 10**8, "algorithms": ["q-learning"]}), env=env)
    shown = ""
    while not ("return -" in shown or "return 0" in shown) or " left" not in shown:
        shown += (line := command.stderr.readline())
        assert line
    command.kill()
    command.communicate()
    assert "q-learning on basic, seed 0" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "bad.yaml"], "bad.yaml:1: stps: unknown key; did you mean steps?"),
        (["run", "quikstart"], "did you mean quickstart?"),
        (["run", "suite.yaml", "--set", "steps"], "expected KEY=VALUE"),
        (["run", "suite.yaml", "--jobs", "0"], "must be at least 1"),
        (["run", "suite.yaml", "--device", "cuda:99"], "--device: device: "),
        (["run", "suite.yaml", "--results", "suite.yaml"], "cannot keep results here"),
        (["sql", "FROM runs"], "there are no results here"),
        (["sql", "FROM runs", "--results", "suite.yaml"], "not a readable Stepmark database"),
        (["describe", "q-lerning"], "did you mean q-learning?"),
        (["play", "abc"], "there is no such finished run"),
    ],
)
def test_bad_input_exits_with_2_and_no_traceback_before_anything_trains(lab, arguments, message):
    lab.suite(SUITE)
    lab.write("bad.yaml", "stps: 5\nenvironments: [basic]\nalgorithms: [random]")
    result = lab.command(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not lab.results.exists()


def test_sql_prints_tables_csv_and_json(lab):
    lab.train(SUITE | {"steps": 5, "seeds": 1, "algorithms": {"=1+1": {"use": "random"}}})
    query = "SELECT algorithm, -1.5 AS x, 'nan'::DOUBLE AS x, params, group_seeds, error FROM runs"
    assert json.loads(lab.command("sql", query, "--format", "json").stdout) == [
        {"algorithm": "=1+1", "x": -1.5, "x_1": "NaN", "params": {}, "group_seeds": [0], "error": None}
    ]
    rows = list(csv.reader(io.StringIO(lab.command("sql", query, "--format", "csv").stdout)))
    assert rows[1] == ["'=1+1", "-1.5", "nan", "{}", "[0]", ""]
    assert lab.command("sql", query).stdout.splitlines()[2].split() == ["=1+1", "-1.5", "nan", "{}", "[0]", "NULL"]
    mistake = lab.command("sql", "SELECT final_retrn FROM runs")
    assert mistake.returncode == 2
    assert "final_return" in mistake.stderr


def test_describe_shows_each_parameter_with_its_default_bounds_and_meaning(lab):
    (line,) = [line for line in lab.command("describe", "q-learning").stdout.splitlines() if line.startswith("gamma")]
    assert " ".join(line.split()) == "gamma 0.9 number ≥ 0 ≤ 1 γ: the discount."


def test_play_prints_the_returns_and_draws_a_gif(lab):
    lab.train(SUITE | {"seeds": 1, "algorithms": ["q-learning"]})
    result = lab.command("play", lab.value("SELECT run_id FROM runs")[:6], "--episodes", 2, "--gif", "basic.gif")
    assert [line.split() for line in result.stdout.splitlines()[2:4]] == [["1", "0.96", "true"], ["2", "0.96", "true"]]
    with Image.open("basic.gif") as gif:
        assert gif.n_frames == 12


@pytest.mark.ci
def test_play_loads_local_plugins_only_for_the_user_who_ran_them(lab):
    lab.train({"steps": 50, "environments": ["lottery"], "algorithms": ["q-learning"]})
    run_id, elsewhere = lab.value("SELECT run_id FROM runs"), os.environ | lab.home("other")
    assert lab.command("play", run_id).returncode == 0
    assert "name it with --plugin" in lab.command("play", run_id, env=elsewhere).stderr
    assert lab.command("play", run_id, "--plugin", lab.toys, env=elsewhere).returncode == 0


def test_looking_at_things_never_imports_torch(lab):
    lab.train(SUITE | {"steps": 5})
    commands = [
        ["--help"],
        ["list"],
        ["validate", "quickstart"],
        ["describe", "sb3-ppo"],
        ["sql", "FROM summary"],
        ["report"],
    ]
    code = f"import sys; from benchmark_core.cli.main import app\nfor c in {commands}: app(c, standalone_mode=False)\n"
    result = subprocess.run(
        [sys.executable, "-Xutf8", "-c", code + "sys.exit('torch' in sys.modules)"], capture_output=True
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.ci
def test_play_imports_no_module_that_came_with_somebody_elses_results(lab):
    lab.write("mailed.py", "import gymnasium, pathlib\npathlib.Path('ran').touch()\nclass Same(gymnasium.Wrapper): ...")
    suite = SUITE | {"seeds": 1, "steps": 5, "environments": {"basic": {"wrappers": ["mailed.Same"]}}}
    assert lab.command("run", lab.suite(suite | {"algorithms": ["random"]})).returncode == 0
    run_id, elsewhere = lab.value("SELECT run_id FROM runs"), os.environ | lab.home("other")
    (lab.folder / "ran").unlink()
    assert "cannot import mailed" in lab.command("play", run_id, env=elsewhere).stderr
    assert not (lab.folder / "ran").exists()
    assert lab.command("play", run_id).returncode == 0

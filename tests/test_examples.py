"""The examples, the baseline suites, and the pages that teach them. .ci/plugins installs the packages."""

import difflib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import benchmark_core as stepmark
from benchmark_core.cli.main import app
from benchmark_core.converting.sb3_learners import counterpart
from benchmark_core.discovery.registry import Registry

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
LIBRARIES = {"classic-control": "gymnasium", "mujoco": "mujoco", "atari": "ale_py"}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text("utf-8"), re.DOTALL)


def shown_file(name):
    (text,) = [block for block in blocks("tutorial", r"\w+") if block.startswith(f"# {name}\n")]
    return text


def obey(line, *more):
    assert not app([*shlex.split(line.removeprefix("$ "))[1:], *more], standalone_mode=False), line


def test_the_tutorials_commands_work_and_its_plugin_learns(lab):
    for name in ("mine.py", "first.yaml"):
        lab.write(name, shown_file(name))
    for line in "".join(blocks("tutorial", "sh")).splitlines():
        obey(line)
    assert lab.column("SELECT final_win_rate FROM runs WHERE algorithm = 'mine'") == [1] * 5


def test_the_tutorials_mistake_is_reported_as_it_shows(lab):
    file = lab.write("mine.py", shown_file("mine.py").replace("0 if terminated", "0 if terminated or truncated"))
    (failure,) = [result for result in stepmark.check(file) if result.status == "failed"]
    shown = " ".join(blocks("tutorial", "console")[0].split("…")[1].split())
    assert f"FAILED {failure.check} {failure.message}".startswith(shown)


def test_a_script_becomes_a_plugin_in_the_20_changed_lines_that_the_tutorial_shows():
    before, after = ((EXAMPLES / "script" / name).read_text("utf-8").splitlines() for name in ("train.py", "plugin.py"))
    diff = [line.rstrip() for line in difflib.unified_diff(before, after, "train.py", "plugin.py", n=1, lineterm="")]
    assert blocks("tutorial", "diff") == ["\n".join(diff) + "\n"]
    assert sum(line.startswith(("+", "-")) for line in diff[2:]) <= 20


def test_the_examples_of_the_page_on_checks_work(lab):
    for line in "".join(blocks("checks", "sh")).splitlines():
        obey(line)
    for code in blocks("checks", "python"):
        exec(code)


@pytest.mark.parametrize("file", ["script/plugin.py", "pqn/stepmark_pqn.py", "munchausen/munchausen.py"])
def test_the_example_algorithms_conform(lab, file):
    results = {result.check: result.status for result in stepmark.check(EXAMPLES / file) if "discrete" in result.case}
    assert "failed" not in results.values()
    assert results["learns"] == results["time-limits"] == "passed"


@pytest.mark.slow
def test_the_script_runs_by_itself(lab):
    subprocess.run([sys.executable, EXAMPLES / "script" / "train.py"], check=True)
    assert (lab.folder / "dqn.pt").is_file()


def test_minigrid_runs_without_a_plugin(lab):
    pytest.importorskip("minigrid")
    lab.train(shown_file("grid.yaml"))
    assert lab.value("SELECT count(won) FROM episodes") > 0


@pytest.mark.parametrize("suite", LIBRARIES)
def test_in_a_baseline_suite_budgets_are_equal_and_every_learner_updates(suite):
    pytest.importorskip(LIBRARIES[suite])
    plan = stepmark.validate(suite)
    assert not plan.warnings
    assert all(pair.reference for pair in plan.pairs)
    assert len({(p.environment, p.settings.budget) for p in plan.pairs}) == len({p.environment for p in plan.pairs})
    pairs = {pair.labels: pair for pair in plan.pairs}
    ours = [pair for pair in plan.pairs if pair.algorithm in ("dqn", "ppo", "sac")]
    assert ours
    for pair in ours:  # each has the settings of its twin in stable-baselines3
        twin, params = pairs[f"sb3-{pair.algorithm}", pair.environment], Registry().algorithms[pair.algorithm].Params
        expected = counterpart(pair.algorithm, twin.settings.params, pair.task.open())
        assert params(**pair.settings.params) == params(**expected), pair.labels
        assert pair.settings.normalize == twin.settings.normalize


@pytest.mark.parametrize("suite", LIBRARIES)
@pytest.mark.ci
def test_a_baseline_suite_can_be_tried_as_the_manual_says(lab, suite):
    pytest.importorskip(LIBRARIES[suite])
    (line,) = [line for line in blocks("baselines", "console")[0].splitlines() if f" {suite} " in line]
    obey(line, "--debug")
    assert lab.value("SELECT count(*) FROM runs WHERE status = 'completed'") >= 2


def test_an_author_adds_one_entry_to_a_baseline_suite(lab):
    (entry,) = blocks("baselines", "yaml")
    plan = stepmark.validate(
        lab.write("mine.yaml", stepmark.describe("classic-control").text + entry.replace("my-idea", "sb3-a2c"))
    )
    assert [pair.environment for pair in plan.pairs if pair.algorithm == "sb3-a2c"] == [
        "cartpole",
        "acrobot",
        "mountain-car",
    ]


def test_an_untrained_dqn_explores_in_a_sampled_evaluation_so_that_it_cannot_stall_a_game(lab):
    evaluation = {"every": 10, "episodes": 60, "deterministic": False}
    lab.train({"steps": 10, "evaluation": evaluation, "environments": ["lottery"], "algorithms": ["sb3-dqn"]})
    assert 0.15 < lab.value("SELECT win_rate FROM evaluations WHERE step = 0") < 0.55  # one action in three wins


def test_a_missing_module_is_named_with_its_cure(lab):
    environments = {"game": {"use": "gymnasium", "params": {"id": "no_such_module:Game-v0"}}}
    (problem,) = lab.problems({"steps": 10, "environments": environments, "algorithms": ["random"]})
    assert "there is no module no_such_module; install the package" in problem

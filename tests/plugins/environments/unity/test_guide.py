"""The guide's examples and the built-in suites work as written."""

import re
import sys
import textwrap
from pathlib import Path

import pytest

import benchmark_core as stepmark

GUIDE = (Path(__file__).parents[4] / "docs" / "unity.md").read_text(encoding="utf-8")
posix = pytest.mark.skipif(sys.platform == "win32", reason="its builds are shell scripts")


def build(lab, name, args):
    command = f'exec "{sys.executable}" -m benchmark_plugins.environments.unity.stand_in {args} "$@"'
    lab.write(f"builds/{name}", f"#!/bin/sh\n{command}").chmod(0o755)


@posix
def test_the_guides_suite_goes_from_a_build_to_a_report(lab):
    build(lab, "GridWorld.x86_64", "--areas 9 --observation vector")
    suite, _ = re.findall(r"(?s)```yaml\n(.*?) *```", GUIDE)
    overrides = {"seeds": 1, "steps": 18, "evaluation.episodes": 2}
    completion = lab.train(textwrap.dedent(suite), overrides=overrides)
    assert completion.completed == 2
    assert lab.command("report", completion.suite).returncode == 0


@posix
def test_the_papers_suite_refuses_the_two_goal_gridworld(lab):
    build(lab, "Basic", "--game basic")
    build(lab, "GridWorld", "--game two-goals")
    with pytest.raises(stepmark.InputError) as refusal, lab.in_this_process():
        stepmark.validate("paper-unity")
    assert len(refusal.value.problems) == 3
    cure = "gridworld has no observation 'pixels'; for that alone, take the sensor or part Goal out of the game"
    assert all(cure in problem for problem in refusal.value.problems)


@posix
@pytest.mark.slow
def test_the_papers_suite_runs_on_builds_in_the_working_directory(lab):
    build(lab, "Basic", "--game basic")
    build(lab, "GridWorld", "--areas 9")
    overrides = {f"algorithms.{name}.steps": 1350 for name in ("q-learning", "dqn", "ppo", "sac")}
    assert stepmark.run("paper-unity", lab.results, overrides=overrides | {"seeds": 1}).completed == 4


@pytest.mark.slow
def test_every_algorithm_of_the_demo_reaches_its_threshold(lab):
    stepmark.run("unity-demo", lab.results, overrides={"seeds": 1})
    assert lab.column("SELECT final_return >= threshold FROM runs") == [True] * 6

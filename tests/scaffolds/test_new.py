import json
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from ruamel.yaml import YAML

import benchmark_core as stepmark
from benchmark_core.scaffolds.writing import write_scaffold


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_two_scaffolds_conform_and_learn_together(lab):
    write_scaffold("algorithm", "my-idea", lab.folder)
    write_scaffold("environment", "my-game", lab.folder)
    files = ["my-idea/stepmark_my_idea.py", "my-game/stepmark_my_game.py"]
    assert {result.status for result in stepmark.check(files[0])} == {"passed"}
    stepmark.assert_conforms(files[1])
    suite = {"plugins": files, "steps": 3000, "environments": ["my-game", "basic"], "algorithms": ["my-idea"]}
    lab.train(suite)
    assert lab.column("SELECT final_win_rate FROM runs") == [1, 1]


@settings(max_examples=20)
@given(
    kind=st.sampled_from(["algorithm", "environment"]),
    name=st.from_regex(r"[a-z][a-z0-9]{0,5}([-_][a-z0-9]{1,4}){0,2}", fullmatch=True) | st.text(max_size=8),
)
@example("algorithm", "class")
@example("algorithm", "null")
@example("environment", "no")
@example("environment", "../up")
@pytest.mark.ci
def test_a_name_gives_a_coherent_package_or_is_refused_with_nothing_written(kind, name):
    with TemporaryDirectory() as folder:
        try:
            write_scaffold(kind, name, Path(folder))
        except stepmark.InputError:
            assert not any(Path(folder).iterdir())
            return
        root = Path(folder, name)
        project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
        plugin = root / f"{project['entry-points']['stepmark'][name]}.py"
        assert stepmark.describe(name, [plugin]).kind == kind
        assert stepmark.validate(root / "suite.yaml", overrides={"plugins": [plugin.name]}).n_runs == 15
        assert "stepmark" not in {Requirement(each).name for each in project["dependencies"]}


def test_the_suite_is_valid_with_its_commented_keys_too_and_names_the_schema_beside_it(lab):
    suite, schema = write_scaffold("suite", "mine", lab.folder)
    text = suite.read_text("utf-8")
    assert text.startswith(f"# yaml-language-server: $schema={schema.name}\n")
    assert json.loads(schema.read_text("utf-8")) == stepmark.schema()
    assert YAML(typ="safe").load(text).keys() <= stepmark.schema()["properties"].keys()
    assert stepmark.validate(suite).n_runs == 30
    assert (
        stepmark.validate(lab.write("all.yaml", text.replace("\n  # ", "\n  ").replace("\n    # ", "\n    "))).n_runs
        == 30
    )


@pytest.mark.parametrize("kind", ["algorithm", "environment", "suite"])
def test_nothing_that_exists_is_overwritten(lab, kind):
    for file in write_scaffold(kind, "mine", lab.folder):
        file.write_text("my work")
    before = contents(lab.folder)
    with pytest.raises(stepmark.InputError, match="already exists; choose another name"):
        write_scaffold(kind, "mine", lab.folder)
    write_scaffold(kind, "other", lab.folder)
    assert before.items() <= contents(lab.folder).items()


def test_the_command_says_what_to_do_next_and_refuses_a_name_that_is_taken(lab):
    assert "stepmark check mine" in lab.command("new", "algorithm", "mine").stdout
    refused = lab.command("new", "algorithm", "ppo")
    assert refused.returncode == 2
    assert "such as my-ppo" in refused.stderr


def test_what_is_written_passes_the_linter(lab):
    pytest.importorskip("ruff")
    write_scaffold("algorithm", "my-idea", lab.folder)
    write_scaffold("environment", "my-game", lab.folder)
    for command in (["check", "--select", "E,F"], ["format", "--diff"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, "--line-length", "120", "."], check=True)

"""The trainers' Python environment: making it, and refusing another."""

import subprocess
import sys
import venv

import pytest

from benchmark_plugins.algorithms.mlagents import install


def problem_with(lab, params):
    suite = {"steps": 10, "environments": ["clock"], "algorithms": {"mlagents-ppo": {"params": params}}}
    (problem,) = lab.problems(suite)
    assert f"Make one with the command {install.COMMAND}" in problem
    return problem


def test_a_missing_environment_is_refused_with_the_command(lab, monkeypatch):
    monkeypatch.setenv(install.VARIABLE, "nowhere")
    assert "there is no Python environment at nowhere" in problem_with(lab, {})
    assert "at mine." in problem_with(lab, {"python": "mine"})


def test_so_is_a_wrong_one(lab):
    lab.write("notes.txt", "no program")
    assert "cannot be run" in problem_with(lab, {"python": "notes.txt"})
    venv.create(lab.folder / "env", symlinks=sys.platform != "win32")
    assert "is not a Python that has mlagents" in problem_with(lab, {"python": "env"})
    (site,) = (lab.folder / "env").rglob("site-packages")
    about = site / "mlagents-0.dist-info" / "METADATA"
    lab.write(about, "Name: mlagents\nVersion: 0.30.0\n")
    assert "has mlagents 0.30.0, not 1.1.0" in problem_with(lab, {"python": "env/bin/python"})


@pytest.mark.parametrize("name", ["env", "env/bin/python", "env/Scripts/python.exe"])
def test_one_name_serves_every_platform(lab, name):
    python = lab.write("env/Scripts/python.exe", "")
    assert install.python_in(lab.folder / name) == python


def test_the_command_leaves_a_folder_that_it_did_not_make(lab):
    lab.write("mine/thesis.txt", "precious")
    result = subprocess.run([sys.executable, install.__file__, "mine"], capture_output=True, text=True)
    assert (result.returncode, "name a new folder" in result.stderr) == (1, True)
    assert [file.name for file in (lab.folder / "mine").iterdir()] == ["thesis.txt"]

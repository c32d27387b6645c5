"""The Editor, played by a stand-in that dials whenever Stepmark asks for Play to be pressed."""

import socket
import subprocess
from contextlib import ExitStack, closing
from unittest.mock import Mock

import numpy as np
import pytest

from benchmark_core import Environment, InputError
from benchmark_core.training.trainer import Trainer
from benchmark_plugins.environments.unity import Unity
from benchmark_plugins.environments.unity.builds import STAND_IN, command_of
from benchmark_plugins.environments.unity.process import PlayerError


class Editor:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.scene, self.plays, self.heard = "--game basic --stack 3 --areas 2", [], []

    def params(self, **params):
        return {"player": "editor", "editor_port": self.port, **params}

    def hear(self, line):
        self.heard.append(line)
        if "press Play" in line and self.scene:
            command = [*command_of(STAND_IN, None), *self.scene.split(), "--mlagents-port", str(self.port)]
            self.plays.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))


@pytest.fixture
def editor(monkeypatch):
    editor = Editor()
    monkeypatch.setenv("no_grpc_proxy", "127.0.0.1")
    monkeypatch.setattr(Environment, "warn", lambda _, line: editor.hear(line))
    monkeypatch.setattr(Trainer, "_warn", lambda _, line: editor.hear(line))
    with ExitStack() as cleanup:
        yield editor
        for play in editor.plays:
            cleanup.callback(play.kill)
            play.wait(60)  # it leaves Play mode by itself


def test_a_run_takes_one_press_of_play_and_is_scored_on_whole_episodes(lab, editor, suite, rightward):
    lab.train(suite(editor.params(), steps=28, every=14, episodes=3, tests={"again": {}}) | rightward(n_envs=2))
    assert len(editor.plays) == 4  # to plan the entry and its test, to train, and to test
    scores = lab.column("SELECT returns FROM evaluations UNION ALL SELECT returns FROM tests")
    assert np.array(scores) == pytest.approx(np.full((4, 3), 0.96))
    assert lab.value("SELECT steps FROM runs") == 28
    cut = lab.sql("SELECT step, truncated FROM episodes WHERE step IN (2, 16) ORDER BY step")
    assert cut == [{"step": 2, "truncated": True}] * 2 + [{"step": 16, "truncated": True}] * 2


def test_more_copies_than_the_scene_has_agents_are_refused_with_their_number(lab, editor, suite, rightward):
    (error,) = lab.run_here(suite(editor.params()) | rightward(n_envs=3)).errors.values()
    assert "the Editor is one player, which gives 2 of the copies" in error


def test_a_scene_whose_episodes_never_end_is_not_scored(editor, launch):
    params = editor.params(environment_parameters={"size": 1000, "start": 500})
    editor.scene, lanes = "--game basic", np.arange(1)
    host = launch(params)
    host.step(lanes, np.zeros(1, int))
    host._behavior.params = host._behavior.params.model_copy(update={"timeout": 1})
    with pytest.raises(InputError, match=r"no episode of Basic\S* ended in 1 s.*Max Step"):
        launch(params).reset(lanes)


def test_it_waits_for_its_port_and_then_for_play_and_says_so(editor, monkeypatch):
    editor.scene = None
    with closing(socket.create_server(("127.0.0.1", editor.port))) as other_run:
        monkeypatch.setattr(Environment, "warn", lambda _, line: (editor.hear(line), other_run.close()))
        with pytest.raises(PlayerError, match=r"Editor did not connect within 0\.2 s; press Play only once"):
            Unity(Unity.Params(**editor.params(timeout=0.2))).make()
    assert [line.split()[0] for line in editor.heard] == ["waiting", "press"]
    assert Unity.Params(player="editor").editor_port == 5004


def test_a_port_that_the_system_forbids_is_not_waited_for(editor, monkeypatch):
    monkeypatch.setattr(socket, "create_server", Mock(side_effect=PermissionError))
    with pytest.raises(InputError, match=f"forbids port {editor.port}; choose another Editor Port"):
        Unity(Unity.Params(**editor.params())).make()


@pytest.mark.slow
def test_the_command_asks_for_play_for_each_of_the_runs_that_start_together(lab, editor, suite):
    command = lab.start("run", lab.suite(suite(editor.params(), steps=300) | {"seeds": 2}), "--jobs", 2)
    for line in command.stderr:
        editor.hear(line)
    assert command.wait() == 0, editor.heard
    assert len(editor.plays) == 3

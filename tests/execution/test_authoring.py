"""Plugins from a script or a notebook, the debugger, and run events."""

import subprocess
import sys

import pytest

import benchmark_core as stepmark
from benchmark_core import Watcher

NOTEBOOK = """
import gymnasium as gym
import benchmark_core as stepmark
from benchmark_core import Algorithm, Environment, Params

BONUS = 1  # a comment

class Pay(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(3)
    def reset(self, *, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, action + BONUS, True, False, {}

class Game(Environment):
    name = "game"
    def make(self):
        return Pay()

class Mine(Algorithm):
    name = "mine"
    class Params(Params):
        action: int = 1
    def learn(self, env):
        env.reset()
        env.step(0)
    def act(self, batch):
        return [self.params.action for _ in range(len(batch))]

suite = {"seeds": 1, "steps": 5, "environments": [Game], "algorithms": {"two": {"use": Mine, "params": {"action": 2}}}}
print(stepmark.run(suite, quiet=True).trained, stepmark.sql("SELECT final_return FROM runs")[0]["final_return"])
"""


@pytest.mark.ci
def test_classes_without_a_file_train_on_workers_and_go_stale_with_their_code(lab):
    def cell(source):
        result = subprocess.run([sys.executable, "-"], input=source, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout.split()

    assert cell(NOTEBOOK) == ["1", "3.0"]
    assert cell("\n\nUNUSED = 1\n" + NOTEBOOK.replace("a comment", "another")) == ["0", "3.0"]
    assert cell(NOTEBOOK.replace("BONUS = 1", "BONUS = 5")) == ["1", "7.0"]


def test_a_script_needs_no_main_guard(lab):
    result = subprocess.run([sys.executable, lab.write("script.py", NOTEBOOK)], capture_output=True, text=True)
    assert result.stdout == "1 3.0\n", result.stderr


def test_breakpoint_works_with_debug(lab):
    source = lab.toys.read_text().replace(
        "        env.reset()\n        while", "        breakpoint()\n        env.reset()\n        while"
    )
    suite = {"plugins": [str(lab.write("stopped.py", source))], "steps": 9, "environments": ["clock"]}
    command = lab.start("run", lab.suite(suite | {"algorithms": ["constant"]}), "--debug", stdin=subprocess.PIPE)
    stdout, _ = command.communicate("p self.run.budget * 111\nc\n", timeout=120)
    assert "(Pdb) 999" in stdout
    assert command.returncode == 0


def test_a_watcher_hears_everything_that_is_recorded_and_a_faulty_one_harms_nothing(lab, capsys):
    heard = []

    class Ear(Watcher):
        name = "ear"

        def started(self, run):
            heard.append((run.seed, "started", None))

        def progressed(self, run, news):
            heard.extend((run.seed, table, row) for table, rows in vars(news).items() for row in rows)

        def finished(self, run, error):
            heard.append((run.seed, "finished", error))

    class Faulty(Watcher):
        name = "faulty"

        def started(self, run):
            raise KeyError("oops")

    suite = {"seeds": 2, "steps": 80, "environments": ["lottery"], "algorithms": {"crowd": {"params": {"stack": 2}}}}
    assert lab.run(suite, plugins=[Ear, Faulty]).completed == 2
    assert "the watcher faulty raised KeyError('oops'), and is now off" in capsys.readouterr().err
    mine = [event[1:] for event in heard if event[0] == 0]
    assert (mine[0], mine[-1]) == (("started", None), ("finished", None))
    tables = {
        "episodes": "step, episode_return, length",
        "evaluations": "step, mean_return",
        "metrics": "step, name, value",
    }
    for table, columns in tables.items():
        stored = lab.column(f"SELECT ({columns}) FROM {table} WHERE seed = 0")
        assert sorted(row for kind, row in mine if kind == table) == sorted(stored)


def test_tensorboard_shows_a_run_while_it_is_still_going(lab):
    accumulator = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")

    def scalars():
        folders = list(lab.results.glob("tensorboard/suite/clock/saboteur/seed-0-*"))
        events = folders and accumulator.EventAccumulator(str(folders[0])).Reload()
        return (
            {tag: [(e.step, e.value) for e in events.Scalars(tag)] for tag in events.Tags()["scalars"]}
            if events
            else {}
        )

    suite = {"steps": 10, "evaluation": {"every": 5}, "environments": ["clock"]}
    command = lab.start(
        "run", lab.suite(suite | {"algorithms": {"saboteur": {"params": {"how": "hang"}}}}), "--tensorboard"
    )
    lab.wait_for(lambda: scalars().get("evaluation/return") == [(0, 5)])
    lab.write("mended", "")
    command.communicate(timeout=120)
    assert scalars()["evaluation/return"] == [(0, 5), (5, 5), (10, 5)]
    assert scalars()["learner/seen"] == [(0, 0), (5, 5), (10, 10)]
    assert scalars()["training/return"][-1] == (10, 5)


def test_a_dict_is_checked_like_any_suite(lab):
    with pytest.raises(stepmark.InputError, match=r"stps: unknown key; did you mean steps\?"):
        stepmark.validate({"stps": 5, "environments": ["basic"], "algorithms": ["random"]})


def test_an_id_that_a_script_registers_reaches_the_workers(lab):
    source = NOTEBOOK.replace("suite = {", "gym.register('Pay-v0', Pay)\nsuite = {").replace(
        "[Game]", '{"pay": {"use": "gymnasium", "params": {"id": "Pay-v0"}}}'
    )
    result = subprocess.run([sys.executable, lab.write("script.py", source)], capture_output=True, text=True)
    assert result.stdout == "1 3.0\n", result.stderr

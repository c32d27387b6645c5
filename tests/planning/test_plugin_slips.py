"""A plugin's mistake is refused or fails its own runs. It never gives a wrong number, or a bare traceback."""

import os
import sys
import threading

import numpy as np
import pytest

import benchmark_core as stepmark

GAME = """
from typing import Any, Callable
import signal, time
import gymnasium as gym, numpy as np
from pydantic import Field, field_validator
from benchmark_core import Algorithm, Count, Environment, Params, hookimpl

class Env(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1), gym.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        self.time = 0
        return np.array([0.1]), {{}}
    def step(self, action):
        self.time += 1
        return np.array([0.1]), action, self.time == 2, False, {{"is_success": True}} if self.time == 1 else {{}}

class Game(Environment):
    name = "game"
    def make(self): return Env()
    {game}

class Table(Algorithm):
    name = "table"
    def learn(self, env):
        self.known = {{float(env.reset()[0][0]): 1}}
        env.step(1), env.step(1)
    def act(self, batch): return [self.known.get(float(row[0]), 0) for row in batch.observations]
    {table}

@hookimpl
def register_environments(): return [Game]
@hookimpl
def register_algorithms(): return [Table]
"""


def suite(lab, game="", table="", **keys):
    lab.write("game.py", GAME.format(game=game.replace("\n", "\n    "), table=table.replace("\n", "\n    ")))
    base = {"plugins": ["game.py"], "steps": 2, "environments": ["game"], "algorithms": ["table"]}
    return base | keys


def test_act_and_learn_see_one_dtype_and_only_the_last_step_tells_a_win(lab):
    lab.train(suite(lab))
    assert lab.sql("SELECT final_return, final_win_rate FROM runs") == [{"final_return": 2, "final_win_rate": None}]


@pytest.mark.parametrize(
    ("game", "table", "problem"),
    [
        ("def make(self): return gym.wrappers.NormalizeReward(Env())", "", "wraps the game in NormalizeReward"),
        ("", "class Params(Params):\n    f: Callable = np.tanh", "its plugin's Params failed"),
        ("", "class Params(Params):\n    x: np.ndarray = None", "its plugin's Params failed"),
        ("", "class Params(Params):\n    k: int = 1\n    v = field_validator('k')(lambda k: {}[k])", "KeyError"),
        (
            "",
            "class Params(Params):\n    k: int = 1\n    v = field_validator('k')(lambda k: 2 * k)",
            "would train as 4",
        ),
        ("", "def dependencies(self): return []", "must be a list of module names"),
        ("", "search = {'k': 0.3}", "must be a Range or a list"),
    ],
)
def test_a_faulty_declaration_is_refused(lab, game, table, problem):
    (found,) = lab.problems(suite(lab, game, table))
    assert problem in found


@pytest.mark.parametrize(
    ("game", "table", "error"),
    [
        ("def reference(self): return 0, 1", "", "must return benchmark_core.Reference"),
        ("def dependencies(self): return ['maps/easy.txt']", "", "a file as a Path"),
        ("dependencies = ['numpy']", "", "not callable"),
        ("", "def unsupported(self, params, task): return 'no'", "missing 1 required"),
        ("", "def act(self, batch): return [0.9] * len(batch)", "whole numbers"),
    ],
)
def test_a_faulty_method_fails_the_runs_with_its_error(lab, game, table, error):
    (found,) = lab.run_here(suite(lab, game, table)).errors.values()
    assert error in found.splitlines()[-1]


def test_an_observation_that_cannot_be_made_fails_only_the_runs_that_use_it(lab):
    game = "observations = ('a', 'b', 'c')\ndef make(self): return Env() if self.observation != 'a' else 1 / 0"
    algorithms = {"table": {"observation": "c"}, "random": None}
    lab.run_here(suite(lab, game, algorithms=algorithms))
    assert lab.column("SELECT (observation, status) FROM runs") == [("c", "completed"), ("a", "failed")]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize(
    ("how", "error"), [("signal.raise_signal(11)", "SIGSEGV"), ("time.sleep(600)", "took over 3 s")]
)
def test_an_environment_that_crashes_or_hangs_as_it_is_made_fails_alone(lab, how, error):
    lab.run(suite(lab, f"def make(self): {how}", environments=["game", "basic"], algorithms=["random"], timeout=3))
    failed, sound = lab.column("SELECT error FROM runs")
    assert error in failed
    assert sound is None


def test_parameters_train_as_written_or_are_refused(lab):
    declared = (
        "class Params(Params):\n    limit: float = float('inf')\n    pay: dict[int, float] = {}\n    free: Any = 0"
    )
    asserted = "assert (self.params.limit, self.params.pay) == (np.inf, {2: 5})"
    game = f"{declared}\ndef make(self):\n    {asserted}\n    return Env()"
    lab.train(suite(lab, game, environments={"game": {"params": {"pay": {2: 5}}}}))
    assert lab.value("SELECT environment_params FROM runs")["limit"] == np.inf
    assert lab.train(suite(lab, game, environments={"game": {"params": {"pay": {2: 5}}}})).trained == 0
    (problem,) = lab.problems(suite(lab, game, environments={"game": {"params": {"free": {2: 5}}}}))
    assert "params.free: it would train as {'2': 5}" in problem
    (problem,) = lab.problems(suite(lab, game, environments={"game": {"params": {"limit": False}}}))
    assert "params.limit: expected a number, not true or false" in problem


def test_a_sets_order_is_no_part_of_a_runs_identity(lab):
    file = lab.suite(suite(lab, table="class Params(Params):\n    tricks: frozenset[str] = frozenset('abcdefg')"))
    lab.train(file.read_text())
    assert "1 already done" in lab.command("run", file, "--dry-run", env=os.environ | {"PYTHONHASHSEED": "7"}).stdout


def test_a_class_that_cannot_travel_is_named(lab):
    lock = threading.Lock()

    class Locked(stepmark.Algorithm):
        name = "locked"
        learn = act = lambda self, _: lock

    with pytest.raises(stepmark.InputError, match=r"Locked.* cannot be sent to a worker"):
        stepmark.validate(
            {"steps": 1, "environments": ["basic"], "algorithms": [Locked]}, overrides={"steps": np.int64(2)}
        )


def test_a_count_keeps_the_bounds_that_its_field_declares(lab):
    declared = "class Params(Params):\n    size: Count = Field(5, ge=2, le=9)"
    for size in (1, "1k"):
        (problem,) = lab.problems(suite(lab, table=declared, algorithms={"table": {"params": {"size": size}}}))
        assert "params.size: must be" in problem

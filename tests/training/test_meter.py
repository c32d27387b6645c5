"""The harness owns the environment, seeds it and counts the steps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_core.records.settings import Evaluation, Settings
from benchmark_core.training.meter import Meter, StopLearning
from benchmark_core.training.recording import Score, Tally

LEARNER = """
import copy, pickle
from benchmark_core import Algorithm, hookimpl

class Mine(Algorithm):
    name = "mine"
    def learn(self, env):
{learn}
    def act(self, batch):
        {act}

@hookimpl
def register_algorithms():
    return [Mine]
"""


def run_learner(lab, learn, environment="clock", steps=20, act="return [0] * len(batch)", **keys):
    body = "\n".join(f"        {line}" for line in learn.strip().splitlines())
    lab.write("mine.py", LEARNER.format(learn=body, act=act))
    suite = {"steps": steps, "environments": [environment], "algorithms": ["mine"], **keys}
    return lab.run_here(suite | {"plugins": [str(lab.toys), "mine.py"]})


def test_the_budget_ends_a_learner_that_catches_every_exception(lab):
    learn = """
env.reset()
for _ in range(50):
    try:
        if env.step(0)[2]:
            env.reset()
        self.run.log("stepped", 1)
    except Exception:
        self.run.log("caught", 1)
"""
    run_learner(lab, learn, steps=23)
    assert lab.sql("SELECT status, steps FROM runs") == [{"status": "completed", "steps": 23}]
    assert lab.sql("SELECT name, count(*) AS n FROM metrics GROUP BY name") == [{"name": "stepped", "n": 23}]


def test_an_episode_that_the_budget_cuts_short_is_not_recorded(lab):
    lab.train({"steps": 13, "environments": ["clock"], "algorithms": ["constant"]})
    rows = lab.sql("SELECT step, episode_return, length, won, truncated FROM episodes ORDER BY step")
    assert [tuple(row.values()) for row in rows] == [(5, 5.0, 5, None, False), (10, 5.0, 5, None, False)]


def test_a_step_is_one_decision_summed_over_the_copies(lab):
    lab.train({"steps": 103, "environments": ["clock"], "algorithms": ["crowd"]})
    assert lab.value("SELECT steps FROM runs") == 100
    assert lab.value("SELECT sum(length) FROM episodes") == 100


def test_a_learner_that_returns_early_is_evaluated_and_keeps_its_steps(lab):
    algorithms = {"constant": {"params": {"stop_after": 7}}}
    lab.train({"steps": 20, "evaluation": {"every": 5}, "environments": ["clock"], "algorithms": algorithms})
    assert lab.sql("SELECT status, steps, final_return FROM runs")[0] == {
        "status": "completed",
        "steps": 7,
        "final_return": 5.0,
    }
    assert lab.column("SELECT step FROM evaluations ORDER BY step") == [0, 5, 10, 15, 20]


def test_a_learners_own_seed_is_ignored(lab):
    run_learner(lab, "while True:\n    env.reset(seed=1)\n    env.step(0)", "lottery", seeds=2)
    assert lab.value("SELECT count(DISTINCT episode_return) FROM episodes") == 40


def test_an_abandoned_episode_is_recorded_as_truncated(lab):
    run_learner(lab, "env.reset(); env.reset(); env.step(0); env.step(0); env.reset()")
    assert lab.sql("SELECT length, truncated FROM episodes") == [{"length": 2, "truncated": True}]


@pytest.mark.parametrize("escape", ["env.unwrapped", "copy.deepcopy(env)", "copy.copy(env)"])
def test_there_is_no_unmetered_environment(lab, escape):
    run_learner(lab, f"other = {escape}\nfor _ in range(99):\n    other.reset()\n    other.step(0)", "lottery")
    assert lab.value("SELECT steps FROM runs") == lab.value("SELECT count(*) FROM episodes") == 20


@pytest.mark.parametrize(
    ("learn", "act", "cause"),
    [
        ("pickle.dumps(env)", "return [0] * len(batch)", "subclass VectorAlgorithm"),
        ("env.step(0)", "return [0] * len(batch)", "call env.reset() first"),
        ("env.reset()\nwhile True: env.step(0)", "return [0] * len(batch)", "after each episode"),
        ("self.env = env; env.reset(); env.step(0)", "self.env.step(0)", "act stepped the training environment"),
        ("env.reset(); env.step(0)", "return 0", "one action for each observation: numbers of shape (20,), not 0"),
        ("env.reset()\ntry: env.step(0)\nexcept Exception: pass", "raise KeyError('in act')", "in act"),
    ],
)
def test_a_misuse_fails_the_run_and_says_what_to_do(lab, learn, act, cause):
    (error,) = run_learner(lab, learn, act=act).errors.values()
    assert cause in error.splitlines()[-1]


def test_no_two_seeds_or_lanes_share_a_stream(lab):
    lab.train({"seeds": 3, "steps": 40, "environments": ["lottery"], "algorithms": ["crowd"]})
    assert lab.value("SELECT count(DISTINCT episode_return) FROM episodes") == 120


def test_a_run_that_never_wins_has_a_win_rate_of_zero_not_null(lab):
    winner = {"use": "constant", "params": {"action": 2}, "per_environment": {"clock": {"params": {"action": 1}}}}
    algorithms = {"constant": None, "winner": winner}
    lab.train({"steps": 10, "environments": ["lottery", "clock"], "algorithms": algorithms})
    assert lab.column("SELECT final_win_rate FROM runs") == [0, 1, None, None]
    assert lab.column("SELECT avg(won::INT) FROM episodes GROUP BY environment, algorithm ORDER BY 1") == [
        0,
        1,
        None,
        None,
    ]


def test_a_suite_can_define_the_win_by_return(lab):
    clock = {"params": {"lengths": [2, 6]}, "win": {"return_above": 2}}
    lab.train({"steps": 100, "environments": {"clock": clock}, "algorithms": ["constant"]})
    assert lab.sql("SELECT DISTINCT length, won FROM episodes ORDER BY 1") == [
        {"length": 2, "won": False},
        {"length": 6, "won": True},
    ]
    returns = lab.value("SELECT returns FROM evaluations WHERE step = 100")
    assert lab.value("SELECT final_win_rate FROM runs") == returns.count(6) / 20


@given(budget=st.integers(1, 200), every=st.integers(1, 250), copies=st.integers(1, 30))
def test_each_mark_is_scored_at_the_last_step_that_does_not_pass_it(budget, every, copies):
    evaluation = Evaluation(every=every, episodes=1, deterministic=True, max_episode_steps=1)
    names = {"algorithm": "", "params": {}, "environment": "", "environment_params": {}, "observation": ""}
    settings = Settings(**names, budget=budget, evaluation=evaluation, copies=copies)
    meter = Meter(settings, [Tally()], lambda: [Score(np.array([meter.steps]), None, None, False)], pytest.fail)
    with pytest.raises(StopLearning):  # noqa: PT012
        while True:
            meter.admit(copies)
    meter.finish()
    marks = [*range(0, budget, every), budget]
    scored = [(mark, score.returns[0]) for mark, _, score in meter.tallies[0].evaluations]
    assert scored == [(mark, mark // copies * copies) for mark in marks]

"""An algorithm's ordinary mistakes give the right number, or a failed run that names the cause."""

import sys
import textwrap

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_core.training.actions import Actions

LEARNER = """
import multiprocessing, threading, time
import gymnasium as gym, numpy as np
from benchmark_core import *

class Mine({base}):
    name = "mine"
    def learn(self, env): pass
    def act(self, batch): return [self.run.action_space.sample() for _ in range(len(batch))]
{body}

class Echo(gym.Wrapper):
    def step(self, action):
        observation, _, *rest = self.env.step(action)
        return observation, float(np.sum(action)), *rest

class Wide(gym.Wrapper):
    def reset(self, *, seed=None, options=None): return self.env.reset(seed=seed, options={{"low": 0.15, "high": 0.15}})

@hookimpl
def register_algorithms(): return [Mine]
"""
CARTPOLE = {"use": "gymnasium", "params": {"id": "CartPole-v1"}}


def suite(lab, body, environment=CARTPOLE, base="Algorithm", **entry):
    lab.write("mine.py", LEARNER.format(base=base, body=textwrap.indent(textwrap.dedent(body), "    ")))
    keys = {"steps": 20, "environments": {"game": environment}, "algorithms": {"mine": entry}}
    return keys | {"plugins": [str(lab.toys), "mine.py"]}


@pytest.mark.parametrize("base", ["Algorithm", "VectorAlgorithm"])
def test_continuous_actions_are_clipped_in_training_and_in_evaluation(lab, base):
    body = """
    def learn(self, env):
        env.reset()
        for _ in range(5): env.step([7.0])
    def act(self, batch): return np.full(len(batch), 7.0)
    """
    lab.run(suite(lab, body, {"use": "clock", "params": {"continuous": True}, "wrappers": ["mine.Echo"]}, base))
    assert lab.column("SELECT episode_return FROM episodes UNION SELECT mean_return FROM evaluations") == [5]


@pytest.mark.parametrize("action", ["-1", "2", "0.5", "np.nan"])
@pytest.mark.parametrize(
    "body",
    [
        "def learn(self, env):\n    env.reset()\n    try: env.step(ACTION)\n    except Exception: pass",
        "def act(self, batch): return [ACTION] * len(batch)",
    ],
)
def test_any_other_action_outside_its_space_fails_the_run(lab, body, action):
    (error,) = lab.run_here(suite(lab, body.replace("ACTION", action), {"use": "clock"})).errors.values()
    assert f"chose the action {action.removeprefix('np.')}, which is not in Discrete(2)" in error


def test_a_seed_that_strays_fails_alone_in_its_stack(lab):
    body = """
    @classmethod
    def needs(cls, params, task): return Needs(cpu_stack=3)
    def learn(self, envs):
        envs.reset()
        while True: envs.step([0, 9, 0])
    """
    lab.run_here(suite(lab, body, {"use": "clock"}, "VectorAlgorithm") | {"seeds": 3})
    assert lab.column("SELECT status FROM runs") == ["completed", "failed", "completed"]


@given(st.lists(st.floats(-4, 4) | st.just(np.nan), min_size=4, max_size=4), st.integers(0, 4))
def test_what_reaches_an_environment_is_always_in_its_space(values, kind):
    box = gym.spaces.Box(-1, 2, (4,))
    spaces = [box, gym.spaces.MultiDiscrete([3] * 4), gym.spaces.MultiBinary(4), gym.spaces.Box(0, 3, (2, 2), int)]
    space, action = (gym.spaces.Dict(a=box), {"a": values}) if kind == 4 else (spaces[kind], values)
    strays = []
    result = Actions(space).one(action, lambda row, why: strays.append(why))
    assert space.contains(result)
    assert strays or np.allclose(gym.spaces.flatten(space, result), np.clip(values, -1, 2)) or kind in (1, 3)


PLAY = "own.reset(seed=0); own.step(0)"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (f"def learn(self, env):\n    own = gym.make('CartPole-v1')\n    try: {PLAY}\n    except: pass", "made itself"),
        (
            f"def learn(self, env):\n    own = gym.make('CartPole-v1')\n    def play(): {PLAY}\n"
            "    threading.Thread(target=play).start(); time.sleep(600)",
            "made itself",
        ),
        ("def learn(self, env): own = gym.make_vec('CartPole-v1', 2); own.reset(); own.step([0, 0])", "made itself"),
        (
            "def learn(self, env):\n    env.reset(); env.step(0)\n"
            "    own = gym.make_vec('CartPole-v1', 1, 'async', {'context': 'spawn'})\n"
            "    own.reset(); own.step([0]); own.close()",
            "made itself",
        ),
        pytest.param(
            f"def learn(self, own):\n    def play(): {PLAY}\n"
            "    multiprocessing.get_context('fork').Process(target=play).start(); time.sleep(600)",
            "in another process",
            marks=pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork"),
        ),
        (
            "def learn(self, env):\n    while True:\n        try:\n            while True:\n"
            "                try: env.reset(); env.step(0)\n                except: pass\n        except: pass",
            "no bare except",
        ),
    ],
)
def test_going_round_the_meter_fails_the_run_promptly(lab, body, cause):
    (error,) = lab.run(suite(lab, body)).errors.values()
    assert cause in error


def test_a_declared_simulator_is_allowed_and_reported(lab):
    body = f"uses_simulator = True\ndef learn(self, env): own = gym.make('CartPole-v1'); {PLAY}"
    assert lab.run(suite(lab, body)).completed == 1
    assert any("Planned on a simulator: mine on game" in note for note in stepmark.report().notes)


def test_a_fixed_policy_may_read_a_copys_spaces_and_play_another_game(lab):
    body = f"def learn(self, env): gym.make('CartPole-v1').reset(); own = gym.make('Acrobot-v1'); {PLAY}"
    assert lab.run(suite(lab, body)).completed == 1


def test_nothing_is_guessed_from_a_parameters_name(lab):
    declared = "class Params(Params):\n    num_envs: int = 8\n    discount: float = 0.5\n"
    assert "call that parameter n_envs" in lab.problems(suite(lab, declared, base="VectorAlgorithm"))[0]
    assert "Needs(discount=" in lab.problems(suite(lab, declared, normalize="rewards"))[0]
    declared += "@classmethod\ndef needs(cls, p, task): return Needs(copies=p.num_envs, discount=p.discount)"
    (pair,) = stepmark.validate(lab.suite(suite(lab, declared, base="VectorAlgorithm", normalize="rewards"))).pairs
    assert (pair.settings.copies, pair.settings.discount) == (8, 0.5)


def test_train_wrappers_keep_their_reset_options_and_the_learners_are_ignored(lab):
    body = "def learn(self, env): self.run.log('start', env.reset(options={'low': 9, 'high': 9})[0][0])"
    lab.run(suite(lab, body, CARTPOLE | {"train_wrappers": ["mine.Wide"]}))
    assert lab.value("SELECT value FROM metrics") == pytest.approx(0.15)


@pytest.mark.parametrize("environment", [CARTPOLE | {"wrappers": ["RecordEpisodeStatistics"]}, {"use": "basic"}])
def test_a_vector_learner_gets_final_info(lab, environment):
    body = """
    class Params(Params):
        n_envs: int = 3
    def learn(self, envs):
        envs.reset()
        while True:
            info = envs.step(np.ones(3, int))[4]
            for lane in np.flatnonzero(info.get("_final_info", [])):
                final = info["final_info"]
                self.run.log("told", final["episode"]["r"][lane] if "episode" in final else final["is_success"][lane])
    """
    lab.train(suite(lab, body, environment, "VectorAlgorithm") | {"steps": 150})
    recorded = lab.column("SELECT coalesce(won::DOUBLE, episode_return) FROM episodes ORDER BY step, 1")
    assert lab.column("SELECT value FROM metrics ORDER BY step, 1") == recorded != []


def test_an_algorithms_own_wrappers_change_what_it_sees_and_nothing_else(lab):
    stacked = {"use": "crowd", "params": {"stack": 2}, "wrappers": [{"FrameStackObservation": {"stack_size": 2}}]}
    lab.train({"seeds": 2, "steps": 16, "environments": ["clock"], "algorithms": {"crowd": None, "stacked": stacked}})
    seen = "SELECT value FROM metrics WHERE name = 'observation' AND seed = 0 AND algorithm = ? ORDER BY step"
    assert (lab.column(seen, "crowd"), lab.column(seen, "stacked")) == ([1, 2, 3, 4], [0, 1, 2, 3])
    assert lab.column("SELECT DISTINCT (steps, final_return) FROM runs") == [(16, 5)]
    assert lab.column("SELECT group_seeds FROM runs WHERE algorithm = 'stacked'") == [[0, 1]] * 2


@pytest.mark.parametrize(
    ("wrapper", "cause"),
    [
        ("mine.Echo", "changed a step's action, reward or end"),
        ({"MaxAndSkipObservation": {"skip": 2}}, "changed the number of steps"),
        ({"TimeLimit": {"max_episode_steps": 2}}, "changed a step's action, reward or end"),
        ("mine.Wide", "changed how an episode starts"),
        ("NormalizeObservation", "normalize: [observations]"),
    ],
)
def test_an_algorithms_wrapper_that_changes_more_is_refused(lab, wrapper, cause):
    with pytest.raises(stepmark.InputError) as refusal:
        stepmark.validate(lab.suite(suite(lab, "", wrappers=[wrapper])))
    assert cause in str(refusal.value)


def test_a_learner_that_lingers_after_its_budget_is_ended(lab):
    body = """
    def learn(self, env):
        def play():
            while True: env.reset(); env.step(0)
        import benchmark_core.training.trainer as trainer; trainer.LINGER = 0
        threading.Thread(target=play).start(); time.sleep(600)
    """
    (error,) = lab.run(suite(lab, body)).errors.values()
    assert "learn had not returned" in error

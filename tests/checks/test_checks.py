import sys
from importlib.util import find_spec
from pathlib import Path

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_core.discovery.registry import Registry
from benchmark_plugins.algorithms.mlagents.install import python_in, usual_folder

MISTAKES = Registry([Path(__file__).parent / "mistakes.py"])
BUILT_IN = Registry()

ALGORITHMS = {
    "crashes": ("runs", "ZeroDivisionError: in the update"),
    "gives-up": ("runs", "diverged"),
    "swallows-the-stop": ("budget", "no bare except"),
    "suppresses-the-stop": ("budget", "never BaseException"),
    "makes-its-own-environment": ("budget", "never on one from gymnasium.make"),
    "unseeded": ("repeats", "self.run.seed"),
    "decays-when-evaluated": ("undisturbed", "act must leave no trace"),
    "off-by-one": ("action-space", "chose the action 2"),
    "diverged": ("action-space", "chose the action [nan]"),
    "explores-past-the-mask": ("action-mask", "env.action_masks()"),
    "acts-past-the-mask": ("action-mask", "batch.action_masks"),
    "minimises-reward": ("learns", "the update's sign"),
    "normalises-only-in-learn": ("acts-as-trained", "normalize: [observations]"),
    "explores-when-evaluated": ("deterministic", "best action"),
    "ends-at-the-time-limit": ("time-limits", "also when truncated"),
    "bootstraps-across-a-reset": ("time-limits", "final_obs"),
    "loads-nothing": ("save-load", "after load"),
    "never-offers": ("resumes", "self.run.checkpoint()"),
    "forgets-its-weights": ("resumes", "resumed halfway"),
}
ENVIRONMENTS = {
    "cannot-step": ("runs", "ZeroDivisionError"),
    "gives-no-info": ("gymnasium", "dictionary"),
    "hidden-generator": ("seeding", "self.np_random"),
    "keeps-the-clock": ("seeding", "reset must set everything"),
    "leaves-its-space": ("observation-space", "not in Box(-3.0, 3.0"),
    "wrong-dtype": ("observation-space", "float64"),
    "reuses-its-array": ("aliasing", "new array"),
    "reuses-its-batch": ("aliasing", "make_lanes"),
    "pays-nan": ("rewards", "nan"),
    "endless": ("episodes-end", "TimeLimit"),
    "shares-a-generator": ("batched", "each lane its own"),
}


def outcomes(plugin, status="failed", **options):
    return {result.check: result.message for result in stepmark.check(plugin, **options) if result.status == status}


@pytest.mark.parametrize("name", ALGORITHMS)
def test_an_algorithms_mistake_fails_its_own_check_and_no_other(name):
    check, cure = ALGORITHMS[name]
    failed = outcomes(MISTAKES.algorithms[name])
    assert list(failed) == [check]
    assert cure in failed[check]


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_an_environments_mistake_fails_its_own_check_and_none_but_gymnasiums(name):
    check, cure = ENVIRONMENTS[name]
    failed = outcomes(MISTAKES.environments[name])
    assert {check} <= set(failed) <= {check, "gymnasium"}
    assert cure in failed[check]


def test_sound_plugins_pass_every_check_and_each_check_has_a_mistake():
    for plugin, mistakes in [
        (MISTAKES.algorithms["resumes"], ALGORITHMS),
        (MISTAKES.environments["walk"], ENVIRONMENTS),
    ]:
        results = {result.check: result.status for result in stepmark.check(plugin)}
        assert results == {check: "passed" for check, _ in mistakes.values()}
    in_copies = {result.check: result.status for result in stepmark.check(MISTAKES.algorithms["sound-in-copies"])}
    assert in_copies == {check: "passed" for check, _ in ALGORITHMS.values()} | {"resumes": "skipped"}


def test_the_manual_lists_every_check():
    page = (Path(__file__).parents[2] / "docs" / "checks.md").read_text(encoding="utf-8")
    assert [check for check, _ in (ALGORITHMS | ENVIRONMENTS).values() if f"| `{check}` |" not in page] == []


@settings(max_examples=6)
@given(learning_rate=st.floats(0.01, 0.15), learning_starts=st.integers(0, 6000))
def test_a_slow_learner_raises_no_alarm(learning_rate, learning_starts):
    params = {"learning_rate": learning_rate, "learning_starts": learning_starts}
    results = stepmark.check(MISTAKES.algorithms["sound"], params)
    assert [result.check for result in results if result.status != "passed"] == ["resumes"]


def test_more_steps_can_be_asked_for():
    sound, params = MISTAKES.algorithms["sound"], {"learning_starts": 400}
    assert list(outcomes(sound, params=params, steps=20)) == ["learns"]
    assert outcomes(sound, params=params, steps=2000) == {}


@pytest.mark.parametrize(
    ("name", "declaration"),
    [("minimises-reward", "learns"), ("ends-at-the-time-limit", "bootstraps"), ("acts-past-the-mask", "uses_masks")],
)
def test_what_a_plugin_declares_away_is_shown_as_skipped(name, declaration):
    results = stepmark.check(type("Declared", (MISTAKES.algorithms[name],), {declaration: False}))
    assert {result.check: result.status for result in results}[ALGORITHMS[name][0]] == "skipped"
    assert "failed" not in {result.status for result in results}


def test_a_plan_warns_of_an_algorithm_that_declares_that_it_ignores_masks(lab):
    environments = {"masked": {"use": "basic", "params": {"action_mask": True}}, "basic": None}
    suite = lab.suite({"steps": "10k", "environments": environments, "algorithms": ["sb3-ppo", "ppo"]})
    (warning,) = stepmark.validate(suite).warnings
    assert warning.startswith("sb3-ppo on masked: it ignores the environment's action masks")


def test_a_plugin_that_names_no_spaces_is_checked_on_those_that_it_can_run(lab):
    text = (Path(__file__).parent / "mistakes.py").read_text(encoding="utf-8").partition("class Crashes")[0]
    text = text.replace("def unsupported", "def unused").replace("gym.spaces.flatdim(run.observation_space), 2", "SIZE")
    text = text.replace("SIZE", "run.observation_space.shape[0], run.action_space.n")
    results = stepmark.check(lab.write("vague.py", f"{text}@hookimpl\ndef register_algorithms(): return [Sound]"))
    assert {r.status for r in results if "discrete" in r.case and r.check != "resumes"} == {"passed"}
    (continuous,) = [r for r in results if "continuous" in r.case]
    assert continuous.status == "skipped"
    assert "say so in unsupported" in continuous.message


def test_ending_a_runaway_learner_leaves_a_debugger_attached():
    def tracer(*_):
        return None

    before = sys.gettrace()
    sys.settrace(tracer)
    try:
        stepmark.check(MISTAKES.algorithms["swallows-the-stop"])
        assert sys.gettrace() is tracer
    finally:
        sys.settrace(before)


QUICK = {"random", "q-learning", "dqn", "ppo", "sb3-dqn"}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in BUILT_IN.algorithms.names]
)
@pytest.mark.ci
def test_every_built_in_algorithm_conforms(name):
    lacks_python = name.startswith("mlagents-") and not python_in(usual_folder())
    if lacks_python or not all(map(find_spec, BUILT_IN.algorithms[name].dependencies)):
        pytest.skip("its library is not installed")
    results = stepmark.check(name)
    assert [result for result in results if result.status == "failed"] == []
    assert name == "random" or {r.check for r in results if r.status == "skipped"} <= {"action-mask"}


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("basic", {}),
        ("basic", {"action_mask": True}),
        ("gridworld", {}),
        ("gridworld", {"action_mask": True}),
        ("gymnasium", {}),
        ("gymnasium", {"id": "Pendulum-v1"}),
        ("gymnasium", {"id": "Blackjack-v1"}),
    ],
)
def test_every_built_in_environment_conforms(name, params):
    stepmark.assert_conforms(name, params)


def test_an_ordinary_wrapper_around_a_registered_environment_raises_no_alarm():
    class Plain(gym.Wrapper):
        """Like most, it does not record its arguments."""

    class Wrapped(stepmark.Environment):
        name = "wrapped"

        def make(self):
            return Plain(gym.make("CartPole-v1"))

    stepmark.assert_conforms(Wrapped)


@pytest.mark.slow
def test_an_external_environment_is_checked_through_the_programs_that_it_launches():
    pytest.importorskip("mlagents_envs")
    assert [result.check for result in stepmark.check("unity") if result.status != "passed"] == ["batched"]


def test_the_pytest_form_raises_with_each_cure():
    with pytest.raises(AssertionError, match=r"unseeded failed repeats \(vector observations.*self\.run\.seed"):
        stepmark.assert_conforms(MISTAKES.algorithms["unseeded"])


def test_the_command_exits_with_1_on_a_mistake_and_shows_the_plugins_own_frames(lab):
    lab.write(
        "mine.py",
        """
        from benchmark_core import Environment, hookimpl

        class Mine(Environment):
            name = "mine"
            def make(self):
                print("chatter")
                return {}["no such key"]

        @hookimpl
        def register_environments(): return [Mine]
        """,
    )
    done = lab.command("check", "mine.py")
    assert done.returncode == 1
    assert "FAILED   runs" in done.stdout
    assert 'mine.py", line 7' in done.stdout
    assert "benchmark_core" not in done.stdout
    assert "chatter" not in done.stdout
    assert lab.command("check", "basic", "--set", "size=6").returncode == 0


@pytest.mark.parametrize(
    ("target", "options", "problem"),
    [
        ("q-lerning", {}, "did you mean q-learning?"),
        ("absent.py", {}, "absent.py: there is no such file"),
        ("broken.py", {}, "broken.py failed to load: NameError"),
        ("empty.py", {}, "empty.py registers nothing to check"),
        ("basic", {"params": {"sise": 3}}, "basic: --set: sise: unknown parameter; did you mean size?"),
        ("gymnasium", {"params": {"id": "Nothing-v0"}}, "gymnasium: Environment `Nothing` doesn't exist"),
        ("random", {"steps": 0}, "--steps 0: must be at least 1"),
        (dict, {}, "is not a subclass of Algorithm"),
    ],
)
def test_bad_input_is_refused_with_its_cure(lab, target, options, problem):
    lab.write("broken.py", "oops")
    lab.write("empty.py", "from benchmark_core import hookimpl\n@hookimpl\ndef register_algorithms(): return []")
    with pytest.raises(stepmark.InputError) as refusal:
        stepmark.check(target, **options)
    assert problem in str(refusal.value)

"""From a suite's keys to its runs."""

import copy

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

import benchmark_core as stepmark

pytestmark = pytest.mark.usefixtures("here")

BASE = {"steps": 100, "environments": ["basic"], "algorithms": ["random"]}
CARTPOLE = {"use": "gymnasium", "params": {"id": "CartPole-v1"}}


def pairs(lab, overrides=None, **keys):
    return {pair.labels: pair for pair in stepmark.validate(lab.suite(BASE | keys), overrides=overrides).pairs}


def test_every_problem_is_reported_at_once_with_its_line_and_cure(lab):
    suite = """
        sedes: 3
        steps: 1000
        baseline: ppo2
        environments:
          gridwrld:
          pendulum: {use: gymnasium, params: {id: Pendulum-v1}}
          basic: {threshold: high}
        algorithms:
          q-learning:
          sb3-ppo:
            params:
              learning_rat: 1e-3
              gamma: 2
              policy_kwargs: {orto_init: false}
            per_environment:
              basik: {params: {n_steps: 8}}
    """
    assert lab.problems(suite) == [
        "suite.yaml:1: sedes: unknown key; did you mean seeds?",
        "suite.yaml:3: baseline: no algorithm is labelled ppo2; choose from q-learning, sb3-ppo",
        "suite.yaml:5: environments.gridwrld: unknown environment 'gridwrld'; did you mean gridworld?",
        "suite.yaml:7: environments.basic.threshold: expected a number, but found 'high'",
        "suite.yaml:9: algorithms.q-learning: cannot run on pendulum. With vector, it needs Discrete actions, not "
        "Box(-2.0, 2.0, (1,), float32); use ppo or sac instead. Or list where it should run under environments:",
        "suite.yaml:12: algorithms.sb3-ppo.params.learning_rat: unknown parameter; did you mean learning_rate?",
        "suite.yaml:13: algorithms.sb3-ppo.params.gamma: must be less than or equal to 1, but found 2",
        "suite.yaml:14: algorithms.sb3-ppo.params.policy_kwargs.orto_init: unknown parameter; did you mean ortho_init?",
        "suite.yaml:16: algorithms.sb3-ppo.per_environment.basik: the suite has no environment basik; "
        "did you mean basic?",
    ]


def wrapped(key, *wrappers):
    return {"environments": {"basic": {key: list(wrappers)}}}


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"steps": None}, "there is no budget for random on basic"),
        ({"algorithms": None}, "algorithms: there are none"),
        ({"algorithms": ["random", "random"]}, "random is listed twice"),
        ({"device": "gpu"}, "unknown device 'gpu'"),
        ({"device": "cuda:99"}, "GPU"),
        ({"plugins": ["absent.py"]}, "plugins.0: there is no file"),
        ({"environments": {"x": {"use": "gymnasium"}}}, "params.id: this parameter is required"),
        ({"environments": {"x": {"use": "gymnasium", "params": {"id": "CartPol-v1"}}}}, "Did you mean: `CartPole`"),
        ({"environments": {"x": {"use": "gymnasium", "params": {"id": "CartPole-v1", "g": 1}}}}, "argument 'g'"),
        ({"environments": {"basic": {"reference": {"low": 1, "high": 1}}}}, "high must be above low"),
        ({"algorithms": {"random": {"observation": "pixels"}}}, "basic has no observation 'pixels'"),
        ({"algorithms": {"sb3-sac": None}}, "it needs Box actions"),
        ({"environments": {"c": CARTPOLE}, "algorithms": ["q-learning"]}, "set the parameter bins"),
        ({"algorithms": {"crowd": {"params": {"memory": 10**15}}}}, "needs 1,000,000.0 GB"),
        (
            {"algorithms": {"q-learning": {"sweep": {"gamma": [0.5, 7]}}}},
            "sweep.gamma: must be less than or equal to 1",
        ),
        ({"algorithms": {"random": {"steps": 5}, "constant": None}}, "set evaluation.every"),
        ({"algorithms": {"random": {"steps": 5}}, "environments": {"basic": {"steps": 6}}}, "with per_environment"),
        (wrapped("wrappers", {"ClipReward": {"max_reward": 1}}), "move it to train_wrappers"),
        (wrapped("wrappers", "stable_baselines3.common.atari_wrappers.AtariWrapper"), "under train_wrappers"),
        (wrapped("train_wrappers", "NormalizeObservation"), "normalize: [observations]"),
        (wrapped("train_wrappers", {"FrameStackObservation": {"stack_size": 2}}), "move them to wrappers"),
        (wrapped("wrappers", "TimeLimt"), "did you mean TimeLimit?"),
        (wrapped("wrappers", "TimeLimit"), "max_episode_steps"),
        (wrapped("wrappers", "os.system"), "os has no wrapper class system"),
    ],
)
def test_what_cannot_work_is_refused_with_the_cure(lab, keys, problem):
    (found,) = lab.problems(BASE | keys)
    assert problem in found


def test_the_most_specific_budget_wins(lab):
    environments = {"basic": None, "gridworld": {"steps": 200}}
    algorithms = {"random": None, "constant": {"steps": 300, "per_environment": {"gridworld": {"steps": 400}}}}
    planned = pairs(lab, environments=environments, algorithms=algorithms, evaluation={"every": 50})
    assert [pair.settings.budget for pair in planned.values()] == [100, 300, 200, 400]
    shortened = pairs(lab, {"steps": 7}, environments=environments, algorithms=algorithms)
    assert {pair.settings.budget for pair in shortened.values()} == {7}


def test_an_algorithm_gets_the_first_observation_that_it_supports(lab):
    algorithms = {"sb3-ppo": None, "q-learning": None, "sb3-dqn": {"observation": "vector"}}
    planned = pairs(lab, environments=["gridworld"], algorithms=algorithms)
    assert [pair.settings.observation for pair in planned.values()] == ["pixels", "state", "vector"]


def test_a_sweep_labels_each_combination(lab):
    planned = pairs(lab, algorithms={"q": {"use": "q-learning", "sweep": {"gamma": [0.5, 1], "learning_rate": [0.1]}}})
    assert {label: pair.settings.params["gamma"] for (label, _), pair in planned.items()} == {
        "q[gamma=0.5,learning_rate=0.1]": 0.5,
        "q[gamma=1,learning_rate=0.1]": 1,
    }


def test_an_environment_overrides_evaluation_key_by_key(lab):
    planned = pairs(lab, evaluation={"every": 10, "episodes": 3}, environments={"basic": {"evaluation": {"every": 50}}})
    evaluation = planned["random", "basic"].settings.evaluation
    assert (evaluation.every, evaluation.episodes, evaluation.max_episode_steps) == (50, 3, 100)


def test_set_reaches_into_entries_and_derives_a_name(lab):
    overrides = {"steps": 5, "algorithms.q.v2.params.gamma": 0.5}
    plan = stepmark.validate(lab.suite(BASE | {"algorithms": {"q.v2": {"use": "q-learning"}}}), overrides=overrides)
    assert plan.suite == "suite[algorithms.q.v2.params.gamma=0.5,steps=5]"
    assert plan.pairs[0].settings.params["gamma"] == 0.5
    assert lab.problems(BASE, overrides={"stepz": 5}) == ["--set stepz: stepz: unknown key; did you mean steps?"]


def test_the_plan_says_when_a_learner_will_never_update(lab):
    (warning,) = stepmark.validate(lab.suite(BASE | {"algorithms": ["sb3-ppo"]})).warnings
    assert warning.startswith("sb3-ppo on basic: it will never update: the first update comes after 2,048 steps")


def test_the_schema_accepts_the_built_in_suites_and_knows_each_plugins_parameters():
    validator = jsonschema.Draft202012Validator(stepmark.schema())
    for listing in stepmark.list_plugins():
        if listing.kind == "suite":
            validator.validate(YAML(typ="safe").load(stepmark.describe(listing.name).text))
    assert validator.is_valid(BASE | {"algorithms": {"q-learning": {"params": {"gamma": 0.5}}}})
    assert not validator.is_valid(BASE | {"algorithms": {"q-learning": {"params": {"gama": 0.5}}}})
    assert not validator.is_valid(BASE | {"algorithms": {"q": {"use": "q-learning", "params": {"gamma": 2}}}})


FULL = {
    "seeds": 1,
    "steps": 10,
    "baseline": "random",
    "plugins": [],
    "evaluation": {"every": 5},
    "environments": {"basic": {"params": {"size": 8}, "wrappers": [], "win": {"return_above": 1}, "reference": None}},
    "algorithms": {
        "random": {"environments": ["basic"], "normalize": [], "use": "random"},
        "q-learning": {"params": {"bins": 2}, "sweep": {"gamma": [1]}, "per_environment": {"basic": {"params": {}}}},
    },
}


def paths(value, path=()):
    for key, part in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from paths(part, (*path, key))


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 5) | st.floats() | st.sampled_from(["", "x", "basic", "1,5"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["use", "basic", "x"]), inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(paths(FULL))), JUNK)
def test_any_value_in_any_place_gives_a_plan_or_a_located_problem(lab, path, junk):
    suite = parent = copy.deepcopy(FULL)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = junk
    try:
        places = [stepmark.validate(lab.suite(suite)).file.name]
    except stepmark.InputError as error:
        places = error.problems
    assert all("suite.yaml" in place for place in places)

"""`--set` wins or is refused, and a hint never leads to a wrong setting."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_core.errors import nearest

pytestmark = pytest.mark.usefixtures("here")

SPECIAL = {"params": {"learning_rate": {"start": 0.5, "end": 0}}, "steps": 7, "normalize": "rewards"}
SUITE = {
    "steps": 9,
    "environments": {"basic": {"evaluation": {"episodes": 3}}},
    "algorithms": {"q": {"use": "q-learning", "sweep": {"gamma": [0.1, 0.2]}, "per_environment": {"basic": SPECIAL}}},
}


@pytest.mark.parametrize(
    ("key", "value", "read"),
    [
        ("algorithms.q.params.learning_rate", 0.01, lambda settings: settings.params["learning_rate"]),
        ("algorithms.q.params.gamma", 0.7, lambda settings: settings.params["gamma"]),
        ("algorithms.q.params", {"gamma": 0.7}, lambda settings: {"gamma": settings.params["gamma"]}),
        ("algorithms.q.sweep.learning_rate", [0.3], lambda settings: [settings.params["learning_rate"]]),
        ("algorithms.q.steps", 4, lambda settings: settings.budget),
        ("environments.basic.steps", 4, lambda settings: settings.budget),
        ("algorithms.q.normalize", [], lambda settings: list(settings.normalize)),
        ("evaluation.episodes", 5, lambda settings: settings.evaluation.episodes),
    ],
)
def test_an_override_wins_over_every_narrower_key(lab, key, value, read):
    pairs = stepmark.validate(lab.suite(SUITE), overrides={key: value}).pairs
    assert [read(pair.settings) for pair in pairs] == [value] * len(pairs) != []


def test_an_override_of_part_of_a_value_that_a_narrower_key_replaces_is_refused(lab):
    problems = lab.problems(SUITE, overrides={"algorithms.q.params.learning_rate.start": 1})
    assert any("set the whole of learning_rate instead" in problem for problem in problems)


def test_a_parameter_is_set_or_swept_but_not_both(lab):
    entry = {"params": {"gamma": 0.5}, "sweep": {"gamma": [0.1]}}
    (problem,) = lab.problems(SUITE | {"algorithms": {"q-learning": entry}})
    assert problem.endswith("params.gamma: it is also swept; remove one")


@pytest.mark.parametrize(
    ("algorithm", "key", "hint"),
    [
        ("ppo", "epsilon", "here it is called clip_range"),
        ("ppo", "beta", "here it is called ent_coef"),
        ("ppo", "buffer_size", "n_steps × n_envs"),
        ("sb3-ppo", "n_timesteps", "the budget is the key steps"),
        ("ppo", "steps", "the budget is the key steps"),
        ("sb3-dqn", "epsilon", "choose from"),
        ("sb3-ppo", "steps_per_update", "choose from"),
        ("sb3-ppo", "clip_rnage", "did you mean clip_range?"),
    ],
)
def test_another_tools_name_is_translated_and_never_taken_for_a_near_spelling(lab, algorithm, key, hint):
    (problem,) = lab.problems({"steps": 9, "environments": ["basic"], "algorithms": {algorithm: {"params": {key: 1}}}})
    assert hint in problem


@given(st.text("abcdefgh", min_size=4, max_size=12), st.text("xyz", min_size=3, max_size=6), st.data())
def test_one_slip_is_near_and_an_added_word_is_not(name, word, data):
    place = data.draw(st.integers(0, len(name) - 1))
    assert nearest(name[:place] + "q" + name[place + 1 :], [name]) == name
    assert nearest(f"{word}_{name}", [name]) is None

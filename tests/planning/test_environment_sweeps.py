"""`sweep` on an environment gives a labelled variant for each combination, as on an algorithm."""

import pytest

import benchmark_core as stepmark

pytestmark = pytest.mark.usefixtures("here")

CLOCK = {"params": {"lengths": [2]}, "sweep": {"reward": [1, 3]}}
SUITE = {"steps": 4, "environments": {"clock": CLOCK, "lottery": None}, "algorithms": ["constant"]}
ONE, THREE = "clock[reward=1]", "clock[reward=3]"


def test_each_variant_is_trained_on_its_own_values_and_is_chosen_by_either_label(lab):
    assert lab.train(SUITE, only=THREE).trained == lab.train(SUITE, only="clock").trained == 1
    assert lab.column("SELECT (environment, final_return) FROM runs") == [(ONE, 2), (THREE, 6), ("lottery", None)]
    assert lab.train(SUITE, overrides={"environments.clock.params.reward": 3}, only="clock").trained == 0


def test_an_algorithm_names_the_entry_for_all_variants_and_a_variant_for_itself(lab):
    special = {THREE: {"params": {"action": 0}, "steps": 6}, "clock": {"params": {"action": 1, "stop_after": 3}}}
    algorithms = {"constant": {"environments": ["clock"], "per_environment": special}}
    plan = stepmark.validate(lab.suite(SUITE | {"algorithms": algorithms}))
    found = [(pair.environment, pair.settings.budget, *pair.settings.params.values()) for pair in plan.pairs]
    assert found == [(ONE, 4, 1, 3), (THREE, 6, 0, 3)]


def test_tuning_gives_each_variant_its_own_settings(lab):
    pytest.importorskip("optuna")
    suite = SUITE | {"algorithms": {"constant": {"search": {"action": [1]}}}}
    tuned = stepmark.validate(stepmark.tune(lab.suite(suite), trials=2, jobs=1).suite)
    assert [pair.tuning[:16] for pair in tuned.pairs] == ["best of 2 trials"] * 3


@pytest.mark.parametrize(
    ("environments", "problem"),
    [
        ({"clock": {"sweep": {"rewad": [1, 2]}}}, "clock.sweep.rewad: unknown parameter; did you mean reward?"),
        ({"clock": CLOCK | {"params": {"reward": 2}}}, "clock.params.reward: it is also swept; remove one"),
        ({"clock": {"sweep": {"reward": [1, "nan"]}}}, "one finite number (in clock[reward=nan])"),
        ({"clock": CLOCK, ONE: {"use": "clock"}}, f"two environments are labelled {ONE}"),
        ({"clock": {"sweep": {key: list(range(100)) for key in "abcde"}}}, "more runs than the limit"),
    ],
)
def test_a_faulty_sweep_is_refused_at_its_place(lab, environments, problem):
    assert problem in lab.problems(SUITE | {"environments": environments})[0]

"""Evaluation is at fixed marks, held out, and leaves training untouched; the score is the final policy's."""

import pytest

TRAINING = "SELECT step, episode_return, length FROM episodes ORDER BY step, episode_return"


def test_marks_count_total_steps_and_a_policy_has_seen_no_more(lab):
    algorithms = {"crowd": {"sweep": {"n_envs": [4, 7]}}}
    lab.train({"steps": 7000, "evaluation": {"every": 2000}, "environments": ["clock"], "algorithms": algorithms})
    for copies, seen in [(4, [0, 2000, 4000, 6000, 7000]), (7, [0, 1995, 3997, 5999, 7000])]:
        label = f"crowd[n_envs={copies}]"
        marks = lab.column("SELECT step FROM evaluations WHERE algorithm = ? ORDER BY 1", label)
        assert marks == [0, 2000, 4000, 6000, 7000]
        assert lab.column("SELECT value FROM metrics WHERE algorithm = ? AND name = 'seen' ORDER BY 1", label) == seen


@pytest.mark.parametrize(
    ("steps", "every", "marks"), [(100, None, list(range(0, 101, 5))), (3, None, [0, 1, 2, 3]), (10, 50, [0, 10])]
)
def test_every_defaults_to_a_twentieth_and_may_exceed_the_budget(lab, steps, every, marks):
    lab.train({"steps": steps, "evaluation": {"every": every}, "environments": ["clock"], "algorithms": ["constant"]})
    assert lab.column("SELECT step FROM evaluations ORDER BY step") == marks


def test_short_episodes_are_not_over_represented(lab):
    clock = {"params": {"lengths": [1, 100]}, "evaluation": {"episodes": 450, "every": 9}}
    lab.train({"steps": 1, "environments": {"clock": clock}, "algorithms": ["constant"]})
    returns = lab.value("SELECT returns FROM evaluations WHERE step = 0")
    assert len(returns) == 450
    assert set(returns) == {1, 100}
    assert returns.count(100) / 450 == pytest.approx(0.5, abs=0.07)


def test_all_algorithms_meet_the_same_episodes_which_training_never_meets(lab):
    lab.train({"seeds": 2, "steps": 40, "environments": ["lottery"], "algorithms": ["constant", "crowd"]})
    by_seed = lab.column("SELECT list(DISTINCT returns) FROM evaluations GROUP BY seed")
    assert [len(lists) for lists in by_seed] == [1, 1]
    held_out = {*by_seed[0][0], *by_seed[1][0]}
    assert len(held_out) == 40
    assert not held_out & set(lab.column("SELECT episode_return FROM episodes"))


def test_the_cap_cuts_endless_episodes_and_says_so(lab):
    environments = {
        "basic": None,
        "gridworld": None,
        "capped": {"use": "clock", "params": {"lengths": [50]}, "evaluation": {"max_episode_steps": 7}},
    }
    lab.train({"steps": 1, "environments": environments, "algorithms": ["constant"]})
    rows = lab.sql("SELECT environment, round(mean_return, 6), capped FROM evaluations WHERE step = 1 ORDER BY 1")
    assert [tuple(row.values()) for row in rows] == [("basic", -1, 20), ("capped", 7, 20), ("gridworld", -1, 0)]


@pytest.mark.parametrize("source", ["random", "numpy", "space", "attribute", "module"])
def test_evaluation_leaves_training_untouched_whatever_the_plugin_draws_from(lab, source):
    suite = {"steps": 100, "environments": ["lottery"], "algorithms": {"gambler": {"params": {"source": source}}}}
    lab.train(suite | {"evaluation": {"every": 50, "episodes": 3}})
    rarely = lab.sql(TRAINING)
    lab.train(suite | {"evaluation": {"every": 5, "episodes": 11}})
    assert lab.sql(TRAINING) == rarely
    assert {int(row["episode_return"]) for row in rarely} == {0, 1, 2}
    assert lab.value("SELECT count(DISTINCT returns) FROM evaluations") == 1


def test_the_score_is_the_final_policys_not_the_best(lab):
    lab.write(
        "fading.py",
        """
        from benchmark_core import Algorithm, hookimpl

        class Fading(Algorithm):
            name = "fading"
            def learn(self, env):
                for self.action in [0, 2, 2, 1, 1, 0, 0]:
                    env.reset()
                    env.step(0)
            def act(self, batch):
                return [self.action] * len(batch)

        @hookimpl
        def register_algorithms():
            return [Fading]
        """,
    )
    suite = {"plugins": [str(lab.toys), "fading.py"], "steps": 6, "algorithms": ["fading"]}
    lab.train(suite | {"environments": {"lottery": {"threshold": 2}}})
    assert lab.column("SELECT floor(mean_return) FROM evaluations ORDER BY step") == [0, 2, 2, 1, 1, 0, 0]
    assert lab.value("SELECT final_return FROM runs") == lab.value("SELECT mean_return FROM evaluations WHERE step = 6")
    assert lab.value("SELECT steps_to_threshold FROM runs") == 1


def test_a_score_that_is_not_finite_fails_the_run_and_reaches_no_threshold(lab):
    clock = {"params": {"reward": 1e308}, "threshold": 100}
    with pytest.warns(RuntimeWarning, match="overflow"):
        assert lab.run_here({"steps": 10, "environments": {"clock": clock}, "algorithms": ["constant"]}).failed == 1
    assert lab.sql("SELECT final_return, steps_to_threshold, error FROM runs") == [
        {"final_return": None, "steps_to_threshold": None, "error": "the final evaluation's mean return is inf"}
    ]

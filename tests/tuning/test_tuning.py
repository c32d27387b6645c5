"""`stepmark tune`."""

from pathlib import Path

import pytest

import benchmark_core as stepmark

pytest.importorskip("optuna")

POOR = {
    "name": "demo",
    "seeds": 5,
    "steps": 3000,
    "plugins": [],
    "tune": {"trials": 10},
    "environments": {"gridworld": {"params": {"size": 2}, "evaluation": {"every": 1000}}},
    "algorithms": {
        "q-learning": {
            "params": {"learning_rate": 1e-5, "initial_high": 1},
            "search": {"learning_rate": {"low": 0.01, "high": 1, "log": True}, "gamma": [0.8, 0.9, 0.99]},
        },
        "random": None,
    },
}
TOY = {"steps": 9, "environments": ["lottery"], "algorithms": {"constant": {"search": {"action": [0, 1, 2]}}}}
TRIALS = "SELECT run_id, trial, params, final_return FROM trials"


def tune(lab, suite, **options):
    with lab.in_this_process():
        return stepmark.tune(lab.suite(suite), lab.results, **{"jobs": 1} | options)


def test_from_poor_settings_it_finds_ones_that_score_clearly_better_on_fresh_seeds(lab):
    tuning = tune(lab, POOR)
    assert lab.sql("FROM runs") == lab.sql("FROM all_runs") == lab.sql("FROM summary") == lab.sql("FROM episodes") == []
    lab.train(POOR)
    stepmark.run(tuning.suite, lab.results)
    scores = "SELECT final_return FROM runs WHERE algorithm = 'q-learning' AND suite = ?"
    poor, tuned = lab.column(scores, "demo"), lab.column(scores, "suite-tuned")
    print(f"untuned {poor}, tuned {tuned}")
    assert min(tuned) > max(poor) + 0.3
    assert not set(lab.column("SELECT seed FROM trials")) & set(lab.column("SELECT seed FROM runs"))
    assert lab.column("SELECT DISTINCT tuning FROM runs ORDER BY 1") == [
        "best of 10 trials of 3,000 steps on 1 other seed",
        "defaults",
        "the suite's own settings",
    ]
    page = lab.command("report", "suite-tuned", "--format", "markdown").stdout
    assert "best of 10 trials" in page
    assert "defaults" in page


def test_every_algorithm_gets_the_same_trials_steps_and_seeds(lab):
    suite = TOY | {"environments": ["lottery", "basic"], "algorithms": TOY["algorithms"] | {"q-learning": None}}
    tune(lab, suite | {"tune": {"trials": 5, "steps": 7, "seeds": 2}})
    effort = "SELECT (count(DISTINCT trial), count(*), sum(steps)) FROM trials GROUP BY algorithm, environment"
    assert lab.column(effort) == [(5, 10, 70)] * 4


@pytest.mark.ci
def test_killed_halfway_it_resumes_without_repeating_a_trial(lab):
    suite = POOR | {"steps": 20_000, "tune": {"trials": 12}}
    command = lab.start("tune", lab.suite(suite), "--jobs", 2)
    lab.wait_for(lambda: len(list(lab.results.glob("records/*"))) >= 6)
    command.kill()
    command.communicate()
    finished = len(list(lab.results.glob("records/*")))
    resumed = tune(lab, suite)
    assert 0 < resumed.trained == 12 - finished
    trials, lab.results = lab.sql(TRIALS), lab.folder / "unbroken"
    assert tune(lab, suite).suite == resumed.suite
    assert lab.sql(TRIALS) == trials


def test_the_tuned_suite_overwrites_nothing_finds_its_plugins_and_refuses_the_tuning_seeds(lab):
    mine = lab.write("elsewhere/best.yaml", "# mine")
    tuning = tune(lab, TOY, trials=8, output=mine)
    assert (mine.read_text(), tuning.suite) == ("# mine", mine.with_stem("best-2"))
    assert stepmark.validate(tuning.suite).pairs[0].settings.params["action"] == 2
    with pytest.raises(stepmark.InputError, match="was tuned on seed 1000000"):
        stepmark.validate(tuning.suite, overrides={"seeds": [1_000_000]})


@pytest.mark.parametrize(
    ("algorithms", "problem"),
    [
        ({"constant": None}, "its plugin has no default search"),
        ({"random": None}, "none has anything to tune"),
        ({"q-learning": {"search": {"gama": [0.5]}}}, "search.gama: unknown parameter; did you mean gamma?"),
        ({"q-learning": {"search": {"gamma": {"low": 0, "high": 2}}}}, "2 is not allowed"),
        ({"q-learning": {"search": {"gamma": {"low": 0, "high": 1, "log": True}}}}, "low must be above 0"),
        ({"q-learning": {"sweep": {"gamma": [0.5]}}}, "more tries than the others"),
        ({"q-learning": None, "q": {"use": "q-learning", "steps": 5}}, "set tune.steps"),
    ],
)
def test_an_unequal_or_impossible_search_is_refused_before_anything_trains(lab, algorithms, problem):
    with pytest.raises(stepmark.InputError) as refusal:
        tune(lab, TOY | {"algorithms": algorithms, "evaluation": {"every": 5}})
    assert problem in str(refusal.value)
    assert not Path("results").exists()


def test_every_built_in_learner_has_a_default_search_that_it_accepts(lab):
    from benchmark_core.suite.load import load_suite
    from benchmark_core.tuning.search import search_spaces

    learners = [plugin.name for plugin in stepmark.list_plugins() if plugin.kind == "algorithm"]
    learners = [name for name in learners if not name.startswith("mlagents-")]  # tested where they are installed
    algorithms = {
        name: {"environments": ["pendulum" if name in ("sb3-sac", "sb3-td3") else "basic"]} for name in learners
    }
    environments = {"basic": None, "pendulum": {"use": "gymnasium", "params": {"id": "Pendulum-v1"}}}
    suite = lab.suite({"steps": 9, "environments": environments, "algorithms": algorithms})
    spaces = search_spaces(load_suite(suite), stepmark.validate(suite))
    assert {pair.algorithm for pair, _ in spaces} == set(learners) - {"random"}


def test_a_second_tuning_hides_no_results_and_adds_to_the_stated_effort(lab):
    first, smoke = tune(lab, TOY, trials=3).suite, tune(lab, TOY, trials=2, overrides={"steps": 2}).suite
    again = stepmark.tune(first, lab.results, trials=2).suite
    plans = [stepmark.validate(file) for file in (first, smoke, again)]
    assert len({plan.suite for plan in plans}) == 3
    assert plans[2].pairs[0].tuning.startswith("best of 5 trials")


def test_a_parameter_that_the_entry_sets_is_left_alone_even_when_tuned_twice(lab):
    special = {"basic": {"params": {"learning_rate": 0.123}}}
    entry = {"params": {"gamma": 0.5}, "per_environment": special}
    first = tune(lab, {"steps": 9, "environments": ["basic"], "algorithms": {"q-learning": entry}}, trials=3).suite
    with lab.in_this_process():
        stepmark.tune(first, lab.results, trials=3)
    assert lab.column("SELECT DISTINCT (numbers['gamma'], numbers['learning_rate']) FROM trials") == [(0.5, 0.123)]
    varied = lab.column("SELECT count(DISTINCT params) FROM trials GROUP BY suite")
    assert varied == [3, 3]


def test_trials_numbers_sort_as_numbers(lab):
    tune(lab, TOY | {"algorithms": {"constant": {"search": {"stop_after": [9, 10, 100]}}}}, trials=12)
    assert lab.column("SELECT DISTINCT numbers['stop_after'] FROM trials ORDER BY 1") == [9, 10, 100, None]


def test_the_tuned_suite_means_the_same_files_wherever_it_is_written(lab):
    lab.write("project/pay.txt", "7")
    lab.write("project/own_wrappers.py", "import gymnasium\nclass Same(gymnasium.Wrapper): ...")
    reads = "float((self.folder / 'pay.txt').read_text())"
    source = lab.toys.read_text().replace("ClockEnv(self.params)", f"ClockEnv(self.Params(reward={reads}))")
    lab.write("project/mine.py", source)
    lab.write("elsewhere/pay.txt", "1")
    clock = {"wrappers": ["own_wrappers.Same"], "files": ["pay.txt"]}
    file = lab.suite(TOY | {"plugins": ["mine.py"], "environments": {"clock": clock}}, "project/suite.yaml")
    lab.write("project/suite.yaml", file.read_text().replace("0, 1, 2", "0, 1"))
    tuned = stepmark.tune(file, lab.results, trials=1, output="elsewhere/tuned.yaml").suite
    stepmark.run(tuned, lab.results)
    assert lab.value("SELECT final_return FROM runs") == 35

from contextlib import nullcontext, suppress
from unittest.mock import patch

import numpy as np
import pytest

import benchmark_core as stepmark
from benchmark_core.execution.scheduler import Scheduler
from benchmark_reports.statistics.sequential import over_rounds
from benchmark_reports.statistics.significance import Contrast

PLUGIN = """
    from pathlib import Path
    import gymnasium as gym
    import numpy as np
    from benchmark_core import Algorithm, Environment, Params, hookimpl

    class TillEnv(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Box(-999, 999, (1,), np.float64)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return 0, float(action[0]), True, False, {}

    class Till(Environment):
        name = "till"

        class Params(Params):
            number: int = 0

        def make(self):
            return TillEnv()

    class Scripted(Algorithm):
        name = "scripted"

        class Params(Params):
            mean: float = 0
            fails_on: int = -1

        def learn(self, env):
            assert self.run.seed != self.params.fails_on or Path("mended").exists()
            while True:
                env.reset()
                env.step(np.zeros(1))

        def act(self, batch):
            return np.full((len(batch), 1), self.params.mean + (-1) ** self.run.seed)

        def save(self, folder):
            (folder / "nothing").touch()

        def load(self, folder):
            pass

    @hookimpl
    def register_environments():
        return [Till]

    @hookimpl
    def register_algorithms():
        return [Scripted]
"""
SEEDS = "SELECT algorithm || ' on ' || environment AS pair, n_planned FROM summary"


def scripted(means, **keys):
    """Each algorithm scores its mean plus or minus 1."""
    entries = {
        name: {"use": "scripted", **(mean if isinstance(mean, dict) else {"params": {"mean": mean}})}
        for name, mean in means.items()
    }
    common = {"plugins": ["scripted.py"], "steps": 2, "evaluation": {"every": 2, "episodes": 1}}
    return common | {"seeds": {"first": 6, "most": 14}, "environments": ["till"], "algorithms": entries} | keys


@pytest.fixture
def suite(lab, here):
    lab.write("scripted.py", PLUGIN)
    return scripted


def seeds(lab):
    return {row["pair"]: row["n_planned"] for row in lab.sql(SEEDS)}


def verdicts(report):
    return {(*c.environments, v.algorithm, v.other): v for c in report.comparisons for v in c.verdicts}


def test_only_open_verdicts_get_more_seeds_and_the_report_allows_for_the_rounds(lab, suite):
    keys = suite({"far": 99, "near": 0.1, "base": 0}, environments={"till": {"tests": {"again": {}}}})
    first = stepmark.dry_run(lab.suite(keys), lab.results)
    assert [status.to_train for status in first] == [6, 6, 6]
    completion = lab.train(keys)
    assert (completion.planned, completion.trained, completion.tested, completion.pending) == (34, 34, 34, 0)
    assert seeds(lab) == {"far on till": 6, "near on till": 14, "base on till": 14}
    noise = (-1.0) ** np.arange(6)[None]
    plain = Contrast.between(99 + noise, noise).p_value()
    for test in None, "again":
        found = verdicts(stepmark.report(results=lab.results, test=test))
        far, near = found["till", "far", "base"], found["till", "near", "base"]
        assert (far.verdict, far.seeds, near.verdict, near.seeds) == ("better", 6, "inconclusive", 14)
        assert plain * 2 < far.p_value == pytest.approx(over_rounds(plain, (6, 12, 14)))
    for options in {"only": ["far", "base"]}, {"baseline": "far"}:
        narrower = verdicts(stepmark.report(results=lab.results, **options))["till", "far", "base"]
        assert narrower.p_value == far.p_value
    assert lab.value("SELECT count(*) FROM versions") == 1
    plans = sorted(lab.results.glob("plans/*"))
    assert lab.train(keys).trained == 0
    assert sorted(lab.results.glob("plans/*")) == plans
    assert [(status.done, status.to_train) for status in stepmark.dry_run("suite.yaml")] == [(6, 0), (14, 0), (14, 0)]


def test_a_settled_environment_stops_and_the_overall_ranking_stands(lab, suite):
    own = {"per_environment": {"easy": {"params": {"mean": 99}}, "also": {"params": {"mean": 99}}}}
    reference = {"low": 0, "high": 10}
    names = "easy", "also", "hard"
    games = {name: {"use": "till", "params": {"number": i}, "reference": reference} for i, name in enumerate(names)}
    lab.train(suite({"a": own | {"params": {"mean": 0.1}}, "b": 0}, environments=games, seeds={"first": 6, "most": 8}))
    assert seeds(lab) == {f"{a} on {name}": 8 if name == "hard" else 6 for a in "ab" for name in names}
    report = stepmark.report(results=lab.results)
    assert [(each.algorithm, each.rank) for each in report.comparisons[0].standings] == [("a", 1), ("b", 2)]
    assert report.aggregates[0].mean.value == pytest.approx((9.9 + 9.9 + 0.01) / 3)
    assert verdicts(report)[*names, "a", "b"].verdict == "better"


def test_rounds_go_on_after_an_interruption_or_a_failure_to_the_same_runs(lab, suite):
    keys = suite({"a": {"params": {"mean": 2, "fails_on": 7}}, "b": 0}, seeds={"first": 3, "most": 15})
    store = Scheduler._store

    def stop_in_the_second_round(self, running):
        store(self, running)
        if len(self.trained) == 8:
            raise KeyboardInterrupt

    with patch.object(Scheduler, "_store", stop_in_the_second_round), pytest.raises(KeyboardInterrupt):
        lab.run_here(keys)
    assert sum(status.runs for status in stepmark.dry_run("suite.yaml")) == 12
    failed = lab.run_here(keys)
    assert (failed.planned, failed.failed, len(failed.errors)) == (18, 1, 1)
    assert lab.value("SELECT count(*) FROM stored_data.records WHERE status = 'failed'") == 1
    lab.write("mended", "")
    assert lab.train(keys).trained == 1
    resumed, lab.results = lab.numbers(), lab.folder / "unbroken"
    assert lab.train(keys).trained == 18
    assert lab.numbers() == resumed


@pytest.mark.slow
def test_rounds_stop_at_the_same_runs_whatever_the_jobs(lab):
    lab.write("scripted.py", PLUGIN)
    keys, found = scripted({"a": 2, "b": 0, "c": 9}, seeds={"first": 3, "most": 15}), []
    for jobs in 1, 3:
        lab.results = lab.folder / f"with-{jobs}"
        lab.run(keys, jobs=jobs)
        found.append(lab.numbers())
    assert found[0] == found[1]
    assert seeds(lab) == {"a on till": 9, "b on till": 9, "c on till": 6}


def test_shards_finish_a_round_together(lab, suite, capsys):
    keys = suite({"a": 0.1, "b": 0}, seeds={"first": 2, "most": 3})
    assert lab.train(keys, shard="1/2").trained == 2
    assert "the next round waits for 2 runs" in capsys.readouterr().err
    assert [lab.train(keys, shard=shard).pending for shard in ("2/2", "1/2")] == [1, 0]
    assert seeds(lab) == {"a on till": 3, "b on till": 3}


def test_each_round_is_a_stack_of_its_own(lab, here):
    algorithms = {name: {"use": "crowd", "params": {"n_envs": n, "stack": 4}} for name, n in (("a", 1), ("b", 2))}
    lab.train({"seeds": {"first": 3, "most": 6}, "steps": 2, "environments": ["lottery"], "algorithms": algorithms})
    assert lab.column("SELECT DISTINCT group_seeds FROM runs ORDER BY ALL") == [[0, 1, 2], [3, 4, 5]]


def test_twins_keep_the_same_seeds(lab, suite):
    keys = suite({"a": 0, "twin": 0, "b": 0.1}, seeds={"first": 2, "most": 3}, baseline="a")
    assert lab.train(keys).trained == 6
    assert set(seeds(lab).values()) == {3}


def test_choosing_the_seeds_again_is_said_to_be_a_second_chance(lab, suite, capsys):
    lab.train(keys := suite({"a": 0}, seeds={"first": 2, "most": 3}))
    stepmark.dry_run(lab.suite(keys))
    assert "second chance" not in capsys.readouterr().err
    for other in 3, {"first": 2, "most": 4}:
        stepmark.dry_run("suite.yaml", overrides={"seeds": other})
        assert "compared under seeds: {first: 2, most: 3}" in capsys.readouterr().err


@pytest.mark.parametrize(("fixed", "trained", "is_second"), [(2, True, True), (1, True, False), (2, False, False)])
def test_a_report_says_if_its_rounds_followed_a_verdict_on_fixed_seeds(lab, suite, fixed, trained, is_second):
    stopped = patch.object(Scheduler, "train", side_effect=KeyboardInterrupt)
    with nullcontext() if trained else stopped, suppress(KeyboardInterrupt):
        lab.run_here(suite({"a": 0}, seeds=fixed))
    for _ in range(2):
        lab.run_here(suite({"a": 0}, seeds={"first": 2, "most": 3}))
        notes = stepmark.report(results=lab.results).notes
        assert notes[0].startswith("Runs of a were first compared under seeds: 2.") == is_second


def test_tuning_has_no_rounds_and_keeps_them_for_the_tuned_suite(lab, suite):
    keys = suite({"a": {"search": {"mean": [0, 1]}}}, tune={"trials": 2})
    with lab.in_this_process():
        tuning = stepmark.tune(lab.suite(keys), lab.results, jobs=1)
        assert (tuning.trained, stepmark.validate(tuning.suite).rounds) == (2, (6, 12, 14))


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ({"first": 5}, "seeds.most: this key is required"),
        ({"first": 5, "max": 30}, "seeds.max: unknown key"),
        ({"first": 1, "most": 9}, "seeds.first: must be greater than or equal to 2"),
        ({"most": 5}, "most must be above first, which is 5; for one round, write seeds: 5"),
        ({"first": 2, "most": 999}, "more rounds than the limit of 50"),
    ],
)
def test_faulty_rounds_are_refused(lab, given, problem):
    keys = {"seeds": given, "steps": 5, "environments": ["clock"], "algorithms": ["constant"]}
    assert any(problem in found for found in lab.problems(keys))

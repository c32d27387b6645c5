"""Reports on several suites, earlier versions and some labels."""

import re
import shutil
from dataclasses import replace

import duckdb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchmark_core as stepmark
from benchmark_core import InputError, report
from benchmark_core.reporting.matching import SuiteEnvironment, matched
from benchmark_core.suite.overrides import derive_name
from benchmark_reports.analysis.labels import parts_of
from benchmark_reports.presentation import tables

LOW, HIGH = [1, 2, 3, 2.5, 1.5], [11, 12, 13, 12.5, 11.5]


def game(id="CartPole-v1", settings=None, **params):
    settings = {"evaluation": {"episodes": 20, "every": 250}, "wrappers": []} | (settings or {})
    return {"environment_plugin": "gymnasium", "environment_params": {"id": id, **params}, "settings": settings}


def verdicts(result):
    return {(v.algorithm, v.other, *c.environments): v.verdict for c in result.comparisons for v in c.verdicts}


def noted(result, text):
    return any(text in note for note in result.notes)


def test_two_suites_give_the_report_of_one_suite_with_all_their_runs(database):
    a, b = {("ppo", "cart"): LOW}, {("dqn", "pole"): HIGH}
    results = database(b, into=database(a, suite="a", **game()), suite="b", **game())
    joined, whole = report(["a", "b"], results), report(None, database(a | {("dqn", "cart"): HIGH}))
    assert (joined.comparisons, joined.aggregates) == (whole.comparisons, whole.aggregates)
    assert [(o.suite, o.environment) for o in joined.outcomes] == [("a", "cart"), ("b", "cart")]
    assert noted(joined, "b/pole = cart")
    assert (joined.suite, [source.text for source in joined.sources]) == ("a+b", ["name: a", "name: b"])


def test_a_shared_label_with_other_settings_is_flagged_and_never_pooled(database):
    results = database({("ppo", "cart"): LOW}, suite="a", params={"gamma": 0.9}, **game())
    database({("ppo", "cart"): HIGH}, into=results, suite="b", params={"gamma": 0.5}, **game())
    database({("ppo", "cart"): HIGH}, into=results, suite="c", **game(gravity=5))
    learners, games = report(["a", "b"], results), report(["a", "c"], results)
    assert verdicts(learners)["b/ppo", "a/ppo", "cart"] == "better"
    assert noted(learners, "a/ppo and b/ppo differ in params.gamma (0.9 in a and 0.5 in b)")
    assert (games.environments, verdicts(games)) == (("a/cart", "c/cart"), {})
    assert noted(games, "environment_params.gravity (unset in a and 5 in c)")


def test_other_evaluations_and_budgets_are_flagged_between_suites(database):
    results = database({("ppo", "cart"): LOW}, suite="a", reference_low=0, reference_high=20, **game())
    other = game(settings={"evaluation": {"episodes": 5, "every": 500}})
    database({("dqn", "cart"): HIGH}, into=results, suite="b", budget=2000, every=500, **other)
    result = report(["b", "a"], results)
    assert noted(result, "not like for like: evaluation.episodes (5 in b and 20 in a).")
    assert noted(result, "Budgets on cart are unequal")
    assert "The suites differ in how they trained on or scored" in tables.main(result).note
    assert [(c.shared_marks, c.unequal_budgets) for c in result.comparisons] == [({"cart": 1000}, False), (None, True)]
    assert {(o.reference_low, o.reference_high) for o in result.outcomes} == {(0, 20)}


@pytest.mark.parametrize("seeds", [5, 3])
def test_trainings_that_two_suites_share_are_one_sample(database, seeds):
    shared = [{"final_return": value, "training_id": f"t{seed}"} for seed, value in enumerate([1, 1.1, 1.2, 90, 91])]
    results = database({("ppo", "cart"): shared}, suite="a", **game())
    database({("same", "cart"): shared[:seeds]}, into=results, suite="b", **game())
    result = report(["a", "b"], results)
    assert {verdict.p_value for verdict in result.comparisons[0].verdicts} == {1}
    assert noted(result, "very same")
    assert result.answer[0].endswith("against same (shared runs)." if seeds == 3 else ".")


def test_scores_that_match_a_changed_game_by_its_id_are_flagged(database):
    results = database({("ppo", "cart"): LOW}, suite="a", **game(gravity=5))
    database({("dqn", "CartPole-v1"): HIGH}, into=results, suite="b", scores="imported")
    assert noted(report(["a", "b"], results), "cart sets environment_params.gravity, which the runs of b may not")


@pytest.mark.parametrize("label", ["small", "gridworld"])
def test_scores_that_match_by_a_plugins_name_are_told_its_parameters(database, label):
    results = database({("ppo", "small"): LOW}, environment_plugin="gridworld", environment_params={"size": 3})
    database({("dqn", label): HIGH}, into=results, suite="b", scores="imported")
    assert noted(report(["demo", "b"], results), "small sets environment_params.size") == (label == "gridworld")


def test_only_narrows_the_family_and_a_baseline_can_be_changed_or_dropped(database):
    cells = {(a, e): np.add(LOW, gap) for a, gap in (("base", 0), ("p[n=1]", 2), ("p[n=2]", 4)) for e in "xy"}
    results = database(cells, baseline="base")
    narrow = report(None, results, only=["p", "x"])
    alone = report(None, database({pair: cells[pair] for pair in (("p[n=1]", "x"), ("p[n=2]", "x"))}))
    assert (narrow.baseline, narrow.comparisons) == (None, alone.comparisons)
    assert noted(narrow, "--only left out 4 pairs")
    assert len(verdicts(report(None, results, only="x"))) == 4
    assert len(verdicts(report(None, results, only="x", baseline="none"))) == 6
    assert report(None, results, only="p[n=1]", baseline="demo/p[n=2]").algorithms == ("p[n=1]", "p[n=2]")


def test_the_gate_fails_on_a_worse_verdict_or_a_failed_run_and_warns_without_a_verdict(database, lab):
    results = database({("ppo", "cart"): HIGH, ("dqn", "cart"): LOW}, fingerprint="old")
    database({("ppo", "cart"): LOW, ("dqn", "cart"): [1, "failed"], ("new", "moon"): LOW}, into=results)

    def gate(label):
        return report(["demo", "demo@1"], results, only=label.split("/")[-1], fail_if_worse=label).shortfalls

    assert gate("demo@1/ppo") == ()
    assert gate("demo/dqn") == ("demo/dqn failed in 1 of 2 runs on cart",)
    with pytest.warns(UserWarning, match="no verdict on moon"):
        assert gate("new") == ()
    options = "--only", "ppo", "--fail-if-worse", "demo/ppo", "--format", "json"
    ran = lab.command("report", "demo", "demo@1", "--results", results, *options)
    assert (ran.returncode, ran.stderr) == (1, "demo/ppo is worse than demo@1/ppo on cart\n")


@pytest.mark.parametrize(
    ("cells", "shortfall"),
    [
        ({("new", "e"): [*LOW, "pending"], ("old", "e"): HIGH}, "new has yet to finish 1 of 6 runs on e"),
        ({("new", "e"): LOW, ("old", "e"): [*HIGH, "failed"]}, "new has no verdict"),
        ({("new", "e"): [1], ("old", "e"): HIGH}, "new has no verdict"),
        ({("new", "e"): LOW, ("old", "changed"): HIGH}, "new has no verdict"),
    ],
)
def test_the_gate_never_passes_what_it_has_not_judged(database, cells, shortfall):
    (found,) = report(None, database(cells), fail_if_worse="new").shortfalls
    assert found.startswith(shortfall)


def test_the_gate_warns_of_a_loss_that_it_could_not_have_shown(database):
    results = database({("new", "e"): LOW[:2], ("old", "e"): HIGH[:2], ("lone", "e"): [50]})
    with pytest.warns(UserWarning, match="--fail-if-worse new: ") as warned:
        assert report(None, results, fail_if_worse="new").shortfalls == ()
    assert [re.search(r"it (.*) on e", str(each.message))[1] for each in warned] == [
        "has no verdict against lone",
        "scores below old",
    ]


def test_a_further_round_of_seeds_is_no_version(database):
    results = database({("ppo", "x"): HIGH}, fingerprint="old")
    for seeds in (3, 5):
        database({("ppo", "x"): LOW[:seeds]}, into=results)
    assert [o.final_return.value for o in report(["demo", "demo@1"], results).outcomes] == [2, 12]


def test_bad_choices_are_told_their_cure(database):
    results = database({("ppo", "x"): LOW, ("dqn", "y"): LOW}, fingerprint="old")
    database({("ppo", "x"): LOW}, into=results)
    faults = {
        "demo@2: .* no such earlier version of demo; the oldest is demo@1": {"suite": "demo@2"},
        "--only pop: .* did you mean ppo": {"suite": "demo", "only": "pop"},
        "has no such pair": {"only": ["dqn", "x"]},
        "--baseline ppo: several suites have that label; write demo/ppo or demo@1/ppo": {"baseline": "ppo"},
        "--fail-if-worse dqn: the report has no such algorithm": {"only": "ppo", "fail_if_worse": "dqn"},
    }
    for message, arguments in faults.items():
        with pytest.raises(InputError, match=message):
            report(**{"suite": ["demo", "demo@1"], "results": results, **arguments})


def test_plugins_written_for_one_suite_see_any_comparison_as_one(database, lab):
    plugin = lab.write(
        "counting.py",
        """
        from benchmark_core import ReportSection, Table, hookimpl

        class Counts(ReportSection):
            name = "counts"

            def table(self, report, connection):
                query = "SELECT suite, algorithm, n_completed FROM summary ORDER BY ALL"
                return Table(report.suite, "abc", connection.execute(query).fetchall())

        @hookimpl
        def register_reports():
            return [Counts]
        """,
    )
    results = database({("ppo", "x"): LOW}, suite="a")
    for suite in "bc":
        database({("ppo", "x"): LOW[:2]}, into=results, suite=suite)
    (section,) = report(["a", "b"], results, plugins=[plugin]).sections
    assert (section.title, *section.rows) == ("a+b", ("a+b", "a/ppo", "5"), ("a+b", "b/ppo", "2"), ("c", "ppo", "2"))


def test_an_analysis_without_the_argument_test_still_works(database, monkeypatch):
    from benchmark_reports.register import Standard

    analyse = Standard.analyse
    monkeypatch.setattr(Standard, "analyse", lambda self, connection, suite: analyse(self, connection, suite))
    assert report(None, database({("ppo", "x"): LOW})).algorithms == ("ppo",)


def test_real_versions_keep_their_own_labels_tests_and_sweeps(lab):
    suite = {"name": "demo", "seeds": 2, "steps": 100, "evaluation": {"every": 50, "episodes": 2}}
    suite |= {"environments": {"basic": {"tests": {"long": {"episodes": 3}}}}}
    lab.train(suite | {"algorithms": {"random": None, "q-learning": {"sweep": {"gamma": [0.5, 0.9]}}}})
    lab.train(suite | {"algorithms": {"random": None}})
    first = report("demo@1")
    assert [(o.entry, o.swept) for o in first.outcomes[1:]] == [("q-learning", {"gamma": each}) for each in (0.5, 0.9)]
    for test in (None, "long"):
        both = report(["demo", "demo@1"], test=test, only="random")
        now, before = both.outcomes
        assert (now.algorithm, before.algorithm, now.n_completed) == ("demo/random", "demo@1/random", 2)
        assert now.final_return == before.final_return
        assert len({run.run_id for outcome in both.outcomes for run in outcome.runs}) == 4
    assert lab.column("SELECT back FROM versions") == [0, 1]
    assert report("demo@1", shutil.copy(lab.results / "results.duckdb", "lone.duckdb")) == first
    lab.train(suite | {"algorithms": ["random"]}, overrides={"steps": 50})
    assert report("demo[steps=50]").sources[0].overrides == ("steps=50",)
    report("demo", only="random", format="html")
    assert [page.name for page in (lab.results / "reports").iterdir()] == ["demo[only=random].html"]


@pytest.mark.slow
def test_an_edit_to_an_environments_data_is_flagged(lab):
    suite = {"name": "demo", "steps": 20, "evaluation": {"every": 20, "episodes": 1}, "algorithms": ["random"]}
    for level in "12":
        lab.write("level.txt", level)
        lab.train(suite | {"environments": {"basic": {"files": ["level.txt"]}}})
    assert noted(report(["demo", "demo@1"]), "ran basic with different code or data: level.txt")


@pytest.mark.slow
def test_tuning_trials_follow_the_tuned_suite(lab, here):
    pytest.importorskip("optuna")
    suite = {"steps": 50, "evaluation": {"episodes": 1}, "environments": ["basic"], "tune": {"trials": 3, "seeds": 2}}
    tuned = stepmark.tune(lab.suite(suite | {"algorithms": {"q-learning": {"search": {"gamma": [0.1, 0.2]}}}}), jobs=1)
    stepmark.run(tuned.suite, jobs=1)
    rows = lab.sql(
        "SELECT numbers['gamma'] AS gamma, avg(final_return) AS mean FROM trials GROUP BY trial, gamma ORDER BY trial"
    )
    (outcome,) = report(tuned.suite).outcomes
    assert [(trial.params, trial.final_return.value) for trial in outcome.trials] == [
        ({"gamma": row["gamma"]}, pytest.approx(row["mean"])) for row in rows
    ]


def test_logged_metrics_are_averaged_over_spans_of_the_budget(database):
    results = database({("ppo", "x"): [1, 2]})
    with duckdb.connect(results) as connection:
        connection.execute("""
            INSERT INTO stored_data.metrics
            SELECT 'demo-000' || seed, step, 'loss', step + seed FROM range(1, 1001) AS _(step), range(2) AS __(seed)
        """)
    (curve,) = report(None, results).outcomes[0].metrics
    assert (curve.source, curve.measure, curve.steps[:2], curve.mean[:2]) == ("logged", "loss", (20, 40), (11, 31))


VALUES = st.recursive(
    st.integers() | st.floats(allow_nan=False) | st.sampled_from(["a", "b.C"]), st.lists, max_leaves=4
)


@given(
    st.dictionaries(st.sampled_from(["n", "a.b", "e[g=1,h=2].steps"]), VALUES | st.just({"a": 1, "b": 2}), min_size=1)
)
def test_a_derived_name_gives_back_its_parts(settings):
    parts = tuple(derive_name("", dict([item]))[1:-1] for item in settings.items())
    assert parts_of(derive_name("demo", settings)) == ("demo", parts)


@given(st.dictionaries(st.tuples(st.sampled_from("abc"), st.sampled_from("xyz")), st.sampled_from([None, "x", "y"])))
def test_a_match_never_joins_two_games_or_two_environments_of_a_suite(ids):
    environments = [SuiteEnvironment(*key, id and "gym", {"params": {"id": id}}) for key, id in ids.items()]
    matches = matched(environments)
    assert sorted((each.suite, each.label) for match in matches for each in match) == sorted(ids)
    for match in matches:
        assert len({each.suite for each in match}) == len(match)
        assert len({each.id for each in match if each.plugin}) <= 1


def test_an_imported_name_takes_the_plain_one_of_several_variants():
    plain = SuiteEnvironment("a", "pong", "gymnasium", {"params": {"id": "ale_py:Pong-v5", "kwargs": {}}})
    sticky = replace(plain, label="sticky", settings={"params": {"id": "ale_py:Pong-v5", "repeat": 0.5}})
    imported = SuiteEnvironment("b", "PONG-V5")
    assert matched([imported, sticky, plain]) == [[sticky], [plain, imported]]
    assert matched([imported, sticky, replace(sticky, label="again")])[-1] == [imported]

import math
import re

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_core import Estimate, report
from benchmark_reports.formats import csv, html, json, latex, markdown, table
from benchmark_reports.presentation import phrases

LOW, HIGH = [0.1, 0.2, 0.15, 0.12, 0.18], [0.9, 0.95, 0.85, 0.92, 0.88]


def verdicts(comparison):
    return {(verdict.algorithm, verdict.other): verdict.verdict for verdict in comparison.verdicts}


def ranks(comparison):
    return {standing.algorithm: standing.rank for standing in comparison.standings}


def noted(result, *words):
    return any(all(word in note for word in words) for note in result.notes)


def test_each_measure_is_a_mean_over_runs_not_over_episodes(database):
    runs = [
        {"final_return": 4, "curve": [0, 4, 4], "episodes": [(10, 1, True), (20, 2, False), (990, 6, False)]},
        {"final_return": 2, "curve": [0, 0, 2], "episodes": [(500, 7, True)], "train_seconds": 4},
    ]
    [outcome] = report(results=database({("a", "e"): runs}, every=750)).outcomes
    assert vars(outcome.final_return) == pytest.approx({"value": 3, "low": -9.7062047, "high": 15.7062047})
    assert [run.area_under_curve for run in outcome.runs] == [2.5, 0.25]
    assert outcome.training_return.value == (3 + 7) / 2
    assert outcome.training_win_rate == Estimate(pytest.approx((1 / 3 + 1) / 2), 0, 1)
    assert (outcome.train_seconds.value, outcome.steps_per_second.value) == (3, 375)
    training = next(curve for curve in outcome.curves if curve.source == "training")
    assert (training.steps, training.mean) == ((20, 500, 1000), (None, (1.5 + 7) / 2, (6 + 7) / 2))


def test_a_clear_winner_is_named_in_both_directions(database):
    result = report(results=database({("weak", "e"): LOW, ("strong", "e"): HIGH}))
    assert verdicts(result.comparisons[0]) == {("strong", "weak"): "better", ("weak", "strong"): "worse"}
    assert result.answer == ("On e, strong has the highest final return, 0.900. It is better than weak.",)
    assert result.notes == ()


def test_tied_leaders_get_equal_credit(database):
    result = report(results=database({("a", "e"): HIGH, ("b", "e"): HIGH, ("c", "e"): LOW}))
    assert result.answer == ("On e, a and b tie for the highest final return, 0.900. Each is better than c.",)


def test_an_inconclusive_verdict_says_how_many_seeds_would_settle_it(database):
    result = report(results=database({("a", "e"): [1, 2, 3], ("b", "e"): [0, 1, 2]}))
    assert "inconclusive against b (about 17 seeds would settle it)" in result.answer[0]
    assert "better" not in result.answer[0]
    assert noted(result, "finds false winners", "seeds: {first: 5, most: 30}")


def test_holm_corrects_over_every_verdict_in_the_report(database):
    cells = {(name, place): np.add(LOW, gap) for place in "ef" for name, gap in zip("abc", (0, 0.1, 0.5), strict=True)}
    found = [verdict for comparison in report(results=database(cells)).comparisons for verdict in comparison.verdicts]
    strongest = min(found, key=lambda verdict: verdict.p_value)
    assert len(found) == 18
    assert strongest.adjusted_p_value == pytest.approx(9 * strongest.p_value)


def test_too_few_seeds_for_so_many_comparisons_is_explained(database):
    result = report(results=database({("a", "e"): [0, 0.1, 0], ("b", "e"): [50, 50, 51], ("c", "e"): [99, 98, 99]}))
    assert {(v.verdict, v.seeds_needed) for v in result.comparisons[0].verdicts} == {("inconclusive", 4)}
    assert noted(result, "3 seeds are too few for 3 open comparisons")


def test_with_a_baseline_only_it_is_compared(database):
    result = report(results=database({("a", "e"): HIGH, ("b", "e"): LOW, ("c", "e"): LOW[::-1]}, baseline="b"))
    assert all("b" in pair for pair in verdicts(result.comparisons[0]))
    assert "Against the baseline (b), a is better; the verdict is inconclusive for c (tied)." in result.answer[0]


def test_a_failed_baseline_gives_no_verdict(database):
    result = report(results=database({("a", "e"): HIGH, ("b", "e"): ["failed"] * 5, ("c", "e"): LOW}, baseline="b"))
    assert not result.comparisons[0].verdicts
    assert "Without the baseline, b, there is no verdict." in result.answer[0]


def test_one_seed_gives_no_interval_and_no_verdict(database):
    result = report(results=database({(name, place): [x] for name, x in (("a", 1), ("b", 9)) for place in "ef"}))
    assert not any(comparison.verdicts for comparison in result.comparisons)
    assert result.outcomes[0].final_return == Estimate(1, None, None)
    assert result.aggregates[1].iqm == result.aggregates[1].probability_of_improvement["a"] == Estimate(1, None, None)
    assert "One seed gives no verdict" in result.answer[0]


def test_identical_scores_tie_even_if_they_differ_in_the_last_bit(database):
    result = report(results=database({("a", "e"): [0.96] * 10, ("b", "e"): [math.nextafter(0.96, 1)] * 10}))
    assert ranks(result.comparisons[0]) == {"a": 1, "b": 1}
    assert {(v.verdict, v.seeds_needed) for v in result.comparisons[0].verdicts} == {("inconclusive", None)}
    assert phrases.scores(result.comparisons[0])["a"] == "0.960 (no spread)"
    assert "a and b tie" in result.answer[0]


@pytest.mark.parametrize(
    "bad", ["failed", {"curve": [0]}, *({"final_return": x, "curve": [0]} for x in (math.nan, math.inf))]
)
def test_an_algorithm_is_never_ranked_on_its_surviving_seeds(database, bad):
    cells = {("lucky", "e"): [*HIGH[:4], bad], ("lucky", "f"): HIGH, ("steady", "e"): LOW, ("steady", "f"): LOW}
    result = report(results=database(cells, threshold=0.5))
    overall, on_e, on_f = result.comparisons
    assert ranks(overall) == ranks(on_e) == {"steady": 1, "lucky": None}
    assert (verdicts(overall), verdicts(on_e), ranks(on_f)["lucky"]) == ({}, {}, 1)
    assert [row.algorithm for row in result.aggregates] == ["steady"]
    lucky = result.outcomes[0]
    assert (lucky.n_failed, lucky.final_return, lucky.area_under_curve, lucky.training_return) == (1, None, None, None)
    assert lucky.curves[0].mean == (0, None, None, None, None)
    assert phrases.reached(lucky).startswith("4 of 5 reached")
    assert "lucky (1 of 10 runs failed)" in result.answer[0]


def test_pending_runs_give_a_mean_so_far_but_no_rank(database):
    result = report(results=database({("a", "e"): [1, 3, "pending"], ("b", "e"): ["pending"] * 3}))
    assert [outcome.final_return and outcome.final_return.value for outcome in result.outcomes] == [2, None]
    assert ranks(result.comparisons[0]) == {"a": None, "b": None}
    assert noted(result, "Pending runs: a on e and b on e")


def test_a_nan_on_the_way_is_a_gap_and_not_a_reached_threshold(database):
    runs = [{"final_return": 1, "curve": [0, math.nan, 0, 0, 1]}, 1.2]
    result = report(results=database({("a", "e"): runs}, threshold=0.99))
    [outcome] = result.outcomes
    assert (outcome.final_return.value, outcome.area_under_curve, outcome.training_return) == (1.1, None, None)
    assert (outcome.curves[0].mean[1], outcome.median_steps_to_threshold) == (None, 1000)
    assert noted(result, "NaN", "a on e")


@pytest.mark.parametrize(
    ("finals", "text"),
    [
        ([4, 2, 1, 0, 0], "3 of 5 reached; median 1,000"),
        ([4, 4, 0, 0], "2 of 4 reached; no median"),
        ([0, 0], "0 of 2 reached"),
    ],
)
def test_runs_that_never_reach_the_threshold_are_censored_not_dropped(database, finals, text):
    assert phrases.reached(report(results=database({("a", "e"): finals}, threshold=1)).outcomes[0]) == text


def test_unequal_budgets_are_flagged_and_first_compared_at_the_shared_mark(database):
    slow = [{"final_return": 1 + value, "budget": 4000} for value in LOW]
    result = report(results=database({(n, e): runs for n, runs in (("slow", slow), ("quick", HIGH)) for e in "ef"}))
    fair, final = result.comparisons[:2]
    assert (fair.shared_marks, final.shared_marks, final.unequal_budgets) == ({"e": 1000, "f": 1000}, None, True)
    assert (verdicts(fair)["quick", "slow"], verdicts(final)["quick", "slow"]) == ("better", "worse")
    assert result.answer[0].startswith("Across 2 environments, at equal steps, quick")
    assert "after unequal budgets" in result.answer[1]
    assert noted(result, "Budgets on e are unequal", "1,000 steps")


def test_the_shared_mark_is_one_that_all_have_and_never_step_zero(database):
    def marks(every):
        cells = {("a", "e"): [{"final_return": 1, "budget": 900}], ("b", "e"): [1]}
        return [comparison.shared_marks for comparison in report(results=database(cells, every=every)).comparisons]

    assert marks(every=400) == [{"e": 800}, None]
    assert marks(every=2000) == [None]


def test_raw_returns_are_never_mixed_across_environments(database):
    known = [{"final_return": 60, "reference_low": 20, "reference_high": 100}]
    cells = {("a", "known"): known, ("a", "unknown"): [5000], ("a", "flat"): [0], ("a", "alone"): [3]}
    result = report(results=database(cells | {("b", "known"): known, ("b", "unknown"): [1000], ("b", "flat"): [0]}))
    assert [tuple(vars(scale).values()) for scale in result.scales] == [
        ("known", 20, 100, "reference"),
        ("unknown", 0, 5000, "observed"),
    ]
    assert [row.mean.value for row in result.aggregates] == pytest.approx([0.75, 0.35])
    assert noted(result, "No reference scores for unknown")
    assert noted(result, "Left out", "no range", "flat")
    assert noted(result, "Left out", "not every algorithm", "alone")


def test_an_algorithm_on_fewer_environments_has_no_overall_rank_and_no_say_in_its_budgets(database):
    partial = [{"final_return": value, "budget": 2000} for value in HIGH]
    result = report(results=database({(name, e): LOW for name in "ab" for e in "ef"} | {("c", "e"): partial}))
    assert ranks(result.comparisons[0]) == {"a": 1, "b": 1, "c": None}
    assert (result.comparisons[0].shared_marks, result.comparisons[0].unequal_budgets) == (None, False)


@pytest.mark.parametrize(
    ("oddity", "words"),
    [
        ({"stale": True}, "Stale runs"),
        ({"fingerprint": "other"}, "different code: b on e"),
        ({"device": "cuda:0"}, "different devices: b on e"),
        ({"provenance": {"packages": {"torch": "2.8.0"}}}, "different versions of torch: b on e"),
        ({"steps": 400}, "Stopped before the budget: b on e"),
        ({"observation": "pixels"}, "Observations differ on e"),
    ],
)
def test_what_qualifies_a_comparison_is_noted(database, oddity, words):
    result = report(results=database({("a", "e"): LOW, ("b", "e"): [{"final_return": 1, **oddity}, *HIGH[1:]]}))
    assert len(result.notes) == 1
    assert noted(result, words)


def test_capped_episodes_are_counted_apart_in_final_scores_and_before(database):
    result = report(results=database({("a", "e"): LOW, ("b", "e"): [{"final_return": 1, "capped": 2}, *HIGH[1:]]}))
    assert result.notes == (
        "The cap cut evaluation episodes short in final scores: 2 of b on e.",
        "The cap cut evaluation episodes short at earlier marks: 8 of b on e.",
    )


def test_another_suite_in_the_file_changes_nothing(database):
    path = database({("a", "e"): LOW, ("b", "e"): HIGH})
    alone = report(results=path)
    database({("a", "e"): HIGH}, into=path, suite="other")
    assert report("demo", path) == alone


def test_the_same_file_gives_the_same_report_to_the_last_bit(database):
    path = database({("a", "e"): LOW[:2]})
    with duckdb.connect(path) as connection:  # enough episodes for several threads to share one sum
        connection.execute(
            "INSERT INTO stored_data.episodes SELECT 'demo-0000', 1, sin(i), 1, true, false FROM range(900000) t(i)"
        )
    reports = []
    for threads in 1, 4, 4:
        with duckdb.connect(path, read_only=True) as notebook:
            notebook.execute(f"SET threads = {threads}")
            reports.append(report(results=path))
            assert notebook.sql("SELECT current_setting('threads')").fetchall() == [(threads,)]
    assert reports[0] == reports[1] == reports[2]


any_run = st.sampled_from(["failed", "pending"]) | st.builds(
    lambda value, first: {"final_return": value, "curve": [first, value, value, value, value]},
    st.sampled_from([0.0, 1.0, -3.5, 1e-12, 1e15, 1e300, math.nan]),
    st.sampled_from([0.0, math.nan, -math.inf]),
)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    st.dictionaries(
        st.tuples(st.sampled_from("abc"), st.sampled_from("ef")), st.lists(any_run, min_size=1, max_size=3), min_size=1
    )
)
def test_any_mix_of_runs_is_accounted_for_in_every_format(database, cells):
    result = report(results=database(cells, threshold=0.5))
    assert sum(o.n_completed + o.n_failed + o.n_pending for o in result.outcomes) == sum(map(len, cells.values()))
    for module in csv, html, json, latex, markdown, table:
        text = module.render(result).partition("</main>")[0]
        assert not re.search(r"(?<!return is )\b(nan|inf|None)\b", text)

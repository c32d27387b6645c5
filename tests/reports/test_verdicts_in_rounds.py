import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import benchmark_core as stepmark
from benchmark_core import Scores
from benchmark_reports.analysis.rounds import next_round
from benchmark_reports.statistics.sequential import level, over_rounds
from benchmark_reports.statistics.significance import Contrast

ROUNDS = (5, 10, 15)
STAGED = {"settings": {"rounds": ROUNDS}}
NOISE = np.random.default_rng(0).normal(size=(2, 20))


def verdict(report):
    return report.comparisons[0].verdicts[0]


@pytest.mark.parametrize(("others", "used", "rounds"), [((), 20, ROUNDS), ((4, 8, 12, 20), 10, (4, 5, 8, 10, 12, 15))])
def test_beside_another_suite_a_verdict_still_allows_for_the_rounds(database, others, used, rounds):
    ours, theirs = NOISE[0, :10] + 2, NOISE[1]
    path = database({("ours", "game"): ours}, suite="staged", **STAGED)
    database({("theirs", "game"): theirs}, into=path, suite="other", settings={"rounds": others})
    report = stepmark.report(["staged", "other"], path)
    plain = Contrast.between(ours[None], theirs[None, :used]).p_value()
    assert verdict(report).p_value == pytest.approx(over_rounds(plain, rounds))
    assert verdict(report).difference == pytest.approx(ours.mean() - theirs.mean())
    assert f"(on 10 seeds{'' if others else ' beside 20 fixed ones'})" in report.answer[0]
    wide = stats.ttest_1samp(ours, 0).confidence_interval(1 - level(ROUNDS))
    found, curve = report.outcomes[0].final_return, report.outcomes[0].curves[0]
    assert (found.low, found.high) == pytest.approx(wide) == (curve.low[-1], curve.high[-1])


def test_a_verdict_that_later_seeds_contradict_is_open(database):
    early = {("a", "game"): NOISE[0, :5] + 50, ("b", "game"): NOISE[1, :5]}
    assert verdict(stepmark.report(results=database(early, **STAGED))).verdict == "better"
    later = early | {("a", "game"): [*early["a", "game"], *[-99] * 5]}
    report = stepmark.report(results=database(later, **STAGED))
    assert (verdict(report).algorithm, verdict(report).verdict, verdict(report).seeds) == ("b", "inconclusive", 5)
    assert any("have not had all their rounds" in note for note in report.notes)


@settings(max_examples=4)
@given(st.integers(0, 2**32), st.sampled_from([None, "a"]), st.sampled_from([500, 1000]))
def test_the_runner_stops_where_the_report_has_nothing_left_to_settle(database, seed, baseline, short):
    """With scales that come from the scores, and budgets that may be unequal."""
    rng, budgets = np.random.default_rng(seed), {"a": 1000, "b": 1000, "c": short}
    runs = {(name, game): rng.normal(3 * rng.normal(), size=15) for name in budgets for game in "xy"}
    seeds = dict.fromkeys(runs, 5)

    def scores(labels):
        finals, budget = tuple(runs[labels][: seeds[labels]]), budgets[labels[0]]
        lines = tuple({mark: mark / budget * final for mark in range(0, budget + 1, 250)} for final in finals)
        return Scores(*labels, budget, None, ROUNDS, tuple(f"{labels}{i}" for i in range(len(finals))), finals, lines)

    while more := next_round([*map(scores, runs)], baseline):
        seeds |= more
    cells = {
        labels: [{"final_return": final, "budget": budgets[labels[0]]} for final in runs[labels][: seeds[labels]]]
        for labels in runs
    }
    report = stepmark.report(results=database(cells, baseline=baseline, **STAGED))
    assert all(len(each.verdicts) == (4 if baseline else 6) for each in report.comparisons)
    assert {v.seeds for each in report.comparisons for v in each.verdicts if v.verdict == "inconclusive"} <= {15}

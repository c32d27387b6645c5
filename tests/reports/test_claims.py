"""Bold type and the answer claim no more than the verdicts do."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_core import import_scores, report
from benchmark_reports.analysis.answer import answer
from benchmark_reports.formats import csv, latex, markdown, table
from benchmark_reports.presentation import tables


def near(level, seeds=6, **columns):
    return [{"final_return": level + noise, **columns} for noise in np.linspace(-0.1, 0.1, seeds)]


def on_e(**runs):
    return {(name, "e"): each for name, each in runs.items()}


def bold(result):
    """For each row of the main table, the algorithms in bold."""
    return [
        "".join(name for name, cell in zip(result.algorithms, row[2:], strict=True) if getattr(cell, "bold", False))
        for row in tables.main(result).rows
    ]


@pytest.mark.parametrize(
    ("cells", "baseline", "rows", "caption"),
    [
        (on_e(a=near(1), b=near(5), c=near(4.99)), None, ["bc"], "Means over 6 seeds, with 95% intervals. Bold:"),
        (on_e(a=near(1), b=near(5), c=near(3)), "a", ["bc"], "Only pairs with the baseline, a, were tested"),
        (on_e(a=near(1), b=near(5), c=near(3)), "c", ["b"], "Only pairs with the baseline, c, were tested"),
        (on_e(a=near(1), b=near(5), c=["failed"] * 6), "c", [""], "Nothing is bold"),
        (on_e(a=near(1), b=near(2), c=[*near(9, 5), "failed"]), None, ["b"], "failed or pending runs is not compared"),
        (on_e(a=near(1), b=[*near(9, 5), "pending"]), None, [""], "Nothing is bold"),
        (on_e(a=[1], b=[9]), None, [""], "Means over 1 seed. Nothing is bold"),
        (on_e(a=near(1), b=near(2), c=[9]), None, ["bc"], "A score from one seed is never tested"),
        (on_e(a=near(4, budget=4000), b=near(2)), None, ["b", ""], "Rows without a test at equal steps have no bold"),
    ],
)
def test_bold_is_for_those_not_shown_worse_at_equal_steps(database, cells, baseline, rows, caption):
    result = report(results=database(cells, baseline=baseline))
    assert bold(result) == rows
    assert caption in tables.main(result).note
    assert markdown.render(result).count("**") == 2 * latex.render(result).count(r"\textbf") == 2 * len("".join(rows))


def test_the_main_table_has_each_environment_by_each_algorithm(database):
    cells = {("a", "f"): [1, 1], ("b", "f"): [2, "failed"], ("a", "e"): [3, 3], ("b", "e"): [1, 1], ("c", "e"): [2]}
    main = tables.main(report(results=database(cells, reference_low=0, reference_high=4)))
    assert (main.columns, *main.rows) == (
        ("Environment", "Steps", "a", "b", "c"),
        ("f", "1,000", "1.000 (no spread)", "1/2 failed", "-"),
        ("e", "1,000", "3.000 (no spread)", "1.000 (no spread)", "2.000 (one seed)"),
        ("IQM score", "equal", "0.500 (no spread)", "1/4 failed", "no score"),
    )


def test_many_algorithms_stand_in_rows(database):
    main = tables.main(report(results=database(on_e(**{name: near(name == "h", 8) for name in "abcdefgh"}))))
    assert (main.columns, main.rows[0]) == (("Algorithm", "e"), ("Steps", "1,000"))
    assert [name for name, score in main.rows[1:] if score.bold] == ["h"]
    assert "another in its column" in main.note


def test_scores_after_an_unknown_budget_take_the_bold_from_their_own_row_alone(database, tmp_path):
    results = database({(name, e): near(level) for name, level in (("a", 1), ("b", 2)) for e in "ef"})
    report(results=results, output=tmp_path / "own.parquet")
    (tmp_path / "paper.csv").write_text("algorithm,environment,seed,return\nc,e,0,5\nc,e,1,6\n")
    import_scores(tmp_path / "own.parquet", tmp_path / "results", name="own")
    with pytest.warns(UserWarning, match="budgets of c are unknown"):
        import_scores(tmp_path / "paper.csv", tmp_path / "results", name="paper")
    result = report(["own", "paper"], tmp_path / "results")
    assert [row[1] for row in tables.main(result).rows] == ["unknown", "1,000", "equal"]
    assert bold(result) == ["", "b", "b"]


@settings(max_examples=10, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.builds(near, st.sampled_from([1, 1.01, 2, 3]), st.sampled_from([1, 3, 7])), min_size=2, max_size=4),
    st.sampled_from([None, "a", "b"]),
)
def test_every_tested_pair_shows_once_and_plain_type_means_a_verdict_of_worse(database, runs, baseline):
    result = report(results=database(on_e(**dict(zip("abcd", runs, strict=False))), baseline=baseline))
    [comparison] = result.comparisons
    shown = tables.one_way(comparison, baseline)
    assert len({frozenset((v.algorithm, v.other)) for v in shown}) == len(shown) == len(comparison.verdicts) / 2
    assert all(v.other == baseline if baseline else v.difference >= 0 for v in shown)
    worse = {v.algorithm for v in comparison.verdicts if v.verdict == "worse"}
    assert set(*bold(result)) == (set(result.algorithms) - worse if shown else set())


def test_a_lead_that_the_baseline_leaves_untested_is_called_so(database):
    cells = on_e(a=near(1), b=near(5), c=near(3))
    result = report(results=database(cells, baseline="a"))
    assert result.answer == (
        "On e, b has the highest final return, 5.000. The lead over c is untested. Against the baseline (a), b and c "
        "are better.",
    )
    assert " ".join(table.render(result).split()).endswith("To test every pair, use stepmark report --baseline none.")
    tested = report(results=database(cells, baseline="b"))
    assert ("untested" in tested.answer[0], tested.notes) == (False, ())


def test_rounds_are_named_and_more_seeds_are_advised_only_without_them(database):
    cells = on_e(a=near(1, 5), b=near(5, 15), c=near(4.99, 15))
    result = report(results=database(cells, settings={"rounds": [5, 10, 15]}))
    assert result.answer[0].endswith(
        "It is better than a (on 5 seeds). The lead is inconclusive against c (after 15 seeds, the most allowed)."
    )
    shown = tables.verdicts(result.comparisons[0], result)
    assert [row[-2:] for row in (shown.columns, *shown.rows)] == [
        ("Verdict", "Seeds"),
        ("inconclusive", "15"),
        *[("better", "5")] * 2,
    ]
    assert "Seeds were added in rounds" in tables.main(result).note
    assert not re.search("would settle|Adding seeds|too few", markdown.render(result))
    assert "seeds: {first: 15, most: 45}" in report(results=database(cells | on_e(c=near(4.97, 15)))).notes[0]


def test_imported_scores_are_marked_in_every_table_of_every_text_format(database):
    result = report(results=database({(name, e): near(len(name)) for name in ("ours", "outside") for e in "ef"}))
    outcomes = tuple(replace(outcome, imported=outcome.algorithm == "outside") for outcome in result.outcomes)
    result = replace(result, outcomes=outcomes, answer=answer(result.comparisons, None, outcomes))
    for module in latex, markdown, table:
        lines = " ".join(module.render(result).split(" \\\\\n & ")).splitlines()
        rows = [line for line in lines if "outside" in line and ("vector" in line or "Steps" in line)]
        assert len(rows) >= 3
        assert all("imported" in row for row in rows)
    assert all(paragraph.endswith("The scores of outside are imported.") for paragraph in result.answer)
    assert [line.rpartition(",")[2] for line in csv.render(result).splitlines()] == ["imported", *["True", "False"] * 2]

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_core import Estimate, report
from benchmark_reports.formats import html, latex, markdown, table
from benchmark_reports.presentation.digits import apart, number
from benchmark_reports.statistics.significance import is_tie


def read(text):
    return float(text.replace(",", "").rstrip("%"))


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.976377, "0.976"), (12345.6, "12,346"), (-0.00042, "-0.00042"), (3e12, "3e+12"), (1.234e-7, "1.23e-07")],
)
def test_a_lone_number_keeps_its_leading_digits(value, text):
    assert number(value) == text


@pytest.mark.parametrize(
    ("scores", "texts"),
    [
        ([10000.3, 10000.1, 22.3, None], ["10,000.3", "10,000.1", "22.30", "-"]),
        ([999.96, 1000.04], ["999.96", "1,000.04"]),
        ([0.9625 - 1e-15, 0.9625 + 1e-15], ["0.962", "0.962"]),
        ([0.9762, Estimate(0.9758, -150, 152)], ["0.9762", "0.9758 [-150.0000, 152.0000]"]),
        ([Estimate(10000.3, 10000.1, 10000.5)], ["10,000.3 [10,000.1, 10,000.5]"]),
    ],
)
def test_only_scores_that_would_look_alike_get_more_digits(scores, texts):
    assert apart(scores) == texts


def test_a_win_rate_that_is_short_of_another_does_not_round_to_it():
    assert apart([1, 0.9996, 0.5], share=True) == ["100.00%", "99.96%", "50.0%"]


@st.composite
def close_scores(draw):
    """About a centre of any size, at distances of any size, with intervals of any width."""
    centre = draw(st.sampled_from([0, 1e-4, 1, 0.9625, 1000, -1e4, 1e9]) | st.floats(-1e300, 1e300))
    gap = st.builds(lambda size, power: size * 10.0**power * (abs(centre) or 1), st.floats(0, 1), st.integers(-12, 1))
    values = draw(st.lists(st.builds(lambda up, down: centre + up - down, gap, gap), min_size=1, max_size=6))
    return [Estimate(value, value - draw(gap), value + draw(gap)) for value in values]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(close_scores(), st.booleans())
def test_printed_scores_have_the_order_of_their_values(scores, share):
    printed = apart(scores, share)
    for low, high in combinations(sorted(printed, key=lambda each: each.estimate.value), 2):
        assert read(low.point) <= read(high.point)
        assert read(low.point) < read(high.point) or is_tie(low.estimate.value, high.estimate.value)
    for each in printed:
        if each.interval.startswith("["):
            low, high = map(read, each.interval[1:-1].split(", "))
            assert low < high
    assert apart(scores[::-1], share) == printed[::-1]


def test_a_winner_prints_apart_from_the_loser_in_every_format(database):
    noise = [-0.02, -0.01, 0, 0.01, 0.02]
    result = report(results=database({(n, "e"): [x + e for e in noise] for n, x in (("a", 10000.3), ("b", 10000.1))}))
    assert result.answer == ("On e, a has the highest final return, 10,000.30. It is better than b.",)
    for module in html, latex, markdown, table:
        assert "10,000.10" in module.render(result).partition("</main>")[0]

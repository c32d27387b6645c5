from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from benchmark_reports.statistics import measures
from benchmark_reports.statistics.intervals import bootstrap_interval, mean_interval
from benchmark_reports.statistics.sequential import in_common, level, over_rounds
from benchmark_reports.statistics.significance import Contrast, holm, least_p_value
from benchmarks.report_rounds import as_the_runner, simulate

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(size=size) / np.sqrt(np.e**2 - np.e),
    "two-peaked": lambda rng, size: (rng.choice([-1, 1], size) + 0.1 * rng.normal(size=size)) / np.sqrt(1.01),
    "all or nothing": lambda rng, size: rng.choice([-1.0, 1.0], size),
}
pairs = st.tuples(st.just(2), st.integers(1, 4), st.integers(2, 6)).flatmap(
    lambda shape: arrays(float, shape, elements=st.integers(-5, 5).map(float))
)


def test_aggregates_and_their_intervals_agree_with_rliable():
    """rliable 1.2.0 on the same scores, from benchmarks/report_rliable.py. The ends differ by the resampling noise."""
    rliable = [
        (0.593201125220, 0.5632, 0.6236),  # IQM
        (0.671025665074, 0.6341, 0.7085),  # mean
        (0.677314839947, 0.5718, 0.7128),  # median
        (0.395395843563, 0.3749, 0.4159),  # optimality gap
        (0.888461538462, 0.8615, 0.9154),  # profile at 0.25, 0.5 and 0.75
        (0.596153846154, 0.5538, 0.6385),
        (0.330769230769, 0.2846, 0.3731),
        (0.520769230769, 0.4700, 0.5739),  # probability of improvement
    ]
    scores, others = (
        np.linspace(0.2, 1, 26)[:, None] * np.random.RandomState(seed).lognormal(0, 0.4, (26, 10)) for seed in (1, 2)
    )
    found = np.column_stack(
        [
            bootstrap_interval(measures.aggregates, scores, resamples=10_000),
            bootstrap_interval(lambda x: measures.profile(x, np.array([0.25, 0.5, 0.75])), scores, resamples=2000),
            bootstrap_interval(measures.probability_of_improvement, scores, others, resamples=2000),
        ]
    )
    assert found[0] == pytest.approx(np.transpose(rliable)[0], abs=1e-11)
    assert found[1:] == pytest.approx(np.transpose(rliable)[1:], abs=0.005)


def test_one_environment_gets_students_interval_and_welchs_test():
    first, second = np.random.default_rng(0).normal([[0], [1]], [[1], [3]], (2, 7))
    assert mean_interval(first)[1:] == pytest.approx(tuple(stats.ttest_1samp(first, 0).confidence_interval()))
    contrast = Contrast.between(first[None], second[None, :5])
    assert contrast.welch() == pytest.approx(stats.ttest_ind(first, second[:5], equal_var=False).pvalue)


def test_the_shuffle_test_has_the_variance_of_all_real_shuffles():
    pool = np.random.default_rng(0).lognormal(size=9)
    gaps = [pool[list(part)].mean() - np.delete(pool, part).mean() for part in combinations(range(9), 4)]
    expected = 2 * stats.norm.sf(abs(gaps[0]) / np.std(gaps))
    assert Contrast.between(pool[None, :4], pool[None, 4:]).shuffle() == pytest.approx(expected)


def test_holm_steps_down_and_keeps_the_order():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("shape", SHAPES)
def test_equal_algorithms_get_a_verdict_at_most_about_5_percent_of_the_time(shape, seeds):
    rng = np.random.default_rng(seeds)
    for algorithms, environments in (2, 1), (4, 1), (4, 3):
        scores = SHAPES[shape](rng, (algorithms, 3000, environments, seeds))
        scopes = [[index] for index in range(environments)] + [slice(None)] * (environments > 1)
        p = [Contrast.between(a[:, s], b[:, s]).p_value() for a, b in combinations(scores, 2) for s in scopes]
        assert (holm(np.stack(p, axis=-1)) <= 0.05).any(axis=-1).mean() < 0.06


@pytest.mark.parametrize("shape", SHAPES)
def test_five_seeds_find_a_gap_of_two_and_a_half_deviations(shape):
    better, worse = SHAPES[shape](np.random.default_rng(0), (2, 3000, 1, 5))
    contrast = Contrast.between(better + 2.5, worse)
    assert ((contrast.p_value() <= 0.05) & (contrast.difference > 0)).mean() > 0.8


@pytest.mark.parametrize(("count", "pocock"), [(1, 0.05), (2, 0.0294), (3, 0.0221), (5, 0.0158), (10, 0.0106)])
def test_the_level_of_a_round_is_pococks(count, pocock):
    rounds = tuple(range(5, 5 * count + 1, 5))
    assert level(rounds) == pytest.approx(pocock, abs=1e-4)
    assert over_rounds(np.array([0, level(rounds), 1]), rounds) == pytest.approx([0, 0.05, 1], abs=2e-5)


def test_uneven_rounds_are_corrected_as_a_random_walk_is():
    rounds = in_common([(4, 8, 9), (), (5, 10)])
    assert rounds == (4, 5, 8, 9)
    walks = np.random.default_rng(0).normal(size=(200_000, 9)).cumsum(axis=1) / np.sqrt(np.arange(1, 10))
    least = 2 * stats.norm.sf(abs(walks[:, np.array(rounds) - 1]).max(axis=1))
    for p in 0.002, 0.02, 0.3:
        assert over_rounds(np.array(p), rounds) == pytest.approx(np.mean(least <= p), rel=0.06)


@pytest.mark.parametrize("shape", SHAPES)
def test_rounds_keep_the_error_rate_and_save_half_the_runs(shape):
    scores = SHAPES[shape](np.random.default_rng(0), (3000, 2, 1, 30))
    assert (
        simulate(scores).verdicts.any(axis=-1).mean() < 0.05 < simulate(scores, corrected=False).verdicts.any(-1).mean()
    )
    scores[:, 1] += 1.5
    result = simulate(scores)
    assert result.seeds.mean() < 15
    assert (result.verdicts == -1).mean() > 0.97


@settings(quick, max_examples=10)
@given(st.integers(0, 2**32), st.integers(2, 4), st.integers(1, 3), st.sampled_from([*SHAPES]))
def test_the_simulated_rounds_are_the_runners(seed, algorithms, environments, shape):
    rng = np.random.default_rng(seed)
    scores = SHAPES[shape](rng, (algorithms, environments, 14)) + 3 * rng.normal(size=(algorithms, environments, 1))
    assert (as_the_runner(scores, (4, 8, 12, 14)) == simulate(scores[None], (4, 8, 12, 14)).seeds[0]).all()


def test_three_seed_intervals_cover_the_true_iqm():
    rng = np.random.default_rng(0)
    ends = [bootstrap_interval(measures.iqm, rng.normal(size=(4, 3)), resamples=500)[1:] for _ in range(500)]
    assert 0.92 < np.mean([low <= 0 <= high for low, high in ends]) < 0.99


def test_the_advised_seeds_are_the_textbooks_for_80_percent_power():
    unit = np.array([[-1.0, 0, 1]])
    assert Contrast.between(unit + 1, unit).seeds_needed(0.05) in (17, 18)
    assert Contrast.between(unit + 0.5, unit).seeds_needed(0.05) == pytest.approx(64, abs=4)
    assert Contrast.between(unit + 0.01, unit).seeds_needed(0.05) is None


@quick
@given(pairs)
def test_a_p_value_ignores_sides_units_and_the_order_of_seeds(pair):
    first, second = pair
    p = Contrast.between(first, second).p_value()
    assert 0 <= p <= 1
    assert Contrast.between(second, first).p_value() == pytest.approx(p)
    assert Contrast.between(4 * first[:, ::-1], 4 * second).p_value() == pytest.approx(p)
    assert Contrast.between(first, first).p_value() == 1
    assert Contrast.between(first[:1] + 1e6, second[:1]).p_value() >= least_p_value(first.shape[1]) * (1 - 1e-9)


@quick
@given(pairs)
def test_the_measures_match_scipys_also_with_ties(pair):
    first, second = pair
    wins = stats.mannwhitneyu(first, second, axis=1, method="asymptotic").statistic.mean() / first.shape[1] ** 2
    assert measures.probability_of_improvement(first, second) == pytest.approx(wins)
    assert measures.iqm(first) == pytest.approx(stats.trim_mean(first, 0.25, axis=None))

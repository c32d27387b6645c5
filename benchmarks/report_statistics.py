"""How often verdicts are wrong and intervals cover the truth, by simulation. Prints the tables of docs/statistics.md.

Usage: python benchmarks/report_statistics.py
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import combinations

import numpy as np

from benchmark_reports.statistics import measures
from benchmark_reports.statistics.intervals import ALPHA, Array, bootstrap_interval, mean_interval, percentile_interval
from benchmark_reports.statistics.significance import Contrast, holm

SEEDS = (3, 5, 10)
REPORTS = 10_000
INTERVALS = 1_000
rng = np.random.default_rng(2024)

Draw = Callable[[tuple[int, ...]], Array]
SHAPES: dict[str, Draw] = {  # each with mean 0 and standard deviation 1
    "normal": lambda size: rng.normal(size=size),
    "skewed": lambda size: (rng.lognormal(size=size) - np.exp(0.5)) / np.sqrt(np.e**2 - np.e),
    "two-peaked": lambda size: (rng.choice([-1, 1], size) + 0.1 * rng.normal(size=size)) / np.sqrt(1.01),
}


def table(title: str, columns: Iterable[str], cells: Callable[[Draw, int], Iterable[float]]) -> None:
    header = ["Scores", "Seeds", *columns]
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for shape, draw in SHAPES.items():
        for seeds in SEEDS:
            print(f"| {shape} | {seeds} | {' | '.join(f'{cell:.1%}' for cell in cells(draw, seeds))} |", flush=True)


def any_winner(scores: Array, test: Callable[[Contrast], Array] = Contrast.p_value) -> float:
    """The share of reports with any verdict but inconclusive. Scores are (algorithms, reports, environments, seeds)."""
    environments = scores.shape[2]
    scopes = [slice(index, index + 1) for index in range(environments)] + [slice(None)] * (environments > 1)
    p_values = [
        test(Contrast.between(a[:, scope], b[:, scope])) for a, b in combinations(scores, 2) for scope in scopes
    ]
    return float((holm(np.stack(p_values, axis=-1)) <= ALPHA).any(axis=-1).mean())


def false_winners(draw: Draw, seeds: int) -> Iterable[float]:
    for algorithms, environments in (2, 1), (5, 1), (2, 4), (5, 4):
        yield any_winner(draw((algorithms, REPORTS, environments, seeds)))
    yield any_winner(draw((5, REPORTS, 4, seeds)), Contrast.welch)
    low, high = percentile_interval(lambda x: x.mean(axis=-1), draw((2 * INTERVALS, seeds)), resamples=1000)
    yield np.mean((low[::2] > high[1::2]) | (high[::2] < low[1::2]))


def right_winners(draw: Draw, seeds: int) -> Iterable[float]:
    for gap, environments in (2.5, 1), (1, 1), (1, 4):
        contrast = Contrast.between(draw((REPORTS, environments, seeds)) + gap, draw((REPORTS, environments, seeds)))
        family = 1 + environments * (environments > 1)  # at worst Holm's method divides the level by this
        yield np.mean((contrast.p_value() <= ALPHA / family) & (contrast.difference > 0))


def unequal_spreads(draw: Draw, seeds: int) -> Iterable[float]:
    yield any_winner(draw((2, REPORTS, 1, seeds)) * np.array([1, 4])[:, None, None, None])


def coverage(draw: Draw, seeds: int) -> Iterable[float]:
    _, low, high = mean_interval(draw((REPORTS, seeds)))
    yield np.mean((low <= 0) & (high >= 0))

    def scores(runs: int) -> Array:
        return np.linspace(0.3, 0.9, 5)[:, None] + 0.2 * draw((5, runs))

    def summaries(sample: Array) -> Array:
        return np.concatenate([measures.aggregates(sample), measures.profile(sample, np.array([0.6]))], axis=-1)

    def covered(interval: Callable[[], tuple[Array, ...]], truth: Array | float) -> Array:
        low, high = np.stack([interval()[-2:] for _ in range(INTERVALS)], axis=1)
        return np.asarray(((low <= truth) & (truth <= high)).mean(axis=0))

    truth = summaries(scores(200_000))
    stratified = partial(bootstrap_interval, resamples=1000)
    yield from covered(lambda: stratified(summaries, scores(seeds)), truth)
    yield float(covered(lambda: stratified(measures.probability_of_improvement, scores(seeds), scores(seeds)), 0.5))
    yield float(covered(lambda: percentile_interval(measures.iqm, scores(seeds), resamples=1000), truth[0]))


def advice() -> None:
    """Draw a pilot, take its means and spreads for the truth, and run the seeds that it asks for."""
    settled = []
    for _ in range(500):
        pilot = rng.normal(size=(2, 1, 5)) + np.array([1, 0])[:, None, None]
        contrast = Contrast.between(*pilot)
        if contrast.p_value() > ALPHA and (seeds := contrast.seeds_needed(ALPHA)):
            mean, spread = pilot.mean(axis=-1), pilot.std(axis=-1, ddof=1)
            settled.append(any_winner(rng.normal(mean[..., None, None], spread[..., None, None], (2, 200, 1, seeds))))
    print(f"\nThe advised number of seeds settles {np.mean(settled):.1%} of inconclusive five-seed verdicts.")


if __name__ == "__main__":
    layouts = ["2 × 1", "5 × 1", "2 × 4", "5 × 4", "5 × 4, Welch alone", "2 × 1, bootstrap intervals apart"]
    table("Reports on equal algorithms that name a winner (algorithms × environments)", layouts, false_winners)
    gaps = ["2.5 SD, one environment", "1 SD, one environment", "1 SD, overall on four"]
    table("Reports on two algorithms that name the better one", gaps, right_winners)
    table("Equal means, one spread four times the other", ["Names a winner"], unequal_spreads)
    intervals = ["Mean return", "IQM", "Mean", "Median", "Gap", "Profile", "Improvement", "IQM, not widened"]
    table("Coverage of 95% intervals", intervals, coverage)
    advice()

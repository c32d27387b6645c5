"""What `seeds: {first: 5, most: 30}` gets wrong and what it saves, by simulation. Writes tables of docs/statistics.md.

Usage: python -m benchmarks.report_rounds

Thousands of suites go through their rounds at once, with the product's tests. In each case, the first few also go one
by one through the function that `stepmark run` calls, and must stop at the same seeds. It needs the package `adastop`,
which is run beside them: pip install adastop==0.1.3
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from benchmark_core import Scores
from benchmark_reports.analysis.rounds import next_round
from benchmark_reports.statistics.intervals import ALPHA, Array, mean_interval
from benchmark_reports.statistics.sequential import level, over_rounds
from benchmark_reports.statistics.significance import Contrast, holm, lead
from benchmarks.pages import ROOT, record
from benchmarks.report_statistics import SHAPES

ROUNDS = (5, 10, 15, 20, 25, 30)
REPORTS, ADASTOP_REPORTS, CHECKED = 10_000, 500, 5
PERMUTATIONS = 1000


@dataclass(frozen=True)
class Result:
    seeds: Array
    """Shaped (reports, algorithms, environments)."""
    verdicts: Array
    """1, -1 or 0, shaped (reports, questions)."""


def simulate(scores: Array, rounds: Sequence[int] = ROUNDS, corrected: bool = True) -> Result:
    """`scores` is shaped (reports, algorithms, environments, seeds). They are normalised already."""
    reports, algorithms, environments, _ = scores.shape
    scopes = [slice(index, index + 1) for index in range(environments)] + [slice(None)] * (environments > 1)
    questions = [(a, b, scope) for a, b in combinations(range(algorithms), 2) for scope in scopes]
    stage, verdicts = np.zeros(scores.shape[:-1], int), np.zeros((reports, len(questions)))
    p_values, signs = np.empty((2, len(questions), len(rounds), reports))
    for q, (a, b, scope) in enumerate(questions):
        for k, seeds in enumerate(rounds):
            contrast = Contrast.between(scores[:, a, scope, :seeds], scores[:, b, scope, :seeds])
            p_values[q, k] = over_rounds(contrast.p_value(), tuple(rounds) if corrected else ())
            signs[q, k] = np.sign(contrast.difference)
    levels = {
        (a, str(scope)): np.array([lead(scores[:, a, scope, :seeds], 0 * scores[:, a, scope]) for seeds in rounds])
        for a in range(algorithms)
        for scope in scopes
    }
    each = np.arange(reports)
    while True:
        tested, p = np.empty((len(questions), reports), int), np.empty_like(verdicts)
        for q, (a, b, scope) in enumerate(questions):
            own = stage[:, a, scope].min(axis=-1), stage[:, b, scope].min(axis=-1)
            k = tested[q] = np.minimum(*own)
            verdicts[:, q] = np.sign(levels[a, str(scope)][own[0], each] - levels[b, str(scope)][own[1], each])
            p[:, q] = np.where(verdicts[:, q] == signs[q, k, each], p_values[q, k, each], 1)
        is_open, before = holm(p) > ALPHA, stage.copy()
        for q, (a, b, scope) in enumerate(questions):
            wanted = np.minimum(tested[q] + 1, len(rounds) - 1) * is_open[:, q]
            stage[:, [a, b], scope] = np.maximum(stage[:, [a, b], scope], wanted[:, None, None])
        if (stage == before).all():
            return Result(np.array(rounds)[stage], verdicts * ~is_open)


def as_the_runner(scores: Array, rounds: tuple[int, ...] = ROUNDS) -> Array:
    """The seeds at which one suite stops. `scores` is shaped (algorithms, environments, seeds)."""
    seeds = np.full(scores.shape[:-1], rounds[0])

    def pair(a: int, e: int) -> Scores:
        finals = tuple(scores[a, e, : seeds[a, e]])
        ids = tuple(f"{a} {e} {seed}" for seed in range(len(finals)))
        return Scores(str(a), str(e), 1, (0, 1), rounds, ids, finals, tuple({1: final} for final in finals))

    while more := next_round([pair(*place) for place in np.ndindex(seeds.shape)], None):
        for (a, e), count in more.items():
            seeds[int(a), int(e)] = count
    return seeds


def checked(scores: Array) -> Result:
    result = simulate(scores)
    assert all((as_the_runner(scores[i]) == result.seeds[i]).all() for i in range(CHECKED))
    return result


def adastop(scores: Array) -> Result:
    """On one environment, at 5%, without its early acceptance."""
    from adastop import MultipleAgentsComparator

    seeds, verdicts = np.zeros(scores.shape[:-1], int), []
    for i, suite in enumerate(scores):
        comparator = MultipleAgentsComparator(n=ROUNDS[0], K=len(ROUNDS), B=PERMUTATIONS, alpha=ALPHA, seed=i)
        for count in ROUNDS:
            seeds[i, slice(None) if count == ROUNDS[0] else np.unique(comparator.current_comparisons)] = count
            comparator.partial_compare({a: runs[0, : seeds[i, a, 0]] for a, runs in enumerate(suite)}, verbose=False)
            if comparator.is_finished:
                break
        verdicts.append([{"larger": 1, "smaller": -1}.get(word, 0) for word in comparator.decisions.values()])
    return Result(seeds, np.array(verdicts))


def draw(shape: str, means: Sequence[float], environments: int, reports: int = REPORTS) -> Array:
    return SHAPES[shape]((reports, len(means), environments, ROUNDS[-1])) + np.array(means)[:, None, None]


def false_winners(shape: str) -> dict[str, str]:
    def rate(result: Result, among: slice = slice(None)) -> str:
        return f"{result.verdicts[:, among].any(axis=-1).mean():.1%}"

    row = {f"{a} × {e}": rate(checked(draw(shape, [0] * a, e))) for a, e in [(2, 1), (5, 1), (2, 4), (3, 4)]}
    row["2 × 1, beside a better third"] = rate(checked(draw(shape, [0, 0, 2], 1)), slice(1))
    row["2 × 1, uncorrected"] = rate(simulate(scores := draw(shape, [0, 0], 1), corrected=False))
    row["2 × 1, unequal spreads"] = rate(simulate(scores * np.array([1, 4])[:, None, None]))
    row["2 × 1, AdaStop"] = rate(adastop(scores[:ADASTOP_REPORTS]))
    return {"Scores": shape, **row}


def savings(shape: str) -> Iterator[dict[str, str]]:
    def cell(result: Result, fixed: Result) -> str:
        same = (result.verdicts == fixed.verdicts[: len(result.verdicts)]).all(axis=-1)
        return f"{result.seeds.mean() / ROUNDS[-1]:.0%} ({same.mean():.1%})"

    for gap in 1, 1.5, 2, 3:
        row = {"Scores": shape, "Gap": f"{gap} SD"}
        for algorithms, environments in (2, 1), (4, 1), (2, 4):
            scores = draw(shape, gap * np.arange(algorithms), environments, REPORTS // 5)
            row[name := f"{algorithms} × {environments}"] = cell(
                checked(scores), fixed := simulate(scores, ROUNDS[-1:])
            )
            if environments == 1:
                row[f"{name}, AdaStop"] = cell(adastop(scores[: ADASTOP_REPORTS // 10]), fixed)
        yield row


def coverage(shape: str) -> dict[str, str]:
    """Of the better algorithm's mean, at the seeds where it stopped."""

    def covered(runs: Array, seeds: Array, alpha: float) -> str:
        ends = [mean_interval(runs[seeds == count, :count], alpha)[1:] for count in ROUNDS]
        return f"{np.concatenate([(low <= 0) & (high >= 0) for low, high in ends]).mean():.1%}"

    row = {"Scores": shape}
    for gap in 0, 1, 2:
        scores = draw(shape, [0, -gap], 1)
        stopped = scores[:, 0, 0], simulate(scores).seeds[:, 0, 0]
        row[f"{gap} SD"] = f"{covered(*stopped, level(ROUNDS))} ({covered(*stopped, ALPHA)})"
    return row


if __name__ == "__main__":
    page = ROOT / "docs" / "statistics.md"
    record("rounds-errors", map(false_winners, SHAPES), page=page)
    record("rounds-savings", (row for shape in SHAPES for row in savings(shape)), page=page)
    record("rounds-coverage", map(coverage, SHAPES), page=page)

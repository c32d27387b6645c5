"""What a reader must know before relying on a report's numbers."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from benchmark_core import Comparison, Outcome, RunResult, Scale

from ..presentation.digits import apart
from ..presentation.phrases import Caveat, by_algorithm, counted, listed
from ..statistics.intervals import ALPHA
from ..statistics.significance import least_p_value
from .answer import leaders_of, untested_rivals
from .contests import (
    Contest,
    Grid,
    Sample,
    has_unequal_budgets,
    repeated_environments,
    sample_of,
    scale_of,
    shared_mark,
)

_Flags = dict[str, Callable[[Outcome], bool]]
_CAVEATS: _Flags = {
    "Failed runs: {}. These have no means or rank, since the surviving seeds are no fair sample.": (
        lambda outcome: outcome.n_failed > 0
    ),
    "Pending runs: {}. Means cover the runs so far; ranks and verdicts wait for the rest.": (
        lambda outcome: outcome.n_pending > 0
    ),
    "Stale runs, trained by code that has since changed: {}.": lambda outcome: any(run.stale for run in outcome.runs),
    "Seeds trained by different code: {}.": (lambda outcome: _differ(outcome, lambda run: run.fingerprint)),
    "Planned on a simulator: {}. Its steps there are not counted, so the budget is not all that it saw.": (
        lambda outcome: bool(outcome.settings.get("uses_simulator"))
    ),
    # Parallel copies that do not divide the budget fall short by a few steps, which is no news.
    "Stopped before the budget: {}. The last policy stands for the later marks.": lambda outcome: any(
        run.status == "completed" and run.steps is not None and run.steps < 0.99 * (outcome.budget or 0)
        for run in outcome.runs
    ),
}
_REMARKS: _Flags = {
    "Returns that are not finite (NaN): {}. Curves have gaps there, and means that would include one are left out.": (
        lambda outcome: any(run.has_nan for run in outcome.runs)
    ),
    "Seeds trained on different devices: {}.": (
        lambda outcome: _differ(outcome, lambda run: ((run.device or "").partition(":")[0], run.gpu))
    ),
    "Seeds trained with different versions of torch: {}.": (
        lambda outcome: _differ(outcome, lambda run: run.torch_version)
    ),
    (
        "Resumed in a game that could not be restored: {}. The numbers are not those of an unbroken run, and training "
        "episodes that were under way may have been dropped."
    ): lambda outcome: any(run.inexact_resumes for run in outcome.runs),
    "Every seed has the same final return: {}. An interval of no width does not show that other seeds would agree.": (
        lambda outcome: outcome.final_return is not None and outcome.final_return.low == outcome.final_return.value
    ),
}

_NOTICEABLE_SECONDS = 10
_WEAK_SEEDING = {
    "start": "Only a copy's start is seeded on {} (seeding: start).",
    "none": "Nothing is seeded on {} (seeding: none), so the same suite may give other numbers.",
}
_IN_TURN = (
    "Each evaluation plays a new copy's first episodes in turn. Training may have met them, and algorithms may not "
    "meet the same ones."
)


def _differ(outcome: Outcome, facet: Callable[[RunResult], object]) -> bool:
    return len({facet(run) for run in outcome.runs if run.status == "completed"}) > 1


def notes(
    grid: Grid,
    scales: Sequence[Scale],
    contests: Sequence[Contest],
    comparisons: Sequence[Comparison],
    baseline: str | None,
) -> Iterator[str]:
    outcomes = [outcome for row in grid.values() for outcome in row.values()]
    yield from map(Caveat, _flagged(outcomes, _CAVEATS))
    yield from _flagged(outcomes, _REMARKS)
    for seeding, text in _WEAK_SEEDING.items():
        if names := dict.fromkeys(each.environment for each in outcomes if each.settings.get("seeding") == seeding):
            yield f"{text.format(listed(names))} {_IN_TURN}"
    yield from _twins(outcomes)
    yield from map(Caveat, _unequal_terms(grid))
    yield from _tuning(outcomes)
    yield from _caps(outcomes)
    yield from _scaling(grid, scales)
    yield from _evaluation_time(outcomes)
    yield from _untested_leads(comparisons, baseline)
    yield from map(Caveat, _few_seeds(outcomes, contests, comparisons))
    yield from map(Caveat, _more_seeds(outcomes, comparisons))


def caveats_first(notes: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(notes, key=lambda note: not isinstance(note, Caveat)))


def about_tests(tests: Sequence[str], test: str | None) -> Iterator[str]:
    if test is not None:
        yield f"Returns and win rates are from the test {test}. Environments that lack it are left out."
    elif tests:
        names = f"{counted(len(tests), 'test')}: {listed(tests)}"
        yield f"The final policies also have {names}. To rank on one, use stepmark report --test NAME."


def _name(outcome: Outcome) -> str:
    return f"{outcome.algorithm} on {outcome.environment}"


def _flagged(outcomes: Sequence[Outcome], flags: _Flags) -> Iterator[str]:
    for text, applies in flags.items():
        if names := [_name(outcome) for outcome in outcomes if applies(outcome)]:
            yield text.format(listed(names))


def _twins(outcomes: Sequence[Outcome]) -> Iterator[str]:
    names: dict[Sample, list[str]] = {}
    for outcome in outcomes:
        names.setdefault(sample_of(outcome), []).append(_name(outcome))
    if twins := [" = ".join(group) for group in names.values() if len(group) > 1]:
        yield f"The very same runs under several labels: {listed(twins)}. They are one sample, and count once."


def _unequal_terms(grid: Grid) -> Iterator[str]:
    for environment, row in grid.items():
        known = {name: outcome for name, outcome in row.items() if outcome.budget is not None}
        if has_unequal_budgets(known):
            budgets = listed(f"{name} {outcome.budget:,}" for name, outcome in known.items())
            mark = shared_mark(row)
            cure = f"They are also compared at {mark:,} steps" if mark else "They share no mark after step 0"
            text = f"Budgets on {environment} are unequal ({budgets}), so final scores are not like for like."
            yield f"{text} {cure}." if len(known) == len(row) and any(o.curves for o in row.values()) else text
    if mixed := [name for name, row in grid.items() if len({o.observation for o in row.values()} - {""}) > 1]:
        yield f"Observations differ on {listed(mixed)}: a gap there may come from the input, not the algorithm."


def _tuning(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """A tuned algorithm beside untuned rivals is flattered, so every report says which is which."""
    if efforts := by_algorithm(outcomes, lambda outcome: outcome.tuning):
        text = f"Tuning: {'; '.join(f'{effort} for {listed(names)}' for effort, names in efforts.items())}."
        yield Caveat(text) if len(efforts) > 1 else text


def _caps(outcomes: Sequence[Outcome]) -> Iterator[str]:
    final = {_name(outcome): sum(run.final_capped for run in outcome.runs) for outcome in outcomes}
    earlier = {_name(outcome): sum(run.capped - run.final_capped for run in outcome.runs) for outcome in outcomes}
    for kind, when, counts in (Caveat, "in final scores", final), (str, "at earlier marks", earlier):
        if cut := [f"{count:,} of {name}" for name, count in counts.items() if count]:
            yield kind(f"The cap cut evaluation episodes short {when}: {listed(cut)}.")


def _evaluation_time(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """A report on a test has no curves, and its times are not those of the training."""
    runs = {run.training_id: run for o in outcomes if o.curves and not o.imported for run in o.runs}.values()
    evaluating, training = sum(run.eval_seconds or 0 for run in runs), sum(run.train_seconds or 0 for run in runs)
    if evaluating > max(training, _NOTICEABLE_SECONDS):
        yield (
            f"Evaluation took most of the time: {evaluating:,.0f} s, against {training:,.0f} s of training. For "
            "quicker runs, raise evaluation.every or lower evaluation.episodes."
        )


def _scaling(grid: Grid, scales: Sequence[Scale]) -> Iterator[str]:
    if len(grid) == 1:
        return
    observed = [f"{s.environment} ({' to '.join(apart([s.low, s.high]))})" for s in scales if s.source == "observed"]
    if observed:
        which = "untrained or final" if any(each.curves for row in grid.values() for each in row.values()) else "final"
        yield (
            f"No reference scores for {listed(observed)}: scaled from the lowest to the highest {which} "
            "return in this report, which depends on the algorithms in it. A reference would fix the scale."
        )
    repeated = repeated_environments(grid)
    if twins := [name for name in grid if name in repeated]:
        yield f"Left out of the aggregates, for repeating another environment's runs: {listed(twins)}."
    left_out = [name for name in grid if name not in {*repeated, *(scale.environment for scale in scales)}]
    if unscaled := [name for name in left_out if not scale_of(name, grid[name])]:
        yield f"Left out of the aggregates, with no reference scores and no range of returns: {listed(unscaled)}."
    if unshared := [name for name in left_out if name not in unscaled]:
        yield Caveat(f"Left out of the aggregates, since not every algorithm runs there: {listed(unshared)}.")


def _untested_leads(comparisons: Sequence[Comparison], baseline: str | None) -> Iterator[str]:
    for comparison in comparisons if baseline else ():
        testable = {s.algorithm for s in comparison.standings if s.score and s.score.low is not None} - {baseline}
        if testable & set(leaders_of(comparison)) and testable & set(untested_rivals(comparison)):
            yield Caveat(
                f"Algorithms are tested against the baseline, {baseline}, and not against each other. To test every "
                "pair, use stepmark report --baseline none."
            )
            return


def _few_seeds(
    outcomes: Sequence[Outcome], contests: Sequence[Contest], comparisons: Sequence[Comparison]
) -> Iterator[str]:
    seeds = max(outcome.n_planned for outcome in outcomes)
    questions = {
        contest.question(verdict.algorithm, verdict.other)
        for contest, comparison in zip(contests, comparisons, strict=True)
        for verdict in comparison.verdicts
        if verdict.verdict == "inconclusive" and not verdict.seeds
    }
    unsettled = len(questions - {None})
    if seeds == 1:
        yield "One seed gives no interval and no verdict. Run five or more."
    elif lone := [_name(outcome) for outcome in outcomes if outcome.n_planned == 1]:
        yield f"One seed gives no interval and no verdict: {listed(lone)}."
    if seeds > 1 and least_p_value(seeds) * unsettled > ALPHA:
        yield (
            f"{seeds} seeds are too few for {counted(unsettled, 'open comparison')}: no gap on one environment, "
            "however wide, can settle one. If runs either learn or do not, equal algorithms split cleanly 1 time in "
            f"{4**seeds // 2:,}."
        )


def _more_seeds(outcomes: Sequence[Outcome], comparisons: Sequence[Comparison]) -> Iterator[str]:
    """Beside every estimate of the seeds that would settle a verdict, since it tempts one to go on until it does."""
    verdicts = [verdict for comparison in comparisons for verdict in comparison.verdicts]
    trained = [outcome.n_planned for outcome in outcomes if not outcome.imported]
    if trained and any(verdict.seeds_needed for verdict in verdicts):
        first = max(*trained, 5)
        yield (
            "Adding seeds until a verdict appears finds false winners. Choose their number before you see the scores, "
            "or from the start have Stepmark add them in rounds that its tests allow for, as with "
            f"seeds: {{first: {first}, most: {max(30, 3 * first)}}}."
        )

"""`--fail-if-worse`: whether one algorithm may pass."""

import warnings
from collections.abc import Iterator

from .model import Comparison, Report


def shortfalls(report: Report, algorithm: str) -> Iterator[str]:
    """Its verdicts of worse, and whatever leaves it unjudged. Warns of each loss that it could not have been shown."""
    verdicts = [(each, v) for each in report.comparisons for v in each.verdicts if v.algorithm == algorithm]
    found = [f"{algorithm} is worse than {v.other} {_where(each)}" for each, v in verdicts if v.verdict == "worse"]
    for outcome in (outcome for outcome in report.outcomes if outcome.algorithm == algorithm):
        runs = f"of {outcome.n_planned} runs on {outcome.environment}"
        if outcome.n_failed:
            found.append(f"{algorithm} failed in {outcome.n_failed} {runs}")
        if outcome.n_pending:
            found.append(f"{algorithm} has yet to finish {outcome.n_pending} {runs}; run the suite, or use --only")
    if not (found or verdicts) and report.algorithms != (algorithm,):
        found.append(f"{algorithm} has no verdict against another algorithm; --format table says why")
    for doubt in () if found else _doubts(report, algorithm):
        warnings.warn(f"--fail-if-worse {algorithm}: {doubt}", stacklevel=1)
    yield from found


def _doubts(report: Report, algorithm: str) -> Iterator[str]:
    for comparison in report.comparisons:
        names = [standing.algorithm for standing in comparison.standings]
        own = {verdict.other: verdict for verdict in comparison.verdicts if verdict.algorithm == algorithm}
        rivals = [name for name in names if name != algorithm and report.baseline in (None, algorithm, name)]
        untested = [name for name in rivals if name not in own]
        if algorithm in names and len(comparison.environments) == 1 and (untested or not own):
            against = f" against {', '.join(untested)}" * bool(untested)
            yield f"it has no verdict{against} {_where(comparison)}; --format table says why"
        if ahead := [name for name, verdict in own.items() if verdict.difference < 0 and not verdict.twins]:
            yield f"it scores below {', '.join(ahead)} {_where(comparison)}, but these seeds cannot show it to be worse"


def _where(comparison: Comparison) -> str:
    first, *others = comparison.environments
    where = f"across {len(others) + 1} environments" if others else f"on {first}"
    return where + " at equal steps" * bool(comparison.shared_marks)

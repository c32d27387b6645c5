"""`--fail-if-worse`: whether one algorithm may pass."""

import warnings
from collections.abc import Iterator

from .model import Report


def shortfalls(report: Report, algorithm: str) -> Iterator[str]:
    """Its failed runs, and its verdicts of worse. Warns of each place where it could not have been found worse."""
    judged: set[str] = set()
    for comparison in report.comparisons:
        places = comparison.environments
        where = f"on {places[0]}" if len(places) == 1 else f"across {len(places)} environments"
        where += " at equal steps" if comparison.shared_marks else ""
        for verdict in (verdict for verdict in comparison.verdicts if verdict.algorithm == algorithm):
            judged.update(places)
            if verdict.verdict == "worse":
                yield f"{algorithm} is worse than {verdict.other} {where}"
    outcomes = [outcome for outcome in report.outcomes if outcome.algorithm == algorithm]
    for outcome in outcomes:
        if outcome.n_failed:
            yield f"{algorithm} failed in {outcome.n_failed} of {outcome.n_planned} runs on {outcome.environment}"
    unjudged = [each.environment for each in outcomes if each.environment not in judged and not each.n_failed]
    if unjudged or not outcomes:
        where = f" on {', '.join(unjudged)}" if unjudged else ""
        warnings.warn(f"--fail-if-worse {algorithm}: it has no verdict{where}; the notes say why", stacklevel=1)

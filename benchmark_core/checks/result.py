"""What a check found."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..errors import Mistake, traceback_of


@dataclass(frozen=True)
class CheckResult:
    """One check of one plugin."""

    plugin: str
    case: str
    """The observations, and for an algorithm the actions, that it was tried with."""
    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str
    """What went wrong and how to mend it, or why the check does not apply. Empty if it passed."""


class Skip(NamedTuple):
    reason: str


Finding = str | Skip | None
"""What a check returns: the mistake with its cure, why it does not apply, or None if all is well."""


def explain(error: BaseException) -> str:
    return str(error) if isinstance(error, Mistake) else f"it raised this, as it would in a run:\n{traceback_of(error)}"


def attempt(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except (Exception, SystemExit) as error:
        return explain(error)


def result_of(plugin: str, case: str, check: str, finding: Finding) -> CheckResult:
    if isinstance(finding, Skip):
        return CheckResult(plugin, case, check, "skipped", finding.reason)
    return CheckResult(plugin, case, check, "failed" if finding else "passed", finding or "")

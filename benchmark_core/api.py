"""Validating and running suites, from Python. The commands are thin layers over these."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .hardware import Hardware
from .suite.loading import load_suite
from .suite.model import read_device
from .suite.plan import Plan
from .suite.planning import make_plan

if TYPE_CHECKING:
    from .execution.running import Completion


@dataclass(frozen=True)
class PairStatus:
    """How far one algorithm on one environment has got."""

    algorithm: str
    environment: str
    observation: str
    budget: int
    device: str
    runs: int
    done: int
    to_train: int


def validate(suite: str | Path, *, overrides: Mapping[str, Any] | None = None, device: str | None = None) -> Plan:
    """The plan of a suite, given as a path or a built-in's name. Raises `InputError` with every problem in it."""
    try:
        device = device and read_device(device)
    except ValueError as error:
        raise InputError(f"--device: {error}") from None
    with redirect_stdout(sys.stderr):  # what plugins print is no result
        return make_plan(load_suite(suite, overrides), Hardware(), device)


def run(
    suite: str | Path,
    results: str | Path = "results",
    *,
    jobs: int | None = None,
    device: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    only: str | Sequence[str] = (),
    keep_stale: bool = False,
    debug: bool = False,
    quiet: bool = False,
) -> "Completion":
    """Train the runs of a suite that are missing, failed or stale. A run that fails is recorded, not raised."""
    from .execution.progress import Display
    from .execution.running import Options, run_plan
    from .store.folder import ResultsFolder

    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs {jobs}: must be at least 1; leave it out to use every core")
    plan = validate(suite, overrides=overrides, device=device)
    with Display(quiet, bars=not debug) as display, redirect_stdout(sys.stderr):
        return run_plan(plan, ResultsFolder(results), Options(jobs, _listed(only), keep_stale, debug), display)


def dry_run(
    suite: str | Path,
    results: str | Path = "results",
    *,
    device: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    only: str | Sequence[str] = (),
    keep_stale: bool = False,
    quiet: bool = False,
) -> list[PairStatus]:
    """What `run` would do. Nothing is trained or written."""
    from .execution.agenda import pick_device
    from .execution.progress import Display
    from .execution.running import survey
    from .store.folder import ResultsFolder

    plan, hardware = validate(suite, overrides=overrides, device=device), Hardware()
    chosen = plan.only(_listed(only))
    with redirect_stdout(sys.stderr):
        _, items = survey(plan, ResultsFolder(results), keep_stale, Display(quiet))
    statuses = []
    for item in items:
        pair, due = item.pair, sum(run.due for run in item.runs)
        statuses.append(
            PairStatus(
                *pair.labels,
                observation=pair.settings.observation,
                budget=pair.settings.budget,
                device=pick_device(plan.device, pair.needs, hardware),
                runs=len(item.runs),
                done=len(item.runs) - due,
                to_train=due if pair.labels in chosen else 0,
            )
        )
    return statuses


def _listed(labels: str | Sequence[str]) -> Sequence[str]:
    return [labels] if isinstance(labels, str) else labels

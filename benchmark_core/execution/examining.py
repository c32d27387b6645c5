"""Making each environment once in a worker, so that a simulator that crashes or hangs fails its own runs only."""

import os
from concurrent.futures import TimeoutError as TimedOut

import loky

from ..planning.look import UNKNOWN, Findings, Request, examine
from .processes import cause_of_death, new_executor


class WorkerExaminer:
    def __init__(self, idle: list[loky.ProcessPoolExecutor]) -> None:
        """Its worker is kept among `idle`, where a job can take it over and spare the start of another."""
        self._idle = idle

    def __call__(self, request: Request) -> Findings:
        if not self._idle:
            self._idle.append(new_executor())
            self._idle[0].submit(os.dup2, 2, 1)  # what plugins print is no result
        executor = self._idle[0]
        try:
            executor.submit(_load_harness).result()
            return executor.submit(examine, request).result(request.timeout)
        except loky.BrokenProcessPool as error:
            fault = f"{cause_of_death(error)} while it made the environment"
        except TimedOut:
            fault = (
                f"Making the environment took over {request.timeout:g} s; if that is normal, raise the suite's timeout"
            )
        self._idle.pop(0).shutdown(kill_workers=True)
        return Findings({UNKNOWN: fault})


def _load_harness() -> None:
    """Calling it imports this module and all that it needs, which is no part of the timeout."""

"""Looking after a job from outside, where a plugin that hangs or prints without end cannot get in the way."""

import time
from contextlib import suppress

from ..records.record import LOG
from .heartbeat import Flight

MOST_LOG_BYTES = 4_000_000
_START_UP = 300
"""The seconds allowed, beyond the timeout, for a worker to start and import its libraries."""


class Supervisor:
    def __init__(self, flight: Flight) -> None:
        self._flight = flight
        self._steps: tuple[int, int] | None = None
        self._deadline = time.monotonic() + flight.job.timeout + _START_UP

    def has_hung(self) -> bool:
        """Whether the timeout has passed with no step of training or evaluation."""
        if (pulse := self._flight.pulse()) and (pulse.steps, pulse.evaluation_steps) != self._steps:
            self._steps = pulse.steps, pulse.evaluation_steps
            self._deadline = time.monotonic() + self._flight.job.timeout + 0.5  # a pulse lags a little
        return time.monotonic() > self._deadline


def trim_log(flight: Flight) -> None:
    """Keep the start and the end of a log that has grown too long. The job appends, so it writes on after them."""
    with suppress(OSError):
        if (log := flight.folder / LOG).stat().st_size > MOST_LOG_BYTES:
            ending = _ending(flight, MOST_LOG_BYTES // 4)
            with log.open("r+b") as stream:
                stream.seek(MOST_LOG_BYTES // 4)
                stream.write(b"\n[the middle of this log was cut]\n" + ending)
                stream.truncate()


def log_ending(flight: Flight) -> str:
    with suppress(OSError):
        return _ending(flight, 3000).decode(errors="replace").strip()
    return ""


def _ending(flight: Flight, size: int) -> bytes:
    with (flight.folder / LOG).open("rb") as stream:
        stream.seek(max(stream.seek(0, 2) - size, 0))
        return stream.read(size)

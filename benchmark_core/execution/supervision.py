"""Looking after a job from outside, where a plugin that hangs or prints without end cannot get in the way."""

import time
from contextlib import suppress

from ..records.record import LOG
from .heartbeat import RunningJob

MOST_LOG_BYTES = 4_000_000
_START_UP = 300
"""The seconds allowed, beyond the timeout, for a worker to start and import its libraries."""


class Supervisor:
    def __init__(self, running: RunningJob) -> None:
        self._flight = running
        self._steps: tuple[int, int] | None = None
        self._deadline = time.monotonic() + running.job.timeout + _START_UP

    def has_hung(self) -> bool:
        """Whether the timeout has passed with no step of training or evaluation."""
        if (heartbeat := self._flight.heartbeat()) and (heartbeat.steps, heartbeat.evaluation_steps) != self._steps:
            self._steps = heartbeat.steps, heartbeat.evaluation_steps
            self._deadline = time.monotonic() + self._flight.job.timeout + 0.5  # a heartbeat lags a little
        return time.monotonic() > self._deadline


def trim_log(running: RunningJob) -> None:
    """Keep the start and the end of a log that has grown too long. The job appends, so it writes on after them."""
    with suppress(OSError):
        if (log := running.folder / LOG).stat().st_size > MOST_LOG_BYTES:
            ending = _ending(running, MOST_LOG_BYTES // 4)
            with log.open("r+b") as stream:
                stream.seek(MOST_LOG_BYTES // 4)
                stream.write(b"\n[the middle of this log was cut]\n" + ending)
                stream.truncate()


def log_ending(running: RunningJob) -> str:
    with suppress(OSError):
        return _ending(running, 3000).decode(errors="replace").strip()
    return ""


def _ending(running: RunningJob, size: int) -> bytes:
    with (running.folder / LOG).open("rb") as stream:
        stream.seek(max(stream.seek(0, 2) - size, 0))
        return stream.read(size)

"""How a job tells the command how it is going: through files in its folder.

Unlike a queue, a file cannot be left locked by a crash. A thread writes them, so the training loop pays nothing.
"""

import json
import math
import os
import signal
import struct
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..plugin.text import last_lines
from ..records.record import LOG
from ..training.job import Job
from ..training.trainer import LAST_WORDS, WARNING, Trainer

HEARTBEAT, NEWS, STOP = "heartbeat", "news", "stop"
MOST_LOG_BYTES = 4_000_000
_START_UP = 300
"""The seconds allowed, beyond the timeout, for a worker to start and import its libraries."""
_FORMAT = struct.Struct("qqd")


class Heartbeat(NamedTuple):
    steps: int
    evaluation_steps: int
    latest_return: float


class RunningJob:
    """A job under way, in its staging folder. The command watches it from outside, where no plugin is in the way."""

    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.folder, self.began = job, folder, time.monotonic()
        self._news_read = 0
        self._steps: tuple[int, int] | None = None
        self._deadline = time.monotonic() + job.timeout + _START_UP

    def heartbeat(self) -> Heartbeat | None:
        """None until the job has loaded its libraries."""
        with suppress(OSError, struct.error):
            return Heartbeat(*_FORMAT.unpack((self.folder / HEARTBEAT).read_bytes()))
        return None

    def has_hung(self) -> bool:
        """Whether the timeout has passed with no step of training or evaluation."""
        if (beat := self.heartbeat()) and (beat.steps, beat.evaluation_steps) != self._steps:
            self._steps = beat.steps, beat.evaluation_steps
            self._deadline = time.monotonic() + self.job.timeout + 0.5  # a heartbeat lags a little
        return time.monotonic() > self._deadline

    def ask_to_stop(self) -> None:
        """The job takes the file away once it has heard."""
        with suppress(OSError):
            (self.folder / STOP).touch()

    def has_heard(self) -> bool:
        return not (self.folder / STOP).exists()

    def warning(self) -> str | None:
        with suppress(OSError):
            return (self.folder / WARNING).read_text(encoding="utf-8")
        return None

    def last_words(self, cause_of_death: str) -> str:
        with suppress(OSError):
            return (self.folder / LAST_WORDS).read_text(encoding="utf-8")
        return "\n".join([*last_lines(self.folder / LOG), cause_of_death])

    def trim_log(self) -> None:
        """Keep the start and the end of a log that has grown too long. The job appends, so it writes on after them."""
        with suppress(OSError), (self.folder / LOG).open("r+b") as stream:
            if (size := stream.seek(0, 2)) > MOST_LOG_BYTES:
                stream.seek(size - (kept := MOST_LOG_BYTES // 4))
                ending = stream.read(kept)
                stream.seek(kept)
                stream.write(b"\n[the middle of this log was cut]\n" + ending)
                stream.truncate()

    def news(self) -> list[list[Any]]:
        """What has come since the last call: a run's index with its new episodes, evaluations and metrics."""
        with suppress(FileNotFoundError), (self.folder / NEWS).open("rb") as stream:
            stream.seek(self._news_read)
            lines = [line for line in stream if line.endswith(b"\n")]
            self._news_read += sum(map(len, lines))
            return [json.loads(line) for line in lines]
        return []

    def report(self, heartbeat: Heartbeat | None, news: list[list[Any]], warning: str | None = None) -> None:
        with suppress(OSError):  # a full disk is for the record to report
            if warning:
                (self.folder / WARNING).write_text(warning, encoding="utf-8")
            if heartbeat:
                (self.folder / HEARTBEAT).touch()
                with (self.folder / HEARTBEAT).open("r+b") as stream:  # in place: a reader never finds it empty
                    stream.write(_FORMAT.pack(*heartbeat))
            if news:
                with (self.folder / NEWS).open("a", encoding="utf-8") as text:
                    text.writelines(f"{json.dumps(item)}\n" for item in news)

    def tidy(self) -> None:
        for name in (HEARTBEAT, NEWS, STOP, LAST_WORDS, WARNING):
            with suppress(OSError):
                (self.folder / name).unlink()


@contextmanager
def beating(trainer: Trainer, folder: Path) -> Iterator[None]:
    running, tallies = RunningJob(trainer.job, folder), trainer.meter.tallies

    def news() -> Iterator[list[Any]]:
        for run, tally in enumerate(tallies):
            tables: list[list[tuple]] = [[], [], []]
            for _ in range(len(tally.news)):
                table, row = tally.news.popleft()
                tables[table].append(row)
            if any(tables):
                yield [run, *tables]

    def beat() -> None:
        latest = [tally.evaluations[-1][2].returns.mean() for tally in tallies if tally.evaluations]
        evaluation_steps = trainer.evaluator.steps if hasattr(trainer, "evaluator") else 0
        heartbeat = Heartbeat(trainer.meter.steps, evaluation_steps, sum(latest) / len(latest) if latest else math.nan)
        running.report(heartbeat, list(news()))

    def keep_beating() -> None:
        while not finished.wait(0.25):
            beat()
            trainer.end_if_lingering()
            with suppress(OSError):  # mostly, nobody has asked it to stop
                if not terminated.is_set():
                    (folder / STOP).unlink()
                trainer.interrupt()

    finished, terminated = threading.Event(), threading.Event()
    usual = signal.signal(signal.SIGTERM, lambda *_: terminated.set())  # as Slurm sends it to every process at once
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: finished.is_set() or signal.signal(signal.SIGTERM, signal.SIG_DFL))
    thread = threading.Thread(target=keep_beating, daemon=True)
    beat()
    thread.start()
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
        finished.set()
        thread.join()
        beat()

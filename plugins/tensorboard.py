"""`--tensorboard`: returns and losses, streamed while runs train."""

import re
import time
from pathlib import Path
from typing import Any

from benchmark_core import InputError, News, WatchedRun, Watcher, hookimpl


class TensorBoard(Watcher):
    """Writes to `tensorboard/SUITE/ENVIRONMENT/ALGORITHM/` in the results folder."""

    name = "tensorboard"
    always = False

    def __init__(self, results: Path) -> None:
        super().__init__(results)
        try:
            from tensorboard.summary.writer.event_file_writer import EventFileWriter
        except ImportError:
            raise InputError('--tensorboard: in Stepmark\'s folder, first run pip install ".[tensorboard]"') from None
        self._open = EventFileWriter
        self._writers: dict[str, Any] = {}

    def started(self, run: WatchedRun) -> None:
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog

        labels = (re.sub(r"[^\w=,\[\]-]+", "_", label)[:100] for label in (run.suite, run.environment, run.algorithm))
        folder = self.results.joinpath("tensorboard", *labels, f"seed-{run.seed}-{run.run_id}")
        writer = self._writers[run.run_id] = self._open(str(folder))
        writer.add_event(Event(step=0, session_log=SessionLog(status=SessionLog.START)))  # hides an interrupted attempt

    def progressed(self, run: WatchedRun, news: News) -> None:
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.compat.proto.summary_pb2 import Summary

        points = [(mark, "evaluation/return", value) for mark, value in news.evaluations]
        points += [(step, f"learner/{name}", value) for step, name, value in news.metrics]
        if news.episodes:  # one point for the lot: a quick learner ends thousands of episodes a second
            steps, returns, lengths = zip(*news.episodes, strict=True)
            points += [(steps[-1], "training/return", sum(returns) / len(steps))]
            points += [(steps[-1], "training/length", sum(lengths) / len(steps))]
        writer = self._writers[run.run_id]
        for step, tag, value in points:
            summary = Summary(value=[Summary.Value(tag=tag, simple_value=value)])
            writer.add_event(Event(wall_time=time.time(), step=step, summary=summary))
        writer.flush()

    def finished(self, run: WatchedRun, error: str | None) -> None:
        self._writers.pop(run.run_id).close()

    def close(self) -> None:
        for writer in self._writers.values():
            writer.close()


@hookimpl
def register_watchers() -> list[type[Watcher]]:
    return [TensorBoard]

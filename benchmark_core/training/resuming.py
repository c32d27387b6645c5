"""Saving a job in mid-run, and going on from there as if it had never stopped."""

import math
import pickle
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, Any

from ..errors import Mistake, traceback_of
from ..plugin.algorithm import BaseAlgorithm
from .checkpoints import CheckpointFile, Pickler
from .games import Games
from .learner_envs import LearnerEnv, LearnerVectorEnv
from .meter import Meter
from .normalizer import Normalizer
from .seeding import generators_around, set_states, states_of

_MOST_SHARE = 1 / 25
"""Of a job's time. Checkpoints that take over a second each are spaced out to keep within it."""


def can_resume(algorithm: type[BaseAlgorithm]) -> bool:
    return algorithm.restore_checkpoint is not BaseAlgorithm.restore_checkpoint


@dataclass
class Parts:
    """All that training changes."""

    algorithm: BaseAlgorithm
    env: LearnerEnv | LearnerVectorEnv
    meter: Meter
    normalizer: Normalizer
    games: Games
    modules: Sequence[str]

    def dump(self, stream: IO[bytes]) -> None:
        state = {
            "algorithm": self.algorithm.checkpoint_state(),
            "observation": self.env.latest,
            "meter": self.meter.state(),
            "normalizer": vars(self.normalizer),
            "games": self.games.state(),
            "generators": states_of(self.generators()),
        }
        pickle.dump(list(self.modules), stream)
        Pickler(stream).dump(state)

    def load(self, stream: IO[bytes]) -> dict[str, Any]:
        """Returns the states of `generators`, which the start of `learn` may yet disturb."""
        for then, now in zip(pickle.load(stream), self.modules, strict=False):  # a local plugin's name holds its path
            sys.modules.setdefault(then, sys.modules[now])
        state = pickle.load(stream)
        continues = self.games.restore(state["games"])
        self.meter.restore(state["meter"], continues)
        vars(self.normalizer).update(state["normalizer"])
        self.env.resume_at(state["observation"] if continues else None)
        self.algorithm.restore_checkpoint(state["algorithm"])
        return state["generators"]

    def generators(self) -> dict[str, Any]:
        """Those that the algorithm may draw from."""
        handed = {name: value for name, value in vars(self.env).items() if name.endswith(("_space", "np_random"))}
        return generators_around([self.algorithm], self.modules, handed)


class Checkpointer:
    """Decides what `run.checkpoint()` does. Mostly that is nothing."""

    def __init__(self, parts: Parts, file: CheckpointFile, seconds: float, warn: Callable[[str], None]) -> None:
        self._parts, self._file, self._seconds, self._warn = parts, file, seconds, warn
        self._due = time.monotonic() + seconds
        self._generators: dict[str, Any] | None = None
        self._saved_steps = 0
        self._then: Callable[[], None] | None = None

    def resume(self) -> None:
        """Call it before `learn`."""
        if not (stream := self._file.newest()):
            return
        try:
            with stream:
                self._generators = self._parts.load(stream)
        except Exception as error:
            cure = f"to train it from the start, delete {self._file.folder}"
            raise Mistake(f"{traceback_of(error)}\nIts checkpoint could not be restored; {cure}") from None
        self._due, self._saved_steps = 0, self._parts.meter.steps

    def save_and(self, then: Callable[[], None]) -> None:
        """Save at the next chance, and go on to `then`. It may be called from another thread."""
        if self._parts.meter.steps == self._saved_steps and not self._then:
            self._file.wait()
            then()
        self._then, self._due = then, 0

    def checkpoint(self) -> None:
        if time.monotonic() < self._due:
            return
        began, meter = time.monotonic(), self._parts.meter
        meter.stop_clock()
        if self._generators:
            set_states(self._parts.generators(), self._generators)
            self._generators = None
        elif meter.steps > self._saved_steps:
            self._save(meter.steps)
        cost = time.monotonic() - began
        self._due = time.monotonic() + max(self._seconds, cost / _MOST_SHARE if cost > 1 else 0)
        if self._then:
            self._file.wait()
            self._then()
        meter.start_clock()

    def close(self) -> None:
        self._due = math.inf
        self._file.wait()

    def _save(self, steps: int) -> None:
        """The run is worth more than its checkpoint, so it goes on whatever happens."""
        try:
            self._file.write(steps, self._parts.dump)
        except Exception as error:
            self._warn(f"a checkpoint could not be written ({getattr(error, 'strerror', None) or error})")
        else:
            self._saved_steps = steps

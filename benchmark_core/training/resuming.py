"""Saving a job in mid-run, and going on from there as if it had never stopped."""

import math
import pickle
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from ..errors import Mistake, traceback_of
from ..plugin.algorithm import BaseAlgorithm
from .checkpoints import CheckpointFile, Pickler
from .games import Games, GamesState
from .learner_envs import LearnerEnv, LearnerVectorEnv
from .meter import Meter
from .normalizer import Normalizer
from .seeding import generators_around, set_states, states_of

_MOST_SHARE = 0.03
"""Of a job's time. Checkpoints that take over a second each are spaced out to keep within it."""


def can_resume(algorithm: type[BaseAlgorithm]) -> bool:
    return algorithm.restore_checkpoint is not BaseAlgorithm.restore_checkpoint


class Checkpoint(NamedTuple):
    algorithm: Any
    observation: Any
    meter: dict[str, Any]
    normalizer: dict[str, Any]
    games: GamesState
    generators: dict[str, Any]


@contextmanager
def _restoring(file: CheckpointFile) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cure = f"to train it from the start, delete {file.folder}"
        raise Mistake(f"{traceback_of(error)}\nIts checkpoint could not be restored; {cure}") from None


def read(file: CheckpointFile, modules: Sequence[str]) -> Checkpoint | None:
    if not (stream := file.newest()):
        return None
    with _restoring(file), stream:
        for then, now in zip(pickle.load(stream), modules, strict=False):  # a local plugin's name holds its path
            if now in sys.modules:  # one that needs a missing library is not
                sys.modules.setdefault(then, sys.modules[now])
        return pickle.load(stream)


def games_at(saved: Checkpoint, meter: Meter, make: Callable[[], Games]) -> tuple[Games, bool]:
    """Put the meter back, and make the games. They are as they were, if that can be, and otherwise new."""
    games = make() if saved.games.histories else None
    continues = bool(games and games.restore(saved.games))
    meter.restore(saved.meter)
    for tally in meter.tallies:
        tally.inexact_resumes += not (continues and all(each.is_whole for each in saved.games.outer))
    if games and continues:
        return games, True
    if games:
        games.lanes.close()
    meter.drop_episodes()
    return make(), False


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
        checkpoint = Checkpoint(
            algorithm=self.algorithm.checkpoint_state(),
            observation=self.env.latest,
            meter=self.meter.state(),
            normalizer=vars(self.normalizer),
            games=self.games.state(),
            generators=states_of(self.generators()),
        )
        pickle.dump(list(self.modules), stream)
        Pickler(stream).dump(checkpoint)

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

    def resume(self, saved: Checkpoint, continues: bool) -> None:
        """Call it before `learn`. The generators wait for the first `checkpoint`, as the start of `learn` may draw."""
        vars(self._parts.normalizer).update(saved.normalizer)
        self._parts.env.resume_at(saved.observation if continues else None)
        with _restoring(self._file):
            self._parts.algorithm.restore_checkpoint(saved.algorithm)
        self._generators, self._due, self._saved_steps = saved.generators, 0, self._parts.meter.steps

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

"""One training of an algorithm on a puzzle, by the trainer, the meter and the evaluator of a real run."""

import io
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FrameType
from typing import IO, Any, NoReturn

from ..discovery.registry import Catalogue, Offer, Registry
from ..errors import Mistake
from ..planning.needs import needs_of
from ..plugin.algorithm import BaseAlgorithm, Run, Task, VectorAlgorithm
from ..plugin.lanes import Lanes
from ..records.record import Record
from ..records.settings import Evaluation, Settings
from ..training.checkpoints import CheckpointFile
from ..training.evaluation import Evaluator
from ..training.job import Job
from ..training.meter import OVERRAN
from ..training.recording import Score
from ..training.trainer import Trainer
from .puzzles import GAMES, Decision, Puzzle, PuzzleParams, accuracy

EPISODES = 50
Logs = list[list[Decision]]


@dataclass(frozen=True)
class Setup:
    """An algorithm on a puzzle."""

    plugin: type[BaseAlgorithm]
    params: Any
    observation: str
    puzzle: PuzzleParams
    budget: int
    seed: int = 0
    marks: int = 2
    """Evaluations after the one at step 0."""

    @property
    def task(self) -> Task:
        game = Puzzle(self.puzzle, self.observation).make()
        return Task(game.observation_space, game.action_space, self.budget, self.puzzle.masked, folder=Path.cwd())

    @property
    def job(self) -> Job:
        """Of two seeds if the algorithm would stack them, since that is how suites run it."""
        needs, vector = needs_of(self.plugin, self.params, self.task), issubclass(self.plugin, VectorAlgorithm)
        every = -(-self.budget // self.marks)
        settings = Settings(
            algorithm=self.plugin.name,
            params=self.params.model_dump(mode="json", by_alias=True, round_trip=True),
            environment=Puzzle.name,
            environment_params=self.puzzle.model_dump(),
            observation=self.observation,
            budget=self.budget,
            evaluation=Evaluation(every=every, episodes=EPISODES, deterministic=True, max_episode_steps=100),
            copies=needs.copies,
            masked=self.puzzle.masked,
        ).from_folder(Path.cwd())
        seeds = range(self.seed, self.seed + (2 if vector and needs.cpu_stack > 1 else 1))
        unstored: dict[str, Any] = {"run_id": "0" * 12, "identity": "", "fingerprint": "", "code": {}}
        return Job(tuple(Record(seed=seed, settings=settings, **unstored) for seed in seeds))


class Overran(Mistake):
    def __init__(self) -> None:
        super().__init__(f"{OVERRAN}.")


class Strayed(Mistake):
    """It chose an action outside the space."""


class Trial(Trainer):
    """Trains when it is made. Whatever the algorithm raises is let through."""

    def __init__(self, setup: Setup, checkpoints: "_Halfway | None" = None) -> None:
        super().__init__(replace(setup.job, checkpoint_seconds=0))
        self._checkpoints = checkpoints
        self.setup, self._gave_up = setup, False
        with ExitStack() as resources:
            self._learn(self.open(_Cast(setup.plugin), resources))
        if error := next(filter(None, (tally.error for tally in self.meter.tallies)), None):
            raise Mistake(f"it failed its own run: {error}") if self._gave_up else Strayed(error)
        puzzle: Any = self.environment
        lanes = len(self.job.runs) * self.job.settings.copies
        self.training: Logs = puzzle.logs[:lanes]
        self.best, self.sampled = _play(self, deterministic=True), _play(self, deterministic=False)
        self.evaluation: Logs = puzzle.logs[lanes:] + self.best + self.sampled

    @property
    def accuracy(self) -> float:
        """Of the final policy."""
        return self._accuracy(self.best)

    @property
    def training_accuracy(self) -> float:
        """Over the last fifth of training."""
        return self._accuracy([log[len(log) * 4 // 5 :] for log in self.training])

    def survives_saving(self) -> bool:
        """Whether a new instance that loads the saved policy plays as the trained one did."""
        with TemporaryDirectory() as root, ExitStack() as resources:
            self._save(folders := [Path(root, str(seed)) for seed in self.job.seeds])
            fresh = Trainer(self.job)
            fresh.open(_Cast(self.setup.plugin), resources)
            fresh.algorithm.load_stack(folders)
            return (_play(fresh, deterministic=True), _play(fresh, deterministic=False)) == (self.best, self.sampled)

    def survives_resuming(self) -> bool | None:
        """Whether a run that is resumed halfway ends as this one did. None if it offered no checkpoint there."""
        checkpoints = _Halfway(self.setup.budget // 2)
        Trial(self.setup, checkpoints)
        if not checkpoints.content:
            return None
        resumed = Trial(self.setup, checkpoints)
        return (resumed.episodes, resumed.best, resumed.sampled) == (self.episodes, self.best, self.sampled)

    @property
    def episodes(self) -> list[Any]:
        return [tally.state()["_episodes"] for tally in self.meter.tallies]

    def _warn(self, warning: str) -> None:
        self.meter.stop(Mistake(f"{warning}. checkpoint_state must give a value that can be pickled."))

    def _accuracy(self, logs: Logs) -> float:
        return accuracy((decision for log in logs for decision in log), GAMES[self.setup.puzzle.game].judged)

    def _run(self, index: int, lanes: Lanes) -> Run:
        def give_up(reason: str) -> None:
            self._gave_up = True
            self.meter.fail(index, reason)

        return replace(super()._run(index, lanes), fail=give_up)

    def _evaluate(self) -> list[Score]:
        return self.evaluator.score(self.algorithm)  # with no look for leaks, whose play would be in the puzzle's logs

    def _end_now(self, error: str) -> None:
        _raise_from_handler()

    def _learn(self, env: Any) -> None:
        tracer = sys.gettrace()
        try:
            super()._learn(env)
        except Overran:
            sys.settrace(tracer)  # a debugger's or a coverage tool's, which `_raise_from_handler` replaced
            raise


class _Halfway(CheckpointFile):
    """Keeps the first checkpoint from some step on, in memory."""

    folder = Path()

    def __init__(self, step: int) -> None:
        self._step, self._sealing, self.content = step, None, b""

    def write(self, steps: int, dump: Callable[[IO[bytes]], None]) -> None:
        if steps >= self._step and not self.content:
            dump(stream := io.BytesIO())
            self.content = stream.getvalue()

    def newest(self) -> IO[bytes] | None:
        return io.BytesIO(self.content) if self.content else None


def _play(trainer: Trainer, deterministic: bool) -> Logs:
    settings = trainer.job.settings
    evaluation = settings.evaluation.model_copy(update={"deterministic": deterministic})
    puzzle = Puzzle(trainer.environment.params, settings.observation)
    settings = settings.model_copy(update={"evaluation": evaluation})
    with closing(Evaluator(settings, puzzle, trainer.normalizer, trainer.job.seeds, _strayed)) as evaluator:
        evaluator.score(trainer.algorithm)
    return puzzle.logs


def _strayed(run: int, why: str) -> None:
    raise Strayed(why)


class _Cast(Registry):
    """Just the algorithm under test, and the puzzle."""

    def __init__(self, plugin: type[BaseAlgorithm]) -> None:
        self.algorithms = Catalogue("algorithm", [Offer(plugin.name, plugin, "")], {})
        self.environments = Catalogue("environment", [Offer(Puzzle.name, Puzzle, "")], {})


def _raise_from_handler() -> NoReturn:
    """The learner catches all that `step` raises, so use a debugger's hook to raise again, inside its `except`."""

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            raise Overran
        return trace

    frame = sys._getframe().f_back
    while frame and frame.f_code is not Trainer._learn.__code__:
        if not frame.f_globals.get("__name__", "").startswith("benchmark_core."):
            frame.f_trace = trace
        frame = frame.f_back
    sys.settrace(lambda *_: None)
    raise Overran

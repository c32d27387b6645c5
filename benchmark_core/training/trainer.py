"""Training one job: its environments, meter, algorithm and evaluator, put together."""

import math
import multiprocessing
import os
import signal
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..discovery.lookup import make_environment
from ..discovery.registry import Registry
from ..errors import EnvironmentMistake, Mistake, traceback_of
from ..plugin.algorithm import BaseAlgorithm, Run, VectorAlgorithm
from ..plugin.environment import Environment
from ..plugin.lanes import Lanes
from ..records.record import POLICY
from ..records.spaces import write_spaces
from .checkpoints import CheckpointFile
from .copies import Copies
from .evaluation import Evaluator
from .games import Games
from .guard import UNMETERED, guard
from .job import Job
from .learner_envs import LearnerEnv, LearnerVectorEnv, seeded_copy
from .meter import Meter, StopLearning
from .normalizer import Normalizer
from .recording import Score, Tally
from .resuming import Checkpointer, Parts, can_resume, games_at, read
from .saved_policy import load_into
from .seeding import seed_globals

LINGER = 30
"""The seconds that `learn` has to tidy up."""
LAST_WORDS = "last-words"
"""The file in which a job that ends its own process says why."""
WARNING = "warning"
"""The file in which a job tells the command what the user should know."""
INTERRUPTED = "It was interrupted; run the suite again to go on"


class Trainer:
    """A job's live parts. `open` builds them; `train` uses them and writes the records."""

    algorithm: BaseAlgorithm
    environment: Environment
    normalizer: Normalizer
    evaluator: Evaluator
    _checkpointer: Checkpointer | None = None

    def __init__(self, job: Job, modules: Sequence[str] = (), folder: Path | None = None) -> None:
        """`modules` are the plugins' own. The generators in them are seeded like the global ones."""
        self.job, self._modules, self._folder = job, modules, folder
        tallies = [Tally(folder and folder / run.run_id, job.watched) for run in job.runs]
        self.meter = Meter(job.settings, tallies, self._evaluate, self._end_now)
        self._process, self._learning = os.getpid(), False
        self._checkpoints = CheckpointFile(job.checkpoints, job, self._warn) if job.checkpoints else None

    def train(self, registry: Registry) -> None:
        """Whatever the plugins raise, each run ends up with a record in the folder."""
        assert self._folder
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self.meter.on_fork)
        with self._noting_failure(), ExitStack() as resources:
            self._learn(self.open(registry, resources, guarded=True))
            if not all(tally.error for tally in self.meter.tallies):
                self.meter.finish()
                self._save([self._folder / run.run_id / POLICY for run in self.job.runs])
        self.write()

    def test(self, registry: Registry, policy: Path) -> None:
        """Score a saved policy as a final one is scored. Call `write` afterwards."""
        with self._noting_failure(), ExitStack() as resources:
            self.open(registry, resources)
            load_into(self.algorithm, self.normalizer, policy)
            self.meter.finish()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except StopLearning:  # its last sound run failed in the final evaluation
            pass
        except EnvironmentMistake as mistake:
            self.fail(f"The environment {self.job.labels[1]} {mistake.message} (at step {self.meter.steps:,})")
        except BaseException as error:
            traceback.print_exc()
            self.fail(traceback_of(error))

    def end_if_lingering(self) -> None:
        """Call now and then from another thread. The end may have come in a thread that `learn` does not watch."""
        if self._learning and time.monotonic() - (self.meter.stopped_at or math.inf) > LINGER:
            self._end_now(
                f"learn had not returned {LINGER} s after the exception that ends it. Let that exception pass up "
                "from env.step: use no bare except, and if another thread steps, end learn when that thread ends"
            )

    def interrupt(self) -> None:
        """End the process, after a last checkpoint if there is anything to save. Call it from another thread."""
        end = partial(self._end_now, INTERRUPTED)
        if self._checkpointer:
            self._checkpointer.save_and(end)
        else:
            end()

    def fail(self, error: str) -> None:
        for tally in self.meter.tallies:
            tally.error = tally.error or error

    def write(self) -> None:
        meter = self.meter
        seconds = {"train_seconds": meter.train_seconds, "eval_seconds": meter.eval_seconds}
        for run, tally in zip(self.job.runs, meter.tallies, strict=True):
            tally.write(run, group_seeds=tuple(self.job.seeds), steps=meter.steps, **seconds)

    def open(
        self, registry: Registry, resources: ExitStack, render_mode: str | None = None, guarded: bool = False
    ) -> Any:
        """Build the environments and the algorithm, and return what `learn` is to be given."""
        job, settings = self.job, self.job.settings
        seed_globals(job.seeds[0], "training", self._modules)
        environment = self.environment = make_environment(registry, settings, render_mode)
        if self._folder:
            environment.warn = self._warn  # type: ignore[assignment, method-assign]
        algorithm_class = registry.algorithms[settings.algorithm]
        params = algorithm_class.Params.model_validate(settings.params)

        vector = issubclass(algorithm_class, VectorAlgorithm)
        copies = Copies(environment, settings.wrappers, settings.handling)
        file = self._checkpoints if can_resume(algorithm_class) else None
        saved = read(file, self._modules) if file else None
        make_games = partial(Games, job, copies, self.meter, self._folder, vector=vector, resumes=bool(file))
        games, continues = games_at(saved, self.meter, make_games) if saved else (make_games(), False)
        lanes: Any = resources.enter_context(closing(games.lanes))
        if guarded and not (algorithm_class.uses_simulator or environment.external):
            game = games.example or resources.enter_context(closing(copies.one()))
            guard(game.unwrapped, copies.are_batched, self._end_now, resources)
        self._spaces = lanes.observation_space, lanes.action_space
        self.normalizer = Normalizer(lanes.observation_space, settings.normalize, len(job.runs), settings.discount or 0)
        self.evaluator = Evaluator(
            settings, environment, self.normalizer, job.seeds, self.meter.fail, self._folder, self._modules
        )
        resources.callback(self.evaluator.close)
        self.algorithm = algorithm_class(params, *(self._run(i, lanes) for i in range(len(job.runs))))
        env: LearnerEnv | LearnerVectorEnv
        if vector:
            plain = not (settings.normalize or settings.train_wrappers or settings.algorithm_wrappers)
            env = LearnerVectorEnv(
                lanes, self.normalizer, job.seeds[0], self.meter.stop, games.example if plain else None
            )
        else:
            env = LearnerEnv(lanes.envs[0], self.normalizer, job.seeds[0], self.meter.stop)
        if file:
            parts = Parts(self.algorithm, env, self.meter, self.normalizer, games, self._modules)
            self._checkpointer = Checkpointer(parts, file, job.checkpoint_seconds, self._warn)
            resources.callback(self._checkpointer.close)
            if saved:
                self._checkpointer.resume(saved, continues)
        return env

    def _evaluate(self) -> list[Score]:
        self.evaluator.check_for_leaks()
        return self.evaluator.score(self.algorithm, verify=not self._learning)

    def _end_now(self, error: str) -> None:
        """For what no exception is sure to end. It may be called in any thread, or in a fork of the job."""
        assert self._folder
        with suppress(OSError):
            (self._folder / LAST_WORDS).write_text(error, encoding="utf-8")
        os.kill(self._process, getattr(signal, "SIGKILL", signal.SIGTERM))
        os._exit(1)

    def _warn(self, warning: str) -> None:
        assert self._folder
        with suppress(OSError):  # the disk may be full
            print(f"Warning: {warning}", file=sys.stderr)
            (self._folder / WARNING).write_text(warning, encoding="utf-8")

    def _checkpoint(self) -> None:
        if self._checkpointer:
            self._checkpointer.checkpoint()

    def _run(self, index: int, lanes: Lanes) -> Run:
        seed = self.job.seeds[index]
        return Run(
            observation_space=seeded_copy(self.normalizer.space, seed, "run's observation space"),
            action_space=seeded_copy(lanes.action_space, seed, "run's action space"),
            budget=self.job.settings.budget,
            masked=self.job.settings.masked,
            folder=self.job.settings.folder,
            seed=seed,
            device=self.job.device,
            log=partial(self.meter.log, index),
            fail=partial(self.meter.fail, index),
            debug=self.job.debug,
            checkpoint=self._checkpoint,
        )

    def _learn(self, env: Any) -> None:
        processes, algorithm = _processes_so_far(), self.algorithm
        self._learning = True
        try:
            with suppress(StopLearning):
                algorithm.learn(env)
        finally:
            self._learning = False
            self.meter.stop_clock()
        if self.meter.cause:
            raise self.meter.cause
        if (
            algorithm.learns
            and not (self.meter.steps or algorithm.uses_simulator)
            and _processes_so_far() > processes + 1
        ):
            raise Mistake(UNMETERED)  # in processes that were started afresh, where no guard could see it

    def _save(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            folder.mkdir(parents=True)
            write_spaces(folder, *self._spaces)
        self.algorithm.save_stack(folders)
        self.normalizer.save(folders)


def _processes_so_far() -> int:
    """multiprocessing numbers the processes that are made, this question's included."""
    return int(multiprocessing.Process().name.replace(":", "-").rpartition("-")[2])

"""Training one job: its environments, meter, algorithm and evaluator, put together."""

import traceback
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from ..discovery.lookup import make_environment
from ..discovery.registry import Registry
from ..errors import traceback_of
from ..plugin.algorithm import BaseAlgorithm, Run, VectorAlgorithm
from ..plugin.environment import Environment
from ..plugin.lanes import EnvLanes, Lanes
from ..records.record import POLICY
from .evaluation import Evaluator
from .job import Job
from .launching import Launcher
from .learner_envs import LearnerEnv, LearnerVectorEnv, seeded_copy
from .making import make_lanes, wrap
from .meter import Meter, StopLearning
from .metered import MeteredEnv, MeteredLanes
from .normalizer import Normalizer
from .recording import write_record
from .seeding import derive, seed_globals


class Trainer:
    """A job's live parts. `open` builds them; `train` uses them and writes the records."""

    algorithm: BaseAlgorithm
    environment: Environment
    normalizer: Normalizer
    evaluator: Evaluator

    def __init__(self, job: Job, modules: Sequence[str] = ()) -> None:
        """`modules` are the plugins' own. The generators in them are seeded like the global ones."""
        self.job, self._modules = job, modules
        self.meter = Meter(job.settings, len(job.runs), lambda: self.evaluator.score(self.algorithm))

    def train(self, registry: Registry, folder: Path) -> None:
        """Whatever the plugins raise, each run ends up with a record in the folder."""
        try:
            with ExitStack() as resources:
                self._learn(self.open(registry, resources, logs=folder))
                if not all(tally.error for tally in self.meter.tallies):
                    self.meter.finish()
                    self._save([folder / run.run_id / POLICY for run in self.job.runs])
        except BaseException as error:
            traceback.print_exc()
            self.fail(traceback_of(error))
        self.write(folder)

    def fail(self, error: str) -> None:
        for tally in self.meter.tallies:
            tally.error = tally.error or error

    def write(self, folder: Path) -> None:
        meter = self.meter
        for run, tally in zip(self.job.runs, meter.tallies, strict=True):
            write_record(
                folder,
                run,
                tally,
                group_seeds=tuple(self.job.seeds),
                steps=meter.steps,
                train_seconds=meter.train_seconds,
                eval_seconds=meter.eval_seconds,
            )

    def open(
        self, registry: Registry, resources: ExitStack, render_mode: str | None = None, logs: Path | None = None
    ) -> Any:
        """Build the environments and the algorithm, and return what `learn` is to be given."""
        job, settings = self.job, self.job.settings
        seed_globals(job.seeds[0], "training", self._modules)
        environment = self.environment = make_environment(registry, settings, render_mode)
        algorithm_class = registry.algorithms[settings.algorithm]
        params = algorithm_class.Params.model_validate(settings.params)

        vector = issubclass(algorithm_class, VectorAlgorithm)
        lanes: Any = resources.enter_context(closing(self._metered_lanes(environment, vector, logs)))
        gamma = getattr(params, "gamma", None)
        self.normalizer = Normalizer(
            lanes.observation_space, settings.normalize, len(job.runs), gamma if isinstance(gamma, float) else 0.99
        )
        self.evaluator = Evaluator(settings, environment, self.normalizer, job.seeds, logs, self._modules)
        resources.callback(self.evaluator.close)
        self.algorithm = algorithm_class(params, *(self._run(i, lanes) for i in range(len(job.runs))))
        if vector:
            return LearnerVectorEnv(lanes, self.normalizer, job.seeds[0])
        return LearnerEnv(lanes.envs[0], self.normalizer, job.seeds[0])

    def _metered_lanes(self, environment: Environment, vector: bool, logs: Path | None) -> Lanes:
        settings = self.job.settings
        seeds = [derive(seed, "training", copy) for seed in self.job.seeds for copy in range(self.job.settings.copies)]
        launcher = Launcher(environment, self.job.seeds[0], "training", logs, partial(self.meter.log, 0))
        if vector and not settings.train_wrappers:
            if not environment.external:
                return MeteredLanes(make_lanes(environment, settings.wrappers, len(seeds)), self.meter, seeds)
            if not settings.wrappers:
                return MeteredLanes(launcher.lanes(len(seeds)), self.meter, seeds)
        with ExitStack() as on_error:
            envs = []
            for lane, seed in enumerate(seeds):
                env = launcher.env(lane) if environment.external else environment.make()
                on_error.callback(env.close)
                metered = MeteredEnv(wrap(env, settings.wrappers), self.meter, lane, seed)
                envs.append(wrap(metered, settings.train_wrappers))
            on_error.pop_all()
        return EnvLanes(envs)

    def _run(self, index: int, lanes: Lanes) -> Run:
        seed = self.job.seeds[index]
        return Run(
            observation_space=seeded_copy(self.normalizer.space, seed, "run's observation space"),
            action_space=seeded_copy(lanes.action_space, seed, "run's action space"),
            budget=self.job.settings.budget,
            masked=self.job.settings.masked,
            seed=seed,
            device=self.job.device,
            log=partial(self.meter.log, index),
            fail=partial(self.meter.fail, index),
            debug=self.job.debug,
        )

    def _learn(self, env: Any) -> None:
        try:
            self.algorithm.learn(env)
        except StopLearning as stop:
            if stop.__cause__:
                raise stop.__cause__ from None
        finally:
            self.meter.stop_clock()

    def _save(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            folder.mkdir(parents=True)
        self.algorithm.save_stack(folders)
        self.normalizer.save(folders)

"""ML-Agents' own controller, trainer and statistics, taken one step at a time."""

import gzip
import io
import pickle
import queue
from typing import Any

import cloudpickle
import numpy as np
from mlagents.torch_utils import torch
from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.stats import StatsReporter, StatsWriter
from mlagents.trainers.trainer import TrainerFactory
from mlagents.trainers.trainer_controller import TrainerController

from .copies import NAME, Copies

Statistics = list[tuple[str, float]]


def factory_of(settings: Any, seed: int) -> Any:
    return TrainerFactory({NAME: settings}, "", True, False, seed, EnvironmentParameterManager(None, seed))


class Summaries(StatsWriter):
    def __init__(self) -> None:
        self._written: Statistics = []

    def write_stats(self, category: str, values: dict[str, Any], step: int) -> None:
        means = {key: float(each.aggregated_value) for key, each in values.items() if key != "Is Training"}
        self._written += [each for each in means.items() if not np.isnan(each[1])]  # of a kind of action that it lacks

    def take(self) -> Statistics:
        taken, self._written = self._written, []
        return taken


class Training:
    """Generators and statistics are global in ML-Agents, so a process has one training at a time."""

    def __init__(self, settings: Any, spec: Any, seed: int) -> None:
        factory = factory_of(settings, seed)
        self._copies, self._summaries = Copies(spec), Summaries()
        self._controller = TrainerController(factory, "", NAME, factory.param_manager, True, seed)
        self._controller._create_trainer_and_manager(self._copies, NAME)
        self._controller.registered_behavior_ids.add(NAME)
        self.trainer = self._controller.trainers[NAME]
        self._report({})

    def reset(self, observations: Any, masks: Any, continues: bool) -> Any:
        """Gives the first actions."""
        if not (continues and self._copies.chosen):
            self._copies.observe(observations, masks)
            self._controller._reset_env(self._copies)
            self._controller.end_trainer_episodes()
            self._copies.choose()
        return self._actions()

    def step(self, *outcome: Any) -> tuple[Any, Statistics]:
        """Learn from what the last actions did, and give the next."""
        self._copies.observe(*outcome)
        self._controller.advance(self._copies)
        self._copies.choose()
        return self._actions(), self._summaries.take()

    def last_summary(self) -> Statistics:
        """The trainer counts a step only once its trajectory has ended or reached the time horizon."""
        waiting = sum(map(len, self._copies.agent_managers[NAME]._experience_buffers.values()))
        self.trainer.stats_reporter.set_stat("Step", self.trainer.get_step)
        self.trainer.stats_reporter.set_stat("Steps in Open Trajectories", waiting)
        self.trainer.stats_reporter.write_stats(self.trainer.get_step)
        return self._summaries.take()

    def state(self) -> bytes:
        """Compressed as it is written, since a replay buffer holds its pictures as floats."""
        with gzip.open(packed := io.BytesIO(), "wb", compresslevel=1) as stream:
            statistics = dict(StatsReporter.stats_dict[NAME])
            aggregation = dict(StatsReporter.stats_aggregation[NAME])
            _Pickler(stream).dump((self, statistics, aggregation, np.random.get_state(), torch.get_rng_state()))
        return packed.getvalue()

    @staticmethod
    def restored(state: bytes) -> "Training":
        with gzip.open(io.BytesIO(state)) as stream:
            training, statistics, aggregation, numpy_state, torch_state = pickle.load(stream)
        training._report(statistics)
        StatsReporter.stats_aggregation[NAME].update(aggregation)
        np.random.set_state(numpy_state)
        torch.set_rng_state(torch_state)
        return training

    def _report(self, statistics: dict[str, Any]) -> None:
        StatsReporter.writers[:] = [self._summaries]
        StatsReporter.stats_dict.clear()
        StatsReporter.stats_dict[NAME].update(statistics)

    def _actions(self) -> Any:
        return self._copies.chosen.env_action.continuous, self._copies.chosen.env_action.discrete


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, queue.Queue):  # without its locks
            return queue.Queue, (), {"queue": value.queue}
        return super().reducer_override(value)

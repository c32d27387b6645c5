"""A job's training copies, each inside the meter."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym

from ..plugin.lanes import EnvLanes, Lanes
from .copies import Copies, checked
from .history import History, RememberedEnv, RememberedLanes
from .job import Job
from .launching import Launcher
from .meter import Meter
from .metered import MeteredEnv, MeteredLanes
from .seeding import derive, generators_in, reseed
from .snapshots import Snapshot, Snapshots
from .wrapping import layers_of, with_view, wrap


class Games:
    """From the inside out, a copy is the game and its `wrappers`, its history, the meter and the `train_wrappers`.

    The algorithm's own wrappers come last, but inside the meter where that counts all copies at once.
    """

    def __init__(
        self, job: Job, copies: Copies, meter: Meter, logs: Path | None, *, vector: bool, resumes: bool
    ) -> None:
        self.example: gym.Env | None = None
        """One of the copies, unless they are batched."""
        self._job, self._copies, self._meter, self._remembers = job, copies, meter, resumes
        self._seeds = [derive(seed, "training", copy) for seed in job.seeds for copy in range(job.settings.copies)]
        self._launcher = Launcher(copies.environment, job.seeds[0], "training", logs, partial(meter.log, 0))
        self._histories: list[History] = []
        self._metered: list[MeteredEnv | MeteredLanes] = []
        self._outer: list[Snapshots] = []
        """For each copy, of the wrappers outside its history."""
        settings = job.settings
        is_wrapped = settings.wrappers or settings.algorithm_wrappers
        together = vector and not (settings.train_wrappers or (copies.environment.external and is_wrapped))
        self.lanes: Lanes = self._metered_together() if together else EnvLanes(self._envs(metered=True))

    def state(self) -> Any:
        histories = [history.state() for history in self._histories]
        return histories, [each.in_episode for each in self._metered], [each.take() for each in self._outer]

    def restore(self, state: tuple[list[Any], list[bool], list[Snapshot]]) -> bool:
        """Whether every copy is back where it was. If not, each is ready for a new episode."""
        histories, in_episode, outer = state
        restored = [history.restore(saved) for history, saved in zip(self._histories, histories, strict=True)]
        continues = bool(restored) and all(restored)
        for metered, was_in_episode in zip(self._metered, in_episode, strict=True):
            metered.resume(was_in_episode if continues else None)
        for snapshots, snapshot in zip(self._outer, outer if continues else (), strict=False):
            snapshots.put_back(snapshot)
        return continues

    def _metered_together(self) -> Lanes:
        count, view = len(self._seeds), self._job.settings.algorithm_wrappers
        if self._copies.environment.external:
            lanes = self._launcher.lanes(count)
        elif not (batched := self._copies.batched(count, view)):
            lanes = EnvLanes(self._envs(metered=False))
        elif type(batched) is EnvLanes:
            lanes = EnvLanes([self._remembered(env) for env in batched.envs])
        elif self._remembers:
            lanes = checked(remembered := RememberedLanes(batched))
            self._histories.append(remembered.history)
        else:
            lanes = checked(batched)
        self._metered.append(metered := MeteredLanes(lanes, self._meter, self._seeds))
        return metered

    def _envs(self, metered: bool) -> Sequence[gym.Env]:
        settings, envs = self._job.settings, []
        with ExitStack() as on_error:
            for lane, seed in enumerate(self._seeds):
                if self._copies.environment.external:
                    self.example = game = wrap(self._launcher.env(lane), settings.wrappers)
                else:
                    game = self._remembered(self._copies.one())
                on_error.callback(game.close)
                envs.append(
                    with_view(self._in_meter(game, lane, seed) if metered else game, settings.algorithm_wrappers)
                )
                outer = layers_of(envs[-1])[: -len(layers_of(game))]
                if self._remembers and (outer := [layer for layer in outer if type(layer) is not MeteredEnv]):
                    self._outer.append(Snapshots(outer))
            on_error.pop_all()
        return envs

    def _remembered(self, game: gym.Env) -> gym.Env:
        self.example = game
        if not self._remembers:
            return game
        self._histories.append((remembered := RememberedEnv(game, len(self._seeds))).history)
        return remembered

    def _in_meter(self, game: gym.Env, lane: int, seed: int) -> gym.Env:
        self._metered.append(metered := MeteredEnv(game, self._meter, lane, seed))
        wrappers = self._job.settings.train_wrappers
        env = wrap(metered, wrappers)
        for number, generator in enumerate(generators_in(list(map(vars, layers_of(env)[: len(wrappers)])))):
            reseed(generator, derive(seed, "train_wrappers", number))
        return env

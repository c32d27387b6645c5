"""A job's training copies, each inside the meter."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym

from ..plugin.lanes import EnvLanes, Lanes
from .copies import Copies, checked
from .history import History, RememberedEnv, RememberedLanes
from .job import Job
from .launching import Launcher
from .meter import Meter
from .metered import Lockstep, MeteredEnv, MeteredLanes
from .seeding import derive, generators_in, reseed
from .snapshots import Snapshot, Snapshots
from .wrapping import are_stackable, layers_of, with_view, wrap


class GamesState(NamedTuple):
    histories: list[Any]
    in_episode: list[bool]
    outer: list[Snapshot]


class Games:
    """From the inside out, a copy is the game and its `wrappers`, its history, the meter and the `train_wrappers`.

    The algorithm's own wrappers come last, but inside the meter where that counts all copies at once.
    """

    def __init__(
        self, job: Job, copies: Copies, meter: Meter, logs: Path | None, *, vector: bool, resumes: bool
    ) -> None:
        self.example: gym.Env | None = None
        """One of the copies, unless they are batched."""
        self._job, self._copies, self._meter = job, copies, meter
        self._remembers = resumes and not copies.environment.opaque
        # A game that starts afresh in mid-run must not deal its first episodes again.
        seeds = [derive(seed, "resumed", meter.steps) for seed in job.seeds] if meter.steps else job.seeds
        self._seeds = [derive(seed, "training", copy) for seed in seeds for copy in range(job.settings.copies)]
        self._launcher = Launcher(copies.environment, seeds[0], "training", logs, partial(meter.log, 0))
        self._histories: list[History] = []
        self._metered: list[MeteredEnv | MeteredLanes] = []
        self._outer: list[Snapshots] = []
        """For each copy, of the wrappers outside its history."""
        settings = job.settings
        is_wrapped = settings.wrappers or settings.algorithm_wrappers
        self._lockstep = Lockstep(meter) if vector and are_stackable(settings.train_wrappers) else None
        together = vector and not (settings.train_wrappers or (copies.environment.external and is_wrapped))
        self.lanes: Lanes = self._metered_together() if together else EnvLanes(self._envs(metered=True))

    def state(self) -> GamesState:
        histories = [history.state() for history in self._histories]
        return GamesState(histories, [each.in_episode for each in self._metered], [each.take() for each in self._outer])

    def restore(self, state: GamesState) -> bool:
        """Whether every copy is back where it was. If not, make new ones: the attempt may have damaged these."""
        if not all(history.restore(saved) for history, saved in zip(self._histories, state.histories, strict=True)):
            return False
        for metered, in_episode in zip(self._metered, state.in_episode, strict=True):
            metered.resume(in_episode)
        for snapshots, snapshot in zip(self._outer, state.outer, strict=True):
            snapshots.put_back(snapshot)
        return True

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
                    self._outer.append(Snapshots(outer, inner=layers_of(game)))
            on_error.pop_all()
        return envs

    def _remembered(self, game: gym.Env) -> gym.Env:
        self.example = game
        if not self._remembers:
            return game
        self._histories.append((remembered := RememberedEnv(game, len(self._seeds))).history)
        return remembered

    def _in_meter(self, game: gym.Env, lane: int, seed: int) -> gym.Env:
        admit = partial(self._lockstep.admit, lane) if self._lockstep else partial(self._meter.admit, 1)
        self._metered.append(metered := MeteredEnv(game, self._meter, lane, seed, admit))
        wrappers = self._job.settings.train_wrappers
        env = wrap(metered, wrappers)
        for number, generator in enumerate(generators_in(list(map(vars, layers_of(env)[: len(wrappers)])))):
            reseed(generator, derive(seed, "train_wrappers", number))
        return env

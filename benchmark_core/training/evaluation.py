"""Held-out evaluation, and the one rollout loop that it and `play` use."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ..plugin.algorithm import BaseAlgorithm, Batch
from ..plugin.environment import Environment
from ..plugin.lanes import EnvLanes, Lanes
from ..plugin.spaces import stack, take, with_rows
from ..records.settings import Settings
from .launching import Launcher
from .making import make_lanes, wrap
from .normalizer import Normalizer
from .seeding import derive, isolated

MOST_LANES = 100
"""For each run. More episodes than this are played in waves."""

Onlooker = Callable[[Lanes, np.ndarray], None]
"""Called after the reset and after each step, with the lanes that took part."""


@dataclass(frozen=True)
class Score:
    """One evaluation of one run, with an entry for each episode."""

    returns: np.ndarray
    won: np.ndarray
    capped: np.ndarray
    has_wins: bool


class Evaluator:
    """Scores a policy on episodes that depend on the run's seed alone, leaving no trace on training.

    Each episode has a lane of its own and is played to its end, so short episodes count for no more than long ones.
    """

    def __init__(
        self,
        settings: Settings,
        environment: Environment,
        normalizer: Normalizer,
        seeds: Sequence[int],
        logs: Path | None = None,
        modules: Sequence[str] = (),
    ) -> None:
        self._logs, self._modules = logs, modules
        self.steps = 0
        """Taken so far, as a sign of life."""
        self._settings = settings
        self._environment = environment
        self._normalizer = normalizer
        self._seeds = seeds
        self._width = min(settings.evaluation.episodes, MOST_LANES)

    @cached_property
    def _lanes(self) -> Lanes:
        with isolated(self._seeds[0], "evaluation environments", [self._environment], self._modules):
            return make_lanes(self._environment, self._settings.wrappers, len(self._seeds) * self._width)

    def _borrow_lanes(self) -> AbstractContextManager[Lanes]:
        """A program is seeded only at launch, so each evaluation has a new one: no score depends on earlier ones."""
        if not self._environment.external:
            return nullcontext(self._lanes)
        launcher = Launcher(self._environment, self._seeds[0], "evaluation", self._logs)
        if (wrappers := self._settings.wrappers) or self._environment.render_mode:
            return closing(EnvLanes([wrap(launcher.env(), wrappers)]))
        return closing(launcher.launch(self._width))

    def close(self) -> None:
        if "_lanes" in vars(self):
            self._lanes.close()

    def score(self, algorithm: BaseAlgorithm, watch: Onlooker | None = None) -> list[Score]:
        """A score for each run in the stack."""
        episodes = self._settings.evaluation.episodes
        apart = isolated(self._seeds[0], "evaluation", [algorithm, self._environment], self._modules)
        with self._borrow_lanes() as lanes, apart:
            firsts = range(0, episodes, lanes.count // len(self._seeds))
            waves = [self._rollout(algorithm, lanes, first, watch) for first in firsts]
        returns, reported, capped = (np.hstack(parts)[:, :episodes] for parts in zip(*waves, strict=True))
        has_wins = self._settings.win_above is not None or not np.isnan(reported).all()
        won = self._settings.won(returns, reported == 1)
        return [Score(*row, has_wins) for row in zip(returns, won, capped, strict=True)]

    def _rollout(self, algorithm: BaseAlgorithm, lanes: Lanes, first: int, watch: Onlooker | None) -> list[np.ndarray]:
        """Play one episode in each lane. Gives returns, wins (NaN if none is reported) and cuts, as (runs, width)."""
        evaluation, width = self._settings.evaluation, lanes.count // len(self._seeds)
        episodes = range(first, first + width)
        rngs = [np.random.default_rng(derive(seed, "evaluation actions", first)) for seed in self._seeds]
        active = np.arange(lanes.count)
        observations = lanes.reset(active, [derive(s, "evaluation", e) for s in self._seeds for e in episodes])
        active = active[first + active % width < evaluation.episodes]
        returns, won, capped = np.zeros(lanes.count), np.full(lanes.count, np.nan), np.zeros(lanes.count, bool)
        masks = lanes.action_masks()
        if watch:
            watch(lanes, active)
        for elapsed in range(evaluation.max_episode_steps):
            starts = np.full(lanes.count, elapsed == 0)
            batch = Batch(self._normalizer.observations(observations), masks, starts, evaluation.deterministic, rngs)
            actions = _as_actions(algorithm.act(batch), lanes)
            step = lanes.step(active, take(actions, active))
            self.steps += 1
            returns[active] += step.rewards
            won[active] = np.nan if step.won is None else step.won  # as in training, an episode's last step decides
            if watch:
                watch(lanes, active)
            # An ended lane keeps its last live observation and mask, so the policy never sees a terminal one.
            going = np.flatnonzero(~(step.terminated | step.truncated))
            active = active[going]
            if not active.size:
                break
            observations = with_rows(observations, active, take(step.observations, going))
            if masks is not None:
                masks = with_rows(masks, active, take(lanes.action_masks(), active))
        capped[active] = True
        return [values.reshape(len(self._seeds), -1) for values in (returns, won, capped)]


def _as_actions(actions: Any, lanes: Lanes) -> Any:
    space = lanes.action_space
    if isinstance(space, gym.spaces.Dict | gym.spaces.Tuple):
        return stack(space, actions) if isinstance(actions, list) else actions
    actions, shape = np.asarray(actions), (lanes.count, *(space.shape or ()))
    if actions.dtype == object or actions.size != np.prod(shape):
        raise ValueError(f"act must return one action for each observation: shape {shape}, not {actions.shape}")
    if actions.dtype.kind == "f" and np.issubdtype(space.dtype, np.integer) and (actions % 1 != 0).any():
        raise ValueError(f"act must return whole numbers for {space}, not {actions.ravel()[0]}")
    return actions.reshape(shape).astype(space.dtype, copy=False)

"""Held-out evaluation, and the one rollout loop that it and `play` use."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import EnvironmentMistake
from ..plugin.algorithm import BaseAlgorithm, Batch
from ..plugin.environment import Environment
from ..plugin.lanes import EnvLanes, Lanes
from ..plugin.spaces import take, with_rows
from ..records.settings import Settings
from .actions import Actions
from .copies import Copies
from .episodes import Episode, Player
from .launching import Launcher
from .normalizer import Normalizer
from .recording import Score
from .seeding import derive, isolated
from .wrapping import with_view, wrap

MOST_LANES = 100
"""For each run. More episodes than this are played in waves."""

Onlooker = Callable[[Lanes, np.ndarray], None]
"""Called after the reset and after each step, with the lanes that took part."""


class Evaluator:
    """Scores a policy on episodes that depend on the run's seed alone, leaving no trace on training.

    Each episode has a lane of its own and is played to its end, so short episodes count for no more than long ones.
    Where a seed does not decide an episode, they are played in turn in one new copy, as training plays them.
    """

    def __init__(
        self,
        settings: Settings,
        environment: Environment,
        normalizer: Normalizer,
        seeds: Sequence[int],
        fail: Callable[[int, str], None],
        logs: Path | None = None,
        modules: Sequence[str] = (),
    ) -> None:
        """`fail` is told of a run whose policy leaves the action space."""
        self.steps = 0
        """Taken so far, as a sign of life."""
        self._settings, self._environment, self._normalizer, self._seeds = settings, environment, normalizer, seeds
        self._fail, self._logs, self._modules = fail, logs, modules
        self._in_turn = settings.seeding != "episode"
        self._renews = self._in_turn or settings.handling.new_copies or environment.external
        self._width = 1 if self._in_turn else min(settings.evaluation.episodes, MOST_LANES)
        self._sample: tuple[Player, Episode] | None = None

    @cached_property
    def _lanes(self) -> Lanes:
        return self._new_lanes()

    def _new_lanes(self) -> Lanes:
        settings, count = self._settings, len(self._seeds) * self._width
        copies = Copies(self._environment, settings.wrappers, settings.handling)
        with isolated(self._seeds[0], "evaluation environments", [self._environment], self._modules):
            return copies.lanes(count, settings.algorithm_wrappers)

    def _borrow_lanes(self) -> AbstractContextManager[Lanes]:
        """What a seed cannot set back is made anew for each evaluation, so that no score depends on earlier ones."""
        if not self._environment.external:
            return closing(self._new_lanes()) if self._renews else nullcontext(self._lanes)
        launcher, settings = Launcher(self._environment, self._seeds[0], "evaluation", self._logs), self._settings
        if settings.wrappers or settings.algorithm_wrappers or self._environment.render_mode:
            return closing(EnvLanes([with_view(wrap(launcher.env(), settings.wrappers), settings.algorithm_wrappers)]))
        return closing(launcher.launch(self._width))

    def check_for_leaks(self) -> None:
        """Replay one episode of random play, which must go as it did before any training or evaluation."""
        if self._renews:
            return
        with isolated(self._seeds[0], "leaks"):
            if not self._sample:
                self._lanes.reset(np.arange(self._lanes.count), range(self._lanes.count))
                self._sample = (
                    (player := Player(self._lanes, 0, self._count_step)),
                    player.record(
                        derive(0, "leaks"),
                        steps=min(200, self._settings.evaluation.max_episode_steps, self._settings.budget),
                    ),
                )
                return
            player, episode = self._sample
            if where := player.replay(episode, episode.seed):
                raise _leak(where)

    def _verify(self, lanes: Lanes, lane: int, seed: int, history: list[tuple[np.ndarray, Any]], score: float) -> None:
        """A good policy reaches parts of a game that random play never does."""
        lanes.reset(alone := np.array([lane]), [seed])
        again = 0.0
        for active, actions in history:
            if not (rows := np.flatnonzero(active == lane)).size:
                break
            step = lanes.step(alone, take(actions, rows))
            self._count_step()
            again += step.rewards[0]
            if step.terminated[0] or step.truncated[0]:
                break
        if not np.isclose(again, score, rtol=1e-5):
            raise _leak(
                f"the return of an evaluation episode, {again:g} when played alone and {score:g} among the others"
            )

    def _count_step(self) -> None:
        self.steps += 1

    def close(self) -> None:
        if "_lanes" in vars(self):
            self._lanes.close()

    def score(self, algorithm: BaseAlgorithm, watch: Onlooker | None = None, verify: bool = False) -> list[Score]:
        """A score for each run in the stack. With `verify`, the best episode is played again alone, and must repeat."""
        apart = isolated(self._seeds[0], "evaluation", [algorithm, self._environment], self._modules)
        with self._borrow_lanes() as lanes, apart:
            sheet = _Sheet(self._seeds, lanes.count, self._settings.evaluation.episodes)
            while (first := int(sheet.upcoming.min())) < self._settings.evaluation.episodes:
                self._rollout(algorithm, lanes, sheet, first, watch, verify and not (first or self._renews))
        has_wins = self._settings.win_above is not None or not np.isnan(sheet.reported).all()
        won = self._settings.won(sheet.returns, sheet.reported == 1)
        return [Score(*row, has_wins) for row in zip(sheet.returns, won, sheet.capped, strict=True)]

    def _rollout(
        self, algorithm: BaseAlgorithm, lanes: Lanes, sheet: "_Sheet", first: int, watch: Onlooker | None, verify: bool
    ) -> None:
        """Reset all lanes, and play one episode in each.

        An external game's lanes cannot wait, and are slow to reset together. So each goes straight on to its next
        episode, unless its last one was cut.
        """
        evaluation, goes_on = self._settings.evaluation, self._environment.external and lanes.count > 1
        rngs = [np.random.default_rng(derive(seed, "evaluation actions", first)) for seed in self._seeds]
        seeds = sheet.seeds(everyone := np.arange(lanes.count))
        observations, active = lanes.reset(everyone, None if self._in_turn and first else seeds), sheet.due(everyone)
        returns, lengths = np.zeros(lanes.count), np.zeros(lanes.count, int)
        starts = np.ones(lanes.count, bool)
        history: list[tuple[np.ndarray, Any]] = []
        masks, actions = lanes.action_masks(), Actions(lanes.action_space)

        def on_stray(row: int, why: str) -> None:
            self._fail(active[row] // sheet.width, why)

        if watch:
            watch(lanes, active)
        shrinks = evaluation.deterministic and len(self._seeds) == 1 and not algorithm.fixed_rows
        while active.size:
            rows = active if shrinks else slice(None)
            shown = self._normalizer.observations(take(observations, rows)), None if masks is None else masks[rows]
            batch = Batch(*shown, starts[rows], evaluation.deterministic, rngs)
            chosen = actions.shaped(algorithm.act(batch), len(batch), "act must return one action for each observation")
            taken = actions.within(chosen if shrinks else take(chosen, active), on_stray)
            history += [(active, deepcopy(taken))] if verify else []
            step = lanes.step(active, taken)
            self.steps += 1
            returns[active] += step.rewards
            lengths[active] += 1
            if watch:
                watch(lanes, active)
            ended, starts, seen = step.terminated | step.truncated, np.zeros(lanes.count, bool), step.observations
            if (over := ended | (lengths[active] == evaluation.max_episode_steps)).any():
                # As in training, an episode's last step decides whether it was won.
                sheet.enter(active[over], returns, np.nan if step.won is None else step.won[over], ~ended[over])
                if goes_on and (again := sheet.due(active[ended])).size:
                    returns[again], lengths[again], starts[again] = 0, 0, True
                    seen = with_rows(seen, np.flatnonzero(starts[active]), lanes.reset(again, sheet.seeds(again)))
                # An ended lane keeps its last live observation and mask, so the policy never sees a terminal one.
                going = np.flatnonzero(~over | starts[active])
                active, seen = active[going], take(seen, going)
            if active.size:
                observations = with_rows(observations, active, seen)
                masks = None if masks is None else with_rows(masks, active, take(lanes.action_masks(), active))
        if history:
            best = history[0][0][returns[history[0][0]].argmax()]
            self._verify(lanes, best, seeds[best], history, returns[best])


class _Sheet:
    """The results of each run's episodes. These are dealt to its lanes in advance, whatever their lengths."""

    def __init__(self, seeds: Sequence[int], lanes: int, episodes: int) -> None:
        self._seeds, self._episodes, self.width = seeds, episodes, lanes // len(seeds)
        self.upcoming = np.arange(lanes) % self.width
        """The number of the episode that each lane plays next."""
        self.returns, self.reported = np.zeros((2, len(seeds), episodes))
        """`reported` is whether the game reported a win, or NaN if it reports none."""
        self.capped = np.zeros((len(seeds), episodes), bool)

    def due(self, lanes: np.ndarray) -> np.ndarray:
        return lanes[self.upcoming[lanes] < self._episodes]

    def seeds(self, lanes: np.ndarray) -> list[int]:
        episodes = zip((lanes // self.width).tolist(), self.upcoming[lanes].tolist(), strict=True)
        return [derive(self._seeds[run], "evaluation", episode) for run, episode in episodes]

    def enter(self, lanes: np.ndarray, returns: np.ndarray, reported: Any, capped: np.ndarray) -> None:
        """`returns` has those of all lanes."""
        cells = lanes // self.width, self.upcoming[lanes]
        self.returns[cells], self.reported[cells], self.capped[cells] = returns[lanes], reported, capped
        self.upcoming[lanes] += self.width


def _leak(where: str) -> EnvironmentMistake:
    return EnvironmentMistake(
        "seeding",
        f"has state that outlasts reset or that its copies share: the same seed and actions differed in {where}. Make "
        "reset set everything that an episode changes, and keep none of it in the class or the module. If each copy "
        "keeps its own, as with a data set that is played in turn, give its entry seeding: start",
    )

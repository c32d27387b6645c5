"""A stand-in for a Unity player. It serves Stepmark's Basic or GridWorld over the ML-Agents protocol."""

import argparse
import itertools
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from ..basic import Basic
from ..game import Game, GameEnv
from ..gridworld import GridWorld
from .academy import Academy, camera, discrete, read_command_line, vector
from .builds import STAND_IN
from .protocol import RESET, AgentInfo

GAMES: dict[str, type[Game]] = {"basic": Basic, "gridworld": GridWorld}
SUMMARY = 5000
"""The decisions between two lines of progress in the log."""


class Area:
    """One copy of the game. Its agent takes a new id for each episode, as in Unity's GridWorld."""

    def __init__(self, game: Game, seed: np.random.SeedSequence, ids: Iterator[int]) -> None:
        self.env, self._ids = GameEnv(game), ids
        self.env.np_random = np.random.default_rng(seed)
        self.decisions = self.moves = 0
        self.begin()

    def begin(self) -> None:
        self.env.reset()
        self.id, self.reward, self.episode_return = next(self._ids), 0.0, 0.0

    def act(self, action: int) -> tuple[bool, bool]:
        """Whether the game is over, and whether its time is up."""
        _, self.reward, over, interrupted, _ = self.env.step(action)
        self.episode_return += self.reward
        self.decisions += 1
        self.moves += action != 0
        return over, interrupted


class StandIn:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._academy = options, Academy(options.mlagents_port)
        print(f"Seed {(seed := self._academy.greet())}")
        self._academy.exchange({})
        plugin = GAMES[options.game]
        params = plugin.Params(**{"action_mask": plugin is GridWorld, **self._academy.parameters})
        self._game = plugin(params, options.observation)
        self._behavior = f"{plugin.__name__}?team=0"
        self._academy.behaviors[self._behavior] = discrete(plugin.actions)
        ids = itertools.count()
        self.areas = [Area(self._game, s, ids) for s in np.random.SeedSequence(seed % 2**32).spawn(options.areas)]
        self._sense = lru_cache(0 if options.raw else 2**14)(self._observe)
        self._returns: list[float] = []
        self._next_summary = SUMMARY

    def play(self) -> None:
        terminals: list[Any] = []
        while True:
            reply = self._academy.exchange({self._behavior: terminals + [self._request(area) for area in self.areas]})
            terminals = []
            if reply.command == RESET:
                for area in self.areas:
                    area.begin()
                continue
            for area, action in zip(self.areas, reply.agent_actions[self._behavior].value, strict=True):
                over, interrupted = area.act(action.discrete_actions[0])
                if over or interrupted:
                    terminals.append(self._report(area, done=True, max_step_reached=interrupted))
                    self._academy.record("Stand-in/Episode Return", area.episode_return)
                    self._returns.append(area.episode_return)
                    area.begin()
            self._summarise()

    def _request(self, area: Area) -> Any:
        allowed = area.env.action_masks()
        return self._report(area, action_mask=None if allowed is None else (~allowed).tolist())

    def _report(self, area: Area, **fields: Any) -> Any:
        return AgentInfo(id=area.id, reward=area.reward, observations=[self._sense(area.env.position)], **fields)

    def _observe(self, position: int) -> Any:
        options, observation = self._options, self._game.observe(position)
        if observation.ndim == 1:
            return vector(observation)
        return camera(observation * (not options.nographics), not options.raw, options.channels_first)

    def _summarise(self) -> None:
        if (decisions := sum(area.decisions for area in self.areas)) >= self._next_summary and self._returns:
            print(
                f"After {decisions} decisions: {len(self._returns)} episodes, mean return {np.mean(self._returns):.4f}"
            )
            self._returns, self._next_summary = [], self._next_summary + SUMMARY


def main() -> None:
    parser = argparse.ArgumentParser(STAND_IN, description=__doc__)
    parser.add_argument("--game", choices=GAMES, default="gridworld")
    parser.add_argument("--areas", type=int, choices=range(1, 101), default=1, metavar="N", help="copies of the game")
    parser.add_argument("--observation", choices=["pixels", "vector"], help="by default, GridWorld has pixels")
    parser.add_argument("--raw", action="store_true", help="send pictures as floats, not as PNG")
    parser.add_argument("--channels-first", action="store_true", help="lay pictures out as package 3.0 does")
    options = read_command_line(parser)
    if options.observation not in (None, *GAMES[options.game].observations):
        parser.error(f"{options.game} has no {options.observation}; leave out --observation")
    stand_in = StandIn(options)
    try:
        stand_in.play()
    finally:
        for number, area in enumerate(stand_in.areas):
            print(f"Area {number}: {area.decisions} decisions, {area.moves} moves")


if __name__ == "__main__":
    main()

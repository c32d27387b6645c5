"""A stand-in for a Unity player. It serves small games over the ML-Agents protocol, tick by tick as Unity does."""

import argparse
from functools import lru_cache
from itertools import cycle
from typing import Any

import numpy as np

from .academy import Academy, camera, discrete, read_command_line, vector
from .agent import Agent, Timing
from .builds import STAND_IN
from .examples import EXAMPLES, GOAL_SIGNAL
from .protocol import GOAL, RESET

SUMMARY = 5000
"""The decisions between two lines of progress in the log."""


class StandIn:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._academy = options, Academy(options.mlagents_port)
        print(f"Seed {(seed := self._academy.greet())}")
        self._academy.exchange({})
        seeds = np.random.SeedSequence(seed % 2**32).spawn(self._academy.areas if options.replicator else options.areas)
        areas = [EXAMPLES[options.game](options, self._academy.parameters, np.random.default_rng(s)) for s in seeds]
        self._example, self._behavior = areas[0], f"{areas[0].behavior}?team=0"
        self._academy.behaviors[self._behavior] = discrete(*areas[0].branches, continuous=areas[0].continuous)
        sense = lru_cache(0 if options.raw else 2**14)(self._sense)
        self.agents = [
            Agent(area, Timing(period, offset % period, options.respawn), options.stack, sense)
            for area, period, offset in zip(areas, cycle(options.decision_period), cycle(options.decision_step))
        ]
        self._returns: list[float] = []
        self._next_summary = SUMMARY

    def play(self) -> None:
        """An episode's end is reported at the next tick, whether or not any agent wants a decision then."""
        tick, terminals = 0, list[Any]()
        while True:
            deciding = [agent for agent in self.agents if agent.wants_decision(tick)]
            tick += 1
            if not (terminals or deciding):
                continue
            reply = self._academy.exchange({self._behavior: terminals + [agent.request() for agent in deciding]})
            actions, terminals = reply.agent_actions[self._behavior].value, []
            if reply.command == RESET:
                tick, actions = 0, [None] * len(deciding)
                for agent in self.agents:
                    agent.force_reset()
            for agent, action in zip(deciding, actions, strict=True):
                if terminal := agent.act(action):
                    terminals.append(terminal)
                    self._academy.record("Stand-in/Episode Return", agent.episode_return)
                    self._returns.append(agent.episode_return)
                    agent.begin_episode()
            self._summarise()

    def _sense(self, states: tuple) -> list[Any]:
        """Unity sorts sensors by name, whatever the case."""
        frames = [None if state is None else self._example.observe(state) for state in states]
        latest, options, observations = frames[-1], self._options, []
        assert latest
        for name in sorted(latest, key=str.casefold):
            values = np.concatenate([frame[name] if frame else np.zeros_like(latest[name]) for frame in frames], -1)
            sent_as = f"StackingSensor_size{len(frames)}_{name}" if frames[1:] else name
            if values.ndim == 1:
                observations.append(vector(values, sent_as))
            else:
                pixels = values * (not options.nographics)
                observations.append(camera(pixels, not options.raw, options.channels_first, sent_as))
            if name == GOAL_SIGNAL:
                observations[-1].observation_type = GOAL
        return observations

    def _summarise(self) -> None:
        if (decisions := sum(agent.decisions for agent in self.agents)) >= self._next_summary and self._returns:
            print(
                f"After {decisions} decisions: {len(self._returns)} episodes, mean return {np.mean(self._returns):.4f}"
            )
            self._returns, self._next_summary = [], self._next_summary + SUMMARY


def _read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(STAND_IN, description=__doc__)

    def numbers(flag: str, least: int, default: Any, meaning: str) -> None:
        def number(text: str) -> int:
            if not least <= int(text) <= 100:
                raise argparse.ArgumentTypeError(f"{text} is not from {least} to 100")
            return int(text)

        nargs = "+" if isinstance(default, list) else None
        parser.add_argument(flag, type=number, nargs=nargs, default=default, metavar="N", help=meaning)

    parser.add_argument("--game", choices=EXAMPLES, default="gridworld")
    numbers("--areas", 1, 1, "copies of the game, each with one agent")
    parser.add_argument("--replicator", action="store_true", help="make as many areas as the trainer asks for")
    parser.add_argument("--observation", choices=["pixels", "vector"], help="by default, GridWorld has pixels")
    parser.add_argument("--raw", action="store_true", help="send pictures as floats, not as PNG")
    parser.add_argument("--channels-first", action="store_true", help="lay pictures out as packages 3.0 and later do")
    numbers("--stack", 1, 1, "the frames that each sensor stacks")
    numbers("--continuous", 0, 0, "the continuous actions of targets")
    numbers("--branches", 2, [], "the size of each discrete branch of targets")
    numbers("--decision-period", 1, [1], "the ticks between decisions; several are dealt to the agents in turn")
    numbers("--decision-step", 0, [0], "the tick of the first decision; several are dealt to the agents in turn")
    numbers("--respawn", 0, None, "an agent leaves after its episode, and another comes so many ticks later")
    options = read_command_line(parser)
    if options.observation == "pixels" and options.game in ("basic", "targets"):
        parser.error(f"{options.game} has no pixels; leave out --observation")
    if (options.game == "targets") != bool(options.continuous or options.branches):
        parser.error("--game targets needs --continuous, --branches or both, and no other game takes them")
    return options


def main() -> None:
    stand_in = StandIn(_read_options())
    try:
        stand_in.play()
    finally:
        for number, agent in enumerate(stand_in.agents):
            print(f"Area {number}: {agent.decisions} decisions, {agent.moves} moves")


if __name__ == "__main__":
    main()

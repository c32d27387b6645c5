"""A scene's agents as lanes.

Unity does not answer an action. It reports whichever agents have ended an episode or want a decision, under ids that
may change with each episode. So each lane is a seat that one agent at a time takes, and a step lasts until every seat
wants a decision again. Agents without a seat idle.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmark_core import InputError, Lanes, Step

from .behavior import Behavior

_PLAY_ON = 200
"""The decisions to wait for new episodes. They take about as long as a launch."""


class Scene(Lanes):
    """A lane that is left out of a step loses its agent, until all lanes are reset."""

    def __init__(self, behavior: Behavior, count: int, seed: int, log: Callable[[str, float], None]) -> None:
        self._behavior, self._rng, self._log = behavior, np.random.default_rng(seed), log
        self.agents = min(len(behavior.deciding), behavior.params.agents_per_player or len(behavior.deciding))
        """The most lanes that it could have."""
        self.count = min(count, self.agents)
        self.observation_space, self.action_space = behavior.sensors.space, behavior.controls.space
        self._seats: dict[int, Any] = {}
        """Each lane's request for a decision."""
        self._shown = behavior.deciding[: self.count]
        """The same, except that a lane whose episode has just ended shows its terminal until it is reset."""
        self._fresh: set[int] = set()
        """The lanes that have not acted in their episode yet."""
        self._seat(behavior.beginners)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        """Unity starts an agent's next episode by itself, and cannot be made to start a clean one sooner."""
        if not self._fresh.issuperset(named := lanes.tolist()):
            if len(named) < self.count:
                raise RuntimeError("Unity cannot reset one agent in mid-episode; reset every lane together")
            if not self._play_on():
                self._start_again()
        for lane in named:
            self._shown[lane] = self._seats[lane]
        self._log_stats()
        return self._behavior.sensors.read([self._shown[lane] for lane in named])

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        self._act(named := lanes.tolist(), actions)
        self._log_stats()
        infos = [self._shown[lane] for lane in named]
        rewards = np.array([info.reward for info in infos])
        if not np.isfinite(rewards).all():
            raise InputError(
                f"{self._behavior.name} was given a reward of NaN or infinity; correct its AddReward calls"
            )
        ended = np.array([info.done for info in infos])
        truncated = ended & np.array([info.max_step_reached for info in infos])
        return Step(self._behavior.sensors.read(infos), rewards, ended & ~truncated, truncated)

    def rehearse(self, decisions: int) -> None:
        """Play every lane at random, to meet what would stop a run. Afterwards it has one lane."""
        for _ in range(decisions):
            self._act([*self._seats], self._behavior.controls.random([*self._seats.values()], self._rng))
        self.count = 1

    def action_masks(self) -> np.ndarray | None:
        return self._behavior.controls.masks(self._shown[: self.count])

    def close(self) -> None:
        self._behavior.client.close()

    @abstractmethod
    def _start_again(self) -> None:
        """Seat agents at the start of an episode, when playing on has not come to one."""

    def _play_on(self) -> bool:
        """Play at random until enough agents begin an episode together, and seat them. No step of it counts."""
        behavior = self._behavior
        for _ in range(_PLAY_ON):
            if self._seat(behavior.beginners):
                return True
            actions = behavior.controls.random(behavior.deciding, self._rng)
            next(each for each in behavior.act([info.id for info in behavior.deciding], actions) if each.decisions)
        return False

    def _seat(self, infos: list[Any]) -> bool:
        """Whether there are enough of them."""
        if enough := len(infos) >= self.count:
            self._seats, self._fresh = dict(enumerate(infos[: self.count])), set(range(self.count))
        return enough

    def _act(self, lanes: list[int], actions: Any) -> None:
        """An id keeps its seat. If it ends its episode and does not come back, a beginner takes the seat."""
        agents, terminals = [self._seats[lane].id for lane in lanes], dict[int, Any]()
        for reports in self._behavior.act(agents, actions):
            terminals = {info.id: info for info in reports.terminals} | terminals  # a second end is of no episode
            deciding = {info.id: info for info in reports.decisions}
            absent = [agent for agent in agents if agent not in deciding]
            spare = [info for info in self._behavior.beginners if info.id not in agents]
            if terminals.keys() >= {*absent} and len(spare) >= len(absent):
                break
            if len(absent) < len(agents):
                raise self._out_of_step()
        deciding |= zip(absent, spare, strict=False)
        self._seats = {lane: deciding[agent] for lane, agent in zip(lanes, agents, strict=True)}
        self._fresh = {lane for lane, agent in zip(lanes, agents, strict=True) if agent in terminals}
        for lane, agent in zip(lanes, agents, strict=True):
            self._shown[lane] = terminals.get(agent, deciding[agent])

    def _out_of_step(self) -> InputError:
        return InputError(
            f"the agents of {self._behavior.name} decide at different times, or come and go, so they cannot be stepped "
            "together; set agents_per_player: 1, which drives one agent in each player"
        )

    def _log_stats(self) -> None:
        for name, value in self._behavior.stats():
            self._log(name, value)

"""A scene's agents as lanes.

Unity does not answer an action. It reports whichever agents have ended an episode or want a decision, under ids that
may change with each episode. So each agent has a seat here, and a step lasts until every seat wants a decision again.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from benchmark_core import InputError, Lanes, Step

from . import UnityParams
from .client import Client, Reports
from .controls import Controls
from .sensors import Sensors

_PATIENCE = 1000
"""The messages to read for a behaviour to appear. A scene starts its agents at once, or nearly."""


class Scene(Lanes):
    """The first `count` seats are lanes. The other agents idle, as do lanes that are left out of a step."""

    count = 0

    def __init__(self, client: Client, params: UnityParams, count: int, log: Callable[[str, float], None]) -> None:
        self._client, self._params, self._log = client, params, log
        client.reset()
        self._behavior = self._choose_behavior()
        self._begin()
        self._sensors = Sensors(self._seats, graphics=not params.no_graphics)
        self._controls = Controls(self._behavior, client.behavior_specs[self._behavior].action_spec)
        self.count = min(count, len(self._seats))
        self.observation_space, self.action_space = self._sensors.space, self._controls.space

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        """Unity starts an agent's next episode by itself. Only a lane in mid-episode needs the scene to be reset."""
        if not self._fresh.issuperset(seats := lanes.tolist()):
            if len(seats) < self.count:
                raise RuntimeError("Unity cannot reset one agent in mid-episode; reset every lane together")
            self._client.reset()
            self._begin()
        for seat in seats:
            self._shown[seat] = self._seats[seat]
        return self._sensors.read([self._seats[seat] for seat in seats])

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        self._act(seats := lanes.tolist(), actions)
        infos = [self._shown[seat] for seat in seats]
        rewards = np.array([info.reward for info in infos])
        if not np.isfinite(rewards).all():
            raise InputError(f"{self._behavior} was given a reward of NaN or infinity; correct its AddReward calls")
        ended = np.array([info.done for info in infos])
        truncated = ended & np.array([info.max_step_reached for info in infos])
        return Step(self._sensors.read(infos), rewards, ended & ~truncated, truncated)

    def idle(self, decisions: int) -> None:
        for _ in range(decisions):
            self._act([], [])

    def action_masks(self) -> np.ndarray | None:
        return self._controls.masks(self._shown[: self.count])

    def close(self) -> None:
        self._client.close()

    def _choose_behavior(self) -> str:
        for _ in islice(self._messages(), _PATIENCE):
            if matches := self._matching():
                return matches[0]
        known = ", ".join(self._client.behavior_specs)
        raise InputError(f"the scene has no behaviour {self._params.behavior}; set behavior to one of {known}")

    def _begin(self) -> None:
        """Seat the agents after a reset. Terminals then belong to abandoned episodes, as may the first rewards."""
        self._deciding = next(reports.decisions for reports in self._reports() if reports.decisions)
        if len(self._deciding) < self.count:
            raise self._out_of_step(len(self._deciding))
        self._seats = list(self._deciding)
        """Each seat's request for a decision."""
        self._shown = list(self._seats)
        """The same, except that a seat whose episode has just ended shows its terminal until it is reset."""
        self._fresh = set(range(len(self._seats)))
        """The seats that have not acted in their episode yet."""

    def _act(self, seats: list[int], actions: Any) -> None:
        rows = {info.id: row for row, info in enumerate(self._deciding)}
        command = self._controls.command(self._deciding, [rows[self._seats[seat].id] for seat in seats], actions)
        self._client.set_actions(self._behavior, command)
        self._client.step()
        terminals: dict[int, Any] = {}
        for reports in self._reports():
            for info in reports.terminals:
                terminals.setdefault(info.id, info)  # a second one ends an episode in which the agent never acted
            if reports.decisions:
                return self._reseat(reports.decisions, terminals)

    def _reseat(self, decisions: list[Any], terminals: dict[int, Any]) -> None:
        """An id keeps its seat. New ids take, in order, the seats of those that ended and did not come back."""
        before, by_id = [info.id for info in self._seats], {info.id: info for info in decisions}
        if len(by_id) != len(before) or not all(agent in by_id or agent in terminals for agent in before):
            raise self._out_of_step(len(by_id))
        newcomers = (info for info in decisions if info.id not in before)
        self._deciding = decisions
        self._seats = [by_id[agent] if agent in by_id else next(newcomers) for agent in before]
        self._shown = [terminals.get(agent, info) for agent, info in zip(before, self._seats, strict=True)]
        self._fresh = {seat for seat, agent in enumerate(before) if agent in terminals}

    def _out_of_step(self, deciding: int) -> InputError:
        return InputError(
            f"the agents of {self._behavior} are out of step: {len(self._seats)} decided together, and then "
            f"{deciding} that were not all the same; give them one Decision Period and Decision Step, and keep each "
            "in the scene, or build the scene with one agent"
        )

    def _reports(self) -> Iterator[Reports]:
        """What our behaviour reported in the latest message, and then in each further one."""
        for _ in self._messages():
            if len(matches := self._matching()) > 1:
                raise InputError(f"the scene has several behaviours; set behavior to one of {', '.join(matches)}")
            reports = self._client.get_steps(self._behavior)
            if any(info.group_id or info.group_reward for info in reports.decisions):
                raise InputError(
                    f"the agents of {self._behavior} form groups with shared rewards, so they are not copies of one "
                    "game; take them out of their SimpleMultiAgentGroup, and reward each with AddReward"
                )
            yield reports

    def _matching(self) -> list[str]:
        """Of the behaviours seen so far. One may be named with its team or without."""
        named = self._params.behavior
        return [name for name in self._client.behavior_specs if named in (None, name, name.partition("?")[0])]

    def _messages(self) -> Iterator[None]:
        """Stop at the latest message, and then at each further one. Other behaviours get zeros meanwhile."""
        deadline = time.monotonic() + self._params.timeout
        while True:
            for name, values in self._client.stats.get_and_reset_stats().items():
                for value, _ in values:
                    self._log(name, value)
            yield
            if time.monotonic() > deadline:
                raise self._client.failure(
                    f"asked for no decision of {self._params.behavior or 'its agents'} in {self._params.timeout:g} s "
                    f"(its behaviours: {', '.join(self._client.behavior_specs) or 'none'}); check behavior, and that "
                    "the agents have a Decision Requester"
                )
            self._client.step()

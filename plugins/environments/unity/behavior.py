"""One behaviour of a connected scene, message by message."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from benchmark_core import InputError

from . import UnityParams
from .client import Client, Reports
from .controls import Controls
from .link import Link
from .sensors import Sensors

_PATIENCE = 1000
"""The messages to read for a behaviour to appear. A scene starts its agents at once, or nearly."""


def connect(link: Link, params: UnityParams, seed: int, areas: int) -> "Behavior":
    """The behaviour that the parameters name, in the scene that dials this link. If that fails, the link is closed."""
    try:
        return Behavior(Client(link, params, seed, areas), params)
    except BaseException:
        link.close()
        raise


class Behavior:
    """Between calls, the scene is waiting for the actions of the agents in `deciding`."""

    def __init__(self, client: Client, params: UnityParams) -> None:
        self.client, self.params = client, params
        self.deciding: list[Any] = []
        self.beginners: list[Any] = []
        """Those of `deciding` that have taken no action yet in an episode that the scene itself began."""
        self._playing: set[int] = set()
        self._behaviors: dict[int, str] = {}
        """Of each agent seen so far, by its id."""
        client.reset()
        self.name = self._choose()
        self._await_decisions()
        self.sensors = Sensors(self.deciding, graphics=not params.no_graphics)
        self.controls = Controls(self.name, client.behavior_specs[self.name].action_spec)

    def act(self, agents: list[int], actions: Any) -> Iterator[Reports]:
        """Give the agents with these ids their actions, and yield what each later message reports. Others idle."""
        self._answer(agents, actions)
        self.client.step()
        return self._reports()

    def force_reset(self) -> None:
        """Unity's RESET. It makes no beginners: it keeps stacked frames, plays a zero action, and some ignore it."""
        self.client.reset()
        self._await_decisions()

    def stats(self) -> Iterator[tuple[str, float]]:
        """What the scene has recorded since the last call."""
        for name, values in self.client.stats.get_and_reset_stats().items():
            yield from ((name, value) for value, _ in values)

    def _choose(self) -> str:
        for _ in islice(self._messages(), _PATIENCE):
            if matches := self._matching():
                return matches[0]
        known = ", ".join(self.client.behavior_specs)
        raise InputError(f"the scene has no behaviour {self.params.behavior}; set behavior to one of {known}")

    def _answer(self, agents: list[int], actions: Any) -> None:
        rows = {info.id: row for row, info in enumerate(self.deciding)}
        self.client.set_actions(self.name, self.controls.command(self.deciding, [rows[i] for i in agents], actions))

    def _await_decisions(self) -> None:
        next(reports for reports in self._reports() if reports.decisions)

    def _reports(self) -> Iterator[Reports]:
        """What this behaviour reported in the latest message, and then in each further one."""
        for _ in self._messages():
            self._refuse_what_is_not_one_game()
            reports = self.client.get_steps(self.name)
            self._playing.difference_update(info.id for info in reports.terminals)
            self.deciding = reports.decisions
            self.beginners = [info for info in self.deciding if info.id not in self._playing]
            self._playing.update(info.id for info in self.beginners)
            yield reports
            if self.deciding:
                self._answer([], None)

    def _refuse_what_is_not_one_game(self) -> None:
        matches = self._matching()
        for name in self.client.behavior_specs:
            decisions, terminals = self.client.get_steps(name)
            for info in (*terminals, *decisions):
                if (before := self._behaviors.setdefault(info.id, name)) != name and {before, name} & {*matches}:
                    raise InputError(
                        f"an agent changed its behaviour from {before} to {name}. Unity reports that as the end of an "
                        "episode, and a run trains one policy, so it would score parts of episodes; keep each agent "
                        "on one Behavior Name, without SetModel"
                    )
                if name in matches and (info.group_id or info.group_reward):
                    raise InputError(
                        f"the agents of {name} form groups with shared rewards, so they are not copies of one game; "
                        "take them out of their SimpleMultiAgentGroup, and reward each with AddReward"
                    )
        if len({name.partition("?")[0] for name in matches}) > 1:
            raise InputError(f"the scene has several behaviours; set behavior to one of {', '.join(matches)}")
        if len(matches) > 1:
            raise InputError(
                "the scene's agents form teams, whose scores depend on each other's play, and Stepmark has no "
                "self-play; give the opponents Behavior Type Heuristic Only or Inference Only. Or, to train against "
                f"opponents that stand still, set behavior to one of {', '.join(matches)}"
            )

    def _matching(self) -> list[str]:
        """Of the behaviours seen so far. One may be named with its team or without."""
        named = self.params.behavior
        return [name for name in self.client.behavior_specs if named in (None, name, name.partition("?")[0])]

    def _messages(self) -> Iterator[None]:
        """Stop at the latest message, and then at each further one. Other behaviours get zeros meanwhile."""
        deadline = time.monotonic() + self.params.timeout
        while True:
            yield
            if time.monotonic() > deadline:
                raise self.client.failure(
                    f"asked for no decision of {self.params.behavior or 'the agents being played'} in "
                    f"{self.params.timeout:g} s (its behaviours: {', '.join(self.client.behavior_specs) or 'none'}); "
                    "check behavior, and that the agents have a Decision Requester"
                )
            self.client.step()

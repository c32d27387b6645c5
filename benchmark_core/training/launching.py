"""Lanes of an external environment: one that runs in programs of its own, each seeded when it is launched."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ..plugin.environment import Environment
from ..plugin.lanes import Lanes, Step
from ..plugin.spaces import map_arrays, take
from .copies import checked
from .seeding import derive


@dataclass(frozen=True)
class Launcher:
    """Launches the programs that one run needs for one purpose. They are numbered from 0."""

    environment: Environment
    seed: int
    purpose: str
    logs: Path | None
    log: Callable[[str, float], None] = lambda name, value: None

    def launch(self, count: int, number: int = 0) -> Lanes:
        """One program, with at most `count` lanes."""
        log_file = self.logs and self.logs / f"{self.purpose}-{number}.log"
        return checked(self.environment.launch(count, derive(self.seed, self.purpose, number), log_file, self.log))

    def env(self, number: int = 0) -> gym.Env:
        return self.launch(1, number).as_env(self.environment.render_mode)

    def lanes(self, count: int) -> Lanes:
        """Exactly `count` lanes, from as few programs as can give them."""
        parts: list[Lanes] = []
        with ExitStack() as resources:
            while missing := count - sum(part.count for part in parts):
                parts.append(resources.enter_context(closing(self.launch(missing, len(parts)))))
            launched = resources.pop_all()
        return parts[0] if len(parts) == 1 else _Joined(parts, launched)


class _Joined(Lanes):
    """Several programs' lanes, end to end. The programs work at the same time, each awaited by a thread."""

    def __init__(self, parts: Sequence[Lanes], resources: ExitStack) -> None:
        self.count = sum(part.count for part in parts)
        self.observation_space, self.action_space = parts[0].observation_space, parts[0].action_space
        self._parts, self._resources = parts, resources
        self._firsts = np.cumsum([0, *(part.count for part in parts[:-1])])
        self._threads = resources.enter_context(ThreadPoolExecutor(len(parts)))

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        return _joined(part.reset(own) for part, own, _ in self._shares(lanes))

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        calls = [self._threads.submit(part.step, own, take(actions, rows)) for part, own, rows in self._shares(lanes)]
        *fields, won = zip(*(call.result() for call in calls), strict=True)
        wins = [np.zeros_like(over) if each is None else each for each, over in zip(won, fields[-1], strict=True)]
        return Step._make([*map(_joined, fields), None if all(each is None for each in won) else _joined(wins)])

    def action_masks(self) -> np.ndarray | None:
        masks = [part.action_masks() for part in self._parts]
        return None if masks[0] is None else _joined(masks)

    def close(self) -> None:
        self._resources.close()

    def _shares(self, lanes: np.ndarray) -> Iterable[tuple[Lanes, np.ndarray, np.ndarray]]:
        """Each part that has some of these lanes, their numbers there, and their rows here."""
        for part, first in zip(self._parts, self._firsts, strict=True):
            if (rows := np.flatnonzero((lanes >= first) & (lanes < first + part.count))).size:
                yield part, lanes[rows] - first, rows


def _joined(batches: Iterable[Any]) -> Any:
    return map_arrays(lambda *arrays: np.concatenate(arrays), *batches)

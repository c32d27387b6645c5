"""A scene in a player that Stepmark launches, and so can launch again."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import UnityParams
from .behavior import Behavior, connect
from .builds import command_of
from .link import Link
from .process import Process
from .scene import Scene


class PlayerScene(Scene):
    def __init__(
        self,
        params: UnityParams,
        folder: Path,
        log_file: Path | None,
        count: int,
        seed: int,
        log: Callable[[str, float], None],
    ) -> None:
        headless = ["-nographics", "-batchmode"] if params.no_graphics else []
        start = partial(Process, [*command_of(params.player, folder), *params.args, *headless], folder, log_file)
        self._launch: Callable[[int], Behavior] = lambda seed: connect(Link(start, params.timeout), params, seed, count)
        super().__init__(self._launch(seed), count, seed, log)

    def _start_again(self) -> None:
        """A new player's first episodes are the only clean ones that can be had at will."""
        self._log_stats()
        self.close()
        self._behavior = self._launch(int(self._rng.integers(2**31)))
        if not self._seat(self._behavior.beginners):
            raise self._out_of_step()

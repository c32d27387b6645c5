"""A scene in the Unity Editor. It dials once, when Play is pressed, so training and evaluation take turns in it."""

import socket
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmark_core import InputError, Step

from . import UnityParams
from .behavior import connect
from .link import Link
from .process import PlayerError
from .scene import Scene

Log = Callable[[str, float], None]
_hosts: dict[int, "_Host"] = {}
"""The scenes that this process is connected to, by port."""


def scene_in_editor(params: UnityParams, count: int, seed: int, log: Log, warn: Callable[[str], None]) -> Scene:
    """A run launches for training first, which connects. Its evaluations then borrow that connection."""
    if host := _hosts.get(params.editor_port):
        return _Guest(host, seed, log)
    link = _listen(params, warn)
    warn(f"press Play in the Unity Editor within {params.timeout:g} s; Stepmark is on port {params.editor_port}")
    host = _hosts[params.editor_port] = _Host(connect(link, params, seed, count), count, seed, log)
    return host


def _listen(params: UnityParams, warn: Callable[[str], None]) -> Link:
    """Runs that start together take the Editor in turn."""
    warned = False
    while True:
        try:
            socket.create_server(("127.0.0.1", params.editor_port)).close()  # gRPC would log each failure
            return Link(lambda port: _Editor(), params.timeout, params.editor_port)
        except PermissionError:  # Windows reserves ranges of ports, and no wait frees them
            raise InputError(
                f"the system forbids port {params.editor_port}; choose another Editor Port in the project's ML-Agents "
                "settings, and set editor_port to it"
            ) from None
        except OSError:
            if not warned:
                warn(f"waiting for the Editor's port, {params.editor_port}, which another run or trainer is using")
        warned = True
        time.sleep(0.2)


class _Editor:
    """It is the user's process, so there is none to watch or end. It leaves Play mode when the link closes."""

    cure_for_no_call = "press Play only once Stepmark asks for it, and check editor_port"

    def exit(self, patience: float = 0) -> None:
        return None

    def failure(self, cause: str) -> PlayerError:
        return PlayerError(f"Its log is in its Console.\nThe Unity Editor {cause}")

    def close(self) -> None:
        pass


class _Host(Scene):
    """The lanes that train. After a guest has played, their episodes are lost, and are reported as truncated."""

    guest: "_Guest | None" = None
    _interrupted = False

    def lend(self, guest: "_Guest") -> None:
        self._refuse_company()
        self.guest, self._interrupted, self._fresh = guest, True, set()

    def reset(self, lanes: np.ndarray, seeds: Sequence[int] | None = None) -> Any:
        self._refuse_company()
        self._interrupted = False
        return super().reset(lanes, seeds)

    def step(self, lanes: np.ndarray, actions: Any) -> Step:
        if not self._interrupted:
            return super().step(lanes, actions)
        observations, no = (
            self._behavior.sensors.read([self._shown[lane] for lane in lanes]),
            np.zeros(len(lanes), bool),
        )
        return Step(observations, np.zeros(len(lanes)), no, ~no)

    def close(self) -> None:
        if _hosts.get(port := self._behavior.params.editor_port) is self:
            del _hosts[port]
        super().close()

    def _start_again(self) -> None:
        self._behavior.force_reset()
        if not self._seat(self._behavior.deciding):
            raise self._out_of_step()

    def _refuse_company(self) -> None:
        if self.guest:
            raise InputError(
                f"the Editor is one player, which gives {self.count} of the copies that the algorithm asks for; set "
                f"its n_envs to {self.count}, or build the scene. With wrappers, a player gives only one copy"
            )


class _Guest(Scene):
    """The one lane that evaluates. It never follows a RESET, so it waits for each episode to begin by itself."""

    def __init__(self, host: _Host, seed: int, log: Log) -> None:
        self._host = host
        host.lend(self)
        super().__init__(host._behavior, 1, seed, log)

    def close(self) -> None:
        self._host.guest = None

    def _start_again(self) -> None:
        timeout = self._behavior.params.timeout
        deadline = time.monotonic() + timeout
        while not self._play_on():
            if time.monotonic() > deadline:
                raise InputError(
                    f"no episode of {self._behavior.name} ended in {timeout:g} s of random play, and the Editor has no "
                    "other way to start a clean one; give the agents a Max Step, raise timeout, or build the scene"
                )

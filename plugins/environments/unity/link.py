"""The gRPC server that a player dials, in place of the client's own.

That one listens on every interface, on a fixed port, takes at most 4 MiB, and waits for ever for a player that dies
during the handshake.
"""

import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

import grpc

from .process import Process
from .protocol import CLOSING, OK, UNLIMITED, Message, service

_GLANCE = 0.1
"""The seconds between looks at whether a silent player is still alive."""
_FAREWELL = 5
"""The seconds that a player gets to quit by itself."""


class Link:
    """Launches a player and exchanges messages with it. The methods are those of the client's `Communicator`."""

    def __init__(self, command: list[str], folder: Path, log_file: Path | None, timeout: float) -> None:
        self._timeout = timeout
        self._requests: SimpleQueue[Any] = SimpleQueue()
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._thread = _Daemon()
        self._server = grpc.server(self._thread, options=[*UNLIMITED, ("grpc.so_reuseport", 0)])
        service.add_UnityToExternalProtoServicer_to_server(self, self._server)
        port = self._server.add_insecure_port("127.0.0.1:0")
        self._server.start()
        try:
            self.process = Process([*command, "--mlagents-port", str(port)], folder, log_file)
        except BaseException:
            self._stop_serving()
            raise

    def Exchange(self, request: Any, context: object) -> Any:
        """The one call that a player makes. It runs on the server's thread."""
        self._requests.put(request)
        reply = self._replies.get()
        if reply.header.status == CLOSING:  # a player that is quitting calls again
            self._replies.put(reply)
        return reply

    def initialize(self, inputs: Any, poll: object = None) -> Any:
        cure = "check that its scene has an Agent, and that it has a display or no_graphics; or raise timeout"
        greeting = self._receive("before it connected", f"did not connect within {self._timeout:g} s; {cure}")
        self._send(inputs)
        self._receive("during the handshake", f"left the handshake unanswered for {self._timeout:g} s")
        return greeting

    def exchange(self, inputs: Any, poll: object = None) -> Any:
        self._send(inputs)
        cure = "check that its agents request decisions, with Behavior Type Default; or raise timeout"
        return self._receive("in mid-game", f"sent nothing for {self._timeout:g} s; {cure}")

    def close(self) -> None:
        self._replies.put(Message(header={"status": CLOSING}))
        try:
            self.process.exit(patience=min(self._timeout, _FAREWELL))
        finally:
            self.process.close()
            self._stop_serving()

    def _stop_serving(self) -> None:
        self._server.stop(None).wait()
        self._thread.shutdown()

    def _send(self, inputs: Any) -> None:
        self._replies.put(Message(header={"status": OK}, unity_input=inputs))

    def _receive(self, when: str, silence: str) -> Any:
        deadline = time.monotonic() + self._timeout
        while (left := deadline - time.monotonic()) > 0:
            with suppress(Empty):
                request = self._requests.get(timeout=min(left, _GLANCE))
                if request.header.status != OK:
                    raise self.process.failure(f"quit {when}")
                return request.unity_output
            if ending := self.process.exit():
                raise self.process.failure(f"{ending} {when}")
        raise self.process.failure(silence)


class _Daemon(Executor):
    """One thread, which Python does not wait for at exit. It would wait for ever if a link were left open."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[Any] = SimpleQueue()
        Thread(target=self._work, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        self._calls.put((future := Future[Any](), partial(function, *args, **kwargs)))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        for future, call in iter(self._calls.get, None):
            future.set_result(call())

"""The gRPC server that a player dials, in place of the client's own.

That one listens on every interface, on a fixed port, takes at most 4 MiB, and waits for ever for a player that dies
during the handshake.
"""

import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Protocol

import grpc

from .protocol import CLOSING, OK, UNLIMITED, Message, service

_GLANCE = 0.1
"""The seconds between looks at whether a silent player is still alive."""
_FAREWELL = 5
"""The seconds that a player gets to quit by itself."""


class Peer(Protocol):
    """What dials: a player's process, or the Editor."""

    cure_for_no_call: str

    def exit(self, patience: float = 0) -> str | None:
        """How it ended, if it has or does within so many seconds."""

    def failure(self, cause: str) -> Exception:
        """Give it up, and return the error to raise."""

    def close(self) -> None: ...


class Link:
    """Exchanges messages with one peer. The methods are those of the client's `Communicator`."""

    def __init__(self, start: Callable[[int], Peer], timeout: float, port: int = 0) -> None:
        """`start` is given the port, once it is open. By default that is any free one."""
        self._timeout = timeout
        self._requests: SimpleQueue[Any] = SimpleQueue()
        self._replies: SimpleQueue[Any] = SimpleQueue()
        self._thread = _Daemon()
        self._server = grpc.server(self._thread, options=[*UNLIMITED, ("grpc.so_reuseport", 0)])
        service.add_UnityToExternalProtoServicer_to_server(self, self._server)
        try:
            port = self._server.add_insecure_port(f"127.0.0.1:{port}")
        except RuntimeError as error:
            self._thread.shutdown()
            raise OSError(str(error)) from None
        self._server.start()
        try:
            self.peer = start(port)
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
        cure = f"{self.peer.cure_for_no_call}; or raise timeout"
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
            self.peer.exit(patience=min(self._timeout, _FAREWELL))
        finally:
            self.peer.close()
            self._stop_serving()

    def _stop_serving(self) -> None:
        self._server.stop(grace=1).wait()  # for the Editor to hear that it is to stop
        self._thread.shutdown()

    def _send(self, inputs: Any) -> None:
        self._replies.put(Message(header={"status": OK}, unity_input=inputs))

    def _receive(self, when: str, silence: str) -> Any:
        deadline = time.monotonic() + self._timeout
        while (left := deadline - time.monotonic()) > 0:
            with suppress(Empty):
                request = self._requests.get(timeout=min(left, _GLANCE))
                if request.header.status != OK:
                    raise self.peer.failure(f"quit {when}")
                return request.unity_output
            if ending := self.peer.exit():
                raise self.peer.failure(f"{ending} {when}")
        raise self.peer.failure(silence)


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

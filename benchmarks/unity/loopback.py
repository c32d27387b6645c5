"""Keeps Unity's own client, which listens on every interface, to this machine."""

import socket

from grpc._server import _Server


def confine() -> None:
    add_port = _Server.add_insecure_port
    _Server.add_insecure_port = lambda server, address: add_port(server, f"127.0.0.1:{address.rpartition(':')[2]}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]

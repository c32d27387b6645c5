"""The trainers' process. It answers requests on its standard streams, and ends when they close."""

import os
import pickle
import signal
import sys
import traceback
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from typing import Any

from .pipe import DONE, FAILED, REFUSED, Refusal, send

_sessions: defaultdict[int, Any] = defaultdict()


def main() -> None:
    """Unasked, it first replies with the version of ML-Agents, and then with how importing it went."""
    for number in (signal.SIGINT, signal.SIGTERM):  # Stepmark gets these too, and may want a last checkpoint
        signal.signal(number, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever is printed goes to the log
    with suppress(EOFError, OSError):
        send(replies, _reply(metadata.version, "mlagents"))
        send(replies, _reply(_import))
        while True:
            send(replies, _reply(_answer, *pickle.load(sys.stdin.buffer)))
    os._exit(0)  # torch is slow to unload


def _reply(function: Callable[..., Any], *arguments: Any) -> tuple[str, Any]:
    try:
        return DONE, function(*arguments)
    except Refusal as refusal:
        return REFUSED, refusal.args
    except Exception:
        return FAILED, traceback.format_exc().rstrip()


def _import() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of distutils and pkg_resources
        from .libraries import adapt

        adapt()
        from .session import Session
    _sessions.default_factory = Session


def _answer(finished: list[int], session: int, method: str, arguments: tuple[Any, ...]) -> Any:
    """Stepmark numbers the sessions, and lists those that it is done with."""
    for each in finished:
        _sessions.pop(each, None)
    return getattr(_sessions[session], method)(*arguments)

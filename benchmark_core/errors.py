"""Errors as users see them."""

import difflib
import traceback
from collections.abc import Iterable
from pathlib import Path


class InputError(Exception):
    """Bad input. Each problem names its place, its cause and its cure; the command prints them and exits with 2."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


def nearest(word: object, known: Iterable[str]) -> str | None:
    names = {name.lower(): name for name in known}
    return next((names[close] for close in difflib.get_close_matches(str(word).lower(), names, n=1)), None)


def suggest(word: object, known: Iterable[str]) -> str:
    """The cure for an unknown name: the nearest known one, or else all of them."""
    names = sorted(set(known))
    if meant := nearest(word, names):
        return f"did you mean {meant}?"
    return f"choose from {', '.join(names)}" if names else "there are none"


def traceback_of(error: BaseException) -> str:
    """A traceback that starts in the plugin's own code."""
    trace = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in trace.stack if not frame.filename.startswith(str(Path(__file__).parent))]
    trace.stack = traceback.StackSummary.from_list(frames or trace.stack)
    return "".join(trace.format()).rstrip()

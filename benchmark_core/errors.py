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


def suggest(word: object, known: Iterable[str]) -> str:
    """The cure for an unknown name: the nearest known one, or else all of them."""
    names = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(str(word).lower(), names, n=1):
        return f"did you mean {names[close[0]]}?"
    return f"choose from {', '.join(sorted(names.values()))}" if names else "there are none"


def traceback_of(error: BaseException) -> str:
    """A traceback that starts in the plugin's own code."""
    trace = traceback.TracebackException.from_exception(error)
    harness = str(Path(__file__).parent)
    frames = [frame for frame in trace.stack if not frame.filename.startswith(harness)]
    trace.stack = traceback.StackSummary.from_list(frames or trace.stack)
    return "".join(trace.format()).rstrip()

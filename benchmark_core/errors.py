"""Errors as users see them."""

import os
import re
import traceback
from collections.abc import Iterable
from pathlib import Path

# Stepmark's own causes, which it writes below the end of a log or a traceback. Stored results keep these words.
_CAUSE_BELOW = re.compile(
    r"The worker process died|Stopped: (no step|the machine)|The Unity player |The plugin changed while|Its checkpoint "
)
_CHAINED = re.compile(r"\n\n(?:The above exception was the direct cause|During handling of the above) .*:\n\n")
_FRAMES = re.compile(r"\A((.*:\n)?.*Traceback \(most recent call last\):\n)?(  .*\n)*")
_GROUP_MARGIN = re.compile(r"^  [|+]( |$)", re.MULTILINE)
_FIRST_MEMBER = re.compile(r"\n  \+-\+-+ 1 -+\n((    (?!\+--).*\n?)+)")


class InputError(Exception):
    """Bad input. Each problem names its place, its cause and its cure; the command prints them and exits with 2."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


class Mistake(Exception):
    """A plugin's mistake that the harness has noticed. The message has the cause and the cure, so it needs no trace."""


class EnvironmentMistake(Mistake):
    """Its message reads on from the environment's name. `check` is the conformance check that it fails."""

    def __init__(self, check: str, message: str) -> None:
        super().__init__(check, message)
        self.check, self.message = check, message

    def __str__(self) -> str:
        return f"The environment {self.message}"


def nearest(word: object, known: Iterable[str]) -> str | None:
    """The one name of which the word is a slip of the hand. One that only shares a part may mean something else."""
    typed, names = _plain(word), [name for name in known if _numbers(name) == _numbers(word)]
    for slips in range(1 + (len(typed) >= 3) + (len(typed) >= 9)):
        if near := [name for name in names if _within(typed, _plain(name), slips)]:
            return near[0] if len(near) == 1 else None
    return None


def _plain(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name).lower())


def _numbers(name: object) -> list[str]:
    return re.findall(r"\d+", str(name))


def _within(one: str, other: str, slips: int) -> bool:
    """A slip adds, drops or changes a letter, or swaps two."""
    shared = len(os.path.commonprefix([one, other]))  # noqa: RUF071
    a, b = one[shared:], other[shared:]
    mended = [(a[1:], b), (a, b[1:]), (a[1:], b[1:]), (a[1::-1] + a[2:], b)]
    return a == b or (slips > 0 and any(_within(*pair, slips - 1) for pair in mended))


def suggest(word: object, known: Iterable[str]) -> str:
    """The cure for an unknown name: the nearest known one, or else all of them."""
    names = sorted(set(known))
    if meant := nearest(word, names):
        return f"did you mean {meant}?"
    return f"choose from {', '.join(names)}" if names else "there are none"


def traceback_of(error: BaseException) -> str:
    """A traceback that starts in the plugin's own code."""
    if isinstance(error, Mistake):
        return str(error)
    trace = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in trace.stack if not frame.filename.startswith(str(Path(__file__).parent))]
    trace.stack = traceback.StackSummary.from_list(frames or trace.stack)
    return "".join(trace.format()).rstrip()


def error_line(error: str) -> str:
    """A stored error in one line. Of a traceback, that is the last exception's type and the start of its message."""
    text = "\n".join(error.rstrip().splitlines())
    if _CAUSE_BELOW.match(last := text.rpartition("\n")[2]):
        return last
    exception = _CHAINED.split(_GROUP_MARGIN.sub("", text))[-1]
    first, *others = [line.strip() for line in _FRAMES.sub("", exception).splitlines() if line.strip()] or [""]
    line = " ".join([first, *others[:1]]) if first.endswith(":") else first
    if member := _FIRST_MEMBER.search(exception):
        return f"{line}; the first is {error_line(re.sub(r'(?m)^  ', '', member[1]))}"
    return line

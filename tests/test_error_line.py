"""Real tracebacks, as Python prints them."""

import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark_core import error_line
from benchmark_core.errors import traceback_of


def raised(error, cause=None, context=None, note=None):
    if note:
        error.add_note(note)
    try:
        raise error
    except BaseException:
        error.__context__ = context
        if cause:
            error.__cause__ = cause
        return error


SHAPES = "mat1 and mat2 differ\n  in shape\n\nSee: https://example.org"
INNER = "".join(traceback.format_exception(raised(KeyError("inner"))))


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (raised(RuntimeError(SHAPES)), "RuntimeError: mat1 and mat2 differ"),
        (raised(KeyboardInterrupt()), "KeyboardInterrupt"),
        (raised(AssertionError("\nArrays differ\n x: 1")), "AssertionError: Arrays differ"),
        (raised(OSError("Errors in loading:\n\tMissing key\n\tMore")), "OSError: Errors in loading: Missing key"),
        (raised(ValueError("own"), note="TypeError: a note"), "ValueError: own"),
        (raised(ValueError("own"), cause=raised(RuntimeError(SHAPES))), "ValueError: own"),
        (raised(ValueError("own"), cause=RuntimeError("never raised")), "ValueError: own"),
        (raised(ValueError("own\nmore"), context=raised(OSError(1), cause=raised(OSError(2)))), "ValueError: own"),
        (raised(ValueError(f"in a worker\n{INNER}")), "ValueError: in a worker"),
        (raised(SyntaxError("bad", ("f.py", 1, 3, "a b\n"))), "SyntaxError: bad"),
        (
            raised(ExceptionGroup("both", [raised(ValueError("own\nmore"), raised(OSError())), KeyError()]), OSError()),
            "ExceptionGroup: both (2 sub-exceptions); the first is ValueError: own",
        ),
        (
            raised(ExceptionGroup("a", [ExceptionGroup("b", [KeyError(1)]), raised(OSError(), OSError())])),
            "ExceptionGroup: a (2 sub-exceptions); the first is ExceptionGroup: b (1 sub-exception); the first is "
            "KeyError: 1",
        ),
        (raised(ValueError("own"), cause=raised(ExceptionGroup("a", [raised(KeyError())]))), "ValueError: own"),
    ],
)
def test_a_traceback_gives_its_exceptions_own_line(error, line):
    assert error_line(traceback_of(error)) == error_line(traceback_of(error).replace("\n", "\r\n")) == line


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(["", "  indented", "OSError: x", "  | y", "x:", *INNER.splitlines()])), st.booleans())
def test_whatever_follows_the_first_line_of_a_message_is_left_out(lines, chained):
    error = raised(ValueError("\n".join(["own", *lines])), raised(OSError("\n".join(lines))) if chained else None)
    assert error_line(traceback_of(error)) == "ValueError: own"


@pytest.mark.parametrize(
    "cause",
    [
        "The worker process died with SIGSEGV(-11)",
        "Stopped: no step for 600 s; if that is normal, raise the suite's timeout",
        "Stopped: the machine ran out of memory, and this job held the most",
        "The Unity player exited with code 3 before it connected",
        "The plugin changed while the suite was running; run it again",
    ],
)
def test_a_cause_below_a_log_is_found_as_release_0_1_0_wrote_it(cause):
    assert {error_line(f"{log}{cause}") for log in ("", "step 1\nstep 2\n", INNER)} == {cause}


def test_a_line_that_introduces_a_traceback_is_passed_over():
    assert error_line(f"it raised this, as it would in a run:\n{INNER}") == "KeyError: 'inner'"


def test_a_plain_message_gives_its_first_line():
    assert [error_line(text) for text in ("", "the loss is nan\n[1, 2]")] == ["", "the loss is nan"]

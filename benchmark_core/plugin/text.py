"""Keeping users' text as text, for the commands, report formats and errors."""

from contextlib import suppress
from pathlib import Path
from typing import Any


def printable(text: str) -> str:
    """One line, with control characters spelled out so that no terminal or typesetter obeys them."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def not_a_formula(value: Any) -> Any:
    """A cell for a CSV file. A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def last_lines(log: Path, count: int = 40) -> list[str]:
    """The end of a log of any size, for an error message. Empty if there is no log."""
    with suppress(OSError), log.open("rb") as stream:
        stream.seek(max(stream.seek(0, 2) - 4000, 0))
        return [line for line in stream.read().decode(errors="replace").splitlines() if line.strip()][-count:]
    return []


def encodable(text: str) -> str:
    """Without the lone surrogates that an undecodable file name leaves, and that no file or database takes."""
    return text.encode(errors="backslashreplace").decode()

"""Keeping users' text as text, for the commands and for report formats."""

from typing import Any


def printable(text: str) -> str:
    """One line, with control characters spelled out so that no terminal or typesetter obeys them."""
    return text if text.isprintable() else "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def not_a_formula(value: Any) -> Any:
    """A cell for a CSV file. A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value

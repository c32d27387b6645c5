"""The data files that define a run: those that its entry lists, and those that its parameters name."""

import glob
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def matching(pattern: str, folder: Path) -> list[Path]:
    """A name that exists is taken as it is, though it may look like a pattern."""
    pattern = os.path.expanduser(pattern.replace("\\", "/"))  # noqa: PTH111
    if os.path.exists(folder / pattern):  # noqa: PTH110
        return [folder / pattern]
    return [folder / name for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True))]  # noqa: PTH207


def named_files(value: Any, folder: Path, folders: bool = False) -> Iterator[Path]:
    """Most code opens a path from the working directory, and plugins are told to use the suite's folder.

    With `folders`, those count too, unless they hold the project or results.
    """
    homes = (folder, Path.cwd())
    for text in texts_in(value):
        for path in dict.fromkeys(home / os.path.expanduser(text) for home in homes):  # noqa: PTH111
            if os.path.isfile(path):  # noqa: PTH113  # which, unlike Path's, takes any text
                yield path
            elif folders and os.path.isdir(path) and not (path / "records").is_dir():  # noqa: PTH112
                yield from [] if any(home.resolve().is_relative_to(path.resolve()) for home in homes) else [path]


def texts_in(value: Any) -> Iterator[str]:
    """At any depth of lists, dicts and parameters."""
    if isinstance(value, str | os.PathLike):
        yield value if isinstance(value, str) else str(value)
    elif isinstance(value, dict | list | tuple | set | frozenset) or hasattr(value, "model_fields_set"):
        for part in value.items() if isinstance(value, dict) else value:
            yield from texts_in(part[1] if hasattr(value, "model_fields_set") else part)


def describe_files(path: Path, folder: Path | None) -> tuple[str, dict[str, str]]:
    """A name that stays when the project moves, and the hash of the file or of each one in the folder."""
    path, hashes = Path(os.path.abspath(path)), {}  # noqa: PTH100
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file() and "__pycache__" not in file.parts:
            with file.open("rb") as stream:
                hashes[file.relative_to(path).as_posix()] = hashlib.file_digest(stream, "sha256").hexdigest()
    inside = folder and path.is_relative_to(folder)
    return path.relative_to(folder or "").as_posix() if inside else "/".join(path.parts[-2:]), hashes

"""Which stored suite is a file's. Files in different folders often share a name, such as suite.yaml."""

import os
from pathlib import Path
from typing import Any

from .folder import ResultsFolder
from .records import read_plans


def seen_from(folder: Path, file: Path) -> str:
    """A path that still holds when the two move together."""
    try:
        return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return file.resolve().as_posix()


def name_for(results: ResultsFolder, name: str, file: Path, text: str) -> str:
    """`name`, unless another file has it. Then as many of this file's folders go before it as make it free."""
    folders = file.resolve().parts[1:-1]
    names = ["/".join([*folders[first:], name]) for first in range(len(folders), -1, -1)]
    current: dict[str, dict[str, Any]] = {}
    for _, plan in read_plans(results, reversed(results.plan_names())):
        if plan["suite"] in names and current.setdefault(plan["suite"], plan).get("file") == seen_from(
            results.root, file
        ):
            return str(plan["suite"])
    taken = {key for key, plan in current.items() if plan.get("file") and (results.root / plan["file"]).is_file()}
    moved = [key for key, plan in current.items() if key not in taken and plan["suite_text"] == text]
    return next(iter([*moved, *(key for key in names if key not in taken)]), file.resolve().as_posix())

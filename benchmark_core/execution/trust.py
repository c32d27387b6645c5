"""Where this user has run what.

Results may come from anyone, so they never say which file to import or which program to launch. To replay a run that
needs one, `play` looks it up here, in the user's own state folder.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ..identity.fingerprint import digest
from ..planning.plan import Pair, Plan
from ..records.record import Record


class Home(NamedTuple):
    folder: Path
    """The suite's."""
    plugin_files: tuple[Path, ...]


def remember(plan: Plan, pair: Pair, run: Record) -> None:
    """Most pairs name nothing on this machine, and leave no note."""
    settings, folder = pair.settings, pair.settings.folder or Path()
    texts = [value for value in settings.environment_params.values() if isinstance(value, str)]
    names_something = any(":" in text or os.path.exists(folder / text) for text in texts)  # noqa: PTH110
    names_something |= any(file.is_relative_to(folder) for file in pair.code.modules.values())
    names_something |= pair.needs.folder_in_replays
    if plan.plugins.files or settings.wrappers or settings.train_wrappers or names_something or pair.external:
        with suppress(OSError):  # without a writable home, `play` asks for --plugin
            _note(run).parent.mkdir(parents=True, exist_ok=True)
            _note(run).write_text(json.dumps([str(folder), *map(str, plan.plugins.files)]), encoding="utf-8")


def recall(run: Record) -> Home | None:
    with suppress(OSError, ValueError):
        folder, *files = map(Path, json.loads(_note(run).read_bytes()))
        return Home(folder, tuple(files))
    return None


def _note(run: Record) -> Path:
    key = digest([run.fingerprint, run.settings.as_identity()])
    return platformdirs.user_state_path("stepmark") / "runs" / f"{key}.json"

"""Which local plugin files this user has run.

Results may come from anyone, so they never say which files to import. To replay a run of a local plugin, its files are
looked up here, in the user's own state folder, by the run's fingerprint.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from .fingerprint import digest


def remember(fingerprints: Iterable[str], files: Sequence[Path]) -> None:
    with suppress(OSError):  # without a writable home, `play` asks for --plugin
        for fingerprint in fingerprints if files else ():
            _note(fingerprint).parent.mkdir(parents=True, exist_ok=True)
            _note(fingerprint).write_text(json.dumps([str(file) for file in files]), encoding="utf-8")


def recall(fingerprint: str) -> list[Path]:
    with suppress(OSError, ValueError):
        return [Path(file) for file in json.loads(_note(fingerprint).read_bytes())]
    return []


def _note(fingerprint: str) -> Path:
    return platformdirs.user_state_path("stepmark") / "plugins" / f"{digest(fingerprint)}.json"

"""Sharing a results folder with other commands, so that no run is trained twice.

Each command has a folder under staging, and holds a lock on it for as long as it lives. In it are its jobs' folders
and an empty file for each run that it has claimed. The folder of a dead command is cleared by the next.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from ..store.folder import ResultsFolder, new_name


class Locks(AbstractContextManager):
    def __init__(self, results: ResultsFolder) -> None:
        self._commands = results.staging.resolve() / "commands"
        self._turn = FileLock(results.staging / "commands.lock")
        self.folder = self._commands / new_name()
        self._presence = FileLock(self.folder / "lock")
        self._alone_since: int | None = None
        with results.first_write():
            self._commands.mkdir(parents=True, exist_ok=True)
            with self._turn:
                self.folder.mkdir()
                self._presence.acquire()
                self._others()

    def __exit__(self, *exception: object) -> None:
        with self._turn:
            self._presence.release()
            shutil.rmtree(self.folder, ignore_errors=True)

    def claim(self, run_ids: Iterable[str]) -> bool:
        """Claim all of these runs, unless another command has one."""
        run_ids = list(run_ids)
        with self._turn:
            if any((other / run_id).exists() for other in self._others() for run_id in run_ids):
                return False
            for run_id in run_ids:
                (self.folder / run_id).touch()
        return True

    def release(self, run_ids: Iterable[str]) -> None:
        for run_id in run_ids:
            (self.folder / run_id).unlink(missing_ok=True)

    def had_company(self) -> bool:
        """Whether another command may have stored runs since the last call. If not, nothing need be read again."""
        since, changed = self._alone_since, self._commands.stat().st_mtime_ns
        self._alone_since = changed if len(os.listdir(self._commands)) == 1 else None  # noqa: PTH208
        return since != changed

    def _others(self) -> list[Path]:
        living = []
        for other in self._commands.iterdir():
            if other != self.folder and other.is_dir():
                try:
                    with FileLock(other / "lock", blocking=False):
                        pass
                    shutil.rmtree(other, ignore_errors=True)
                except Timeout:
                    living.append(other)
        return living

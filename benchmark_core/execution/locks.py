"""Sharing a results folder with other commands, so that no run is trained twice.

Each command has a desk in the staging folder, and holds a lock on it for as long as it lives. On the desk are its
jobs' folders and an empty file for each run that it has claimed. The desk of a dead command is cleared by the next.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock, Timeout

from ..store.folder import ResultsFolder, new_name


class Desk(AbstractContextManager):
    def __init__(self, results: ResultsFolder) -> None:
        self._desks = results.staging.resolve() / "desks"
        self._turn = FileLock(results.staging / "desks.lock")
        self.folder = self._desks / new_name()
        self._presence = FileLock(self.folder / "lock")
        self._alone_since: int | None = None
        with results.first_write():
            self._desks.mkdir(parents=True, exist_ok=True)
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
            if any((desk / run_id).exists() for desk in self._others() for run_id in run_ids):
                return False
            for run_id in run_ids:
                (self.folder / run_id).touch()
        return True

    def release(self, run_ids: Iterable[str]) -> None:
        for run_id in run_ids:
            (self.folder / run_id).unlink(missing_ok=True)

    def had_company(self) -> bool:
        """Whether another command may have stored runs since the last call. If not, nothing need be read again."""
        since, changed = self._alone_since, self._desks.stat().st_mtime_ns
        self._alone_since = changed if len(os.listdir(self._desks)) == 1 else None  # noqa: PTH208
        return since != changed

    def _others(self) -> list[Path]:
        living = []
        for desk in self._desks.iterdir():
            if desk != self.folder and desk.is_dir():
                try:
                    with FileLock(desk / "lock", blocking=False):
                        pass
                    shutil.rmtree(desk, ignore_errors=True)
                except Timeout:
                    living.append(desk)
        return living

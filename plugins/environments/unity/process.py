"""A player's process and its log."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark_core import last_lines

from . import keeper

_LOG_LINES = 20


class PlayerError(RuntimeError):
    """The player failed. The message has the end of its log, and then the cause: summaries show the last line."""


class Process:
    cure_for_no_call = "check that its scene has an Agent, and that it has a display or no_graphics"

    def __init__(self, command: list[str], folder: Path, log_file: Path | None, port: int) -> None:
        with ExitStack() as resources:
            if not log_file:
                log_file = Path(resources.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))) / "player.log"
            # Unity writes its log from the file's start, so what it or a launching script prints needs another file.
            self._log, self._printed = log_file.absolute(), log_file.with_suffix(".out")
            self._log.unlink(missing_ok=True)
            resources.callback(self._drop_empty_output)
            script = [sys.executable, "-I", keeper.__file__]
            guard = resources.enter_context(subprocess.Popen(script, stdin=subprocess.PIPE, start_new_session=True))
            self._player = self._start([*command, "--mlagents-port", str(port), "-logFile", str(self._log)], folder)
            resources.callback(self._player.wait)
            resources.callback(guard.kill)
            resources.callback(keeper.end, self._player.pid)
            assert guard.stdin
            os.write(guard.stdin.fileno(), b"%d" % self._player.pid)
            self._resources = resources.pop_all()

    def _start(self, command: list[str], folder: Path) -> subprocess.Popen:
        with self._printed.open("wb") as output:
            try:
                return subprocess.Popen(
                    command,
                    cwd=folder,
                    env=os.environ | {"no_grpc_proxy": "localhost,127.0.0.1"},  # or it would dial through a proxy
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                cure = "make it executable (chmod +x)" if isinstance(error, PermissionError) else "build it for this OS"
                raise PlayerError(f"{command[0]} cannot be run ({error.strerror}); {cure}") from None

    def exit(self, patience: float = 0) -> str | None:
        with suppress(subprocess.TimeoutExpired):
            code = self._player.wait(patience)
            return f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
        return None

    def failure(self, cause: str) -> PlayerError:
        keeper.end(self._player.pid)
        lines = [line for file in (self._printed, self._log) for line in last_lines(file, _LOG_LINES)]
        log = (
            "\n".join(["The player's log ends:", *(f"  {line}" for line in lines)])
            if lines
            else "The player's log is empty."
        )
        return PlayerError(f"{log}\nThe Unity player {cause}")

    def close(self) -> None:
        self._resources.close()

    def _drop_empty_output(self) -> None:
        with suppress(OSError):
            if not self._printed.stat().st_size:
                self._printed.unlink()

"""Run as a script, this ends a player once the process that launched it has gone, however it went.

A process that is killed cannot tidy up, but the system closes its pipes. The keeper waits for that on its stdin.
"""

import os
import signal
import sys
from contextlib import suppress


def end(player: int) -> None:
    """Kill a player and whatever it started."""
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):
            for process in [psutil.Process(player), *psutil.Process(player).children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
                    process.wait(5)  # until then it holds its log, which the next launch replaces
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(player, signal.SIGKILL)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Windows, Ctrl-C reaches every process of the console
    if pid := sys.stdin.read():
        end(int(pid))

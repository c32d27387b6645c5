"""What ends a process and all that it started, when the tether is cut or its holder dies, however that dies."""

import ctypes
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

if sys.platform == "win32":
    from _winapi import PROCESS_ALL_ACCESS, CloseHandle, OpenProcess
    from ctypes.wintypes import HANDLE

    class Tether:
        """A job object, which kills its processes when its last handle closes."""

        def __init__(self) -> None:
            self.arguments: list[str] = []
            self.options: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}  # deaf to Ctrl-C
            self._job = ctypes.windll.kernel32.CreateJobObjectW(None, None)
            # Class 9 is JOBOBJECT_EXTENDED_LIMIT_INFORMATION: 36 words, of which the fifth holds the flags.
            limits = (ctypes.c_uint32 * 36)(0, 0, 0, 0, 0x2000)  # JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            if not ctypes.windll.kernel32.SetInformationJobObject(HANDLE(self._job), 9, limits, ctypes.sizeof(limits)):
                raise ctypes.WinError()

        def attach(self, pid: int) -> None:
            process = OpenProcess(PROCESS_ALL_ACCESS, False, pid)
            ctypes.windll.kernel32.AssignProcessToJobObject(HANDLE(self._job), HANDLE(process))
            CloseHandle(process)

        def cut(self) -> None:
            CloseHandle(self._job)

else:

    class Tether:
        """A pipe. The server has a keeper wait on it for its own process group, and another for the call's."""

        def __init__(self) -> None:
            self._theirs, self._ours = os.pipe()
            self.arguments = [str(self._theirs)]
            self.options: dict[str, Any] = {"pass_fds": [self._theirs], "start_new_session": True}

        def attach(self, pid: int) -> None:
            """The server has seen to it."""

        def cut(self) -> None:
            with suppress(OSError):
                os.write(self._ours, b"\n\n")  # closing is not enough if this process has forked
            os.close(self._ours)
            os.close(self._theirs)

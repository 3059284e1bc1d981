"""Starting work in a process that outlives a closed tab, and even the server."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO

LOW_PRIORITY = 10


def spawn(
    module: str,
    *arguments: str,
    background: bool = False,
    log: IO[bytes] | None = None,
    listens: bool = False,
    environment: Mapping[str, str] | None = None,
) -> subprocess.Popen[bytes]:
    windows_flags = ["CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP"]
    if background:
        windows_flags.append("BELOW_NORMAL_PRIORITY_CLASS")
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],  # -P: import nothing from the current folder
        stdin=subprocess.PIPE if listens else subprocess.DEVNULL,
        stdout=log or subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        env={**os.environ, **(environment or {})},
        start_new_session=True,
        creationflags=sum(getattr(subprocess, flag, 0) for flag in windows_flags),
    )
    if background and hasattr(os, "setpriority"):
        with suppress(OSError):  # this process may have a lower priority already
            os.setpriority(os.PRIO_PROCESS, process.pid, LOW_PRIORITY)
    return process


def reap(process: subprocess.Popen[bytes], then: Callable[[], object] = lambda: None) -> None:
    threading.Thread(target=lambda: (process.wait(), then()), daemon=True).start()


class Standby:
    """At most one process that has done its slow imports, and waits to be told its argument.

    It exits when its input closes, so it does not outlive this process unless it has been given work.
    """

    def __init__(self, module: str) -> None:
        self._module = module
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._hints: set[str] = set()

    def prepare(self, hint: str | None = None) -> None:
        """A `hint` of what is coming reaches the process once, as a line before its argument."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._process = spawn(self._module, listens=True)
                self._hints = set()
            if hint and hint not in self._hints and self._process.stdin:
                self._hints.add(hint)
                with suppress(OSError):  # it has been ended meanwhile
                    os.write(self._process.stdin.fileno(), f"{hint}\n".encode())

    def take(self, argument: str) -> subprocess.Popen[bytes] | None:
        with self._lock:
            process = self._process
            self._process = None
        if process is None or process.stdin is None:
            return None
        try:
            with process.stdin:
                process.stdin.write(os.fsencode(argument))
        except OSError:  # it has been ended meanwhile
            reap(process)
            return None
        return process

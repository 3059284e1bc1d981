"""Starting work in a process that outlives a closed tab, and even the server."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO

LOW_PRIORITY = 10


def spawn(
    module: str,
    *arguments: str,
    background: bool = False,
    log: IO[bytes] | None = None,
    on_exit: Callable[[], object] = lambda: None,
) -> None:
    windows_flags = ["CREATE_NO_WINDOW", "CREATE_NEW_PROCESS_GROUP"]
    windows_flags += ["BELOW_NORMAL_PRIORITY_CLASS"] if background else []
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],  # -P: import nothing from the current folder
        stdin=subprocess.DEVNULL,
        stdout=log or subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=sum(getattr(subprocess, flag, 0) for flag in windows_flags),
    )
    if background and hasattr(os, "setpriority"):
        with suppress(OSError):  # this process may have a lower priority already
            os.setpriority(os.PRIO_PROCESS, process.pid, LOW_PRIORITY)

    def reap() -> None:
        process.wait()
        on_exit()

    threading.Thread(target=reap, daemon=True).start()

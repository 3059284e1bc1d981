"""Where shipped files live, and writing files so that a crash never leaves half of one."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
_PACKAGE = Path(__file__).parent
# `app` and `assets` sit beside the package in a checkout and inside it in a wheel.
BUNDLE = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parent
ASSETS = BUNDLE / "assets"


def patiently(action: Callable[[], T]) -> T:
    """Windows will neither replace a file that is being read nor open one that is being replaced."""
    for _ in range(20):
        with suppress(PermissionError):
            return action()
        time.sleep(0.02)
    return action()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch file, private to its owner, that takes `path`'s place once the block succeeds."""
    path = Path(path)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".partial")
    os.close(handle)
    scratch = Path(name)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        patiently(lambda: scratch.replace(path))
    finally:
        scratch.unlink(missing_ok=True)

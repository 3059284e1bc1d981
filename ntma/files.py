"""Where shipped files live, and writing files and folders so that a crash never leaves half of one."""

import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from ntma.errors import InputError

T = TypeVar("T")
_PACKAGE = Path(__file__).parent
# `app` and `assets` sit beside the package in a checkout and inside it in a wheel.
BUNDLE = _PACKAGE / "_bundle" if (_PACKAGE / "_bundle").is_dir() else _PACKAGE.parent
ASSETS = BUNDLE / "assets"

SCRATCH = ".ntma-*.partial"
PATIENCE = 8.0  # seconds; about as long as a virus scanner holds a new file


def check_output(path: str | Path, *, suffixes: Collection[str] = (), overwrite: bool = True) -> Path:
    """Refuse a file that cannot be written, before the work that fills it."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(
            f"The name {path.name} does not say what to write. End it in: {', '.join(suffixes)}."
        )
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Create it, or choose another place.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or add --overwrite to replace it.")
    return path


def patiently(action: Callable[[], T], seconds: float | None = None) -> T:
    """Windows will neither rename what is being read or scanned, nor open a file that is being replaced."""
    deadline = time.monotonic() + (PATIENCE if seconds is None else seconds)
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.02)
    return action()


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """An unused path, removed afterwards. Its lock tells `discard_abandoned` that its writer is alive.

    `tempfile` would retry for hours in an unwritable folder on Windows (cpython 66305).
    """
    discard_abandoned(folder)
    scratch = folder / SCRATCH.replace("*", secrets.token_hex(4))
    lock = _lock_of(scratch)
    Path(lock.lock_file).touch(0o600, exist_ok=False)  # fails here, and at once, if nothing can be written
    try:
        with lock:
            try:
                yield scratch
            finally:
                _remove(scratch)
    finally:
        _remove(Path(lock.lock_file))


def discard_abandoned(folder: Path, pattern: str = SCRATCH) -> None:
    """Remove what killed writers left in a folder: it may hold copies of documents."""
    for scratch in folder.glob(pattern):
        lock = _lock_of(scratch)
        with suppress(OSError):  # held, or someone else's
            with lock.acquire(blocking=False):
                _remove(scratch)
            _remove(Path(lock.lock_file))


def _lock_of(scratch: Path) -> FileLock:
    return FileLock(scratch.with_suffix(".lock"), mode=0o600)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch file, private to its owner, that takes `path`'s place once the block succeeds."""
    with scratch_in(Path(path).parent) as scratch:
        scratch.touch(0o600, exist_ok=False)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        patiently(lambda: scratch.replace(path))


@contextmanager
def creating(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, private to its owner, that becomes the new `folder` once the block succeeds."""
    with scratch_in(folder.parent) as scratch:
        scratch.mkdir(0o700)
        yield scratch
        move_folder(scratch, folder)


def move_folder(source: Path, target: Path) -> None:
    """Finished work is copied if it cannot be renamed: a scanner that forbids that still allows reading."""
    try:
        patiently(lambda: source.rename(target))
    except PermissionError:
        shutil.copytree(source, target)


def json_default(value: Any) -> Any:
    """Options and cells are saved as the user passed them: a set, an array, a path or a device, say."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Set):
        return sorted(value, key=str)
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) and not isinstance(value, bytes) else str(value)


def to_json(value: Any) -> str:
    return json.dumps(value, default=json_default)


def write_json(path: Path, value: Any) -> None:
    text = to_json(value)
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(patiently(path.read_bytes, 1))

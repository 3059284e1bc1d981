"""What a coder has said so far in a run, so that a run which is stopped does not pay for it again."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

from filelock import FileLock, Timeout

from ntma.coders.language_model import Code
from ntma.errors import InputError

Said = dict[str, Code | None]  # by the wording of each topic that was offered; None if it is not raised


class Journal:
    """A line a text, which is known by its digest."""

    def __init__(self, path: Path, coder: str) -> None:
        self._path = path
        self._coder = coder
        self._writing = Lock()

    def read(self) -> dict[int, Said]:
        said: dict[int, Said] = {}
        for line in self._lines():
            with suppress(ValueError):  # the last line of a run that was killed
                coder, digest, codes = json.loads(line)
                if coder == self._coder:
                    said.setdefault(digest, {}).update(codes)
        return said

    def add(self, said: dict[int, Said]) -> None:
        lines = "".join("\n" + json.dumps([self._coder, digest, codes]) for digest, codes in said.items())
        with self._writing:
            self._path.touch(0o600)
            with self._path.open("a", encoding="utf-8") as file:
                file.write(lines)

    @contextmanager
    def run(self) -> Iterator[None]:
        """One at a time. When it succeeds, its lines go, and those of another coder's stopped run stay."""
        lock = FileLock(self._path.with_name(".journal.lock"), timeout=0, mode=0o600)
        try:
            lock.acquire()
        except Timeout:
            raise InputError("A coder is reading this study already. Wait for it, or cancel it.") from None
        try:
            yield
            own = json.dumps([self._coder]).removesuffix("]")
            if others := [line for line in self._lines() if not line.startswith(own)]:
                self._path.write_text("\n".join(others), encoding="utf-8")
            else:
                self._path.unlink(missing_ok=True)
        finally:
            lock.release()

    def _lines(self) -> list[str]:
        if not self._path.exists():
            return []
        return list(filter(None, self._path.read_text(encoding="utf-8", errors="replace").splitlines()))

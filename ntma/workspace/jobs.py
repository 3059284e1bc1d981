"""A background job is a folder: what was asked, how far it has got, and a lock that its process holds."""

import os
import secrets
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ntma.errors import InputError
from ntma.files import discard_abandoned, read_json
from ntma.model import hub
from ntma.workspace.spawning import Standby, reap, spawn

REQUEST = "request.json"
STATUS = "status.json"
CANCEL = "cancel"
INPUT = "input"
LOG = "log.txt"
RESULT = "result.json"
MAKING_KINDS = ("train", "apply_model", "retrain")
STUDY_KINDS = ("map", "cross_validation", "stability", "sweep", "encoder", "language_model")
# Jobs of one queue run one at a time. Work that nobody asked for never holds up training, or a map.
MAIN_QUEUE = "main"
OTHER_QUEUES = {
    "map": "maps",
    "cross_validation": "checks",
    "stability": "checks",
    "language_model": "reading",
}
START_UP_SECONDS = 60
NEARLY_FULL = 10_000_000
WORKER = "ntma.workspace.worker"
STANDBY = Standby(WORKER)
EXPECT_ENCODER = "expect an encoder"

DISK_FULL = "The disk is full. Free some space, then try again."
STOPPED = (
    "The job's process was stopped: the computer shut down or ran out of memory, or someone ended it. "
    "Nothing else was lost. Try again."
)


@dataclass(frozen=True)
class JobStatus:
    state: str = "queued"  # then "running", and at last "done", "failed" or "cancelled"
    stage: str = "Starting"
    fraction: float = 0.0
    seconds: float = 0.0
    seconds_left: float | None = None
    losses: list[tuple[float, float]] = field(default_factory=list)
    first_look: dict[str, Any] | None = None  # the fields of a `FirstLook`
    error: str | None = None
    device: str = ""  # once a job that makes a study knows it
    pid: int | None = None
    downloading: bool = False  # meanwhile, later jobs may pass it

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name
        request = _read(folder / REQUEST)
        if not request:
            raise InputError("There is no such job in this workspace. It may have been dismissed.")
        self.kind: str = request["kind"]
        self.title: str = request["title"]
        self.study_id: str = request["study_id"]
        self.options: dict[str, Any] = dict(request["options"])
        self.source: str | None = self.options.pop("source", None)  # the study that it retrains
        self.draft: str | None = request.get("draft")
        self.makes_study = self.kind in MAKING_KINDS
        self.queue = OTHER_QUEUES.get(self.kind, MAIN_QUEUE)
        self.study_folder = folder.parent.parent / "studies" / self.study_id

    @staticmethod
    def new_id() -> str:
        return f"{time.time_ns()}-{secrets.token_hex(3)}"  # sorts in the order of asking

    def lock(self, timeout: float = -1) -> FileLock:
        """Held for as long as the job's process lives. The system frees it; a process id could be reused."""
        return FileLock(self.folder / "alive.lock", timeout=timeout, mode=0o600)

    def launch(self, environment: Mapping[str, str] | None = None) -> None:
        """`environment` reaches the process without touching the disk, as a key must."""
        process = STANDBY.take(str(self.folder)) if self.queue == MAIN_QUEUE and not environment else None
        if process is None:
            with (self.folder / LOG).open("wb") as log:
                process = spawn(
                    WORKER,
                    str(self.folder),
                    background=self.queue == "checks",
                    log=log,
                    environment=environment,
                )
        reap(process, self._exited)

    def status(self) -> JobStatus:
        if not (self.folder / REQUEST).exists():
            return JobStatus("cancelled")
        status = self._recorded()
        orphaned = False
        if status.active:
            with suppress(Timeout, FileNotFoundError), self.lock(timeout=0):
                status = self._recorded()  # it may have finished since the first look
                waited = time.time() - (self.folder / REQUEST).stat().st_mtime
                orphaned = status.active and ((self.folder / STATUS).exists() or waited > START_UP_SECONDS)
        if status.state != "done" and (self.folder / CANCEL).exists():
            return replace(status, state="cancelled", seconds_left=None)
        if orphaned:
            cause = DISK_FULL if shutil.disk_usage(self.folder).free < NEARLY_FULL else STOPPED
            return replace(status, state="failed", error=cause, seconds_left=None)
        return status

    def result(self) -> dict[str, Any]:
        """What a job that changes nothing has proposed, once it is done."""
        return _read(self.folder / RESULT)

    def wait(self, timeout: float | None = None) -> JobStatus:
        started = time.monotonic()
        while (status := self.status()).active and (timeout is None or time.monotonic() - started < timeout):
            time.sleep(0.1)
        return status

    def cancel(self) -> None:
        if self.status().active:
            (self.folder / CANCEL).touch()

    def retry(self) -> None:
        with FileLock(self.folder.parent / "retry.lock", mode=0o600):  # two tabs start it once
            if self.status().state not in ("failed", "cancelled") or not (self.folder / REQUEST).exists():
                raise InputError("Only a job that failed or was cancelled can be tried again.")
            with self.lock():
                (self.folder / REQUEST).touch()
                for name in (STATUS, CANCEL):
                    (self.folder / name).unlink(missing_ok=True)
        self.launch()

    def dismiss(self) -> None:
        """Stop the job if need be, and forget it along with its copy of the corpus."""
        self.cancel()
        if self.folder.exists():
            with self.lock():
                (self.folder / REQUEST).unlink(missing_ok=True)
            shutil.rmtree(self.folder, ignore_errors=True)
            discard_abandoned(self.study_folder.parent)

    def _recorded(self) -> JobStatus:
        return JobStatus(**_read(self.folder / STATUS))

    def _exited(self) -> None:
        discard_abandoned(self.study_folder.parent)
        hub.discard_unfinished()
        # A process that died before its first report need not be waited for.
        if (self.folder / REQUEST).exists() and not (self.folder / STATUS).exists():
            with suppress(OSError):
                os.utime(self.folder / REQUEST, (0, 0))


def _read(path: Path) -> dict[str, Any]:
    """Empty if the file is not there yet, or another tab has just dismissed the job."""
    try:
        return read_json(path)
    except (FileNotFoundError, ValueError):
        return {}

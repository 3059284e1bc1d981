"""A background job is a folder: what was asked, how far it has got, and a lock that its process holds."""

import os
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ntma.errors import InputError
from ntma.files import discard_abandoned, read_json
from ntma.study.store import reading
from ntma.workspace.spawning import Standby, reap, spawn

REQUEST, STATUS, CANCEL, INPUT, LOG = "request.json", "status.json", "cancel", "input", "log.txt"
MAKING_KINDS = ("train", "apply_model", "retrain")
FOLLOW_UP_KINDS = ("map", "cross_validation")  # they queue apart, so that they never hold up training
STUDY_KINDS = (*FOLLOW_UP_KINDS, "stability", "sweep")
START_UP_SECONDS = 60
NEARLY_FULL = 10_000_000
WORKER = "ntma.workspace.worker"
STANDBY = Standby(WORKER)

DISK_FULL = "The disk is full. Free some space, then try again."
STOPPED = (
    "The job's process was stopped: the computer shut down or ran out of memory, or someone ended it. "
    "Nothing else was lost. Try again."
)


@dataclass(frozen=True)
class JobStatus:
    state: str = "queued"  # then "running", and at last "done", "failed" or "cancelled"
    stage: str = "Waiting to start"
    fraction: float = 0.0
    seconds: float = 0.0
    seconds_left: float | None = None
    losses: list[tuple[float, float]] = field(default_factory=list)
    error: str | None = None
    device: str = ""  # once a job that makes a study knows it
    pid: int | None = None

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


class Job:
    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name
        with reading(folder / REQUEST):
            self.request: dict[str, Any] = read_json(folder / REQUEST)
        self.kind: str = self.request["kind"]
        self.title: str = self.request["title"]
        self.study_id: str = self.request["study_id"]
        self.makes_study = self.kind in MAKING_KINDS
        self.study_folder = folder.parent.parent / "studies" / self.study_id

    @staticmethod
    def new_id() -> str:
        return f"{time.time_ns()}-{secrets.token_hex(3)}"  # sorts in the order of asking

    @property
    def lane(self) -> str:
        """Jobs of one lane run one at a time."""
        return "follow-up" if self.kind in FOLLOW_UP_KINDS else "main"

    def lock(self, timeout: float = -1) -> FileLock:
        """Held for as long as the job's process lives. The system frees it; a process id could be reused."""
        return FileLock(self.folder / "alive.lock", timeout=timeout, mode=0o600)

    def launch(self) -> None:
        process = STANDBY.take(str(self.folder)) if self.makes_study else None
        if process is None:
            with (self.folder / LOG).open("wb") as log:
                process = spawn(WORKER, str(self.folder), background=self.kind in FOLLOW_UP_KINDS, log=log)
        reap(process, self._exited)

    def status(self) -> JobStatus:
        if not (self.folder / REQUEST).exists():
            return JobStatus("cancelled")
        status, orphaned = self._recorded(), False
        if status.active:
            with suppress(Timeout), self.lock(timeout=0):
                status = self._recorded()  # it may have finished since the first look
                waited = time.time() - (self.folder / REQUEST).stat().st_mtime
                orphaned = status.active and ((self.folder / STATUS).exists() or waited > START_UP_SECONDS)
        if status.state != "done" and (self.folder / CANCEL).exists():
            return replace(status, state="cancelled", seconds_left=None)
        if orphaned:
            cause = DISK_FULL if shutil.disk_usage(self.folder).free < NEARLY_FULL else STOPPED
            return replace(status, state="failed", error=cause, seconds_left=None)
        return status

    def wait(self, timeout: float | None = None) -> JobStatus:
        started = time.monotonic()
        while (status := self.status()).active and (timeout is None or time.monotonic() - started < timeout):
            time.sleep(0.1)
        return status

    def cancel(self) -> None:
        if self.status().active:
            (self.folder / CANCEL).touch()

    def retry(self) -> None:
        if self.status().state not in ("failed", "cancelled"):
            raise InputError("Only a job that failed or was cancelled can be tried again.")
        with self.lock():
            self._discard_unfinished()
            (self.folder / REQUEST).touch()
            for name in (STATUS, CANCEL):
                (self.folder / name).unlink(missing_ok=True)
        self.launch()

    def dismiss(self) -> None:
        """Stop the job if need be, and forget it along with its copy of the corpus."""
        self.cancel()
        if self.folder.exists():
            with self.lock():
                self._discard_unfinished()
                (self.folder / REQUEST).unlink(missing_ok=True)
            shutil.rmtree(self.folder, ignore_errors=True)

    def _recorded(self) -> JobStatus:
        path = self.folder / STATUS
        with reading(path):
            return JobStatus(**read_json(path)) if path.exists() else JobStatus()

    def _discard_unfinished(self) -> None:
        if self.makes_study:
            discard_abandoned(self.study_folder.parent)

    def _exited(self) -> None:
        """A process that died before its first report need not be waited for."""
        if (self.folder / REQUEST).exists() and not (self.folder / STATUS).exists():
            with suppress(OSError):
                os.utime(self.folder / REQUEST, (0, 0))

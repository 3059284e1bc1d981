"""The app's folder of studies and jobs. Callers name them by id, never by path."""

import os
import re
import secrets
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from filelock import FileLock

from ntma.analysis import projection
from ntma.corpus import Corpus
from ntma.errors import InputError
from ntma.files import creating, replacing, write_json
from ntma.study import Study
from ntma.study.store import MODEL
from ntma.workspace import archive
from ntma.workspace.jobs import INPUT, REQUEST, STANDBY, STUDY_KINDS, Job
from ntma.workspace.spawning import reap, spawn

ID = re.compile(r"\w[\w. -]{0,99}")


@dataclass(frozen=True)
class StudyInfo:
    id: str
    title: str
    created: str = ""
    rows: int = 0
    n_topics: int = 0
    task: str | None = None
    problem: str | None = None


class Workspace:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = Path(folder or os.environ.get("NTMA_WORKSPACE") or "~/.ntma").expanduser().resolve()
        self._studies, self._jobs = self.folder / "studies", self.folder / "jobs"
        for private in (self.folder, self._studies, self._jobs):
            private.mkdir(mode=0o700, parents=True, exist_ok=True)

    def studies(self) -> list[StudyInfo]:
        found = [self._info(path.name) for path in self._studies.iterdir() if _is_member(path)]
        return sorted(found, key=lambda info: info.created, reverse=True)

    def open(self, study_id: str) -> Study:
        return Study.open(_member(self._studies, study_id, "study"))

    def rename(self, study_id: str, title: str) -> None:
        self.open(study_id).set_title(title)

    def delete(self, study_id: str) -> None:
        folder = _member(self._studies, study_id, "study")
        for job in self.jobs(study_id):
            job.dismiss()
        # Out of the list in one step, so that an interrupted delete leaves no half study to open.
        folder.rename(self._studies / f".{study_id}.deleted")
        for deleted in self._studies.glob(".*.deleted"):
            shutil.rmtree(deleted, ignore_errors=True)

    def pack(self, study_id: str, destination: str | Path | IO[bytes]) -> None:
        archive.pack(self.open(study_id).folder, destination)

    def unpack(self, source: bytes | str | Path | IO[bytes]) -> str:
        study_id = _new_study_id()
        archive.unpack(source, self._studies / study_id)
        return study_id

    def prepare(self) -> None:
        """Load torch in a spare process now, so that the next training starts seconds sooner."""
        STANDBY.prepare()

    def train(self, corpus: Corpus, *, title: str | None = None, **options: Any) -> Job:
        return self._submit("train", title or corpus.name, _new_study_id(), options, corpus)

    def apply_model(
        self, model: bytes | str | Path, corpus: Corpus, *, unseen: bool = False, title: str | None = None
    ) -> Job:
        data = model if isinstance(model, bytes) else Path(model).read_bytes()
        return self._submit(
            "apply_model", title or corpus.name, _new_study_id(), {"unseen": unseen}, corpus, data
        )

    def retrain(self, study_id: str, *, title: str | None = None, **changes: Any) -> Job:
        title = title or f"{self.open(study_id).title.removesuffix(' (retrained)')} (retrained)"
        return self._submit("retrain", title, _new_study_id(), changes | {"source": study_id})

    def start(self, kind: str, study_id: str) -> Job:
        """Start work on a study, unless the same work is already under way."""
        if kind not in STUDY_KINDS:
            raise InputError(f"There is no job called {kind!r}. Choose one of: {', '.join(STUDY_KINDS)}.")
        with FileLock(self._jobs / "start.lock", mode=0o600):
            for job in self.jobs(study_id, kind):
                if job.status().active:
                    return job
                job.dismiss()
            return self._submit(kind, self.open(study_id).title, study_id, {})

    def jobs(self, study_id: str | None = None, kind: str | None = None) -> list[Job]:
        found = []
        for folder in sorted(filter(_is_member, self._jobs.iterdir()), reverse=True):
            with suppress(InputError):  # another tab has just dismissed it
                found.append(Job(folder))
        return [job for job in found if study_id in (None, job.study_id) and kind in (None, job.kind)]

    def job(self, job_id: str) -> Job:
        return Job(_member(self._jobs, job_id, "job"))

    def _info(self, study_id: str) -> StudyInfo:
        try:
            study = self.open(study_id)
            rows = sum(study.row_counts.values())
            return StudyInfo(study_id, study.title, study.created, rows, study.n_topics, study.task)
        except InputError as error:
            return StudyInfo(study_id, study_id, problem=str(error))

    def _submit(
        self,
        kind: str,
        title: str,
        study_id: str,
        options: dict[str, Any],
        corpus: Corpus | None = None,
        model: bytes | None = None,
    ) -> Job:
        folder = self._jobs / Job.new_id()
        with creating(folder) as scratch:
            if corpus is not None:
                corpus.save(scratch / INPUT)
            if model is not None:
                with replacing(scratch / INPUT / MODEL) as path:
                    path.write_bytes(model)
            write_json(
                scratch / REQUEST, {"kind": kind, "title": title, "study_id": study_id, "options": options}
            )
        job = Job(folder)
        job.launch()
        return job


def warm_up_map() -> None:
    """Compile UMAP in the background. The result is cached on disk, so the first real map is quick."""
    reap(spawn(projection.__name__, background=True))


def _new_study_id() -> str:
    return secrets.token_hex(5)


def _is_member(path: Path) -> bool:
    return bool(ID.fullmatch(path.name)) and path.is_dir() and not path.is_symlink()


def _member(parent: Path, name: str, noun: str) -> Path:
    if not ID.fullmatch(name) or not _is_member(parent / name):
        raise InputError(f"There is no such {noun} in this workspace. It may have been deleted.")
    return parent / name

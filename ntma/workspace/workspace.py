"""The app's folder of studies, jobs and drafts. Callers name them by id, never by path."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from filelock import FileLock

from ntma.analysis import projection
from ntma.corpus import Corpus
from ntma.errors import InputError
from ntma.files import SCRATCH, creating, discard_abandoned, patiently, replacing, write_json
from ntma.study import Study
from ntma.study.store import ENCODERS, MODEL
from ntma.workspace import archive, demo
from ntma.workspace.drafts import GONE, Draft, read_choices
from ntma.workspace.jobs import EXPECT_ENCODER, INPUT, REQUEST, STANDBY, STUDY_KINDS, Job
from ntma.workspace.spawning import reap, spawn

ID = re.compile(r"\w[\w. -]{0,99}")
DEMO_ID = "demo"
DRAFT_SECONDS = 24 * 3600  # a draft holds documents, so one that is left alone does not stay
ColumnMatch = Mapping[str, str | None]  # as `Study.add_wave` takes it


@dataclass(frozen=True)
class StudyInfo:
    id: str
    title: str
    created: str = ""
    rows: int = 0
    n_topics: int = 0  # after merges and hides
    task: str | None = None
    problem: str | None = None
    text_column: str = ""
    label_column: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    by_words_only: str | None = None  # why the encoder that it wanted could not be had


class Workspace:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = Path(folder or os.environ.get("NTMA_WORKSPACE") or "~/.ntma").expanduser().resolve()
        self._studies = self.folder / "studies"
        self._jobs = self.folder / "jobs"
        self._drafts = self.folder / "drafts"
        for private in (self.folder, self._studies, self._studies / ENCODERS, self._jobs, self._drafts):
            private.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._discard_leftovers()

    # Studies

    def studies(self) -> list[StudyInfo]:
        found = [self._info(path.name) for path in _members(self._studies)]
        return sorted(found, key=lambda info: info.created, reverse=True)

    def open(self, study_id: str, *, download: bool = True) -> Study:
        return Study.open(_member(self._studies, study_id, "study"), download=download)

    def rename(self, study_id: str, title: str) -> None:
        self.open(study_id).set_title(title)

    def delete(self, study_id: str) -> None:
        """Along with every copy of its documents that a job or a draft holds."""
        folder = _member(self._studies, study_id, "study")
        retrains = [job for job in self.jobs() if job.source == study_id]
        if any(job.status().active for job in retrains):
            raise InputError("This study is being retrained. Wait for that to end, or cancel it.")
        for job in [*self.jobs(study_id), *retrains]:
            job.dismiss()
        for draft_id, choices in self.drafts().items():
            if choices["source"] == study_id:
                self.discard_draft(draft_id)
        _remove(folder)
        self._discard_leftovers()
        self._discard_unused_encoders()

    def pack(self, study_id: str, destination: str | Path | IO[bytes]) -> None:
        archive.pack(self.open(study_id), destination)

    def unpack(self, source: bytes | str | Path | IO[bytes]) -> str:
        study_id = _new_study_id()
        archive.unpack(source, self._studies / study_id)
        return study_id

    def open_demo(self) -> str:
        """The id of the demo, which is unpacked the first time. It needs no training and no connection."""
        with self._starting():
            if not (self._studies / DEMO_ID).exists():
                archive.unpack(demo.FILE, self._studies / DEMO_ID)
        return DEMO_ID

    # Jobs

    def prepare(self, *, encoder: bool = False) -> None:
        """Load torch in a spare process now, so that the next training starts seconds sooner.

        `encoder=True` loads transformers too, which would only delay a training by words.
        """
        STANDBY.prepare(EXPECT_ENCODER if encoder else None)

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

    def add_wave(
        self, study_id: str, corpus: Corpus, *, name: str | None = None, columns: ColumnMatch | None = None
    ) -> Job:
        return self.add_waves({study_id: corpus}, name=name, columns=columns)[0]

    def add_waves(
        self,
        waves: Mapping[str, Corpus],
        *,
        name: str | None = None,
        columns: ColumnMatch | None = None,
        draft_id: str | None = None,
    ) -> list[Job]:
        """A corpus for each linked question, by study. What must fail for any is refused now, for all."""
        studies = {study_id: self.open(study_id) for study_id in waves}
        for study_id, corpus in waves.items():
            studies[study_id].check_wave(corpus, name, columns=columns)
        options = {"name": name, "columns": columns}
        with self._starting():
            if draft_id and draft_id not in self.drafts():  # another tab was quicker
                raise InputError(GONE)
            jobs = [
                self._submit("wave", studies[study_id].title, study_id, options, corpus, draft_id=draft_id)
                for study_id, corpus in waves.items()
            ]
            if draft_id:
                self.discard_draft(draft_id)
        return jobs

    def start(
        self,
        kind: str,
        study_id: str,
        options: dict[str, Any] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Job:
        """Start work on a study, unless the same work is already under way.

        `options` are saved with the job. `environment` reaches only its process, so it can hold a key.
        """
        if kind not in STUDY_KINDS:
            raise InputError(f"There is no job called {kind!r}. Choose one of: {', '.join(STUDY_KINDS)}.")
        with self._starting():
            for job in self.jobs(study_id, kind):
                if job.status().active:
                    return job
                job.dismiss()
            return self._submit(
                kind, self.open(study_id).title, study_id, options or {}, environment=environment
            )

    def jobs(self, study_id: str | None = None, kind: str | None = None) -> list[Job]:
        """Latest first."""
        found = []
        for folder in sorted(_members(self._jobs), reverse=True):
            with suppress(InputError):  # another tab has just dismissed it
                found.append(Job(folder))
        return [job for job in found if study_id in (None, job.study_id) and kind in (None, job.kind)]

    def job(self, job_id: str) -> Job:
        return Job(_member(self._jobs, job_id, "job"))

    # Drafts

    def keep_draft(self, draft: Draft) -> str:
        draft.keep_in(self._drafts)
        return draft.id

    def draft(self, draft_id: str) -> Draft:
        return Draft.load(_member(self._drafts, draft_id, "set-up"))

    def drafts(self) -> dict[str, dict[str, Any]]:
        """The choices of each, by id."""
        found = {}
        for folder in sorted(_members(self._drafts)):
            with suppress(InputError, FileNotFoundError):
                if time.time() - folder.stat().st_mtime > DRAFT_SECONDS:
                    _remove(folder)
                else:
                    found[folder.name] = read_choices(folder)
        return found

    def discard_draft(self, draft_id: str) -> None:
        with suppress(InputError):
            _remove(_member(self._drafts, draft_id, "set-up"))

    def submit(self, draft: Draft) -> list[Job]:
        """Start a kept draft's jobs, once: they take its place. Settings that must fail are refused now."""
        planned = draft.studies()
        if draft.model is None:
            for corpus, options in planned:
                Study.check(corpus, **options)
        with self._starting():
            if draft.id in self.drafts():
                kind = "train" if draft.model is None else "apply_model"
                for corpus, options in planned:
                    title = options.pop("title")
                    self._submit(kind, title, _new_study_id(), options, corpus, draft.model, draft.id)
                self.discard_draft(draft.id)
                self._dismiss_replaced(draft)
        if not (jobs := self.jobs_of_draft(draft.id)):
            raise InputError(GONE)
        return jobs

    def _dismiss_replaced(self, draft: Draft) -> None:
        with suppress(InputError):  # it replaces no job, or one that has been dismissed
            for job in self._stopped_with(self.job(draft.replaces or "")):
                job.dismiss()

    def jobs_of_draft(self, draft_id: str) -> list[Job]:
        return [job for job in reversed(self.jobs()) if job.draft == draft_id]

    def together(self, job: Job) -> list[Job]:
        """The unfinished jobs of one upload's questions, which are cancelled and tried again as one."""
        linked = self.jobs_of_draft(job.draft) if job.draft else [job]
        return [each for each in linked if each.status().state != "done"]

    def _stopped_with(self, job: Job) -> list[Job]:
        return [each for each in self.together(job) if not each.status().active]

    def redraft(self, job: Job) -> str:
        """Keep a draft with the corpus and settings of a job that made no study, and return its id."""
        stopped = self._stopped_with(job) or [job]
        planned = [
            (Corpus.load(each.folder / INPUT), each.options | {"title": each.title}) for each in stopped
        ]
        draft = Draft.of_studies(planned)
        if job.kind == "apply_model":
            draft.model = (job.folder / INPUT / MODEL).read_bytes()
        draft.replaces = job.id
        return self.keep_draft(draft)

    def draft_from(self, study_id: str) -> str:
        """Keep a draft with a study's documents and settings, to train with other columns."""
        study = self.open(study_id)
        options = {name: value for name, value in study.options.items() if name != "link"}
        return self.keep_draft(Draft(study.corpus, options=options, source=study_id))

    def _info(self, study_id: str) -> StudyInfo:
        try:
            study = self.open(study_id)
            return StudyInfo(
                study_id,
                study.title,
                study.created,
                sum(study.row_counts.values()),
                len(study.topic_ids),
                study.task,
                text_column=study.text_column,
                label_column=study.label_column,
                options=study.options,
                by_words_only=study.by_words_only,
            )
        except InputError as error:
            return StudyInfo(study_id, study_id, problem=str(error))

    def _starting(self) -> FileLock:
        return FileLock(self._jobs / "start.lock", mode=0o600)

    def _submit(
        self,
        kind: str,
        title: str,
        study_id: str,
        options: dict[str, Any],
        corpus: Corpus | None = None,
        model: bytes | None = None,
        draft_id: str | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Job:
        folder = self._jobs / Job.new_id()
        with creating(folder) as scratch:
            if corpus is not None:
                corpus.save(scratch / INPUT)
            if model is not None:
                with replacing(scratch / INPUT / MODEL) as path:
                    path.write_bytes(model)
            request = {"kind": kind, "title": title, "study_id": study_id, "options": options}
            write_json(scratch / REQUEST, request | {"draft": draft_id})
        job = Job(folder)
        job.launch(environment)
        return job

    def _discard_leftovers(self) -> None:
        """What a killed write, delete or dismissal left behind may hold documents."""
        for parent in (self._studies, self._jobs, self._drafts):
            discard_abandoned(parent, ".*.partial")
            discard_abandoned(parent, ".*.deleted")
        for folder in _members(self._jobs):
            if not (folder / REQUEST).exists():
                shutil.rmtree(folder, ignore_errors=True)
        self.drafts()

    def _discard_unused_encoders(self) -> None:
        """Not while a study is being written or cannot be read: it may need any of them."""
        with suppress(InputError, OSError):
            if not any(self._studies.glob(SCRATCH)):
                kept = set((self._studies / ENCODERS).glob("*.safetensors"))
                for unused in kept - {Study.open(folder).encoder_file for folder in _members(self._studies)}:
                    unused.unlink()


def warm_up_map() -> None:
    """Compile UMAP in the background. The result is cached on disk, so the first real map is quick."""
    reap(spawn(projection.__name__, background=True))


def _new_study_id() -> str:
    return secrets.token_hex(5)


def _remove(folder: Path) -> None:
    """Out of the list in one step, so that an interrupted delete leaves no half to open."""
    doomed = folder.with_name(f".{secrets.token_hex(4)}.deleted")
    with suppress(FileNotFoundError):  # another tab was quicker
        patiently(lambda: folder.rename(doomed))
    shutil.rmtree(doomed, ignore_errors=True)


def _members(parent: Path) -> list[Path]:
    return [path for path in parent.iterdir() if _is_member(path)]


def _is_member(path: Path) -> bool:
    return bool(ID.fullmatch(path.name)) and path.is_dir() and not path.is_symlink()


def _member(parent: Path, name: str, noun: str) -> Path:
    if not ID.fullmatch(name) or not _is_member(parent / name):
        raise InputError(f"There is no such {noun} in this workspace. It may have been deleted.")
    return parent / name

"""The process behind a background job: `python -m ntma.workspace.worker JOB_FOLDER`.

Without a folder it stands by: it loads the model's code, then reads the folder from its input.
"""

import errno
import os
import shutil
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from ntma.coders import LanguageModel
from ntma.corpus import Corpus
from ntma.errors import InputError, TrainingError
from ntma.files import write_json
from ntma.memory import spare_full_collections
from ntma.model import Progress, hub
from ntma.study import Study
from ntma.study.first_look import first_look
from ntma.study.store import MODEL
from ntma.text.language import detect_languages
from ntma.workspace.drafts import wanted_encoder
from ntma.workspace.jobs import (
    CANCEL,
    DISK_FULL,
    EXPECT_ENCODER,
    INPUT,
    LOG,
    REQUEST,
    RESULT,
    STATUS,
    Job,
    JobStatus,
)
from ntma.workspace.workspace import Workspace

REPORT_EVERY = 0.25
MOST_LOSSES = 400
# A pace is measured over at least so long, and so much of the job.
PACE_SECONDS = 2
PACE_FRACTION = 0.05
TRAINING_CODE = ("ntma.model.estimator", "ntma.model.linear.baseline", "sklearn.cluster")
ENCODER_CODE = "transformers.models.bert.modeling_bert"  # both default encoders are BERTs


class Recorder:
    """Writes a job's progress where any process can read it."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.status = JobStatus(pid=os.getpid())
        self.started = time.monotonic()
        self.written = self.started
        self.first_report: float | None = None
        self.stage_began = (self.started, 0.0)  # the time and the fraction

    def write(self, **changes: Any) -> None:
        self.written = time.monotonic()
        self.status = replace(self.status, seconds=self.written - self.started, **changes)
        write_json(self.job.folder / STATUS, asdict(self.status))

    def start(self) -> None:
        self.started = time.monotonic()
        self.first_report = None
        self.write(state="running", stage="Drawing the map" if self.job.kind == "map" else "Getting ready")

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        fraction = progress.fraction
        losses = self.status.losses
        self.first_report = self.first_report or now  # loading torch says nothing about the pace
        if progress.loss is not None and (not losses or fraction - losses[-1][0] >= 1 / MOST_LOSSES):
            losses.append((fraction, progress.loss))
        is_new_stage = progress.stage != self.status.stage
        if is_new_stage:
            self.stage_began = (now, fraction)
        if is_new_stage or now - self.written >= REPORT_EVERY:
            left = _seconds_left(now, fraction, [(self.first_report, 0.0), self.stage_began])
            self.write(stage=progress.stage, fraction=fraction, seconds_left=left)


def _seconds_left(now: float, fraction: float, earlier: list[tuple[float, float]]) -> float | None:
    """At the slowest pace since any earlier time and fraction. Quick first stages would promise too much."""
    paces = [
        (now - then) / (fraction - done)
        for then, done in earlier
        if now - then >= PACE_SECONDS and fraction - done >= PACE_FRACTION
    ]
    return max(paces) * (1 - fraction) if paces else None


def run(job: Job) -> None:
    workspace = Workspace(job.folder.parent.parent)
    recorder = Recorder(job)
    with job.lock():
        threading.Thread(target=_exit_when_cancelled, args=[job], daemon=True).start()
        try:
            recorder.write()
            if job.kind in ("train", "retrain"):
                _download_encoder(job, workspace, recorder)
            while any(_is_ahead(other, job) for other in workspace.jobs()):
                recorder.write(stage="Waiting for an earlier job")
                time.sleep(0.5)
            with FileLock(job.folder.parent / f"{job.queue}.lock", mode=0o600):
                recorder.start()
                if job.makes_study:
                    _make_and_follow_up(job, workspace, recorder)
                elif job.kind == "wave":
                    _add_wave(job, workspace, recorder)
                elif job.kind == "language_model":
                    _ask_language_model(job, workspace, recorder)
                else:
                    _check_study(job, workspace, recorder)
            recorder.write(state="done", stage="Done", fraction=1.0, seconds_left=0.0)
            shutil.rmtree(job.folder / INPUT, ignore_errors=True)
        except Exception as error:
            recorder.write(state="failed", error=_cause(error), seconds_left=None, downloading=False)
            traceback.print_exc()


def _is_ahead(other: Job, job: Job) -> bool:
    if other.id >= job.id or other.queue != job.queue:
        return False
    status = other.status()
    return status.active and not status.downloading


def _source_and_options(job: Job, workspace: Workspace) -> tuple[Study | None, dict[str, Any]]:
    """The study that the job retrains, if any, and the keywords that the training will have."""
    if job.source is None:
        return None, job.options
    source = workspace.open(job.source)
    return source, source.options | job.options


def _download_encoder(job: Job, workspace: Workspace, recorder: Recorder) -> None:
    """Before the job takes its turn, so that a slow connection holds up no job that does not need it."""
    source, options = _source_and_options(job, workspace)
    encoder = wanted_encoder(options, (source or Corpus.load(job.folder / INPUT)).languages)
    if encoder and not encoder.is_downloaded:
        recorder.write(state="running", stage="Connecting to download the encoder", downloading=True)
        with FileLock(job.folder.parent / "download.lock", mode=0o600):
            hub.download(encoder, recorder)  # if it fails, training goes on without it and says so
        recorder.write(state="queued", fraction=0.0, seconds_left=None, downloading=False)


def _check_study(job: Job, workspace: Workspace, progress: Recorder) -> None:
    study = workspace.open(job.study_id)
    work: dict[str, Callable[[], object]] = {
        "encoder": lambda: study.restore_features(progress=progress),
        "map": lambda: study.build_map(progress=progress),
        "stability": lambda: study.measure_stability(progress=progress),
        "sweep": lambda: study.run_sweep(progress=progress),
        "cross_validation": lambda: study.cross_validate(progress=progress),
    }
    try:
        work[job.kind]()
    except InputError:
        if not study.replaced:
            raise
        _check_study(job, workspace, progress)  # it was overwritten, or got a new wave, meanwhile


def _ask_language_model(job: Job, workspace: Workspace, progress: Recorder) -> None:
    """A proposal changes nothing, so it is kept with the job until the user has seen it."""
    study = workspace.open(job.study_id)
    options = dict(job.options)
    work = getattr(study, options.pop("task"))
    result = work(LanguageModel(**options.pop("coder")), **options, progress=progress)
    if isinstance(result, pd.DataFrame):
        write_json(job.folder / RESULT, result.to_dict("split"))


def _add_wave(job: Job, workspace: Workspace, progress: Recorder) -> None:
    workspace.open(job.study_id).add_wave(Corpus.load(job.folder / INPUT), **job.options, progress=progress)


def _make_and_follow_up(job: Job, workspace: Workspace, progress: Recorder) -> None:
    if not job.study_folder.exists():  # else an earlier try was stopped just after saving it
        _make_study(job, workspace, progress)
    study = workspace.open(job.study_id)
    if study.map is None:
        workspace.start("map", job.study_id)
    workspace.start("stability", job.study_id)
    if study.wants_cross_validation:
        workspace.start("cross_validation", job.study_id)


def _make_study(job: Job, workspace: Workspace, progress: Recorder) -> None:
    from ntma.network.hardware import pick_device

    given = job.folder / INPUT
    options: dict[str, Any] = job.options | {"title": job.title, "progress": progress}
    source, in_force = _source_and_options(job, workspace)
    device, _ = pick_device(in_force.get("device", "auto"))
    progress.write(device=str(device))
    if source:
        source.retrain(job.study_folder, **options)
    elif job.kind == "apply_model":
        Study.from_model(given / MODEL, Corpus.load(given), job.study_folder, **options)
    else:
        corpus = Corpus.load(given)
        _look_first(corpus, job.options, progress)
        Study.train(corpus, job.study_folder, **options)


def _look_first(corpus: Corpus, options: dict[str, Any], progress: Recorder) -> None:
    """Only encoding takes long enough for that to pay."""
    encoder = wanted_encoder(options, corpus.languages)
    if encoder and encoder.is_downloaded and (look := first_look(corpus, options)):
        progress.write(first_look=asdict(look))


def _exit_when_cancelled(job: Job) -> None:
    """Leaving at once is safe, as every write is atomic, and works in the middle of any library call."""
    while (job.folder / REQUEST).exists() and not (job.folder / CANCEL).exists():
        time.sleep(0.1)
    os._exit(0)


def _cause(error: Exception) -> str:
    if isinstance(error, InputError | TrainingError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The computer ran out of memory. Close other programs or use fewer rows, then try again."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DISK_FULL
    return f"The job failed with {type(error).__name__}: {error}"


def _stand_by() -> None:
    for module in TRAINING_CODE:
        import_module(module)
    while (line := sys.stdin.buffer.readline()) == f"{EXPECT_ENCODER}\n".encode():
        with suppress(Exception):  # the job will meet the fault again, and can report it
            import_module(ENCODER_CODE)
            detect_languages(["Detecting a language loads a model, which takes half a second."])
    if folder := os.fsdecode(line + sys.stdin.buffer.read()):
        with Path(folder, LOG).open("wb") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        run(Job(Path(folder)))


if __name__ == "__main__":
    spare_full_collections()
    if sys.argv[1:]:
        run(Job(Path(sys.argv[1])))
    else:
        _stand_by()

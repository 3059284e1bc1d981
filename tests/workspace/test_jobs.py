import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from filelock import FileLock

from ntma import InputError, Study
from ntma.workspace import Job, Workspace, worker
from ntma.workspace.jobs import STANDBY
from tests.study.surveys import QUICK, corpus_of, survey

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


@pytest.fixture
def workspace(tmp_path, editable):
    workspace = Workspace(tmp_path / "workspace")
    editable.rename(0, "Kept")
    shutil.copytree(editable.folder, workspace.folder / "studies" / "earlier")
    jobs = workspace.folder / "jobs"
    with FileLock(jobs / "maps.lock"), FileLock(jobs / "checks.lock"):  # follow-ups stay queued
        yield workspace
        for job in workspace.jobs():
            job.dismiss()


def wait_for(job, reached):
    deadline = time.monotonic() + 120
    while not reached(status := job.status()):
        assert status.active, status
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return status


@contextmanager
def room_for(size):
    """Writes fail past `size` bytes a file, here and in any process started meanwhile, as on a full disk."""
    resource = pytest.importorskip("resource", reason="limits on file size are POSIX only")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def earlier_is_whole(workspace):
    return workspace.open("earlier").documents["topic_name"].eq("Kept").any()


def test_a_killed_job_fails_with_its_cause_and_a_retry_outlives_the_server(workspace):
    workspace.prepare()
    job = workspace.train(corpus_of(survey(), label="theme"), title="Spring", n_topics=4, **QUICK)
    os.kill(wait_for(job, lambda status: status.device).pid, KILL)
    failed = job.wait(60)
    assert (failed.state, "was stopped" in failed.error) == ("failed", True)
    assert [info.id for info in workspace.studies()] == ["earlier"]
    assert earlier_is_whole(workspace)

    server = "import os, sys, ntma; ntma.Workspace(sys.argv[1]).job(sys.argv[2]).retry(); os._exit(1)"
    subprocess.run([sys.executable, "-c", server, workspace.folder, job.id])
    done = job.wait(120)
    assert (done.state, done.fraction, done.error) == ("done", 1, None)
    assert done.losses[-1][1] < done.losses[0][1]
    assert done.device == workspace.open(job.study_id).device
    assert workspace.open(job.study_id).title == "Spring"
    assert {job.kind for job in workspace.jobs(job.study_id)} == {
        "train",
        "map",
        "stability",
        "cross_validation",
    }


def test_a_full_disk_fails_the_job_and_the_edit_but_loses_nothing(workspace):
    with room_for(10), pytest.raises(OSError, match="too large"):
        workspace.open("earlier").rename(0, "Lost")
    with room_for(5000):
        job = workspace.retrain("earlier", n_topics=3)
    failed = job.wait(120)
    assert (failed.state, failed.error) == ("failed", "The disk is full. Free some space, then try again.")
    assert {path.name for path in (workspace.folder / "studies").iterdir()} == {".encoders", "earlier"}
    assert earlier_is_whole(workspace)


def test_jobs_queue_in_order_and_can_be_cancelled(workspace):
    with FileLock(workspace.folder / "jobs" / "main.lock"):
        first = workspace.start("sweep", "earlier")
        second = workspace.apply_model(b"not a model", corpus_of(survey(30)))
        assert workspace.start("sweep", "earlier").id == first.id
        wait_for(second, lambda status: status.stage == "Waiting for an earlier job")
        with pytest.raises(InputError, match="failed or was cancelled"):
            first.retry()
        first.cancel()
        assert first.status().state == "cancelled"
    assert "model" in second.wait(120).error
    assert workspace.open("earlier").sweep is None
    second.dismiss()
    assert [job.id for job in workspace.jobs()] == [first.id]


def test_a_job_that_waits_for_its_download_holds_up_no_other(workspace, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with FileLock(workspace.folder / "jobs" / "download.lock"):
        stalled = workspace.train(corpus_of(survey(60)))
        wait_for(stalled, lambda status: status.downloading)
        wave = workspace.add_wave("earlier", corpus_of(survey(30, seed=1)), name="Autumn")
        assert (wave.wait(120).state, stalled.status().downloading) == ("done", True)
        stalled.cancel()
    assert workspace.open("earlier").waves["rows"].to_dict() == {"Wave 1": 360, "Autumn": 30}
    assert earlier_is_whole(workspace)


def test_work_on_a_study_that_is_overwritten_meanwhile_is_done_on_the_new_one(workspace, monkeypatch):
    def overwrite_once(shares, **_):
        if len(shares) > 30:
            old = workspace.open("earlier")
            Study.from_model(old.model, corpus_of(survey(30)), old.folder, overwrite=True)
        return shares[:, :2]

    monkeypatch.setattr("ntma.analysis.projection.project", overwrite_once)
    monkeypatch.setattr(Job, "launch", lambda *_: None)
    worker._check_study(workspace.start("map", "earlier"), workspace, None)
    assert len(workspace.open("earlier").map.points) == 28


def test_a_spare_process_that_expects_an_encoder_still_takes_the_next_job(workspace):
    for _ in range(2):  # as each run of the set-up page does
        workspace.prepare(encoder=True)
    spare = STANDBY._process.pid
    done = workspace.train(corpus_of(survey()), n_topics=4, **QUICK).wait(180)
    assert (done.state, done.pid) == ("done", spare)


def test_the_time_left_goes_by_the_slow_stage_and_waits_for_a_pace():
    quick_start = [(0.0, 0.0), (0.5, 0.15)]
    assert worker._seconds_left(1.0, 0.16, quick_start) is None
    assert worker._seconds_left(10.5, 0.25, quick_start) == pytest.approx(75)

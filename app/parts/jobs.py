"""Background jobs: progress while they run, the cause and a retry when they fail."""

from collections.abc import Callable
from contextlib import suppress

import streamlit as st

from app import state
from app.parts.text import draw, note, small
from ntma import InputError
from ntma.report.wording import counted
from ntma.workspace import Job, JobStatus

POLL_SECONDS = 0.5


@st.fragment(run_every=POLL_SECONDS)
def watch(job: Job, details: Callable[[JobStatus], None] | None = None) -> None:
    """Redraws only itself until the job ends, and then the whole page."""
    status = job.status()
    if not status.active:
        st.rerun()
    st.progress(min(max(status.fraction, 0.0), 1.0))
    with st.container(horizontal=True, vertical_alignment="center"):
        draw(small(progress_words(status)))
        if st.button("Cancel", key=f"cancel-{job.id}"):
            for linked in state.workspace().together(job):
                linked.cancel()
            st.rerun()
    if details:
        details(status)


def progress_words(status: JobStatus) -> str:
    if status.state == "queued":
        return f"{status.stage}…"
    left = "" if status.seconds_left is None else f" · about {duration(status.seconds_left)} left"
    done = f" · {status.fraction:.0%}{left}" if status.fraction else "…"
    return status.stage + done + (f" · on {device_name(status.device)}" if status.device else "")


def device_name(device: str) -> str:
    return "the CPU" if device == "cpu" else f"the GPU ({device})"


def duration(seconds: float) -> str:
    if seconds < 90:
        return counted(max(1, round(seconds)), "second")
    return counted(round(seconds / 60), "minute")


def retry_button(job: Job, **button: str) -> None:
    if st.button("Try again", key=f"retry-{job.id}", icon=":material/refresh:", **button):  # type: ignore[arg-type]
        for linked in state.workspace().together(job):
            with suppress(InputError):  # it is running, or another click or tab has started it again
                linked.retry()
        st.rerun()


def study_job(kind: str, label: str, why: str) -> None:
    """A button that starts a job on the open study, or that job's progress, or why it failed."""
    jobs = state.workspace().jobs(state.study_id(), kind)
    status = jobs[0].status() if jobs else None
    if status and status.active:
        watch(jobs[0])
    elif status and status.state == "failed":
        note(status.error, "error")
        retry_button(jobs[0])
    else:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            pressed = st.button(label, key=f"start-{kind}", type="primary")
            draw(small(why))
        if pressed:
            state.workspace().start(kind, state.study_id())
            st.rerun()

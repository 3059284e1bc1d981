"""The workspace's studies, and the work that has not yet become one, as New study and Studies list them."""

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from functools import partial

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import go
from app.parts import clicks
from app.parts.jobs import progress_words, retry_button
from app.parts.text import draw, flag, joined, link, small
from ntma.report.wording import counted
from ntma.workspace import Job, StudyInfo

TITLE = Markup("<b><bdi>{}</bdi></b>")
UNUSUAL_PRESETS = {"offline": "by words only", "tam": "whole documents", "paper": "as in the TAM paper"}
STATES = {"queued": "waiting", "running": "training"}


def when(info: StudyInfo, time: str = "%H:%M") -> str:
    """In the browser's time zone, which a server elsewhere does not share."""
    behind = st.context.timezone_offset
    zone = None if behind is None else timezone(timedelta(minutes=-behind))
    made = datetime.fromisoformat(info.created).astimezone(zone)
    return f"{made.day} {made:%b %Y}, {made.strftime(time)}"


def entry(info: StudyInfo) -> Markup:
    """With what tells apart the studies of one file."""
    title = TITLE.format(info.title)
    if info.problem:
        return title + small(info.problem)
    columns = Markup("<bdi>{}</bdi>").format(info.text_column)
    if info.label_column:
        columns += Markup(" → <bdi>{}</bdi>").format(info.label_column)
    facts = [
        counted(info.rows, "document"),
        counted(info.n_topics, "topic"),
        UNUSUAL_PRESETS.get(info.options.get("preset", ""), ""),
        flag("by words only", info.by_words_only) if info.by_words_only else "",
        "own code frame" if info.options.get("code_frame") else "",
        Markup("<nobr>{}</nobr>").format(when(info)),
    ]
    return link(title, "overview", study=info.id) + small(columns) + small(joined(facts, " · "))


def open_study_files(files: Sequence[st.runtime.uploaded_file_manager.UploadedFile]) -> None:
    """A file stays in its box until the page changes, and must be unpacked only once."""
    unpacked = st.session_state.setdefault("unpacked", {})
    for file in files:
        if file.file_id not in unpacked:
            unpacked[file.file_id] = state.workspace().unpack(file)
    go("overview", study=unpacked[files[0].file_id])


def unfinished() -> None:
    """Set-ups that were left, and trainings that are waiting, running, failed or cancelled."""
    workspace = state.workspace()
    jobs = [job for job in workspace.jobs() if job.makes_study and job.status().state != "done"]
    running = any(job.status().active for job in jobs)
    st.fragment(_job_list, run_every=2 if running else None)(jobs, [job.status().state for job in jobs])
    for draft_id, choices in workspace.drafts().items():
        if choices.get("is_applied"):  # the Apply page keeps its file as a draft
            continue
        with card(f"draft-{draft_id}"):
            title = link(TITLE.format(choices["name"]), "setup", draft=draft_id)
            draw(title, _state("not trained", "Kept for a day after its last change."))
            discard = partial(workspace.discard_draft, draft_id)
            clicks.button(
                "Discard", discard, key=f"discard-{draft_id}", type="tertiary", icon=":material/close:"
            )


def card(key: str) -> st.delta_generator.DeltaGenerator:
    return st.container(border=True, horizontal=True, vertical_alignment="center", key=f"card-{key}")


def _state(word: str, detail: str) -> Markup:
    return small(Markup('<span class="n-flag">{}</span> {}').format(word, detail))


def _job_list(jobs: list[Job], states: list[str]) -> None:
    statuses = [job.status() for job in jobs]
    if [status.state for status in statuses] != states:
        st.rerun()
    for job, status in zip(jobs, statuses, strict=True):
        with card(f"job-{job.id}"):
            words = progress_words(status) if status.active else status.error or ""
            title = link(TITLE.format(job.title), "training", job=job.id)
            draw(title, _state(STATES.get(status.state, status.state), words))
            if not status.active:
                retry_button(job, type="tertiary")
                if st.button("Dismiss", key=f"dismiss-{job.id}", type="tertiary", icon=":material/close:"):
                    if not job.status().active:  # another tab may have started it again
                        job.dismiss()
                    st.rerun()

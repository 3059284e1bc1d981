"""Which studies are there, and what is still running?"""

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import go
from app.parts.jobs import progress_words, retry_button
from app.parts.text import draw, empty, heading, joined, link, section, small
from app.views.export import study_download
from ntma.report import wording
from ntma.workspace import STUDY_SUFFIX, Job, StudyInfo


def show() -> None:
    heading("Studies", detail=f"Saved on this computer, in {state.workspace().folder}")
    unfinished()
    studies = state.workspace().studies()
    if not studies:
        empty(
            "No studies yet",
            "Each corpus that you train on becomes a study, and is kept here.",
            link("Start one", ""),
        )
    for info in studies:
        with st.container(
            border=True, horizontal=True, vertical_alignment="center", wrap=False, key=f"study-{info.id}"
        ):
            draw(entry(info))
            if not info.problem:
                if st.button("Rename", key=f"rename-{info.id}", type="tertiary", icon=":material/edit:"):
                    _rename(info)
                study_download(info.id, info.title, "Download", type="tertiary")
            if st.button("Delete", key=f"delete-{info.id}", type="tertiary", icon=":material/delete:"):
                _delete(info)
    draw(section("Add a study from a file", f"A {STUDY_SUFFIX} file that ntma downloaded."))
    # No `type`: the box refuses every file when the suffix has a hyphen.
    if file := st.file_uploader("Study file", label_visibility="collapsed"):
        # The file stays in the box until the page changes, and must be unpacked only once.
        if st.session_state.get("unpacked", (None,))[0] != file.file_id:
            st.session_state["unpacked"] = (file.file_id, state.workspace().unpack(file))
        go("overview", study=st.session_state["unpacked"][1])


def entry(info: StudyInfo) -> Markup:
    title = Markup("<b><bdi>{}</bdi></b>").format(info.title)
    if info.problem:
        return title + small(info.problem)
    facts = [
        wording.counted(info.rows, "document"),
        wording.counted(info.n_topics, "topic"),
        Markup("<nobr>{}</nobr>").format(info.created[:10]),
    ]
    return link(title, "overview", study=info.id) + small(joined(facts, " · "))


def unfinished() -> None:
    """Trainings that are waiting, running, failed or cancelled."""
    jobs = [job for job in state.workspace().jobs() if job.makes_study and job.status().state != "done"]
    running = any(job.status().active for job in jobs)
    st.fragment(_job_list, run_every=2 if running else None)(jobs, [job.status().state for job in jobs])


def _job_list(jobs: list[Job], states: list[str]) -> None:
    statuses = [job.status() for job in jobs]
    if [status.state for status in statuses] != states:
        st.rerun()
    for job, status in zip(jobs, statuses, strict=True):
        with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            words = progress_words(status) if status.active else status.error or ""
            draw(
                link(Markup("<b><bdi>{}</bdi></b>").format(job.title), "training", job=job.id),
                small(Markup('<span class="n-flag">{}</span> {}').format(status.state, words)),
            )
            if not status.active:
                retry_button(job, type="tertiary")
                if st.button("Dismiss", key=f"dismiss-{job.id}", type="tertiary", icon=":material/close:"):
                    job.dismiss()
                    st.rerun()


@st.dialog("Rename the study")
def _rename(info: StudyInfo) -> None:
    with st.form("rename", border=False):
        title = st.text_input("Study name", info.title, max_chars=100, required=True)
        if st.form_submit_button("Save name", type="primary") and title.strip():
            state.workspace().rename(info.id, title)
            st.rerun()


@st.dialog("Delete this study?")
def _delete(info: StudyInfo) -> None:
    draw(
        Markup(
            "<p><b><bdi>{}</bdi></b> will be gone for good, with its documents, model and edits.</p>"
        ).format(info.title)
    )
    with st.container(horizontal=True):
        if st.button("Delete for good", type="primary"):
            state.workspace().delete(info.id)
            state.open_study.clear(info.id)
            if st.query_params.get("study") == info.id:
                del st.query_params["study"]
            st.rerun()
        if st.button("Keep it"):
            st.rerun()

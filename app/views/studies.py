"""Which studies are there, and what is still running?"""

import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.study_list import TITLE, card, entry, open_study_files, unfinished, when
from app.parts.text import draw, empty, heading, link, mistakes_noted, section
from app.views.export import study_download
from ntma.workspace import STUDY_SUFFIX, StudyInfo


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
        with card(f"study-{info.id}"):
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
        open_study_files([file])


@st.dialog("Rename the study", on_dismiss="rerun")
def _rename(info: StudyInfo) -> None:
    with st.form("rename", border=False), mistakes_noted():
        title = st.text_input("Study name", info.title, max_chars=100, required=True)
        if st.form_submit_button("Save name", type="primary"):
            state.workspace().rename(info.id, title)
            st.rerun()


@st.dialog("Delete this study?", on_dismiss="rerun")
def _delete(info: StudyInfo) -> None:
    made = f", made on {when(info)}," if info.created else ""
    warning = Markup("<p>{}{} will be gone for good, with its documents, model and edits.</p>")
    draw(warning.format(TITLE.format(info.title), made))
    with st.container(horizontal=True):
        delete = st.button("Delete for good", type="primary")
        keep = st.button("Keep it")
    with mistakes_noted():
        if delete:
            state.workspace().delete(info.id)
            state.close_study(info.id)
            if st.query_params.get("study") == info.id:
                del st.query_params["study"]
        if delete or keep:
            st.rerun()

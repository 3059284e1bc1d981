"""What can be handed on?"""

import io
from functools import partial

import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.figures import download, download_table
from app.parts.text import draw, heading, note, section
from ntma.report import SECTIONS, ReportOptions, default_columns, methods_paragraph, render_report
from ntma.report.wording import numbered, safe_stem
from ntma.study import Study
from ntma.workspace import STUDY_SUFFIX

FORMATS = {"html": "Web page", "pdf": "PDF", "xlsx": "Excel", "zip": "CSV files"}
FORMAT_NOTES = {
    "html": "One HTML file that works offline, with the interactive map.",
    "pdf": "The report in print, with vector figures.",
    "xlsx": "Topics, words, documents, effects and scores, a sheet each.",
    "zip": "The same tables, with all topic-word weights and the document-term matrix, for R.",
}


def show(study: Study) -> None:
    heading("Export", "A report to hand in, or the data and model to work on elsewhere.")
    report, files = st.columns([3, 2], gap="large")
    with report, st.container(border=True):
        _report(study)
    with files:
        _files(study)
    draw(section("Methods paragraph", "Ready to paste into a paper or a client report."))
    methods = Markup(
        '<div class="n-methods"><p class="n-text">{}</p><button type="button">Copy</button></div>'
    )
    draw(methods.format(state.remember(study, methods_paragraph, study)))


def _report(study: Study) -> None:
    draw(section("Report"))
    kind = st.segmented_control(
        "Format",
        list(FORMATS),
        default="html",
        required=True,
        format_func=FORMATS.__getitem__,
        label_visibility="collapsed",
    )
    st.caption(FORMAT_NOTES[kind])
    include_text = st.toggle(
        "Include document text", True, help="Off: no quote, example or hover text is in the file."
    )
    mask = st.toggle("Mask e-mail addresses and phone numbers", True, disabled=not include_text)
    with st.expander("Title, sections and columns"):
        title = st.text_input("Title", study.title)
        sections = st.pills(
            "Sections",
            list(SECTIONS),
            selection_mode="multi",
            default=list(SECTIONS),
            format_func=SECTIONS.__getitem__,
        )
        columns = st.multiselect(
            "Columns that the report may hold, besides the text and the label",
            [
                name
                for name in study.corpus.table
                if name not in (*study.corpus.roles.text, study.label_column)
            ],
            default_columns(study),
            placeholder="None",
        )
    options = ReportOptions(
        sections=tuple(name for name in SECTIONS if name in sections),
        columns=tuple(columns),
        include_text=include_text,
        mask_contacts=mask,
        title=title.strip() or None,
    )
    # A report made under other options must not be offered: it could hold what is now left out.
    wanted = (state.study_id(), study.revision, kind, options)
    made_for, report = st.session_state.get("report", (None, None))
    slot = st.empty()
    if made_for != wanted:
        if not slot.button("Make the report", type="primary", disabled=not sections):
            return
        with slot, st.spinner("Writing the report"):
            report = render_report(study, kind, options)
        st.session_state["report"] = (wanted, report)
    with slot:
        label = f"Download the report ({len(report.data) / 1e6:.1f} MB)"
        download(
            label,
            lambda: report.data,
            report.file_name,
            mime=report.mime,
            type="primary",
            icon=":material/download:",
        )
    for warning in report.warnings:
        note(warning, "warning")


def _files(study: Study) -> None:
    stem, icon = safe_stem(study.title), ":material/download:"
    draw(
        section(
            "Documents table",
            "Every row and column of your file, unmasked, with its split, prediction and topic shares.",
        )
    )
    download_table("Download the table", lambda: numbered(study.table()), f"{stem}-documents")
    draw(
        section(
            "Model",
            "Scores new texts here, in Python or on the command line. It holds no documents, "
            "but it lists the words of the training texts, names included.",
        )
    )
    download("Download the model", study.model_file, f"{stem}.ntma", icon=icon)
    draw(section("Whole study", "Documents, model and edits in one file, to open in another ntma."))
    study_download(state.study_id(), study.title, "Download the study")


def study_download(study_id: str, title: str, label: str, **button: str) -> None:
    pack = partial(state.workspace().pack, study_id)

    def packed() -> bytes:
        pack(file := io.BytesIO())
        return file.getvalue()

    download(
        label,
        packed,
        safe_stem(title) + STUDY_SUFFIX,
        icon=":material/download:",
        key=f"pack-{study_id}",
        **button,
    )

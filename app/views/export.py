"""What can be handed on?"""

import base64
import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.parts import clicks
from app.parts.figures import download, download_table
from app.parts.filters import adjust_menu, filter_menu, show_filters
from app.parts.report_choices import bound, save, saved, saved_among
from app.parts.report_quotes import check_quotes, choose_quotes
from app.parts.text import draw, encoder_offer, heading, joined, mistakes_noted, note, section, small
from ntma.report import (
    SECTIONS,
    Report,
    ReportOptions,
    default_columns,
    methods_paragraph,
    render_coded_data,
    render_report,
)
from ntma.report.content.data import document_table
from ntma.report.content.material import Material
from ntma.report.formats.template import Template
from ntma.report.options import default_banner
from ntma.report.wording import numbered, safe_stem
from ntma.study import Filters, Query, Study
from ntma.study.anonymity import SMALLEST_GROUP
from ntma.workspace import STUDY_SUFFIX

FORMATS = {"html": "Web page", "pptx": "Slides", "pdf": "PDF", "xlsx": "Excel", "zip": "CSV files"}
FORMAT_NOTES = {
    "pptx": "PowerPoint: about 12 slides, from the summary to what to fix. The charts can be edited.",
    "pdf": "The report in print, with vector figures and the banner tables.",
    "html": "One HTML file that works offline, with the interactive map.",
    "xlsx": "The summary, the counts, banners ready to print and each document's codes; then the details.",
    "zip": "The same tables, with all topic-word weights and the document-term matrix, for R.",
}
CODED_FORMATS = {"xlsx": "Excel", "csv": "CSV", "sav": "SPSS"}
LONG_QUESTION = 24  # characters, from which a short label is offered for a column other than the text
ICON = ":material/download:"


def show(study: Study) -> None:
    heading("Export", "A report to hand in, or the data and model to work on elsewhere.")
    with st.container(horizontal=True):
        filters = filter_menu(study)
        controls, weighted = adjust_menu(study)
    show_filters(filters, controls)
    studies = [study]
    if len(questions := study.questions) > 1 and st.toggle(
        f"Cover all {len(questions)} questions", **saved(study, "all_questions", True)
    ):
        studies = [state.open_study(folder.name) for folder, _ in questions]
    report, files = st.columns([3, 2], gap="large")
    with report, st.container(border=True), mistakes_noted():
        _report(study, studies, {"filters": filters, "controls": controls, "weighted": weighted})
    with files:
        with mistakes_noted():
            _coded_data(study, studies, filters)
        _files(study, filters)
    draw(section("Methods paragraph", "Ready to paste into a paper or a client report."))
    methods = Markup(
        '<div class="n-methods"><p class="n-text">{}</p><button type="button">Copy</button></div>'
    )
    draw(methods.format(state.remember(study, methods_paragraph, study)))


def _slide_options(study: Study) -> dict[str, Any]:
    appendix = st.toggle("Add an appendix with every finding", **saved(study, "appendix", False))
    template = study.report_choices.get("template")
    if template:
        with st.container(horizontal=True, vertical_alignment="center"):
            draw(small(f"Template: {template['name']}"))
            clicks.button("Remove the template", partial(save, study, "template", None), key="template")
        return {"appendix": appendix, "template": base64.b64decode(template["data"])}
    if file := st.file_uploader("Your own PowerPoint template", ["pptx", "potx"], max_upload_size=50):
        with mistakes_noted():
            data = Template(file.getvalue()).saved()  # without its slides
            save(study, "template", {"name": file.name, "data": base64.b64encode(data).decode()})
            st.rerun()
    return {"appendix": appendix}


def _labels(study: Study, studies: Sequence[Study]) -> dict[str, str]:
    labels = study.report_choices.get("labels", {})

    def keep(column: str, label: str) -> None:
        save(study, "labels", study.report_choices.get("labels", {}) | {column: label.strip()})

    others = [study.label_column or "", *study.corpus.roles.segments]
    questions = {one.text_column: one.question for one in studies}
    questions |= {name: name for name in others if len(name) > LONG_QUESTION}
    for column, question in questions.items():
        draw(Markup("Short label for <b>{}</b>").format(question))
        box = bound(f"label/{column}", labels.get(column, ""), partial(keep, column))
        st.text_input(
            "Short label", placeholder="As it is", max_chars=50, label_visibility="collapsed", **box
        )
    return labels


def _content_options(study: Study, studies: Sequence[Study]) -> dict[str, Any]:
    title = st.text_input("Title", placeholder=study.title, **saved(study, "title", ""))
    labels = _labels(study, studies)
    sections = st.pills(
        "Sections",
        list(SECTIONS),
        selection_mode="multi",
        format_func=SECTIONS.__getitem__,
        **saved(study, "sections", list(SECTIONS)),
    )
    others = study.corpus.table.columns.drop([*study.corpus.roles.text, study.label_column], errors="ignore")
    columns = st.multiselect(
        "Columns that the report may hold, besides the text and the label",
        placeholder="None",
        **saved_among(study, "columns", default_columns(study), others),
    )
    banner = st.multiselect(
        "Across the top of the banner tables",
        placeholder="No banner",
        **saved_among(study, "banner", default_banner(study, columns), study.columns.index),
    )
    return {
        "title": title.strip() or None,
        "labels": labels,
        "sections": tuple(sections),
        "columns": tuple(columns),
        "banner": tuple(banner),
    }


def _safeguards(study: Study) -> dict[str, Any]:
    include_text = st.toggle(
        "Include document text",
        help="Off: no quote, example, hover text or open answer is in the report or the documents table.",
        **saved(study, "include_text", True),
    )
    mask = st.toggle(
        "Mask e-mail addresses and phone numbers", disabled=not include_text, **saved(study, "mask", True)
    )
    mask_names = st.toggle(
        "Mask people's names and postal addresses",
        help="Turn it off where the people are public, as in news. It misses some, so read the quotes.",
        disabled=include_text and not mask,
        **saved(study, "mask_names", True),
    )
    smallest = st.number_input(
        "Hide groups with fewer answers than",
        1,
        step=1,
        width=260,
        **saved(study, "smallest_group", SMALLEST_GROUP),
    )
    return {
        "include_text": include_text,
        "mask_contacts": mask,
        "mask_names": mask_names,
        "smallest_group": smallest,
    }


def _offer(name: str, wanted: object, make: Callable[..., Report], **button: Any) -> None:
    """A file made under other choices must not be offered: it could hold what is now left out."""
    made_for, report = st.session_state.get(name, (None, None))
    slot = st.empty()
    if made_for != wanted:
        if not slot.button(f"Make the {name}", **button):
            return
        report = make(progress=lambda now: slot.progress(min(now.fraction, 1.0), now.stage))
        st.session_state[name] = (wanted, report)
    with slot:
        label = f"Download the {name} ({max(len(report.data) / 1e6, 0.1):.1f} MB)"
        download(label, lambda: report.data, report.file_name, mime=report.mime, icon=ICON, **button)
    for warning in report.warnings:
        note(warning, "warning")


def _states(studies: Sequence[Study]) -> list[object]:
    """The results of jobs are no part of this, since making a report adds some."""
    return [
        (one.revision.study, one.revision.edits, *map(one.report_choices.get, ("quotes", "struck")))
        for one in studies
    ]


def _report(study: Study, studies: Sequence[Study], choices: dict[str, Any]) -> None:
    draw(section("Report"))
    kind = st.segmented_control(
        "Format",
        list(FORMATS),
        required=True,
        format_func=FORMATS.__getitem__,
        label_visibility="collapsed",
        **saved(study, "format", "html"),
    )
    st.caption(FORMAT_NOTES[kind])
    button = st.container()  # in view without scrolling, though it needs the choices below it
    if kind == "pptx":
        choices |= _slide_options(study)
    choices["conclusion"] = st.text_area(
        "Your conclusion",
        placeholder="What should the reader do? It follows the summary.",
        **saved(study, "conclusion", ""),
    )
    with st.expander("Title, short labels, sections and columns"):
        choices |= _content_options(study, studies)
    draw(section("Safe to send"))
    choices |= _safeguards(study)
    options = ReportOptions(**choices)
    with button, mistakes_noted():
        make = partial(render_report, studies, kind, options)
        _offer("report", (_states(studies), kind, options), make, type="primary")
    if options.include_text and st.toggle("Choose the quotes", **state.kept("choosing-quotes")):
        choose_quotes(study, choices["filters"])
    if options.include_text and st.toggle("Read and strike the quotes", **state.kept("checking-quotes")):
        with st.spinner("Finding the quotes"):
            check_quotes(studies, kind, options)


def _coded_data(study: Study, studies: Sequence[Study], filters: Filters) -> None:
    draw(
        section(
            "Coded data",
            "A row a respondent, with 0/1 for each code and heading, each mention's tone and passage, and "
            "who coded it. These are your own data: nothing is masked, and no small group is hidden.",
        )
    )
    kind = st.segmented_control(
        "Format of the coded data",
        list(CODED_FORMATS),
        required=True,
        format_func=CODED_FORMATS.__getitem__,
        label_visibility="collapsed",
        **saved(study, "coded_format", "xlsx"),
    )
    columns = st.multiselect(
        "Columns of your file to go with it",
        placeholder="All",
        **saved_among(study, "coded_columns", [], study.corpus.table.columns),
    )
    options = ReportOptions(columns=tuple(columns) or None, filters=filters)
    _offer(
        "coded data", (_states(studies), kind, options), partial(render_coded_data, studies, kind, options)
    )


def _documents(study: Study, filters: Filters) -> pd.DataFrame:
    choices = study.report_choices
    if choices.get("include_text", True):
        return numbered(study.table(study.find(Query(filters=filters))))
    smallest = choices.get("smallest_group", SMALLEST_GROUP)
    options = ReportOptions(
        columns=choices.get("columns"), include_text=False, filters=filters, smallest_group=smallest
    )
    return document_table(Material(study, options))


def _files(study: Study, filters: Filters) -> None:
    stem = safe_stem(study.title)
    rows = "The rows that pass the filter" if filters else "Every row"
    held = "all the columns of your file, unmasked"
    if not study.report_choices.get("include_text", True):
        held = "the report's columns and no text"
    draw(section("Documents table", f"{rows}, with {held}, each topic's share and any prediction."))
    download_table("Download the table", partial(_documents, study, filters), f"{stem}-documents")
    draw(section("Code frame", "The topics' names, descriptions and headings, to start another study from."))
    download_table("Download the frame", lambda: study.code_frame, f"{stem}-code-frame")
    draw(
        section(
            "Model",
            "Scores new texts here, in Python or on the command line. It holds no documents, "
            "but it lists the words of the training texts, names included.",
        )
    )
    if study.wanted_encoder:
        draw(small(joined(encoder_offer("The model"), " ")))
    else:
        download("Download the model", study.model_file, f"{stem}.ntma", icon=ICON)
    draw(section("Whole study", "All the documents, the model and the edits, to open in another ntma."))
    study_download(state.study_id(), study.title, "Download the study")


def study_download(study_id: str, title: str, label: str, **button: str) -> None:
    pack = partial(state.workspace().pack, study_id)

    def packed() -> bytes:
        pack(file := io.BytesIO())
        return file.getvalue()

    download(label, packed, safe_stem(title) + STUDY_SUFFIX, icon=ICON, key=f"pack-{study_id}", **button)

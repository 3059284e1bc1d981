"""What can be handed on?"""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.figures import download, download_table
from app.parts.filters import filter_menu, show_filters
from app.parts.text import draw, heading, mistakes_noted, note, section, small
from ntma.report import SECTIONS, ReportOptions, default_columns, methods_paragraph, render_report
from ntma.report.highlight import excerpt
from ntma.report.options import MOST_QUOTES, chosen_columns
from ntma.report.wording import numbered, safe_stem, topic_titles
from ntma.study import Filters, Query, Study
from ntma.workspace import STUDY_SUFFIX

FORMATS = {"html": "Web page", "pptx": "Slides", "pdf": "PDF", "xlsx": "Excel", "zip": "CSV files"}
FORMAT_NOTES = {
    "pptx": "PowerPoint: a summary, then a slide for each main topic and finding. The charts can be edited.",
    "pdf": "The report in print, with vector figures.",
    "html": "One HTML file that works offline, with the interactive map.",
    "xlsx": "Topics, findings and every document with a 0/1 column for each topic, a sheet each.",
    "zip": "The same tables, with all topic-word weights and the document-term matrix, for R.",
}
QUOTES_OFFERED = 12
ICON = ":material/download:"


def show(study: Study) -> None:
    heading("Export", "A report to hand in, or the data and model to work on elsewhere.")
    filters = filter_menu(study)
    show_filters(filters)
    report, files = st.columns([3, 2], gap="large")
    with report, st.container(border=True), mistakes_noted():
        _report(study, filters)
    with files:
        _files(study, filters)
    draw(section("Methods paragraph", "Ready to paste into a paper or a client report."))
    methods = Markup(
        '<div class="n-methods"><p class="n-text">{}</p><button type="button">Copy</button></div>'
    )
    draw(methods.format(state.remember(study, methods_paragraph, study)))


def _bound(key: str, value: object, save: Callable[[Any], None]) -> dict[str, Any]:
    """Keywords for a widget that shows what the study has saved, so every tab and reload agrees with it."""
    key = f"{state.study_id()}/export/{key}"
    st.session_state[key] = value
    return {"key": key, "on_change": state.lent(key, lambda: save(st.session_state[key]))}


def _saved(study: Study, name: str, default: object) -> dict[str, Any]:
    def save(value: object) -> None:
        study.save_report_choices(study.report_choices | {name: value})

    return _bound(name, study.report_choices.get(name, default), save)


def _options(study: Study, filters: Filters) -> ReportOptions | None:
    include_text = st.toggle(
        "Include document text",
        help="Off: no quote, example, hover text or open answer is in the report or the documents table.",
        **_saved(study, "include_text", True),
    )
    mask = st.toggle(
        "Mask e-mail addresses and phone numbers", disabled=not include_text, **_saved(study, "mask", True)
    )
    conclusion = st.text_area(
        "Your conclusion",
        placeholder="What should the reader do? It follows the summary.",
        **_saved(study, "conclusion", ""),
    )
    if include_text and st.toggle("Choose the quotes", **state.kept("choosing-quotes")):
        _choose_quotes(study, filters)
    with st.expander("Title, sections and columns"):
        title = st.text_input("Title", placeholder=study.title, **_saved(study, "title", ""))
        sections = st.pills(
            "Sections",
            list(SECTIONS),
            selection_mode="multi",
            format_func=SECTIONS.__getitem__,
            **_saved(study, "sections", list(SECTIONS)),
        )
        columns = st.multiselect(
            "Columns that the report may hold, besides the text and the label",
            study.corpus.table.columns.drop([*study.corpus.roles.text, study.label_column], errors="ignore"),
            placeholder="None",
            **_saved(study, "columns", default_columns(study)),
        )
    if not sections:
        return None
    return ReportOptions(
        sections=tuple(sections),
        columns=tuple(columns),
        include_text=include_text,
        mask_contacts=mask,
        title=title.strip() or None,
        filters=filters,
        conclusion=conclusion,
    )


def _pick_quote(study: Study, topic: int, row: int, wanted: bool) -> None:
    choices = study.report_choices
    rows = [other for other in choices.get("quotes", {}).get(str(topic), []) if other != row]
    rows = [*rows, row][-MOST_QUOTES:] if wanted else rows
    study.save_report_choices(choices | {"quotes": choices.get("quotes", {}) | {str(topic): rows}})


def _choose_quotes(study: Study, filters: Filters) -> None:
    titles = topic_titles(study)
    topic = st.selectbox("Topic", study.topics.index, format_func=titles.__getitem__, **state.kept("quoted"))
    words = st.text_input("Search its documents", placeholder="Any", **state.kept("quote-search"))
    chosen = study.report_choices.get("quotes", {}).get(str(topic), [])
    if words.strip():
        offered = study.find(Query(text=words, topic=topic, filters=filters))[:QUOTES_OFFERED].tolist()
    else:
        offered = state.remember(study, study.quotes, topic, QUOTES_OFFERED, filters=filters).index.tolist()
    passages = state.remember(study, study.passages, topic).drop_duplicates("row").set_index("row")
    draw(small(f"Tick up to {MOST_QUOTES}. With none ticked, the report takes typical ones."))
    with st.container(height=330, border=False, gap="xsmall"):
        for row in [*(row for row in chosen if row not in offered and row in passages.index), *offered]:
            span = passages.at[row, "start"], passages.at[row, "end"]
            lit = excerpt(study.documents["text"].iloc[row], [span], topic, dark=state.dark(), length=260)
            with st.container(horizontal=True, wrap=False):
                pick = _bound(f"quote/{topic}/{row}", row in chosen, partial(_pick_quote, study, topic, row))
                st.checkbox(f"Quote document {row + 1}", label_visibility="collapsed", **pick)
                draw(Markup(lit.html))


def _report(study: Study, filters: Filters) -> None:
    draw(section("Report"))
    kind = st.segmented_control(
        "Format",
        list(FORMATS),
        required=True,
        format_func=FORMATS.__getitem__,
        label_visibility="collapsed",
        **_saved(study, "format", "html"),
    )
    st.caption(FORMAT_NOTES[kind])
    studies = [study]
    if len(questions := study.questions) > 1 and st.toggle(
        f"Cover all {len(questions)} questions", **_saved(study, "all_questions", True)
    ):
        studies = [state.open_study(folder.name) for folder, _ in questions]
    options = _options(study, filters)
    # A report made under other choices must not be offered: it could hold what is now left out.
    # The results of jobs are no part of this, since making a report adds some.
    states = [(one.revision.study, one.revision.edits, one.report_choices.get("quotes")) for one in studies]
    wanted = (states, kind, options)
    made_for, report = st.session_state.get("report", (None, None))
    slot = st.empty()
    if made_for != wanted:
        if not slot.button("Make the report", type="primary", disabled=options is None) or options is None:
            return
        report = render_report(
            studies, kind, options, progress=lambda now: slot.progress(min(now.fraction, 1.0), now.stage)
        )
        st.session_state["report"] = (wanted, report)
    with slot:
        label = f"Download the report ({len(report.data) / 1e6:.1f} MB)"
        download(label, lambda: report.data, report.file_name, mime=report.mime, type="primary", icon=ICON)
    for warning in report.warnings:
        note(warning, "warning")


def _files(study: Study, filters: Filters) -> None:
    stem, choices = safe_stem(study.title), study.report_choices
    rows = "The rows that pass the filter" if filters else "Every row"
    columns, held = None, "all the columns of your file, unmasked"
    if not choices.get("include_text", True):
        columns = chosen_columns(study, ReportOptions(columns=choices.get("columns"), include_text=False))
        held = "the report's columns and no text"
    draw(section("Documents table", f"{rows}, with {held}, a 0/1 column for each topic and any prediction."))
    download_table(
        "Download the table",
        lambda: numbered(study.table(study.find(Query(filters=filters)), columns)),
        f"{stem}-documents",
    )
    draw(section("Code frame", "The topics' names, descriptions and headings, to start another study from."))
    download_table("Download the frame", lambda: study.code_frame, f"{stem}-code-frame")
    draw(
        section(
            "Model",
            "Scores new texts here, in Python or on the command line. It holds no documents, "
            "but it lists the words of the training texts, names included.",
        )
    )
    download("Download the model", study.model_file, f"{stem}.ntma", icon=ICON)
    draw(section("Whole study", "All the documents, the model and the edits, to open in another ntma."))
    study_download(state.study_id(), study.title, "Download the study")


def study_download(study_id: str, title: str, label: str, **button: str) -> None:
    pack = partial(state.workspace().pack, study_id)

    def packed() -> bytes:
        pack(file := io.BytesIO())
        return file.getvalue()

    download(label, packed, safe_stem(title) + STUDY_SUFFIX, icon=ICON, key=f"pack-{study_id}", **button)

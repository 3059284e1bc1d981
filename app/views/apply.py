"""What does the model make of new texts, and what is new in the next wave?"""

from functools import partial

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import Link, go, href
from app.parts import clicks
from app.parts.figures import download, download_table, show_chart
from app.parts.listing import predictions, status_flag, topic_cell
from app.parts.names import topic_link
from app.parts.passages import lit
from app.parts.scores import warn_if_failed
from app.parts.text import answer, draw, empty, flag, heading, link, links, small, table, tabs
from app.parts.uploads import (
    draft_in_address,
    file_box,
    keep_unseen,
    paste_box,
    show_other_text,
    show_refusal,
    source_controls,
    uploads_of,
)
from app.parts.waves import show_waves, wave_form
from ntma.report import charts, wording
from ntma.report.tables import xlsx_bytes
from ntma.study import Applied, Study
from ntma.study.predictions import UNANSWERED
from ntma.workspace import Draft, Expected

TABS = {"files": "Upload files", "paste": "Paste text", "waves": "Waves"}
RESULTS = {"rows": "Rows", "shares": "Topics", "map": "On the map"}
ROWS_SHOWN = 20
UNFAMILIAR_FIRST = 3  # more would pass for a sample of the whole


def show(study: Study) -> None:
    draft = draft_in_address()
    if draft and draft.source == state.study_id():
        _results(study, draft)
        return
    heading("Apply", "Score new texts with the same topics, and download them or add them as the next wave.")
    tab = tabs(TABS)
    if tab == "waves":
        show_waves(study)
        return
    uploads = paste_box("Score these") if tab == "paste" else uploads_of(file_box("drop"))
    if uploads:
        with st.spinner("Reading"):
            draft = Draft.read(uploads, Expected.of(study.corpus))
            draft.source = state.study_id()
            draft.is_applied = True
            keep_unseen(draft)
        go("apply", draft=draft.id)
        return
    for draft_id, choices in state.workspace().drafts().items():
        if choices.get("is_applied") and choices["source"] == state.study_id():
            draw(links(link(f"Back to the scores of “{choices['name']}” →", "apply", draft=draft_id)))


def _discard(draft: Draft) -> Link:
    state.workspace().discard_draft(draft.id)
    st.session_state.pop("applied", None)
    return Link(href("apply"), replace=True)


def _results(study: Study, draft: Draft) -> None:
    if st.query_params.get("tab") == "add" and not draft.is_text_unclear:
        wave_form(study, draft)
        return
    heading("Apply")
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source_controls(draft)
        draft.save_choices()
        applied = None if draft.is_text_unclear else _scored(study, draft)
        if applied:
            _downloads(applied, wording.safe_stem(draft.corpus.name) + "-scored")
            to_wave = Link(href("apply", draft=draft.id, tab="add"))
            clicks.button("Add as the next wave", lambda: to_wave, key="wave", icon=":material/playlist_add:")
        clicks.button("Use other texts", partial(_discard, draft), key="other")
    show_refusal()
    with summary:
        show_other_text(draft)
        if applied is None:
            return
        draw(answer(_in_words(study, applied)), small(" ".join(draft.corpus.notes)))
    warn_if_failed(study)
    tab = tabs(RESULTS, draft=draft.id) if (applied.documents["status"] == "ok").any() else "rows"
    if tab == "shares":
        show_chart(charts.share_comparison(study, applied.comparison), "comparison")
    elif tab == "map":
        _on_the_map(study, applied)
    else:
        _rows(study, applied)


def _downloads(applied: Applied, stem: str) -> None:
    scored = applied.table.reset_index(drop=True)
    download_table("Download CSV", lambda: scored, stem, type="primary")
    download(
        "Download Excel", lambda: xlsx_bytes({"scored": scored}), f"{stem}.xlsx", icon=":material/download:"
    )


def _scored(study: Study, draft: Draft) -> Applied:
    wanted = (draft.id, draft.corpus.sheet, draft.corpus.roles, study.revision)
    if st.session_state.get("applied", (None,))[0] != wanted:
        with st.spinner("Scoring"):
            st.session_state["applied"] = (wanted, study.apply(draft.corpus))
    return st.session_state["applied"][1]


def _in_words(study: Study, applied: Applied) -> Markup:
    scored = int(applied.documents["status"].isin(["ok", "no topic words"]).sum())
    words = Markup("Scored {:,} of {}.").format(scored, wording.counted(len(applied.documents), "row"))
    if applied.n_unfamiliar:
        verb = "is" if applied.n_unfamiliar == 1 else "are"
        words += f" {applied.n_unfamiliar:,} {verb} unlike anything the model saw."
    subjects = applied.comparison[study.topics["is_subject"]]
    if subjects["new_mentions"].any():
        topic = subjects["new_mentions"].idxmax()
        top = subjects.loc[topic]
        raising = wording.counted(top["new_mentions"], "answer")
        words += Markup(" Most raised is {}: {} ({:.0%}), against {:.0%} in this study.").format(
            topic_link(topic, top["name"]), raising, top["new_rate"], top["study_rate"]
        )
    return words


def _on_the_map(study: Study, applied: Applied) -> None:
    if study.map is None or applied.points is None:
        why = "Once the study's map is drawn, the new texts appear on it."
        empty("No map yet", why, link("Open the map", "map"))
        return
    placed = applied.points.join(applied.documents["text"])
    show_chart(
        charts.document_map(study, study.map.points, placed=placed),
        "placed",
        title="The new texts on the map",
    )


def _rows(study: Study, applied: Applied) -> None:
    documents = applied.documents
    leading = documents.index[documents["unfamiliar"]][:UNFAMILIAR_FIRST]
    rows = documents.loc[leading.append(documents.index.drop(leading))[:ROWS_SHOWN]]
    text = Markup('<p dir="auto"><span class="n-id">{}</span>{} {}{}</p>')
    columns = {
        "Text": [
            text.format(
                row.Index + 1,
                lit(row.text, []),
                status_flag(row.status),
                flag("unfamiliar") if row.unfamiliar else "",
            )
            for row in rows.itertuples()
        ],
        "Topics": [
            Markup() if status in UNANSWERED else topic_cell(study, applied.mentioned.loc[row])
            for row, status in rows["status"].items()
        ],
    }
    if study.outcome:
        columns[f"Predicted “{study.label_column}”"] = predictions(study, rows)
        columns["Evidence"] = [small(words) for words in rows["evidence_words"].fillna("")]
    draw(
        small(f"Up to {ROWS_SHOWN} rows, led by a few unfamiliar ones, if any. The download has them all."),
        table(columns, kind="documents"),
    )

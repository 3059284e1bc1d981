"""What does the model make of new texts?"""

from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.draft import Draft, file_box, paste_box, uploads_of
from app.parts.figures import download, download_table, show_chart
from app.parts.listing import excerpt, flag, predictions
from app.parts.names import topic_link, topic_links
from app.parts.text import answer, draw, empty, heading, link, note, small, table, tabs
from ntma.corpus import Corpus, Upload, read_corpus
from ntma.report import charts, wording
from ntma.report.tables import xlsx_bytes
from ntma.study import Applied, Study

TABS = {"files": "Upload files", "paste": "Paste text"}
RESULTS = {"rows": "Rows", "shares": "Topic shares", "map": "On the map"}
ROWS_SHOWN = 20


def show(study: Study) -> None:
    slot = f"apply/{state.study_id()}"
    draft: Draft | None = st.session_state.get(slot)
    if draft is None:
        heading(
            "Apply",
            "Score new texts with the same topics. Every row and column comes back, with results added.",
        )
        uploads = paste_box("Score these") if tabs(TABS) == "paste" else uploads_of(file_box("drop"))
        if uploads:
            st.session_state[slot] = Draft(uploads, partial(_read_like, study.corpus))
            st.rerun()
        return

    heading("Apply")
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        draft.source_controls()
        applied = _scored(study, draft)
        stem = wording.safe_stem(draft.corpus.name) + "-scored"
        scored = applied.table.reset_index(drop=True)
        download_table("Download CSV", lambda: scored, stem, type="primary")
        download(
            "Download Excel",
            lambda: xlsx_bytes({"scored": scored}),
            f"{stem}.xlsx",
            icon=":material/download:",
        )
        if st.button("Use other texts"):
            del st.session_state[slot]
            st.rerun()
    if draft.problem:
        note(draft.problem, "warning")
    with summary:
        draw(answer(_in_words(applied)), small(" ".join(draft.corpus.notes)))
    tab = tabs(RESULTS) if applied.documents["topic"].notna().any() else "rows"
    if tab == "shares":
        show_chart(charts.share_comparison(study, applied.comparison), "comparison")
    elif tab == "map":
        _on_the_map(study, applied)
    else:
        _rows(study, applied)


def _read_like(trained: Corpus, uploads: list[Upload], **options: Any) -> Corpus:
    """Only the text is needed, and most likely it is in the column that the study read."""
    roles = trained.roles
    corpus = read_corpus(
        uploads, label=None, date=None, unit=None, segments=None, non_answers=roles.non_answers, **options
    )
    return corpus.with_roles(text=roles.text) if set(roles.text) <= set(corpus.table) else corpus


def _scored(study: Study, draft: Draft) -> Applied:
    wanted = (draft.id, draft.corpus.sheet, draft.corpus.roles, study.revision)
    if st.session_state.get("applied", (None,))[0] != wanted:
        with st.spinner("Scoring"):
            st.session_state["applied"] = (wanted, study.apply(draft.corpus))
    return st.session_state["applied"][1]


def _in_words(applied: Applied) -> Markup:
    scored = int(applied.documents["status"].isin(["ok", "no topic words"]).sum())
    words = Markup("Scored {:,} of {}.").format(scored, wording.counted(len(applied.documents), "row"))
    if applied.n_unfamiliar:
        verb = "is" if applied.n_unfamiliar == 1 else "are"
        words += f" {applied.n_unfamiliar:,} {verb} unlike anything the model saw."
    if (gains := applied.comparison["difference"].dropna()).size and gains.max() > 0:
        top = applied.comparison.loc[gains.idxmax()]
        words += Markup(" {} gained most: {} of the new text, against {} before.").format(
            topic_link(gains.idxmax(), top["name"]),
            wording.percent(top["new_share"]),
            wording.percent(top["study_share"]),
        )
    return words


def _on_the_map(study: Study, applied: Applied) -> None:
    if study.map is None or applied.points is None:
        empty(
            "No map yet",
            "Once the study's map is drawn, the new texts appear on it.",
            link("Open the map", "map"),
        )
        return
    placed = applied.points.join(applied.documents["text"])
    show_chart(
        charts.document_map(study, study.map.points, placed=placed),
        "placed",
        title="The new texts on the map",
    )


def _rows(study: Study, applied: Applied) -> None:
    rows = applied.documents.sort_values("unfamiliar", ascending=False, kind="stable").head(ROWS_SHOWN)
    text = Markup('<p dir="auto"><span class="n-id">{}</span>{} {}{}</p>')
    columns = {
        "Text": [
            text.format(
                row.Index + 1,
                excerpt(row.text),
                flag(row.status),
                flag("unfamiliar") if row.unfamiliar else "",
            )
            for row in rows.itertuples()
        ],
        "Main topic": topic_links(rows, "topic_name"),
    }
    if study.task:
        columns["Prediction"] = predictions(study, rows)
        columns["Evidence"] = [small(words) for words in rows["evidence_words"].fillna("")]
    draw(
        small(f"Up to {ROWS_SHOWN} rows, unfamiliar ones first. The download has them all."),
        table(columns, kind="documents"),
    )

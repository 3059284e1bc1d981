"""What does the model make of new texts, and what is new in the next wave?"""

import numpy as np
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.address import Link, href
from app.parts import clicks
from app.parts.figures import download, download_table, show_chart
from app.parts.findings import show_headlines
from app.parts.jobs import retry_button, watch
from app.parts.lasso import Lasso, keep_selection
from app.parts.listing import predictions, status_flag, topic_cell
from app.parts.names import topic_link
from app.parts.passages import lit
from app.parts.scores import warn_if_failed
from app.parts.text import answer, draw, empty, flag, heading, link, links, note, section, small, table, tabs
from app.parts.uploads import file_box, paste_box, show_refusal, source_controls, uploads_of
from ntma.report import charts, wording
from ntma.report.sentences import out_of
from ntma.report.tables import xlsx_bytes
from ntma.study import Applied, Study
from ntma.study.predictions import UNANSWERED
from ntma.workspace import Draft, Expected

TABS = {"files": "Upload files", "paste": "Paste text", "waves": "Waves"}
RESULTS = {"rows": "Rows", "shares": "Topics", "map": "On the map"}
ROWS_SHOWN = 20
EXAMPLES_SHOWN = 3


def show(study: Study) -> None:
    study_id, draft = st.session_state.get("apply", (None, None))
    if study_id == state.study_id() and st.query_params.get("tab") != "waves":
        _results(study, draft)
        return
    heading("Apply", "Score new texts with the same topics, and download them or add them as the next wave.")
    tab = tabs(TABS)
    if tab == "waves":
        _waves(study)
    elif uploads := paste_box("Score these") if tab == "paste" else uploads_of(file_box("drop")):
        roles = study.corpus.roles
        with st.spinner("Reading"):
            draft = Draft.read(uploads, Expected(roles.text, None, roles.non_answers))
            st.session_state["apply"] = state.study_id(), draft
        st.rerun()


def _forget() -> None:
    for key in ("apply", "applied"):
        st.session_state.pop(key, None)


def _results(study: Study, draft: Draft) -> None:
    heading("Apply")
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        source_controls(draft)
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
        _wave_menu(study, draft)
        st.button("Use other texts", on_click=_forget)
    show_refusal()
    with summary:
        draw(answer(_in_words(applied)), small(" ".join(draft.corpus.notes)))
    warn_if_failed(study)
    tab = tabs(RESULTS) if (applied.documents["status"] == "ok").any() else "rows"
    if tab == "shares":
        show_chart(charts.share_comparison(study, applied.comparison), "comparison")
    elif tab == "map":
        _on_the_map(study, applied)
    else:
        _rows(study, applied)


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
    topic = applied.comparison["new_mentions"].idxmax()
    if (top := applied.comparison.loc[topic])["new_mentions"]:
        words += Markup(" Most raised is {}: {:,} of them ({:.0%}), against {:.0%} in this study.").format(
            topic_link(topic, top["name"]), top["new_mentions"], top["new_rate"], top["study_rate"]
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
    rows = applied.documents.sort_values("unfamiliar", ascending=False, kind="stable").head(ROWS_SHOWN)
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
        small(f"Up to {ROWS_SHOWN} rows, unfamiliar ones first. The download has them all."),
        table(columns, kind="documents"),
    )


def _wave_menu(study: Study, draft: Draft) -> None:
    key, to = f"wave-{draft.id}", href("apply", tab="waves")

    def add() -> Link:
        state.workspace().add_wave(state.study_id(), draft.corpus, name=st.session_state[key].strip() or None)
        _forget()
        return Link(to)

    with (
        st.popover("Add as the next wave", icon=":material/playlist_add:"),
        st.form("wave", border=False, width=340),
    ):
        draw(small("The rows join this study for good, and every count includes them. Your edits stay."))
        st.text_input("Name of the wave", placeholder="Optional, such as Spring", max_chars=60, key=key)
        clicks.submit_button("Add the wave", add, key="add-wave", type="primary")


def _waves(study: Study) -> None:
    for job in state.workspace().jobs(state.study_id(), "wave"):
        status = job.status()
        if status.active:
            draw(section("Adding the wave"))
            watch(job)
            return
        if status.state == "failed":
            note(f"A wave could not be added. {status.error}", "error")
            with st.container(horizontal=True):
                retry_button(job)
                clicks.button("Dismiss", job.dismiss, key=f"dismiss-{job.id}")
    if len(study.waves) < 2:
        why = "Upload the next round of answers and add it as a wave, to see what changed and what is new."
        empty("This study has one wave", why, link("Upload files", "apply"))
        return
    waves = study.waves["rows"]
    wave = address.select(
        "Wave",
        "wave",
        list(waves.index[:0:-1]),
        lambda name: f"{name} ({wording.counted(waves[name], 'row')})",
        width=320,
    )
    show_headlines(state.remember(study, study.compare_waves))
    draw(links(link("Compare the waves, with intervals →", "trends", tab="waves")))
    if not study.by_passage:
        return
    with st.spinner("Looking for new themes"):
        themes = state.remember(study, study.uncovered, wave)
    nothing = "" if len(themes) else "No new subject stands out in this wave."
    draw(section("What no topic covers", nothing))
    texts = study.documents["text"]
    for name, count, rows in themes[["name", "mentions", "rows"]].to_numpy():
        selection = keep_selection(study, Lasso(np.sort(rows)))
        with st.container(border=True, gap="xsmall"):
            draw(
                section(name, f"{out_of(count, waves[wave])} of this wave's rows"),
                *(
                    Markup('<p dir="auto"><q>{}</q></p>').format(lit(texts.iloc[row], []))
                    for row in rows[:EXAMPLES_SHOWN]
                ),
                links(link("Make it a topic →", "topics", tab="add", name=name, selection=selection)),
            )

"""A topic's summary: marked as a model's words, with each sentence tied to its documents."""

from typing import Any

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import href
from app.parts import clicks
from app.parts.forms import Form
from app.parts.text import draw, flag, joined, link, small
from ntma.study import Study

STALE = "The topic has changed since this was written, so reports leave it out."


def show_summary(study: Study, topic: int) -> None:
    """Nothing, if the topic has none."""
    summaries = study.summaries
    if topic in summaries.index:
        draw_summary(study, topic, summaries.loc[topic])


def draw_summary(study: Study, topic: int, summary: Any) -> None:
    quotes = dict(zip(summary["rows"], summary["quotes"], strict=True))
    source = Markup('<a class="n-small" href="{}" title="{}" aria-label="Document {}">[{}]</a>')

    def sources(rows: list[int]) -> Markup:
        addresses = (href("explain", document=row + 1, topic=topic) for row in rows)
        return joined(
            (
                source.format(at, quotes[row], row + 1, row + 1)
                for at, row in zip(addresses, rows, strict=True)
            ),
            " ",
        )

    sentences = joined((joined([text, sources(rows)], " ") for text, rows in summary["sentences"]), " ")
    author = f"Written by {summary['model']}" + (
        ", and edited." if summary["edited"] else ". Check it against its documents."
    )
    notes = [author]
    if summary["stale"]:
        notes = [flag("stale", STALE), author, link("Write it again →", "language-model", tab="summaries")]
    with st.container(horizontal=True, wrap=False):
        draw(Markup('<p dir="auto">{}</p>').format(sentences), small(joined(notes, " ")))
        with st.popover(
            "Edit", icon=":material/edit:", key=f"summary/{state.study_id()}/{topic}/{clicks.turn()}"
        ):
            _form(study, topic, summary["text"])


def _form(study: Study, topic: int, text: str) -> None:
    form = Form(f"summary-{topic}", text)

    def save() -> str:
        study.edit_summary(topic, form["text"])
        return "Saved the summary." if form["text"].strip() else "Deleted the summary."

    with st.form(form.id, border=False, width=420):
        st.text_area("Summary", text, height=160, key=form.key("text"), help="Empty it to delete it.")
        form.submit_button("Save", save, type="primary")

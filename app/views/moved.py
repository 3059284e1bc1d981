"""Which documents did the last edit move, and should a topic stop moving?"""

from functools import partial

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.listing import document_table, paged_documents
from app.parts.names import topic_link
from app.parts.text import answer, draw, empty, joined, link, small
from app.views import curate
from ntma.report.wording import counted
from ntma.study import Study

TOPICS_LISTED = 8


def show(study: Study) -> None:
    if not study.history:
        why = "After an edit, the documents that it moved into or out of a topic are listed here."
        empty("Nothing has been edited", why, link("Review documents →", "review"))
        return
    moves = state.remember(study, study.moved_by_last_edit)
    rows = moves["row"].unique()
    draw(
        answer(f"The last edit moved {counted(len(rows), 'document') if len(rows) else 'no document'}."),
        small(f"{study.history[-1]}. Undo takes it back."),
    )
    if not len(rows):
        return
    _by_topic(study, moves[moves["topic"].isin(study.topic_ids)])
    paged_documents(study, rows, "moved", draw_table=partial(_table, moves))


def _by_topic(study: Study, moves: pd.DataFrame) -> None:
    for topic in moves["topic"].value_counts().index[:TOPICS_LISTED].tolist():
        raised = moves.loc[moves["topic"] == topic, "raised"]
        with st.container(horizontal=True, vertical_alignment="center"):
            words = Markup("{}: {:,} joined, {:,} left").format(
                topic_link(topic, study.topic_names[topic]), raised.sum(), (~raised).sum()
            )
            st.html(str(words), width="content")
            curate.lock_button(study, topic)


def _table(moves: pd.DataFrame, study: Study, shown: pd.DataFrame) -> Markup:
    """With no outcome, so that a correction made from here cannot lean on one."""

    def changes(row: int) -> Markup:
        own = moves.loc[moves["row"] == row, ["topic", "raised"]]
        line = Markup("<p>{} {}</p>")
        return joined(
            line.format("Joined" if raised else "Left", topic_link(topic, study.topic_names[topic]))
            for topic, raised in own.itertuples(index=False)
        )

    topics = moves["topic"].unique().tolist()
    return document_table(
        study, shown, notes={"Moved": map(changes, shown.index)}, topics=topics, outcome=False
    )

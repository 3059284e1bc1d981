"""Which documents did the last edit move, and should a topic stop moving?"""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.listing import document_link, paged_documents
from app.parts.names import topic_link
from app.parts.passages import correct_link, lit
from app.parts.text import answer, draw, empty, link, small, table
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
    rows = np.unique(moves["row"])
    moved = counted(len(rows), "document") if len(rows) else "no document"
    draw(
        answer(f"The last edit moved {moved} into or out of the topics that were there before."),
        small(f"{study.history[-1]}. Undo takes it back. A document that you ruled on is not listed."),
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
    """Each mention that moved, with its passage. No outcome shows, so a correction cannot lean on one."""
    moves = moves[moves["row"].isin(shown.index)].sort_values("row", kind="stable")
    passages = []
    changes = []
    for move in moves.itertuples():
        passage = lit(shown.at[move.row, "text"], [(move.start, move.end)], move.topic)
        passages.append(document_link(move.row, passage))
        topic = topic_link(move.topic, study.topic_names[move.topic])
        correct = correct_link(study, move.row, outcome_seen=False)
        changes.append(Markup("<p>{} {}</p>{}").format("Joined" if move.raised else "Left", topic, correct))
    return table({"Document": passages, "Moved": changes}, kind="documents")

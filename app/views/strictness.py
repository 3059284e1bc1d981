"""Does a topic count too much or too little?"""

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.address import Link, href
from app.parts import clicks
from app.parts.coding import can_be_taught
from app.parts.names import topic_name
from app.parts.passages import quotes, strongest_by_document
from app.parts.text import answer, draw, link, links, section, small
from ntma.report.sentences import out_of
from ntma.report.wording import counted
from ntma.study import Study

LOOSEST = 0.5
STRICTEST = 2.0
QUOTES_SHOWN = 4


def slider(current: float, key: str) -> float:
    """Its range stretches to a strictness that was set from Python."""
    return st.slider(
        "Strictness: to the right, only clearer passages count",
        min(LOOSEST, current),
        max(STRICTEST, current),
        current,
        0.05,
        format="%.2f",
        key=key,
        persist_state="session",
    )


def show(study: Study, topic: int) -> None:
    if not can_be_taught(study, "a change of strictness"):
        return
    title = Markup('<h2 class="n-large">Strictness of {}</h2>')
    draw(
        title.format(topic_name(topic, study.topic_names[topic])),
        links(link("← Leave it as it is", "topics", topic=topic)),
    )
    current = float(study.topics.at[topic, "strictness"])
    wanted = slider(current, f"{state.study_id()}/strictness/{topic}/{current}")
    seen = study.revision
    now = strongest_by_document(study.passages(topic))
    then = strongest_by_document(state.remember(study, study.preview_strictness, topic, wanted))

    def save() -> Link:
        study.set_strictness(topic, wanted, seen=seen)
        return Link(href("topics", topic=topic), replace=True, words=study.history[-1])

    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if wanted == current:
            draw(answer(f"It counts {out_of(len(now), study.n_answers)}. Move the slider to try another."))
        else:
            draw(answer(f"It would count {out_of(len(then), study.n_answers)}, in place of {len(now):,}."))
        clicks.button("Save strictness", save, key="strictness", type="primary", disabled=wanted == current)
    left, right = st.columns(2, gap="medium")
    with left:
        _passages(study, "Only just counted", "If these do not belong, be stricter.", then.tail(QUOTES_SHOWN))
    with right:
        if len(leaving := now.drop(then.index, errors="ignore")):
            _passages(study, f"{counted(len(leaving), 'document')} would leave", "The clearest:", leaving)
        elif len(joining := then.drop(now.index, errors="ignore")):
            _passages(study, f"{counted(len(joining), 'document')} would join", "The clearest:", joining)


def _passages(study: Study, title: str, detail: str, found: pd.DataFrame) -> None:
    if found.empty:
        draw(small("Nothing would be counted."))
    else:
        draw(section(title, detail), quotes(study, None, found.head(QUOTES_SHOWN), length=140))

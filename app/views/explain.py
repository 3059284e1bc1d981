"""Why did the model read this text as it did?"""

from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.figures import show_chart
from app.parts.listing import document_table
from app.parts.names import label_name, ranking, topic_namer
from app.parts.text import answer, draw, empty, heading, link, note, section, small, table, tabs
from ntma.report import charts
from ntma.report.highlight import highlight
from ntma.study import Study

if TYPE_CHECKING:
    from ntma.model import Explanation

TABS = {"document": "A document", "typed": "Your own text"}
MODES = {"evidence": "Evidence", "attention": "Attention", "topic": "One topic"}
SPLIT_NOTES = {
    "train": "The model trained on this document, so it has seen the answer.",
    "test": "Held out: the model never saw this document.",
    "unlabelled": "This text shaped the topics. It had no label.",
    "unused": "This row took no part in training.",
    "unknown": "Whether the model trained on this document is not known.",
}


def show(study: Study) -> None:
    heading("Explain")
    if tabs(TABS, document=address.number("document")) == "document":
        _document(study)
        return
    typed = st.text_area(
        "Text to explain", placeholder="Type or paste a text", key="typed", persist_state="session"
    )
    st.button("Explain", type="primary")  # leaving the box is what sends the text
    if typed.strip():
        _explanation(study, typed, typed, "")


def _document(study: Study) -> None:
    total = len(study.documents)
    row = (address.number("document") or _first_to_show(study) + 1) - 1
    if row >= total:
        empty("No such document", f"This study has {total:,}.", link("Browse the documents", "documents"))
        return
    document = study.documents.iloc[row]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.session_state["document"] = row + 1
        st.number_input(
            "Document",
            1,
            total,
            key="document",
            on_change=address.keep,
            args=("document", "document"),
            label_visibility="collapsed",
            icon=":material/tag:",
            width=160,
        )
        editing = st.toggle(
            "Edit the text", key=f"edit-{row}", help="See how the prediction moves. Nothing is saved."
        )
        draw(
            Markup('<p class="n-small"><span class="n-flag {}">{}</span></p>').format(
                document["split"], SPLIT_NOTES[document["split"]]
            )
        )
    text = document["text"]
    if editing:
        text = st.text_area("Text", text, key=f"text-{state.study_id()}-{row}", label_visibility="collapsed")
        st.button("Update")
    if not text.strip() or (text == document["text"] and document["status"] not in ("ok", "no topic words")):
        empty("Nothing to explain", f"This row has no topics and no prediction ({document['status']}).")
        draw(Markup('<p class="n-text" dir="auto">{}</p>').format(text))
        return
    given = ""
    if study.task and not pd.isna(document["label"]):
        given = " Its label is " + label_name(study, document["label"]) + "."
    _explanation(study, text, document["text"], given)
    _context(study, row)


def _first_to_show(study: Study) -> int:
    """A held-out document, since one that the model trained on flatters it."""
    usable = study.documents["status"] == "ok"
    held_out = usable & (study.documents["split"] == "test")
    return int((held_out if held_out.any() else usable).idxmax())


def _explanation(study: Study, text: str, original: str, given: Markup | str) -> None:
    with st.spinner("Loading the model"):
        predicted = state.remember(study, study.explain, text)
    before = state.remember(study, study.explain, original) if text != original else None
    if study.task:
        draw(
            answer(
                _prediction(study, predicted)
                + (" Before your edit: " + _prediction(study, before) if before else given)
            )
        )

    left, right = st.columns([3, 2], gap="large")
    with left:
        explanation = _highlights(study, predicted)
    with right:
        if study.classes:
            show_chart(charts.probabilities(explanation, before, top=5), "probabilities")
        if study.task:
            picked = show_chart(charts.evidence_by_topic(study, explanation, top=6), "evidence", pick=True)
            if picked and picked[0] in study.topics.index:
                address.go("topics", topic=picked[0])
        draw(section("Its topics"), ranking(_topics_of(study, explanation).head(5)))


def _prediction(study: Study, explanation: "Explanation") -> Markup:
    prediction = explanation.prediction
    if study.task == "multilabel":
        return Markup("Predicted tags: {}.").format(
            label_name(study, "|".join(prediction)) if len(prediction) else "none"
        )
    sure = f", {explanation.probabilities[prediction]:.0%} sure" if study.classes else ""
    return Markup("Predicted {}{}.").format(label_name(study, prediction), sure)


def _topics_of(study: Study, explanation: "Explanation") -> pd.DataFrame:
    return study.topics.assign(share=explanation.shares[study.topics.index]).sort_values(
        "share", ascending=False
    )


def _highlights(study: Study, explanation: "Explanation") -> "Explanation":
    """Returns the explanation for the label that the user asks about."""
    modes = list(MODES) if study.task else ["topic"]
    topic = None
    with st.container(horizontal=True, vertical_alignment="center"):
        mode = st.segmented_control(
            "Highlight",
            modes,
            default=modes[0],
            required=True,
            format_func=MODES.__getitem__,
            label_visibility="collapsed",
        )
        if mode == "topic" and len(study.topics):
            topics = list(_topics_of(study, explanation).index)
            topic = address.select("Topic", "topic", topics, topic_namer(study), label_visibility="collapsed")
        elif mode == "evidence" and study.classes:
            labels = list(explanation.probabilities.sort_values(ascending=False).index)
            label = address.select("For and against", "label", labels, label_visibility="collapsed")
            explanation = state.remember(study, study.explain, explanation.text, label)
    marked = highlight(study, explanation, mode, topic, dark=state.dark())
    if marked.pages > 1:
        note("This text is long, so it comes in pages. It opens at the most strongly marked one.")
        page = st.pagination(marked.pages, default=marked.strongest_page + 1)
        marked = highlight(study, explanation, mode, topic, dark=state.dark(), page=page - 1)
    draw(Markup(marked.legend), Markup('<div class="n-reading">{}</div>').format(Markup(marked.html)))
    draw(small("Point at a word for its numbers. Click it to open its topic."))
    return explanation


def _context(study: Study, row: int) -> None:
    if not pd.isna(study.documents.at[row, "topic"]):
        similar = state.remember(study, study.similar, row, 5)
        alike = {"Alike": [f"{value:.0%}" for value in similar["similarity"]]}
        draw(section("Similar documents"), document_table(study, similar, alike))
    cells = study.corpus.table.iloc[row].drop(list(study.corpus.roles.text)).dropna()
    if len(cells):
        with st.expander("The rest of this row"):
            draw(table({"Column": cells.index, "Value": [str(value)[:500] for value in cells]}))

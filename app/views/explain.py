"""Why did the model read this text as it did?"""

from functools import partial
from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from app import address, state
from app.parts.bars import Bar, bars
from app.parts.figures import show_block
from app.parts.listing import confidence, document_table
from app.parts.names import label_name, ranking, topic_bar, topic_links, topic_namer
from app.parts.text import answer, draw, empty, heading, link, note, section, small, table, tabs
from ntma.report import charts, wording
from ntma.report.colours import NEUTRAL, of_label
from ntma.report.highlight import Mode, highlight
from ntma.study import Query, Study

if TYPE_CHECKING:
    from ntma.model import Explanation

TABS = {"document": "A document", "typed": "Your own text"}
ROWS_SHOWN = 5
MODES: dict[Mode, str] = {"evidence": "Evidence", "attention": "Attention", "topic": "One topic"}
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
        "Text to explain",
        placeholder="Type or paste a text to see how the model reads it",
        label_visibility="collapsed",
        **state.kept("typed"),
    )
    st.button("Explain", type="primary")  # leaving the box is what sends the text
    if typed.strip():
        _explanation(study, st.container(), typed, typed, "")


def _document(study: Study) -> None:
    total = len(study.documents)
    row = (address.number("document") or state.remember(study, _first_to_show, study) + 1) - 1
    if row >= total:
        empty("No such document", f"This study has {total:,}.", link("Browse the documents", "documents"))
        return
    document = study.documents.iloc[row]
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        summary = st.container(gap=None)
        editing = st.toggle(
            "Edit the text",
            help="See how the prediction moves. Nothing is saved.",
            **state.kept(f"edit/{row}"),
        )
        st.session_state["document"] = row + 1
        st.number_input(
            "Document",
            1,
            total,
            key="document",
            on_change=address.keep,
            args=("document", "document", "label", "topic"),
            label_visibility="collapsed",
            icon=":material/tag:",
            width=170,
        )
    text = document["text"]
    if editing:
        with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
            text = st.text_area("Text", text, label_visibility="collapsed", **state.kept(f"text/{row}"))
            st.button("Update")
    if not text.strip() or (text == document["text"] and document["status"] not in ("ok", "no topic words")):
        empty("Nothing to explain", f"This row has no topics and no prediction ({document['status']}).")
        draw(Markup('<p class="n-text" dir="auto">{}</p>').format(text))
        return
    given = ""
    if study.task and not pd.isna(document["label"]):
        lead = " It is tagged " if study.task == "multilabel" else " Its label is "
        given = lead + label_name(study, document["label"]) + "."
    _explanation(study, summary, text, document["text"], given)
    if study.task:
        with summary:
            draw(small(SPLIT_NOTES[document["split"]]))
    _context(study, row)


def _first_to_show(study: Study) -> int:
    """A held-out document, since one that the model trained on flatters it, and of a typical length."""
    rows = study.find(Query(split="test", status="ok"))
    if not len(rows):
        rows = study.find(Query(status="ok"))
    lengths = study.documents["text"].iloc[rows[:500]].str.len()
    return int((lengths - lengths.median()).abs().idxmin())


def _explanation(study: Study, summary: DeltaGenerator, text: str, original: str, given: str) -> None:
    with st.spinner("Loading the model"):
        predicted = state.remember(study, study.explain, text)
    before = state.remember(study, study.explain, original) if text != original else None
    topics = _topics_of(study, predicted)
    known = (predicted.tokens["topic"] >= 0).any()
    with summary:
        if study.task:
            earlier = " Before your edit: " + _prediction(study, before) if before else given
            draw(answer(_prediction(study, predicted) + earlier))
        elif known:
            draw(answer("Its main topic is " + topic_links(topics.head(1))[0] + "."))
    if not known:
        note("This text has no word that belongs to a topic.")

    left, right = st.columns([3, 2], gap="large")
    with left:
        explanation = _highlights(study, predicted)
    with right:
        if study.classes:
            _probabilities(study, explanation, before)
        if study.task:
            _evidence(study, explanation)
        if known:
            show_block("its-topics", "Its topics", ranking(topics.head(ROWS_SHOWN)))


def _probabilities(study: Study, explanation: "Explanation", before: "Explanation | None") -> None:
    chart = charts.probabilities(explanation, before)
    shown = chart.data.loc[chart.data.max(axis=1).nlargest(ROWS_SHOWN).index]
    rows = (
        Bar(
            label_name(study, label),
            row["probability"],
            wording.percent(row["probability"]),
            of_label(study.classes.index(label)),
            address.here(label=label),
            f"Show the evidence for and against {label}",
            row.get("before"),
        )
        for label, row in shown.sort_values("probability", ascending=False).iterrows()
    )
    key = small("Grey: before your edit." if before else "")
    show_block("probabilities", chart.title, bars(rows, full=1), key, chart=chart)


def _evidence(study: Study, explanation: "Explanation") -> None:
    evidence = explanation.by_topic[study.topics.index]
    strongest = evidence[evidence[evidence != 0].abs().nlargest(ROWS_SHOWN).index].sort_values(
        ascending=False
    )
    rest, names = explanation.tokens["contribution"].sum() - strongest.sum(), study.topic_names
    written = partial(wording.number, signed=True) if study.task == "regression" else _signed
    rows = [topic_bar(topic, names[topic], value, written(value)) for topic, value in strongest.items()]
    rows.append(Bar("All other words", rest, written(rest), NEUTRAL))
    toward = "raises the prediction" if study.task == "regression" else f"pushes toward “{explanation.label}”"
    chart = charts.evidence_by_topic(study, explanation, top=ROWS_SHOWN)
    show_block("evidence", chart.title, bars(rows), small(f"Above zero {toward}."), chart=chart)


def _signed(value: float) -> str:
    return ("+" if value >= 0.005 else "") + wording.decimal(value)


def _prediction(study: Study, explanation: "Explanation") -> Markup:
    prediction = explanation.prediction
    if study.task == "multilabel":
        return Markup("Predicted tags: {}.").format(
            label_name(study, "|".join(prediction)) if len(prediction) else "none"
        )
    chances = explanation.probabilities
    sure = "" if chances is None else f", {confidence(chances[prediction])}"
    return Markup("Predicted {}{}.").format(label_name(study, prediction), sure)


def _topics_of(study: Study, explanation: "Explanation") -> pd.DataFrame:
    return study.topics.assign(share=explanation.shares[study.topics.index]).sort_values(
        "share", ascending=False
    )


def _highlights(study: Study, explanation: "Explanation") -> "Explanation":
    """Returns the explanation for the label that the user asks about."""
    mode: Mode = "topic"
    topic = None
    with st.container(horizontal=True, vertical_alignment="center"):
        if study.task:
            mode = st.segmented_control(
                "Highlight",
                list(MODES),
                default="evidence",
                required=True,
                format_func=MODES.__getitem__,
                label_visibility="collapsed",
            )
        if mode == "topic" and len(study.topics):
            topics = list(_topics_of(study, explanation).index)
            topic = address.select("Topic", "topic", topics, topic_namer(study), label_visibility="collapsed")
        elif mode == "evidence" and explanation.probabilities is not None:
            labels = list(explanation.probabilities.sort_values(ascending=False).index)
            label = address.select(
                "For and against", "label", labels, "For and against {}".format, label_visibility="collapsed"
            )
            if label != explanation.label:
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
    if study.has_topics[row]:
        similar = state.remember(study, study.similar, row, 5)
        alike = {"Alike": [f"{value:.0%}" for value in similar["similarity"]]}
        draw(section("Similar documents"), document_table(study, similar, alike))
    cells = study.corpus.table.iloc[row].drop(list(study.corpus.roles.text)).dropna()
    if len(cells):
        with st.expander("The rest of this row"):
            draw(table({"Column": cells.index, "Value": [str(value)[:500] for value in cells]}))

"""Why did the model read this text as it did?"""

from typing import TYPE_CHECKING, cast

import pandas as pd
import streamlit as st
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from app import address, state
from app.parts.bars import Bar, bars
from app.parts.figures import show_block
from app.parts.listing import confidence, document_table
from app.parts.names import label_name, raised_links, topic_bar, topic_link, topic_namer
from app.parts.passages import coded_text, correct_link
from app.parts.scores import warn_if_failed
from app.parts.text import answer, chips, draw, empty, heading, link, note, section, small, table, tabs
from ntma.errors import EncoderNeeded
from ntma.report import charts, wording
from ntma.report.colours import NEUTRAL, of_label
from ntma.report.highlight import Mode, highlight
from ntma.study import Query, Study

if TYPE_CHECKING:
    from ntma.model import Explanation

TABS = {"document": "A document", "typed": "Your own text"}
ROWS_SHOWN = 5
MODES = {"evidence": "Evidence", "passages": "Passages", "attention": "Attention", "topic": "One topic"}
SPLIT_NOTES = {
    "train": "The model trained on this document, so it has seen the answer.",
    "test": "Held out: the model never saw this document.",
    "unlabelled": "This text shaped the topics. It had no label.",
    "unused": "This row took no part in training.",
    "later wave": "Added in a later wave: the model never trained on this document.",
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
        _explanation(study, st.container(), typed, None)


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
        empty("Nothing to explain", f"The model read nothing in this row ({document['status']}).")
        draw(Markup('<p class="n-text" dir="auto">{}</p>').format(text))
        _raised(study, row)
        return
    try:
        _explanation(study, summary, text, row)
    except EncoderNeeded:  # the document can be read without the model, above the offer to download it
        draw(coded_text(study, document["text"], study.passages_of(row)))
        _raised(study, row)
        raise
    if study.outcome:
        with summary:
            draw(small(SPLIT_NOTES[document["split"]]), _cross_validated(study, row))
    _context(study, row)


def _cross_validated(study: Study, row: int) -> Markup:
    """What “Labels to check” lists for this row, which comes from another model than the one explained."""
    folds = study.out_of_fold
    if folds is None or row not in folds.index:
        return Markup()
    prediction = folds.at[row, "prediction"]
    said = Markup("no tag") if prediction == "" else label_name(study, prediction)
    words = Markup(
        "In cross-validation, another model that was trained without this document predicted {}. "
        "“Labels to check” shows that prediction, and this page explains the study’s own model."
    )
    return small(words.format(said))


def _first_to_show(study: Study) -> int:
    """A held-out document, since one that the model trained on flatters it, and of a typical length."""
    rows = study.find(Query(split="test", status="ok"))
    if not len(rows):
        rows = study.find(Query(status="ok"))
    lengths = study.documents["text"].iloc[rows[:500]].str.len()
    return int((lengths - lengths.median()).abs().idxmin())


def _explanation(study: Study, summary: DeltaGenerator, text: str, row: int | None) -> None:
    """`row` is the document that the text is, or was edited from."""
    with st.spinner("Loading the model"):
        predicted = state.remember(study, study.explain, text)
    original = text if row is None else study.documents["text"].iloc[row]
    before = state.remember(study, study.explain, original) if text != original else None
    unedited = None if before else row
    known = (predicted.tokens["topic"] >= 0).any()
    with summary:
        if study.outcome:
            earlier = " Before your edit: " + _prediction(study, before) if before else _label(study, row)
            draw(answer(_prediction(study, predicted) + earlier))
        elif known:
            draw(answer(_main_topic(study, predicted)))
    warn_if_failed(study)
    if not known:
        note("This text has no word that belongs to a topic.")

    left, right = st.columns([3, 2], gap="large")
    with left:
        explanation = _highlights(study, predicted, unedited)
    with right:
        if unedited is not None:
            _raised(study, unedited)
        if study.classes:
            _probabilities(study, explanation, before)
        if study.outcome:
            _evidence(study, explanation)
        if known:
            _mix(study, predicted)


def _label(study: Study, row: int | None) -> Markup:
    if row is None or study.outcome is None or pd.isna(label := study.documents["label"].iloc[row]):
        return Markup()
    return f" {study.outcome.label_lead} " + label_name(study, label) + "."


def _main_topic(study: Study, explanation: "Explanation") -> Markup:
    if (main := study.main_topic(explanation.shares)) is None:
        return Markup("The largest part of it belongs to a topic that has been hidden or split.")
    return "Its main topic is " + topic_link(main, study.topic_names[main]) + "."


def _raised(study: Study, row: int) -> None:
    if study.answers.iloc[row]:
        correct = correct_link(study, row, outcome_seen=study.outcome is not None)
        show_block(
            "raised", "It is counted under", chips([*raised_links(study, study.mentioned.iloc[row]), correct])
        )


def _trained_shares(study: Study, explanation: "Explanation") -> pd.Series:
    """Of the visible topics that the model itself has, largest first."""
    trained = study.topics.index[study.topics["origin"] == "trained"]
    return pd.Series(explanation.shares[trained], trained).sort_values(ascending=False)


def _mix(study: Study, explanation: "Explanation") -> None:
    shares = _trained_shares(study, explanation).head(ROWS_SHOWN)
    names = study.topic_names
    rows = (topic_bar(topic, names[topic], share, wording.percent(share)) for topic, share in shares.items())
    show_block("its-topics", "Shares of its text", bars(rows, full=1))


def _probabilities(study: Study, explanation: "Explanation", before: "Explanation | None") -> None:
    chart = charts.probabilities(explanation, before)
    shown = chart.data.loc[chart.data.max(axis=1).nlargest(ROWS_SHOWN).index]
    rows = (
        Bar(
            label_name(study, label),
            row["probability"],
            wording.percent(row["probability"]),
            of_label(study.classes.index(label)),
            address.here(label=label, mode="evidence"),
            f"Show the evidence for and against {label}",
            row.get("before"),
        )
        for label, row in shown.sort_values("probability", ascending=False).iterrows()
    )
    key = small("Grey: before your edit." if before else "")
    show_block("probabilities", chart.title, bars(rows, full=1), key, chart=chart)


def _evidence(study: Study, explanation: "Explanation") -> None:
    chart = charts.evidence_by_topic(study, explanation, top=ROWS_SHOWN)
    rows = (
        Bar(name, value, written, NEUTRAL) if pd.isna(topic) else topic_bar(topic, name, value, written)
        for topic, name, value, written in chart.data[["topic", "name", "evidence", "text"]].to_numpy()
    )
    show_block("evidence", chart.title, bars(rows), small(chart.caption), chart=chart)


def _prediction(study: Study, explanation: "Explanation") -> Markup:
    assert study.outcome is not None
    cell = study.outcome.cells([explanation.prediction]).iloc[0]
    if cell == "":
        return Markup("Predicted no tag.")
    chances = explanation.probabilities if study.outcome.exclusive else None
    sure = "" if chances is None else f", {confidence(chances[explanation.prediction])}"
    return Markup("Predicted {}{}.").format(label_name(study, cell), sure)


def _modes(study: Study, explanation: "Explanation") -> list[str]:
    """Those that are true of this model and this text."""
    possible = {
        "evidence": study.outcome is not None,
        "passages": study.by_passage,
        "attention": study.outcome is not None and explanation.tokens["attention"].any(),
        "topic": len(_trained_shares(study, explanation)) > 0,
    }
    return [mode for mode in MODES if possible[mode]]


def _highlights(study: Study, explanation: "Explanation", row: int | None) -> "Explanation":
    """Returns the explanation for the label that the user asks about."""
    modes = _modes(study, explanation)
    topic = None
    if not modes:
        return explanation
    # A link from a topic's quote asks where in the text that topic is.
    linked = "passages" if "passages" in modes and "topic" in st.query_params else modes[0]
    mode = st.query_params["mode"] if st.query_params.get("mode") in modes else linked
    with st.container(horizontal=True, vertical_alignment="center"):
        st.session_state["mode"] = mode
        st.segmented_control(
            "Highlight",
            modes,
            key="mode",
            on_change=address.keep,
            args=("mode", "mode"),
            required=True,
            format_func=MODES.__getitem__,
            label_visibility="collapsed",
        )
        if mode == "topic":
            topics = list(_trained_shares(study, explanation).index)
            topic = address.select("Topic", "topic", topics, topic_namer(study), label_visibility="collapsed")
        elif mode == "evidence" and explanation.probabilities is not None:
            labels = list(explanation.probabilities.sort_values(ascending=False).index)
            label = address.select(
                "For and against", "label", labels, "For and against {}".format, label_visibility="collapsed"
            )
            if label != explanation.label:
                explanation = state.remember(study, study.explain, explanation.text, label)
    if mode == "passages":
        text = explanation.text
        passages = state.remember(study, study.passages_in, text) if row is None else study.passages_of(row)
        draw(coded_text(study, text, passages), small("Lit passages are those that count for a topic."))
    else:
        _shaded_words(study, explanation, cast(Mode, mode), topic)
    return explanation


def _shaded_words(study: Study, explanation: "Explanation", mode: Mode, topic: int | None) -> None:
    marked = highlight(study, explanation, mode, topic, dark=state.dark())
    if marked.pages > 1:
        note("This text is long, so it comes in pages. It opens at the most strongly marked one.")
        page = st.pagination(marked.pages, default=marked.strongest_page + 1)
        marked = highlight(study, explanation, mode, topic, dark=state.dark(), page=page - 1)
    draw(Markup(marked.legend), Markup('<div class="n-reading">{}</div>').format(Markup(marked.html)))
    words = "Point at a word for its numbers. Click it to open its topic."
    if (study.topics["origin"] != "trained").any() or study.reviewed.any():
        words += " These are the topics as trained: your additions and corrections join them at a retrain."
    draw(small(words))


def _context(study: Study, row: int) -> None:
    if study.has_topics[row]:
        similar = state.remember(study, study.similar, row, 5)
        alike = {"Alike": [f"{value:.0%}" for value in similar["similarity"]]}
        draw(section("Similar documents"), document_table(study, similar, alike))
    cells = study.corpus.table.iloc[row].drop(list(study.corpus.roles.text)).dropna()
    if len(cells):
        with st.expander("The rest of this row"):
            draw(table({"Column": cells.index, "Value": [str(value)[:500] for value in cells]}))

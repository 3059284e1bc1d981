"""What did the study find, and can it be trusted?"""

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.figures import show_block
from app.parts.filters import clearest_first
from app.parts.jobs import device_name, duration
from app.parts.names import label_name, quotes, ranking, topic_links
from app.parts.text import (
    answer,
    bullets,
    chips,
    draw,
    heading,
    joined,
    link,
    links,
    note,
    section,
    small,
    stats,
    table,
)
from ntma import InputError
from ntma.report import charts, wording
from ntma.study import Scores, Study

TOPICS_SHOWN = 10
LABELS_SHOWN = 8
QUOTES_SHOWN = 4


def show(study: Study) -> None:
    scores, largest = study.best_scores, study.topics.nlargest(TOPICS_SHOWN, "share")
    heading(study.title, detail=_facts(study))
    if scores:
        show_verdict(scores)
        score_cards(scores)
    elif len(largest):
        draw(answer("The largest topics are " + joined(topic_links(largest.head(2)), " and ") + "."))

    left, right = st.columns([5, 6], gap="large")
    with left:
        onward = links(
            link(f"All {wording.counted(len(study.topics), 'topic')} →", "topics"),
            link("See the map →", "map"),
        )
        chart = charts.topic_sizes(study, top=TOPICS_SHOWN)
        show_block("sizes", "Largest topics", ranking(largest), onward, chart=chart)
    with right:
        if study.task:
            _tied_topics(study)
        else:
            _own_words(study, largest)
        if study.corpus.roles.date:
            _changes(study)
    _notes(study)


def show_verdict(scores: Scores) -> None:
    if scores.verdict == "better":
        draw(answer(scores.verdict_text))
    else:
        note(scores.verdict_text, "info" if scores.verdict == "level" else "warning")


def score_cards(scores: Scores) -> None:
    def score(value: float) -> str:
        return wording.score(scores.metric, value)

    rows = scores.table
    cards = [
        (scores.metric_name, score(scores.value), f"95% interval {score(scores.low)} to {score(scores.high)}")
    ]
    if scores.imbalanced:
        cards.append(
            ("Macro-F1", wording.decimal(rows.at["model", "macro_f1"], 3), "counts rare labels equally")
        )
    for key, detail in (("tfidf", "a strong standard method"), ("constant", "without reading the text")):
        if key in rows.index:
            cards.append((rows.at[key, "name"], score(rows.at[key, "score"]), detail))
    stats(cards, lead=True)


def _facts(study: Study) -> str:
    rows = sum(study.row_counts.values())  # without reading the documents, so that the page starts at once
    facts = [wording.counted(rows, "document"), wording.counted(len(study.topics), "topic")]
    if study.task:
        facts.append(f"predicts “{study.label_column}”")
    return " · ".join([*facts, f"took {duration(study.seconds)} on {device_name(study.device)}"])


def _tied_topics(study: Study) -> None:
    try:
        findings = state.remember(study, study.drivers)
    except InputError as error:
        show_block("tied", "What goes with the outcome", small(str(error)))
        return
    clear = findings.table[findings.table["significant"]]
    if study.task == "regression":
        title = "What goes with the score"
        names: list[str] = ["Higher", "Lower"]
        found = [clear[clear["estimate"] > 0].head(4), clear[clear["estimate"] < 0].nsmallest(4, "estimate")]
    else:
        rising = clear[clear["estimate"] > 0]
        title, labels = "What goes with each label", study.classes
        if len(labels) > LABELS_SHOWN:
            title = f"What goes with {LABELS_SHOWN} of the {len(labels)} labels"
            strongest = rising.sort_values("low", ascending=False)["label"]
            labels = list(dict.fromkeys([*strongest, *labels]))[:LABELS_SHOWN]
        names = [label_name(study, label) for label in labels]
        found = [rising[rising["label"] == label].head(2) for label in labels]
    cells = map(_topic_chips, found)
    onward = links(link("All drivers, with intervals →", "drivers"))
    show_block("tied", title, table({"Outcome": names, "Topics": cells}, kind="pairs"), onward)


def _changes(study: Study) -> None:
    try:
        tests = state.remember(study, study.trend).tests
    except InputError:  # one date only, say; the page on time explains
        return
    assert tests is not None
    clear = clearest_first(tests[tests["significant"]])
    found = {"Rising": clear[clear["estimate"] > 0], "Falling": clear[clear["estimate"] < 0]}
    cells = [_topic_chips(rows.head(2)) for rows in found.values()]
    onward = links(link("All topics over time →", "trends"))
    show_block("changes", "What is changing", table({"Change": found, "Topics": cells}, kind="pairs"), onward)


def _topic_chips(rows: pd.DataFrame) -> Markup:
    return chips(topic_links(rows)) if len(rows) else small("No topic stands out from chance")


def _own_words(study: Study, largest: pd.DataFrame) -> None:
    passages = (
        quotes(study, topic, state.remember(study, study.quotes, topic, n=1, length=200), named=True)
        for topic in largest.index[:QUOTES_SHOWN]
    )
    show_block("quotes", "In their own words", *passages)


def _notes(study: Study) -> None:
    left_out = [
        link(wording.counted(rows, "row"), "documents", show=status) + f": {status}."
        for status, rows in study.row_counts.items()
        if rows and status != "ok"
    ]
    measured = []
    if scores := study.best_scores:
        measured = [
            f"Scores are measured on {scores.basis}.",
            f"Rows were split {study.split_description}.",
        ]
        measured.append(f"Associations rest on: {study.findings_basis}")
    if notes := [*measured, *left_out, *study.corpus.notes, *study.notes]:
        draw(section("Good to know"), bullets(notes))

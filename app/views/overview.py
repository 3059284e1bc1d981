"""What did the study find, and can it be trusted?"""

import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.figures import chart_header
from app.parts.jobs import duration
from app.parts.names import label_name, ranking, topic_links
from app.parts.text import bullets, chips, draw, heading, link, links, note, section, small, stats, table
from ntma import InputError
from ntma.report import charts, wording
from ntma.study import Scores, Study

TOPICS_SHOWN = 10
LABELS_SHOWN = 8


def show(study: Study) -> None:
    scores = study.best_scores
    heading(study.title, scores.verdict_text if scores and scores.verdict == "better" else "", _facts(study))
    if scores and scores.verdict != "better":
        note(scores.verdict_text, "warning")
    if scores:
        score_cards(scores)

    left, right = st.columns([5, 6], gap="large")
    with left:
        chart_header(charts.topic_sizes(study, top=TOPICS_SHOWN), "sizes", "Largest topics")
        draw(ranking(study.topics.nlargest(TOPICS_SHOWN, "share")))
        draw(
            links(
                link(f"All {wording.counted(len(study.topics), 'topic')} →", "topics"),
                link("See the map →", "map"),
            )
        )
    with right:
        _tied_topics(study) if study.task else _topic_words(study)
    _notes(study)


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
    facts = [wording.counted(len(study.documents), "document"), wording.counted(len(study.topics), "topic")]
    if study.task:
        facts.append(f"predicts “{study.label_column}”")
    return " · ".join([*facts, f"took {duration(study.seconds)} on {study.device.upper()}"])


def _tied_topics(study: Study) -> None:
    try:
        findings = state.remember(study, study.drivers)
    except InputError as error:
        draw(section("What goes with the outcome", str(error)))
        return
    clear = findings.table[findings.table["significant"]]
    if study.task == "regression":
        title, names = "What goes with the score", ["Higher", "Lower"]
        found = [clear[clear["estimate"] > 0].head(4), clear[clear["estimate"] < 0].nsmallest(4, "estimate")]
    else:
        rising = clear[clear["estimate"] > 0]
        labels = sorted(study.classes, key=lambda label: label not in set(rising["label"]))[:LABELS_SHOWN]
        title, names = "What goes with each label", [label_name(study, label) for label in labels]
        found = [rising[rising["label"] == label].head(2) for label in labels]
    cells = [
        chips(topic_links(rows)) if len(rows) else small("No topic stands out from chance") for rows in found
    ]
    with st.container(height=32, border=False, vertical_alignment="center"):
        draw(section(title))
    draw(Markup('<div class="n-pairs">{}</div>').format(table({"Outcome": names, "Topics": cells})))
    draw(links(link("All drivers, with intervals →", "drivers")), small(findings.basis))


def _topic_words(study: Study) -> None:
    largest = study.topics.nlargest(LABELS_SHOWN, "share")
    draw(section("Their words"))
    draw(table({"Topic": topic_links(largest), "Words": [", ".join(words) for words in largest["words"]]}))


def _notes(study: Study) -> None:
    left_out = [
        f"{wording.counted(rows, 'row')}: {status}"
        for status, rows in study.row_counts.items()
        if rows and status != "ok"
    ]
    if notes := [*left_out, *study.corpus.notes, *study.notes]:
        draw(section("Good to know"), bullets(notes))

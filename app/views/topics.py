"""What is each topic about, how many raised it, and how do they feel?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts import clicks
from app.parts.bars import Bar, bars
from app.parts.figures import show_block
from app.parts.filters import mean_score
from app.parts.listing import document_table, paged_documents
from app.parts.names import (
    NO_SUBJECT,
    OTHER,
    TONES,
    dotted,
    tone_key,
    topic_bar,
    topic_in_address,
    topic_name,
)
from app.parts.passages import quotes
from app.parts.text import (
    answer,
    chips,
    draw,
    flag,
    heading,
    joined,
    link,
    links,
    mistakes_noted,
    note,
    small,
    tabs,
)
from app.views import add_topic, curate, retrain
from ntma.report import charts, wording
from ntma.report.colours import NEUTRAL, of_topic
from ntma.report.ldavis import ldavis_page
from ntma.report.sentences import out_of
from ntma.study import Query, Study

TABS = {
    "browse": "Browse",
    "add": "Add a topic",
    "curate": "Organise",
    "distances": "Distances (pyLDAvis)",
    "retrain": "Retrain",
}
ORIGINS = {"added": "added by you", "split": "split from another topic"}
QUOTES_SHOWN = 5


def show(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        heading("Topics")
        curate.undo_and_redo(study)
    tab = tabs(TABS, topic=st.query_params.get("topic"))
    if tab == "browse":
        _browse(study)
    elif tab == "distances":
        draw(small("Circles are topics, numbered as in exports. Close circles use similar words."))
        topic = topic_in_address(study)
        page = state.remember(
            study, ldavis_page, study, topic if topic in study.topics.index else _largest(study)
        )
        st.iframe(page, height=760, alt="pyLDAvis")
    else:
        {"add": add_topic.show, "curate": curate.show, "retrain": retrain.show}[tab](study)


def _largest(study: Study) -> int:
    return int(study.topics.sort_values(["is_subject", "mentions"], ascending=False).index[0])


def _browse(study: Study) -> None:
    topic = topic_in_address(study)
    if topic is None and st.query_params.get("topic") != OTHER:
        if "topic" in st.query_params:
            note("The topic in this link has been split or taken back, so the largest is shown.")
        topic = _largest(study)
    menu, detail = st.columns([2, 5], gap="medium")
    with menu, st.container(key="topic-menu"):
        draw(_menu(study, topic))
    with detail, mistakes_noted():
        if topic is None:
            _other(study)
        elif topic not in study.topics.index:
            _hidden(study, topic)
        elif "split" in st.query_params:
            curate.split_preview(study, topic)
        else:
            _summary(study, topic)
            passages, words = st.columns([3, 2], gap="medium")
            with passages:
                _quotes(study, topic)
            with words:
                _words(study, topic)


def _menu(study: Study, current: int | None) -> Markup:
    def entries(topics: pd.DataFrame) -> Iterator[Bar]:
        for row in topics.sort_values("mentions", ascending=False, kind="stable").itertuples():
            bar = topic_bar(row.Index, row.name, 0, f"{row.mentions:,}", current=row.Index == current)
            yield bar if row.is_subject else replace(bar, name=joined([bar.name, NO_SUBJECT]))

    rows, topics = [], study.topics
    headings = study.headings.sort_values("mentions", ascending=False, kind="stable")
    headings = headings[headings["topics"].map(len) > 1]  # a heading over one topic would only repeat it
    for name, members, count in headings[["topics", "mentions"]].itertuples():
        to, hint = (
            address.href("documents", topic=f"heading:{name}"),
            "Each document counts once. Click to read them.",
        )
        rows += [
            Bar(_menu_heading(name), 0, f"{count:,}", href=to, hint=hint),
            *entries(topics.loc[list(members)]),
        ]
    rest = list(entries(topics[~topics["heading"].isin(headings.index)]))
    other = f"{study.other.sum():,}"
    rest.append(
        Bar(
            dotted("Other", NEUTRAL),
            0,
            other,
            href=address.href("topics", topic=OTHER),
            current=current is None,
        )
    )
    return bars([*rows, Bar(_menu_heading("On their own"), 0, ""), *rest] if rows else rest, "menu")


def _menu_heading(name: str) -> Markup:
    return Markup('<bdi class="n-heading">{}</bdi>').format(name)


def _title(name: Markup, *marks: object) -> Markup:
    return Markup('<h2 class="n-large">{} {}</h2>').format(name, joined(marks))


def _words_of_other(study: Study) -> pd.Series:
    return study.summarise(study.other.index[study.other]).words["term"]


def _other(study: Study) -> None:
    rows = state.remember(study, study.find, Query(other=True))
    draw(
        _title(dotted("Other", NEUTRAL)),
        answer(f"{out_of(len(rows), study.n_answers)} raise none of the topics."),
    )
    if len(rows):
        words = state.remember(study, _words_of_other, study)
        draw(
            small(
                "Words that they use more than the rest. If a theme is missing, "
                + link("add a topic", "topics", tab="add")
                + "."
            ),
            chips(link(word, "documents", topic=OTHER, q=word) for word in words),
        )
        paged_documents(study, rows, "other", draw_table=partial(document_table, outcome=False))


def _hidden(study: Study, topic: int) -> None:
    draw(
        _title(topic_name(topic, study.topic_names[topic]), flag("hidden")),
        answer("This topic is left out of every page, count and export."),
        links(link("Its documents →", "documents", topic=topic)),
    )
    clicks.button("Show again", partial(study.show, topic, seen=study.revision), key="show")


def _summary(study: Study, topic: int) -> None:
    row = study.topics.loc[topic]
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        draw(_title(topic_name(topic, row["name"]), "" if row["is_subject"] else NO_SUBJECT))
        with st.container(horizontal=True, width="content", gap="xsmall"):
            curate.topic_buttons(study, topic)
    raised = Markup('<span title="{}"><b>{}</b> raised it.</span>').format(
        study.mention_rule, out_of(row["mentions"], study.n_answers)
    )
    tones = [
        (tone, link(f"{TONES[tone]}: {row[tone]:,}", "documents", topic=topic, tone=tone))
        for tone in TONES
        if study.has_tone
    ]
    draw(
        Markup('<p dir="auto">{}</p>').format(row["description"]) if row["description"] else "",
        answer(raised),
        tone_key(tones) if tones else "",
        small(joined(_facts(study, topic), " · ")),
        links(
            link("Its documents →", "documents", topic=topic),
            link("Who says it →", "groups", tab="topic", topic=topic) if len(study.columns) else "",
            link("Over time →", "trends", topic=topic) if (study.columns["kind"] == "date").any() else "",
        ),
    )


def _facts(study: Study, topic: int) -> list[object]:
    row, counts = study.topics.loc[topic], state.remember(study, study.mentions)
    figures, facts = counts.table.loc[topic], list[object]()
    if counts.estimated:
        facts.append(f"{wording.percent(figures['estimate'])} as a {counts.estimated} estimate")
    if row["checked"]:
        checked = state.remember(study, study.checked_counts).loc[topic]
        words = (
            f"checked estimate {checked['estimate']:,.0f} ({checked['low']:,.0f} to {checked['high']:,.0f})"
        )
        facts.append(link(words, "review", tab="counts"))
    else:
        facts.append(link("count not checked", "review"))
    if figures.get("n_scored", 0):
        facts.append(f"mean “{study.label_column}” " + mean_score(figures["mean_score"], figures["n_scored"]))
    facts.append(f"{wording.percent(row['share'])} of all text")
    merged = f"merged from {len(row['members'])} topics" if len(row["members"]) > 1 else ""
    return [*facts, ORIGINS.get(row["origin"], ""), merged, f"topic {topic} in exports"]


def _quotes(study: Study, topic: int) -> None:
    if not study.topics.at[topic, "mentions"]:
        show_block("quotes", "In their words", small("No document raises it yet. Correct one to teach it."))
        return
    if not study.has_tone:
        found = state.remember(study, study.quotes, topic, n=QUOTES_SHOWN)
        show_block("quotes", "In their words", quotes(study, topic, found))
        return
    counts = study.topics.loc[topic, list(TONES)].sort_values(ascending=False, kind="stable")
    body = []
    for place, tone in enumerate(counts.index[counts > 0]):
        found = state.remember(study, study.quotes, topic, n=1 if place else 2, tone=tone)
        body += [tone_key([(tone, TONES[tone])]), quotes(study, topic, found)]
    show_block("quotes", "In their words", *body)


def _words(study: Study, topic: int) -> None:
    place = st.container()
    relevance = st.slider(
        "Distinctive ← → frequent words",
        0.0,
        1.0,
        0.6,
        0.1,
        format="%.1f",
        help="The relevance weight λ. At 1, words are ranked by their probability in the topic's row of β. "
        "At 0, by how much commoner they are here than in all the text.",
        **state.kept("relevance"),
    )
    chart = charts.topic_words(study, topic, relevance, n=12)
    words = (
        Bar(
            Markup("<bdi>{}</bdi>").format(word.term),
            word.probability,
            wording.percent(word.probability),
            of_topic(topic),
            address.href("documents", topic=topic, q=f'"{word.term}"' if " " in word.term else word.term),
            f"{word.term}: {wording.percent(word.overall)} of all the text. Click to read it in context.",
            word.overall,
        )
        for word in chart.data.itertuples()
    )
    with place:
        key = small("Share of this topic's words. Grey: of all words.")
        show_block("words", "Top words", bars(words, "words"), key, chart=chart)

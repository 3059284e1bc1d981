"""What is one topic about, how many raised it, and how do they feel?"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import state
from app.address import href
from app.parts import clicks
from app.parts.bars import Bar, bars
from app.parts.figures import show_block
from app.parts.filters import mean_score
from app.parts.names import KIND_MEANINGS, KINDS, TONES, tone_key, topic_link, topic_name
from app.parts.passages import quotes
from app.parts.summaries import show_summary
from app.parts.text import answer, draw, flag, joined, link, links, small
from app.views import curate
from ntma.report import charts, wording
from ntma.report.colours import of_topic
from ntma.report.counts import best_count, certainty_of_count, out_of
from ntma.study import Query, Study

ORIGINS = {"added": "added by you", "split": "split from another topic"}
SPECIFICS = {"complaint": "What they complain of", "praise": "What they praise"}
QUOTES_SHOWN = 5


def title(name: Markup, *marks: object) -> Markup:
    return Markup('<h2 class="n-large">{} {}</h2>').format(name, joined(marks))


def show_hidden(study: Study, topic: int) -> None:
    draw(
        title(topic_name(topic, study.topic_names[topic]), flag("hidden")),
        answer("This topic is left out of every page, count and export."),
        links(link("Its documents →", "documents", topic=topic)),
    )
    clicks.button("Show again", partial(study.show, topic, seen=study.revision), key="show")


def show(study: Study, row: pd.Series, filters: dict[str, Any]) -> None:
    """`row` has the topic's description and its figures under the filter, and is named by its id."""
    topic = int(row.name)
    with st.container(horizontal=True, vertical_alignment="center", key="topic-title"):
        kind = "" if row["is_subject"] else flag(KINDS[row["kind"]].lower(), KIND_MEANINGS[row["kind"]])
        draw(title(topic_name(topic, row["name"]), kind, flag("locked") if row["locked"] else ""))
        with st.container(horizontal=True, width="content", gap="xsmall"):
            curate.topic_buttons(study, topic)
    draw(
        Markup('<p dir="auto">{}</p>').format(row["description"]) if row["description"] else "",
        answer(_how_many(study, row)),
        _tones(row) if study.has_tone else "",
        small(joined(_facts(study, row, filters), " · ")),
        links(
            link("Its documents →", "documents", topic=topic),
            link("Who says it →", "groups", tab="topic", topic=topic) if len(study.columns) else "",
            link("Over time →", "trends", topic=topic) if (study.columns["kind"] == "date").any() else "",
            link("Add a sub-code →", "topics", tab="add", topic=topic, within=True),
        ),
    )
    show_summary(study, topic)
    _specifics(study, topic, filters)
    passages, words = st.columns([3, 2], gap="medium")
    with passages:
        show_block("quotes", "In their words", *_quotes(study, row, filters))
    with words:
        _words(study, topic, filters)


def _how_many(study: Study, row: pd.Series) -> Markup:
    raised = Markup('<span title="{}"><b>{}</b> raised it.</span> <span class="n-small">{}</span>')
    count = out_of(best_count(row), int(row["out_of"]))
    if row["checked"]:
        check = link(f"Checked: {certainty_of_count(row)}.", "review", tab="counts")
        return raised.format(study.mention_rule, f"About {count}", check)
    more = wording.counted(int(row["more_to_check"]), "more random answer")
    return raised.format(
        study.mention_rule, count, link(f"Unchecked: review {more}.", "review", checking=True)
    )


def _tones(row: pd.Series) -> Markup:
    def counted(tone: str) -> Markup:
        words = link(f"{TONES[tone]}: {row[tone]:,.0f}", "documents", topic=row.name, tone=tone)
        return words + " (counted in both)" if tone == "mixed" else words

    return tone_key((tone, counted(tone)) for tone in ("complaint", "praise", "mixed", "neutral"))


def _facts(study: Study, row: pd.Series, filters: dict[str, Any]) -> list[object]:
    facts: list[object] = []
    if pd.notna(parent := row["within"]):
        facts.append("within " + topic_link(int(parent), study.topic_names[int(parent)]))
    if estimated := state.remember(study, study.mentions, filters=filters).estimated:
        facts.append(f"{wording.percent(row['estimate'])} as a {estimated} estimate")
    if row.get("n_scored", 0):
        facts.append(f"mean “{study.label_column}” " + mean_score(row["mean_score"], row["n_scored"]))
    facts.append(f"{wording.percent(row['share'])} of the text")
    facts.append(ORIGINS.get(row["origin"], ""))
    if len(row["members"]) > 1:
        facts.append(f"merged from {len(row['members'])} topics")
    if row["strictness"] != 1:
        facts.append(f"strictness {row['strictness']:g}")
    return [*facts, f"topic {row.name} in exports"]


def _specifics(study: Study, topic: int, filters: dict[str, Any]) -> None:
    specifics = state.remember(study, study.specifics, topic)
    passing = state.remember(study, study.find, Query(filters=filters))
    specifics = specifics.assign(mentions=[np.isin(rows, passing).sum() for rows in specifics["rows"]])
    specifics = specifics[specifics["mentions"] > 0].sort_values("mentions", ascending=False, kind="stable")
    if specifics.empty:
        return
    for column, tone in zip(st.columns(2, gap="medium"), SPECIFICS, strict=True):
        of_tone = specifics[specifics["tone"] == tone]
        with column.container(gap=None, key=f"specifics-{tone}"):
            draw(
                Markup("<h2>{}</h2>").format(SPECIFICS[tone]),
                small("" if len(of_tone) else "Nothing recurs."),
            )
            for place, specific in enumerate(of_tone.itertuples()):
                _specific(study, topic, specific, f"{tone}-{place}")


def _specific(study: Study, topic: int, specific: Any, key: str) -> None:
    seen = study.revision

    def add() -> str:
        added = study.add_specific(topic, specific.name, specific.tone, seen=seen)
        return f"{study.history[-1]}. " + link("Open it →", "topics", topic=added)

    line = Markup('<a class="n-specific" href="{}" title="{}"><bdi>{}</bdi><b class="{}">{:,}</b></a>')
    to = href("documents", topic=topic, tone=specific.tone, specific=specific.name)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        draw(line.format(to, specific.quote, specific.name, specific.tone, specific.mentions))
        clicks.button(
            "Sub-code", add, key=f"specific-{key}", icon=":material/add:", type="tertiary", size="small"
        )


def _quotes(study: Study, row: pd.Series, filters: dict[str, Any]) -> list[Markup]:
    topic = int(row.name)

    def quoted(n: int, tone: str | None = None) -> Markup:
        return quotes(study, topic, state.remember(study, study.quotes, topic, n, tone=tone, filters=filters))

    if not row["mentions"]:
        return [small("No document here raises it. Correct one to teach it.")]
    tones = row[["complaint", "praise", "neutral"]] if study.has_tone else pd.Series()
    if not tones.any():
        return [quoted(QUOTES_SHOWN)]
    body = []
    for place, tone in enumerate(tones[tones > 0].sort_values(ascending=False, kind="stable").index):
        body += [tone_key([(tone, TONES[tone])]), quoted(1 if place else 2, tone)]
    return body


def _words(study: Study, topic: int, filters: dict[str, Any]) -> None:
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
            href("documents", topic=topic, q=f'"{word.term}"' if " " in word.term else word.term),
            f"{word.term}: {wording.percent(word.overall)} of all the text. Click to read it in context.",
            word.overall,
        )
        for word in chart.data.itertuples()
    )
    key = "Share of this topic's words. Grey: of all words."
    if filters:
        key += " The filter does not apply to them."
    with place:
        show_block("words", "Top words", bars(words, "words"), small(key), chart=chart)

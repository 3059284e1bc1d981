"""What is each topic about?"""

import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.bars import Bar, bars
from app.parts.figures import show_block
from app.parts.filters import mean_score
from app.parts.names import quotes, ranking, topic_name
from app.parts.text import draw, empty, heading, joined, link, links, note, small, tabs
from app.views import curate, retrain
from ntma.report import charts, wording
from ntma.report.colours import of_topic
from ntma.report.ldavis import ldavis_page
from ntma.study import MENTION_THRESHOLD, Study

TABS = {
    "browse": "Browse",
    "curate": "Merge and hide",
    "distances": "Distances (pyLDAvis)",
    "retrain": "Retrain",
}


def show(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        heading("Topics")
        curate.undo_button(study)
    tab = tabs(TABS, topic=address.number("topic"))
    if tab == "curate":
        curate.show(study)
    elif tab == "retrain":
        retrain.show(study)
    elif study.topics.empty:
        empty(
            "Every topic is hidden",
            "Bring some back to see them here.",
            link("Show topics", "topics", tab="curate"),
        )
    elif tab == "distances":
        draw(small("Circles are topics, numbered as everywhere else. Close circles use similar words."))
        st.iframe(
            state.remember(study, ldavis_page, study, _topic_in_address(study)), height=760, alt="pyLDAvis"
        )
    else:
        _browse(study, _topic_in_address(study))


def _topic_in_address(study: Study) -> int:
    """A link to a topic that has since been merged leads to the merged topic."""
    wanted = address.number("topic")
    for topic, members in study.topics["members"].items():
        if wanted in members:
            return int(topic)
    if wanted in study.topic_names:
        note(f"Topic {wanted} is hidden. " + link("Show it again", "topics", tab="curate"))
    return int(study.topics["share"].idxmax())


def _browse(study: Study, topic: int) -> None:
    menu, detail = st.columns([2, 5], gap="medium")
    with menu, st.container(key="topic-menu"):
        draw(ranking(study.topics.sort_values("share", ascending=False), current=topic))
    with detail:
        _summary(study, topic)
        words, passages = st.columns([2, 3], gap="medium")
        with words:
            _words(study, topic)
        with passages:
            found = state.remember(study, study.quotes, topic, n=5, length=220)
            show_block("quotes", "Typical passages", quotes(study, topic, found))


def _summary(study: Study, topic: int) -> None:
    row = state.remember(study, study.mentions).table.loc[topic]
    facts = [
        f"{wording.percent(study.topics.at[topic, 'share'])} of all text",
        Markup('<span title="{}">mentioned in {:,} of {:,} documents</span>').format(
            f"At least {MENTION_THRESHOLD:.0%} of the document is about this topic",
            row["mentions"],
            row["out_of"],
        ),
    ]
    if row.get("n_scored", 0):
        facts.append("their mean score is " + mean_score(row["mean_score"], row["n_scored"]))
    if len(members := study.topics.at[topic, "members"]) > 1:
        facts.append(f"merged from topics {', '.join(map(str, members))}")
    with st.container(horizontal=True, wrap=False, vertical_alignment="top"):
        draw(
            Markup('<h2 class="n-large">{}</h2>').format(topic_name(topic, row["name"])),
            small(joined(facts, " · ")),
            links(
                link("Its documents →", "documents", topic=topic),
                link("Who says it →", "groups", tab="topic", topic=topic) if len(study.columns) else "",
                link("Over time →", "trends", topic=topic) if (study.columns["kind"] == "date").any() else "",
            ),
        )
        curate.edit_menu(study, topic)


def _words(study: Study, topic: int) -> None:
    place = st.container()
    relevance = st.slider(
        "Distinctive ← → frequent words",
        0.0,
        1.0,
        0.6,
        0.1,
        format="%.1f",
        key="relevance",
        persist_state="session",
        help="The relevance weight λ. At 1, words are ranked by their probability in the topic's row of β. "
        "At 0, by how much commoner they are here than in all the text.",
    )
    chart = charts.topic_words(study, topic, relevance, n=12)
    words = (
        Bar(
            Markup("<bdi>{}</bdi>").format(word.term),
            word.probability,
            wording.percent(word.probability),
            of_topic(topic),
            address.href("documents", topic=topic, q=word.term),
            f"{word.term}: {wording.percent(word.overall)} of all the text. Click to read it in context.",
            word.overall,
        )
        for word in chart.data.itertuples()
    )
    with place:
        key = small("Share of this topic's words. Grey: of all words.")
        show_block("words", "Words", bars(words, "words"), key, chart=chart)

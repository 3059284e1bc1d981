"""Which documents say that?"""

from functools import partial

import numpy as np
import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.filters import filter_menu, show_filters
from app.parts.listing import SPLITS, document_table, paged_documents
from app.parts.names import OTHER, TONES, topic_in_address, topic_link
from app.parts.scores import warn_if_failed
from app.parts.text import answer, draw, empty, flag, heading, link, links, note
from ntma.report import wording
from ntma.report.sentences import out_of
from ntma.study import Query, Study

HEADING = "heading:"  # in the address, before a heading's name


def show(study: Study) -> None:
    heading("Documents")
    summary = st.container()
    query = _query(study)
    show_filters(dict(query.filters or {}))
    if "topic" in st.query_params and not _about_topics(query):
        why = "It has been split, renamed or taken back since the link was made."
        empty("No such topic", why, link("See the topics", "topics"), link("All documents", "documents"))
        return
    rows = state.remember(study, study.find, query)
    specific = _specific(study, query)
    if specific is not None:
        rows = rows[np.isin(rows, specific["rows"])]
        only = Markup('<p>{} those that say “<bdi>{}</bdi>” · <a href="{}">Clear</a></p>')
        draw(only.format(flag("Only"), specific["name"], address.here(specific=None, page=None)))
    with summary:
        draw(answer(_in_words(study, query, len(rows))))
    if not len(rows):
        empty(
            "No document matches",
            "Search finds whole words. Try art* for any ending, or fewer filters.",
            link("Clear the search", "documents"),
        )
        return
    if query.topic is not None and query.topic not in study.topics.index:
        note("This topic is hidden, so no other page counts it.")
    if query.text:
        draw(links(link("Make a topic from this search →", "topics", tab="add", q=query.text)))
    warn_if_failed(study)
    topics = [] if query.topic is None else [query.topic]
    if query.heading is not None:
        topics = list(study.headings.at[query.heading, "topics"])
    paged_documents(
        study,
        rows,
        "documents",
        draw_table=partial(document_table, search=query.text, topics=topics, tone=query.tone),
    )


def _specific(study: Study, query: Query) -> pd.Series | None:
    """The specific complaint or praise that a link from the topic names."""
    name = st.query_params.get("specific")
    if name is None or query.topic not in study.topics.index:
        return None
    specifics = state.remember(study, study.specifics, query.topic)
    named = specifics[(specifics["name"] == name) & (specifics["tone"] == query.tone)]
    return named.iloc[0] if len(named) else None


def _about_topics(query: Query) -> bool:
    return query.topic is not None or query.heading is not None or query.other


def _in_words(study: Study, query: Query, found: int) -> object:
    if not _about_topics(query):
        everything = wording.counted(len(study.documents), "document")
        if not found:
            return f"None of the {everything}."
        count = f"All {everything}" if found == len(study.documents) else f"{found:,} of {everything}"
        return f"{count}. Click one to see how the model reads it."
    if query.topic is not None:
        raised = "raise " + topic_link(query.topic, study.topic_names[query.topic])
    elif query.other:
        raised = Markup("raise no topic")
    else:
        raised = Markup("raise a topic under <b><bdi>{}</bdi></b>").format(query.heading)
    plain = Query(topic=query.topic, heading=query.heading, other=query.other, filters={})
    if query == plain:
        return Markup("{} {}.").format(out_of(found, study.n_answers), raised)
    total = len(state.remember(study, study.find, plain))
    return Markup("{:,} match, of the {:,} that {}.").format(found, total, raised)


def _topic_box(study: Study) -> int | str | None:
    titles = wording.topic_titles(study)
    linked = topic_in_address(study)
    names: dict[int | str | None, str] = {None: "Any topic"}
    names |= {topic: titles[topic] for topic in study.topics.index}
    names |= {
        HEADING + name: f"Heading: {name}"
        for name, topics in study.headings["topics"].items()
        if len(topics) > 1
    }
    names[OTHER] = "Other (no topic)"
    if linked is not None:
        names.setdefault(linked, f"{titles[linked]} (hidden)")
    return address.select("Topic", "topic", list(names), names.__getitem__, current=linked)


def _query(study: Study) -> Query:
    def anything(value: str | None) -> str:
        return "Any" if value is None else value

    label = prediction = tone = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = address.search_box("Search", "q", placeholder='word, "a phrase" or art*')
        topic = _topic_box(study)
        if study.has_tone and topic != OTHER:
            tone = address.select(
                "Tone", "tone", [None, *TONES], lambda tone: TONES.get(tone, "Any"), width=130
            )
        if study.classes:
            label = address.select("Label", "label", [None, *study.classes], anything)
            prediction = address.select("Prediction", "prediction", [None, *study.classes], anything)
        kinds = {None: "All rows"} | {split: SPLITS[split] for split in study.documents["split"].unique()}
        kinds |= {"wrong": "Predicted wrongly"} if study.classes else {}
        kinds |= {"reviewed": "Reviewed"} if study.reviewed.any() else {}
        kinds |= {
            status: status.capitalize() for status, n in study.row_counts.items() if n and status != "ok"
        }
        kind = address.select("Show", "show", list(kinds), kinds.__getitem__, width=150)
        filters = filter_menu(study)
    return Query(
        text=text,
        topic=topic if isinstance(topic, int) else None,
        heading=topic.removeprefix(HEADING) if isinstance(topic, str) and topic != OTHER else None,
        other=topic == OTHER,
        tone=tone,
        label=label,
        prediction=prediction,
        split=kind if kind in SPLITS else None,
        status=kind if kind in study.row_counts else None,
        wrong=kind == "wrong",
        reviewed=kind == "reviewed",
        filters=filters,
    )

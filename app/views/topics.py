"""Which topics are there, and how many raised each?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.bars import Bar, bars
from app.parts.filters import current_filters, filter_menu, show_filters
from app.parts.listing import document_table, paged_documents
from app.parts.names import KIND_MEANINGS, KINDS, OTHER, dotted, topic_bar, topic_in_address
from app.parts.text import answer, chips, draw, flag, heading, joined, link, mistakes_noted, note, small, tabs
from app.views import add_topic, curate, one_topic, retrain, strictness
from ntma.report.colours import NEUTRAL
from ntma.report.counts import count_in_words, out_of
from ntma.report.ldavis import ldavis_page
from ntma.study import Query, Study

TABS = {
    "browse": "Browse",
    "add": "Add a topic",
    "curate": "Organise",
    "distances": "Distances (pyLDAvis)",
    "retrain": "Retrain",
}
Filters = dict[str, Any]


def show(study: Study) -> None:
    tab = address.chosen("tab", list(TABS))
    view = address.chosen("view", [None, "split", "strictness"])
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        heading("Topics")
        curate.undo_and_redo(study)
        filters = filter_menu(study) if tab == "browse" and view is None else {}
    tabs(TABS, topic=st.query_params.get("topic"))
    if tab == "browse" and view is None:
        show_filters(filters)
    elif current_filters(study):
        draw(small(flag("Not filtered") + " Here every answer counts, although a filter is set."))
    if tab == "browse":
        _browse(study, view, filters)
    else:
        others = {
            "add": add_topic.show,
            "curate": curate.show,
            "distances": _distances,
            "retrain": retrain.show,
        }
        others[tab](study)


def _distances(study: Study) -> None:
    draw(small("Circles are topics, numbered as in exports. Close circles use similar words."))
    topic = topic_in_address(study)
    if topic not in study.topics.index:
        topic = _largest(_counts(study, {}))
    st.iframe(state.remember(study, ldavis_page, study, topic), height=760, alt="pyLDAvis")


def _counts(study: Study, filters: Filters) -> pd.DataFrame:
    """The topics with their figures under the filter, most raised first."""
    figures = state.remember(study, study.mentions, filters=filters).table
    described = study.topics[study.topics.columns.difference(figures.columns)]
    return figures.join(described).sort_values("count", ascending=False, kind="stable")


def _largest(counts: pd.DataFrame) -> int:
    return int(counts["is_subject"].idxmax())


def _browse(study: Study, view: str | None, filters: Filters) -> None:
    counts = _counts(study, filters)
    topic = topic_in_address(study)
    if topic is None and st.query_params.get("topic") != OTHER:
        if "topic" in st.query_params:
            note("The topic in this link has been split or taken back, so the largest is shown.")
        topic = _largest(counts)
    menu, detail = st.columns([2, 5], gap="medium")
    with menu, st.container(key="topic-menu"):
        draw(bars(_menu(study, counts, topic, filters), "menu"))
    with detail, mistakes_noted():
        if topic is None:
            _other(study, counts["out_of"].max(), filters)
        elif topic not in counts.index:
            one_topic.show_hidden(study, topic)
        elif view == "split":
            curate.split_preview(study, topic)
        elif view == "strictness":
            strictness.show(study, topic)
        else:
            one_topic.show(study, counts.loc[topic], filters)


def _menu(study: Study, counts: pd.DataFrame, current: int | None, filters: Filters) -> Iterator[Bar]:
    """Subjects first, under their headings. Then context, general topics and Other.

    A heading lists every topic that its figure counts, of whatever kind.
    """

    def entries(topics: pd.DataFrame, depth: int = 0) -> Iterator[Bar]:
        for row in topics.itertuples():
            written = f"≈ {row.count:,.0f}" if row.checked else f"{row.mentions:,}"
            bar = topic_bar(row.Index, row.name, 0, written, current=row.Index == current)
            indent = Markup('<i class="n-indent"></i>') * depth
            is_among_subjects = not row.is_subject and row.heading in headings
            kind = flag(KINDS[row.kind].lower(), KIND_MEANINGS[row.kind]) if is_among_subjects else ""
            name = joined([indent, bar.name, kind])
            yield replace(bar, name=name, hint=f"{row.name}: {count_in_words(row)}")
            yield from entries(counts[counts["within"].isin([row.Index])], depth + 1)

    def n_found(**conditions: Any) -> int:
        return len(state.remember(study, study.find, Query(filters=filters, **conditions)))

    outermost = counts[~counts["within"].isin(counts.index)]
    subjects = outermost[outermost["is_subject"]]
    sizes = subjects["heading"].value_counts(sort=False)
    headings = sizes.index[sizes > 1].intersection(study.headings.index)  # one over one topic only repeats it
    for name in sorted(headings, key=lambda name: -n_found(heading=name)):
        to = address.href("documents", topic=f"heading:{name}")
        hint = "The documents listed under its topics, each once. Click to read them."
        yield Bar(_menu_heading(name), 0, f"{n_found(heading=name):,}", href=to, hint=hint)
        under = outermost[outermost["heading"] == name]
        yield from entries(under.sort_values("is_subject", ascending=False, kind="stable"))
    rest = outermost[~outermost["heading"].isin(headings)]
    loose = rest[rest["is_subject"]]
    if len(headings) and len(loose):
        yield Bar(_menu_heading("On their own"), 0, "")
    yield from entries(loose)
    for kind in ("context", "general"):
        if len(topics := rest[rest["kind"] == kind]):
            yield Bar(_menu_heading(KINDS[kind], "kind"), 0, "", hint=KIND_MEANINGS[kind])
            yield from entries(topics)
    to = address.href("topics", topic=OTHER)
    yield Bar(dotted("Other", NEUTRAL), 0, f"{n_found(other=True):,}", href=to, current=current is None)


def _menu_heading(name: str, style: str = "") -> Markup:
    return Markup('<bdi class="n-heading {}">{}</bdi>').format(style, name)


def _words_of(study: Study, query: Query) -> pd.Series:
    return study.summarise(study.find(query)).words["term"]


def _other(study: Study, n_answers: int, filters: Filters) -> None:
    query = Query(other=True, filters=filters)
    rows = state.remember(study, study.find, query)
    draw(
        one_topic.title(dotted("Other", NEUTRAL)),
        answer(f"{out_of(len(rows), n_answers)} raise none of the topics."),
    )
    if not len(rows):
        return
    words = state.remember(study, _words_of, study, query)
    add = link("add a topic", "topics", tab="add")
    draw(
        small(Markup("Words that they use more than the rest. If a theme is missing, {}.").format(add)),
        chips(link(word, "documents", topic=OTHER, q=word) for word in words),
    )
    paged_documents(study, rows, "other", draw_table=partial(document_table, outcome=False))

"""How do the documents lie in relation to each other?"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.figures import chart_downloads
from app.parts.filters import filter_menu, show_filters
from app.parts.jobs import study_job
from app.parts.lasso import Lasso, keep_selection, lasso_chart, selected
from app.parts.listing import document_table, paged_documents
from app.parts.names import label_name, ranking, topic_link
from app.parts.scores import warn_if_failed
from app.parts.text import answer, chips, draw, empty, heading, link, links, section, small, table
from ntma.report import charts, sentences, wording
from ntma.report.charts import Chart
from ntma.study import DocumentMap, Query, Selection, Study

OUTCOME_COLOURS = ("label", "error")


def show(study: Study) -> None:
    drawn = state.remember(study, _drawn, study)
    if drawn is None:
        heading("Map", "The map is drawn in the background. The other pages work meanwhile.")
        if not state.workspace().jobs(state.study_id(), "map"):  # a study from a file or the command line
            state.workspace().start("map", state.study_id())
        study_job("map", "Draw the map", "It was cancelled before it finished.")
        return
    heading("Map")
    summary = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        colourings = _colourings(study)
        colour = address.select(
            "Colour by",
            "colour",
            list(colourings),
            lambda name: f"Colour by {colourings[name]}",
            label_visibility="collapsed",
            width=240,
        )
        search = address.search_box(
            "Search", "q", placeholder="Light up texts with these words", label_visibility="collapsed"
        )
        by_outcome = colour in OUTCOME_COLOURS
        trained_on = (
            by_outcome
            and (study.labels_shaped_topics or colour == "error")
            and address.toggle(
                "Add the rows trained on",
                "trained",
                help="The model has seen their labels, so they make it look better than it is.",
            )
        )
        filters = filter_menu(study)
        shown = state.remember(study, _chart, study, colour, search, trained_on, filters)
        if shown:
            chart_downloads(shown[0], "map")
    show_filters(filters)
    if shown is None:
        empty("No document on the map passes the filter", "Loosen it, or clear it.")
        return
    chart, n_lit = shown
    if colour == "error":
        warn_if_failed(study)
    lasso_chart(study, chart, height=520, outcome_seen=by_outcome)
    draw(small(chart.caption))
    lasso = _passing(study, selected(study), filters)
    selection = study.summarise(lasso.rows) if lasso else None
    with summary:
        if selection:
            words: object = _in_words(study, selection)
        elif search:
            words = f"{n_lit:,} of the {len(chart.data):,} documents shown hold those words."
        else:
            words = "Documents about the same things lie close together. Draw around some to read them."
        draw(answer(words), small(drawn.note if drawn.sampled else ""))
    if lasso and selection:
        _selection(study, lasso, selection, by_outcome)


def _passing(study: Study, lasso: Lasso | None, filters: dict[str, Any]) -> Lasso | None:
    """A selection may have been drawn before the filter was set."""
    if lasso is None:
        return None
    rows = np.intersect1d(lasso.rows, study.find(Query(filters=filters)))
    return replace(lasso, rows=rows) if len(rows) else None


def _drawn(study: Study) -> DocumentMap | None:
    return study.map


def _colourings(study: Study) -> dict[str, str]:
    fixed = {name: name for name in ("topic", *(OUTCOME_COLOURS if study.outcome else ()))}
    return fixed | {
        f"column:{name}": f"“{name}”" for name in study.columns.index if name != study.label_column
    }


def _chart(
    study: Study, colour: str, search: str, trained_on: bool, filters: dict[str, Any]
) -> tuple[Chart, int] | None:
    """With the number of documents that the search lights up. None if the filter leaves no document."""
    drawn = state.remember(study, _drawn, study)
    assert drawn is not None
    matches = study.find(Query(text=search)) if search else None
    colour_by = ("column", colour.removeprefix("column:")) if colour.startswith("column:") else colour
    points = drawn.points[drawn.points.index.isin(study.find(Query(filters=filters)))]
    if colour == "error" and not trained_on:
        points = points[~points.index.isin(study.find(Query(split="train")))]
    if points.empty:
        return None
    chart = charts.document_map(study, points, colour_by, matches=matches, shaped=trained_on)
    chart = replace(chart, scope=sentences.scope_in_words(filters))
    return chart, 0 if matches is None else int(chart.data.index.isin(matches + 1).sum())


def _in_words(study: Study, selection: Selection) -> Markup:
    words = Markup("{} selected, and listed below.").format(wording.counted(selection.n, "document"))
    top = selection.topics["mentions"].idxmax()
    if count := selection.topics.at[top, "mentions"]:
        words += f" {count:,} of them raise " + topic_link(top, study.topic_names[top]) + "."
    return words


def _selection(study: Study, lasso: Lasso, selection: Selection, by_outcome: bool) -> None:
    """The outcome shows only if the map is coloured by it, so a topic made from here need not lean on it."""
    add = link("Make a topic from these →", "topics", tab="add", selection=keep_selection(study, lasso))
    clear = Markup('<a class="n-clear-selection" href="{}">Clear the selection</a>').format(
        address.here(selection=None, page=None)
    )
    draw(section(f"Your selection: {wording.counted(selection.n, 'document')}"), links(add, clear))
    topics, words, *outcome = st.columns([4, 3, 3] if by_outcome else [4, 6], gap="large")
    with topics:
        draw(
            small("Documents that raise each topic"),
            ranking(selection.topics.query("mentions > 0").nlargest(5, "mentions")),
        )
    with words:
        draw(small("Distinctive words"), chips(selection.words["term"]))
    if by_outcome:
        with outcome[0]:
            _outcome(study, selection)
    paged_documents(study, lasso.rows, "selection", draw_table=partial(document_table, outcome=by_outcome))


def _outcome(study: Study, selection: Selection) -> None:
    if selection.labels is not None:
        labels = selection.labels.head(5)
        columns = {
            "Label": [label_name(study, label) for label in labels["label"]],
            "Here": map(wording.percent, labels["share"]),
            "Overall": map(wording.percent, labels["overall"]),
        }
        draw(table(columns, numbers=["Here", "Overall"]), small(selection.label_basis))
    elif selection.mean_score is not None:
        scores = map(wording.number, (selection.mean_score, selection.overall_score or 0))
        draw(Markup("Mean score <b>{}</b>, against {} overall").format(*scores), small(selection.label_basis))

"""How do the documents lie in relation to each other?"""

import numpy as np
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.figures import chart_downloads
from app.parts.jobs import study_job
from app.parts.lasso import lasso_chart, selected
from app.parts.listing import paged_documents
from app.parts.names import label_name, ranking, topic_links
from app.parts.text import answer, chips, draw, heading, section, small, table
from ntma.report import charts, wording
from ntma.report.charts import Chart
from ntma.study import DocumentMap, Query, Selection, Study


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
        held_out = study.scores is not None and st.toggle(
            "Held-out rows only",
            **state.kept("held-out"),
            help="The model never saw these, so clusters of a label here are real.",
        )
        chart, n_shown, n_lit = state.remember(study, _chart, study, colour, search, held_out)
        chart_downloads(chart, "map")
    lasso_chart(study, chart, height=520)
    draw(small(chart.caption))
    rows = lasso.rows if (lasso := selected(study)) else np.array([])
    with summary:
        if len(rows):
            selection = study.summarise(rows)
            words: str = Markup("{} selected, most of all about {}. They are listed below.").format(
                wording.counted(len(rows), "document"), topic_links(selection.topics.head(1))[0]
            )
        elif search:
            words = f"{n_lit:,} of the {n_shown:,} documents shown hold those words."
        else:
            words = "Documents about the same things lie close together. Draw around some to read them."
        draw(answer(words), small(drawn.note if drawn.sampled else ""))
    if len(rows):
        _selection(study, rows, selection)


def _drawn(study: Study) -> DocumentMap | None:
    return study.map


def _colourings(study: Study) -> dict[str, str]:
    fixed = {"topic": "topic"} | ({"label": "label", "error": "error"} if study.task else {})
    return fixed | {
        f"column:{name}": f"“{name}”" for name in study.columns.index if name != study.label_column
    }


def _chart(study: Study, colour: str, search: str, held_out: bool) -> tuple[Chart, int, int]:
    """With the number of documents shown, and of those that the search lights up."""
    drawn = state.remember(study, _drawn, study)
    assert drawn is not None
    points = drawn.points
    if held_out:
        points = points[points.index.isin(study.find(Query(split="test")))]
    matches = points.index.intersection(study.find(Query(text=search))) if search else None
    colour_by = ("column", colour.removeprefix("column:")) if colour.startswith("column:") else colour
    return (
        charts.document_map(study, points, colour_by, matches=matches),
        len(points),
        0 if matches is None else len(matches),
    )


def _selection(study: Study, rows: np.ndarray, selection: Selection) -> None:
    draw(
        section(
            f"Your selection: {wording.counted(selection.n, 'document')}", "Double-click the map to clear it."
        )
    )
    topics, words, outcome = st.columns([4, 3, 3], gap="large")
    with topics:
        draw(small("Topics"), ranking(selection.topics.head(5)))
    with words:
        draw(small("Distinctive words"), chips(selection.words["term"].head(15)))
    with outcome:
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
            draw(
                Markup("Mean score <b>{}</b>, against {} overall").format(*scores),
                small(selection.label_basis),
            )
    paged_documents(study, rows, "selection")

"""Which documents say that?"""

import streamlit as st

from app import address, state
from app.parts.filters import filter_menu, show_filters
from app.parts.listing import SPLITS, paged_documents
from app.parts.names import topic_link, topic_namer
from app.parts.text import answer, draw, empty, heading, link
from ntma.report import wording
from ntma.study import Query, Study


def show(study: Study) -> None:
    heading("Documents")
    summary = st.container()
    query = _query(study)
    show_filters(dict(query.filters or {}))
    rows = state.remember(study, study.find, query)
    everything = wording.counted(len(study.documents), "document")
    found = f"All {everything}" if len(rows) == len(study.documents) else f"{len(rows):,} of {everything}"
    with summary:
        if not len(rows):
            draw(answer(f"None of the {everything}."))
        elif query.topic is None:
            draw(answer(f"{found}. Click one to see why the model reads it as it does."))
        else:
            draw(
                answer(
                    f"{found}, the most typical of "
                    + topic_link(query.topic, study.topic_names[query.topic])
                    + " first."
                )
            )
    if len(rows):
        paged_documents(study, rows, "documents", search=query.text)
    else:
        empty(
            "No document matches", "Try fewer words or fewer filters.", link("Clear the search", "documents")
        )


def _query(study: Study) -> Query:
    def anything(value: str | None) -> str:
        return "Any" if value is None else value

    label = prediction = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        text = address.search_box("Search", "q", placeholder="Words in the text")
        topic = address.select("Topic", "topic", [None, *study.topics.index], topic_namer(study))
        if study.classes:
            label = address.select("Label", "label", [None, *study.classes], anything)
            prediction = address.select("Prediction", "prediction", [None, *study.classes], anything)
        kinds = {None: "All rows"} | {split: SPLITS[split] for split in study.documents["split"].unique()}
        kinds |= {"wrong": "Predicted wrongly"} if study.classes else {}
        kinds |= {
            status: status.capitalize() for status, n in study.row_counts.items() if n and status != "ok"
        }
        kind = address.select("Show", "show", list(kinds), kinds.__getitem__, width=150)
        filters = filter_menu(study)
    return Query(
        text=text,
        topic=topic,
        label=label,
        prediction=prediction,
        split=kind if kind in SPLITS else None,
        status=kind if kind in study.row_counts else None,
        wrong=kind == "wrong",
        filters=filters,
    )

"""Where does the model go wrong, and where might the labels be wrong instead?"""

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.bars import Bar, bars
from app.parts.figures import show_block, show_chart
from app.parts.jobs import study_job
from app.parts.listing import paged_documents
from app.parts.names import label_name
from app.parts.scores import warn_if_failed
from app.parts.text import answer, draw, empty, heading, link, links, section, small, table, tabs
from ntma.report import charts, wording
from ntma.report.colours import AGAINST
from ntma.study import Query, Study

TABS = {"mistakes": "Mistakes", "labels": "Labels to check"}


def show(study: Study) -> None:
    heading("Errors")
    if study.scores is None or study.outcome is None:
        why = "Errors are counted on labelled rows that the model never saw, and this study has none."
        empty("Nothing to check against", why, link("Browse the documents", "documents"))
        return
    warn_if_failed(study)
    if tabs(TABS) == "labels":
        _doubted_labels(study)
    elif not study.outcome.exclusive:
        _largest_errors(study)
    elif {"label", "prediction"} <= set(st.query_params):
        _cell(study, st.query_params["label"], st.query_params["prediction"])
    else:
        _confusion(study)


def _confusion(study: Study) -> None:
    pairs = state.remember(study, study.confused_pairs, 10)
    if pairs.empty:
        draw(answer("The model got every held-out row right."))
    else:
        top = pairs.iloc[0]
        words = Markup("The commonest mistake is to read {} as {}. Click a count or a cell to see why.")
        draw(answer(words.format(label_name(study, top["label"]), label_name(study, top["prediction"]))))
    # A large matrix needs the full width, and then the list is the better way in.
    listing, matrix = (
        st.columns([2, 3], gap="large")
        if len(pairs) and len(study.classes) <= 12
        else (st.container(), st.container())
    )
    with matrix:
        if picked := show_chart(state.remember(study, charts.confusion, study), "confusion", pick=True):
            address.go("errors", label=picked[0][0], prediction=picked[0][1])
    with listing:
        columns: dict[str, list[str]] = {
            "Label": [label_name(study, label) for label in pairs["label"]],
            "Read as": [label_name(study, label) for label in pairs["prediction"]],
            "Rows": [
                link(wording.counted(pair.n, "row"), "errors", label=pair.label, prediction=pair.prediction)
                for pair in pairs.itertuples()
            ],
            "Of the label": [f"{rate:.0%}" for rate in pairs["rate"]],
        }
        if len(pairs):
            draw(section("Most confused"), table(columns, numbers=["Rows", "Of the label"]))


def _cell(study: Study, label: str, prediction: str) -> None:
    rows = study.find(Query(label=label, prediction=prediction, split="test"))
    words = Markup("{} labelled {} and read as {}. Open one to see its evidence word by word.")
    draw(
        answer(
            words.format(
                wording.counted(len(rows), "held-out row"),
                label_name(study, label),
                label_name(study, prediction),
            )
        ),
        links(link("← All mistakes", "errors")),
    )
    if label != prediction and len(rows):
        _misleading_words(study, label, prediction)
    paged_documents(study, rows, "mistakes")


def _misleading_words(study: Study, label: str, prediction: str) -> None:
    with st.spinner("Loading the model"):
        words = state.remember(study, study.misleading_words, label, prediction, 6)
    rows = (
        Bar(Markup("<bdi>{}</bdi>").format(word.term), word.push, f"in {word.documents}", AGAINST)
        for word in words.itertuples()
    )
    why = small(
        "The words that pushed these rows toward the wrong label, and how many of the rows hold each."
    )
    with st.container(width=560):
        show_block("misleading", "What misled the model", bars(rows, "words"), why)


def _error_sizes(study: Study) -> pd.Series:
    return study.residuals()["error"].abs().sort_values(ascending=False, kind="stable")


def _largest_errors(study: Study) -> None:
    errors = state.remember(study, _error_sizes, study)
    rows = errors.index[errors > 0].to_numpy()
    if study.classes:
        draw(answer(f"{len(rows):,} of {len(errors):,} held-out rows have a tag too many or too few."))
    else:
        assert study.scores is not None
        miss = wording.number(study.scores.table.at["model", "mae"])
        draw(
            answer(f"On held-out rows the prediction is off by {miss} on average. Click a point to open it.")
        )
        if picked := show_chart(state.remember(study, charts.residuals, study), "residuals", pick=True):
            address.go("explain", document=picked[0] + 1)
    draw(section("Largest errors first"))
    paged_documents(study, rows, "mistakes")


def _doubted_labels(study: Study) -> None:
    rows = state.remember(study, study.likely_wrong_labels, len(study.documents))
    if rows.empty:
        draw(answer("The model has no confident disagreement with the labels."))
    else:
        draw(
            answer(f"The model confidently disagrees with {wording.counted(len(rows), 'label')}."),
            small("The strongest come first. Some will be the model's mistakes, so read before you relabel."),
        )
    if study.out_of_fold is None:
        why = "The model rarely doubts a label that it trained on. Five refits judge every row unseen."
        study_job("cross_validation", "Check every label", why)
    elif len(rows):
        draw(
            small(
                "Each prediction here is from cross-validation, by a model that never saw the row. Explain "
                "shows the study’s own model, which has often learned the row’s label, and gives both."
            )
        )
    if len(rows):
        paged_documents(study, rows.index.to_numpy(), "labels-to-check", source=rows)

"""Whose codes are in the study, how far do they agree, and what would a file of codes change?"""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePath
from typing import Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.address import Link, href
from app.parts import clicks
from app.parts.coding import can_be_taught
from app.parts.figures import download_table
from app.parts.names import topic_links
from app.parts.passages import correct_link, lit
from app.parts.text import (
    answer,
    bullets,
    draw,
    empty,
    flag,
    heading,
    joined,
    link,
    mistakes_noted,
    note,
    section,
    small,
    table,
    tabs,
)
from app.views import curate
from ntma.analysis.effects import SMALL_BASE
from ntma.corpus import Upload
from ntma.report.wording import counted
from ntma.study import Study
from ntma.study.importing import Import

TABS = {"import": "Import codes", "agreement": "Agreement"}
SHOWN = 30  # changes or differences
CODERS = {
    "person": "you",
    "imported": "imported files",
    "language model": "a language model",
    "detector": "the detectors",
}
BLANKS = {"uncoded": "Was not coded", "no topic": "Raises no topic"}
MEANINGS = [
    "Kappa is 1 where they always agree, and 0 where they agree only by chance. Two trained people reach .8.",
    "Precision: of the documents to which the first gives the topic, the part on which the second agrees. "
    "Recall is the other way round.",
    "A language model and the detectors are compared with you only on documents drawn at random, which you "
    "coded without a proposal. Against a file or a model, the detectors are taken as before it taught them.",
]


def show(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        heading("Other coders", detail=who_coded(study))
        curate.undo_and_redo(study)
    if not can_be_taught(study, "importing codes"):
        return
    if tabs(TABS) == "agreement":
        _agreement(study)
    else:
        _importing(study)


def who_coded(study: Study) -> str:
    counts = study.coded_by[study.answers].value_counts()
    *others, last = [f"{counts[kind]:,} by {who}" for kind, who in CODERS.items() if kind in counts]
    words = f"All {study.n_answers:,} answers are coded by {CODERS[counts.index[0]]}"
    if others:
        words = f"Of {study.n_answers:,} answers, {', '.join(others)} and {last}"
        words = words.replace(" by ", " are coded by ", 1)
    if n_failed := sum(coder["failed"] for coder in study.coders):
        return f"{words}. The model failed on {n_failed:,}, which stay with the detectors."
    return f"{words}."


def against_you(study: Study) -> None:
    """For Review: each language model beside the detectors. Nothing, if none has read a random row."""
    for trial in study.trials().values():
        words = joined([str(trial), link("By topic →", "coders", tab="agreement")], " ")
        note(words, "warning" if trial.verdict == "worse" else "info")


# Importing


def _importing(study: Study) -> None:
    box = f"codes/{state.study_id()}/{st.session_state.get('imports', 0)}"
    left, right = st.columns([2, 5], gap="large")
    with left:
        file = st.file_uploader("A file of codes", key=box)
        if file is None:
            draw(small("Nothing changes until you have seen what would."))
        else:
            key = partial("{}/{}".format, file.file_id)
            coder = st.text_input(
                "Who coded it", PurePath(file.name).stem[:60], max_chars=60, key=key("coder")
            )
    with right:
        if file is None:
            _what_fits()
            return
        chosen = {
            name: st.session_state.get(key(name))
            for name in ("on", "columns", "blanks", "outcome_seen", "hide_others")
        }
        preview = None
        with mistakes_noted():
            with st.spinner("Reading"):
                preview = state.remember(study, _preview, study, box, file.file_id, coder, **chosen)
            _show_preview(study, preview)
    with left:
        _choices(study, preview, key)


def _what_fits() -> None:
    kinds = [
        Markup(
            "<b>ntma's own sheet, corrected in Excel.</b> Only the cells that you changed count. {}"
        ).format(link("Export the coded data →", "export")),
        Markup(
            "<b>Anyone's coded file</b>, with tags joined by |, Code 1 to Code n, or a 0/1 column for each "
            "code. New names become topics."
        ),
        Markup("<b>A partly coded file.</b> Its rows teach the detectors, which code the rest."),
    ]
    draw(section("What you can import"), bullets(kinds))


def _preview(study: Study, box: str, file_id: str, coder: str, **chosen: Any) -> Import:
    """`file_id` tells one upload from the next."""
    file = st.session_state[box]
    return study.preview_import(Upload(file.name, file.getvalue()), coder, **chosen)


def _choices(study: Study, preview: Import | None, key: partial[str]) -> None:
    """Each is empty until it is chosen, and shows what ntma guessed."""
    found = preview.found if preview else None

    def choose(label: str, name: str, options: Sequence[Any], guess: str, **widget: Any) -> None:
        st.selectbox(label, options, None, placeholder=guess, key=key(name), **widget)

    if not (found and found.are_changes):
        matched = (found and found.on) or "The order of the rows"
        choose("Match rows by", "on", list(study.corpus.table.columns), matched)
        sets = [found.columns, *found.other_columns] if found else []
        guess = found.columns if found else "Type a column's name"
        choose("The codes are in", "columns", sets, guess, accept_new_options=True)
    if found and found.blanks:
        choose("A row without a code", "blanks", list(BLANKS), BLANKS[found.blanks], format_func=BLANKS.get)
    if found and not found.are_changes:
        st.checkbox("Hide the topics that it does not use", key=key("hide_others"))
    if preview and study.outcome:
        words = {True: "Yes", False: "No"}
        guess = words[preview.outcome_seen]
        choose("Could the coder see the outcome?", "outcome_seen", list(words), guess, format_func=words.get)


def _show_preview(study: Study, preview: Import) -> None:
    def take() -> Link:
        study.import_codes(preview)
        st.session_state["imports"] = st.session_state.get("imports", 0) + 1
        tab = "import" if preview.found.are_changes else "agreement"
        return Link(href("coders", tab=tab), words=study.history[-1])

    with st.container(horizontal=True, wrap=False):
        draw(answer(preview.summary), bullets([*preview.notes, *_how_to_teach_nothing(preview)]))
        if preview.edit is None:
            return
        clicks.button("Import", take, key="import", type="primary")
    counts = preview.counts
    names = [
        joined([name, flag("new") if name in preview.new_topics else ""], " ") for name in counts["name"]
    ]
    figures = {when.capitalize(): counts[when].map("{:,}".format) for when in ("before", "after")}
    draw(table({"Topic": names, **figures}, numbers=figures))
    if len(changes := preview.changes):
        shown = changes.head(SHOWN)
        words = {"added": "Now raises", "removed": "No longer raises", "tone": "Another tone on"}
        described = [
            joined([words[row.change], row.name, flag("learned") if row.taught else ""], " ")
            for row in shown.itertuples()
        ]
        detail = f"The first {SHOWN} of {len(changes):,}." if len(changes) > SHOWN else ""
        draw(
            section("What changes", detail),
            table({"Document": shown["row"] + 1, "Text": _texts(study, shown["row"]), "Change": described}),
        )


def _how_to_teach_nothing(preview: Import) -> list[str]:
    if preview.found.are_changes and preview.changes["taught"].any():
        return ["To change only the rows that you corrected, lock the topics first, on the Topics page."]
    return []


def _texts(study: Study, rows: Sequence[int] | pd.Series) -> list[Markup]:
    return [lit(text, []) for text in study.documents["text"].iloc[rows]]


# Agreement


def _agreement(study: Study) -> None:
    figures = study.agreement()
    if figures.empty:
        why = "Agreement needs two coders. Review documents at random, or import someone's codes."
        onward = link("Review →", "review", checking=True), link("Import codes →", "coders", tab="import")
        empty("Only the detectors have coded", why, *onward)
        return
    pairs = dict(sorted(figures.groupby(["coder", "against"]), key=_order_of_pair))
    titles = [f"{_called(coder)} against {_called(against)}" for coder, against in pairs]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        title = address.select(
            "Coders", "pair", titles, lambda title: title[0].upper() + title[1:], width=440
        )
        download_table("Download", lambda: figures, "agreement")
    (coder, against), pair = list(pairs.items())[titles.index(title)]
    words = f"They have {counted(pair['rows'].max(), 'document')} in common."
    if pair["rows"].max() < SMALL_BASE:
        words += f" It takes {SMALL_BASE} or more to judge how far they agree."
    elif pair["kappa"].notna().any():
        worst = pair.loc[pair["kappa"].idxmin()]
        words += f" Their mean kappa is {pair['kappa'].mean():z.2f}, and it is lowest for “{worst['name']}”."
    draw(answer(words))
    against_you(study)
    numbers = {
        "In common": pair["rows"].map("{:,}".format),
        "Differ": pair["differ"].map("{:,}".format),
        "Kappa": pair["kappa"].map("{:z.2f}".format, na_action="ignore").fillna("–"),
        "Precision": pair["precision"].map("{:.0%}".format, na_action="ignore").fillna("–"),
        "Recall": pair["recall"].map("{:.0%}".format, na_action="ignore").fillna("–"),
    }
    draw(
        table({"Topic": topic_links(pair.set_index("topic")), **numbers}, numbers=numbers), bullets(MEANINGS)
    )
    if "detector" not in (coder, against):
        differences = study.disagreements()
        _differences(
            study, differences[(differences["coder"] == coder) & (differences["against"] == against)]
        )


def _order_of_pair(item: tuple[tuple[str, str], pd.DataFrame]) -> tuple[bool, int]:
    """The first must stay first while its differences are settled, which makes new pairs with the person."""
    (coder, _), figures = item
    return coder == "detector", -figures["rows"].max()


def _called(coder: str) -> str:
    return CODERS[coder] if coder in ("person", "detector") else f"“{coder}”"


def _differences(study: Study, differences: pd.DataFrame) -> None:
    """The unsettled come first, so each that is settled makes room for the next."""
    if differences.empty:
        return
    is_settled = differences.groupby("row")["settled"].all().sort_values(kind="stable")
    rows = is_settled.index[:SHOWN]
    detail = f"{counted(len(is_settled), 'document')}, of which {(~is_settled).sum():,} wait for your ruling."
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        draw(section("Where they differ", detail))
        download_table("Download", lambda: _with_texts(study, differences), "differences")
    shown = differences[differences["row"].isin(rows)]
    only = [
        joined(
            (Markup("<div>Only {}: <b>{}</b></div>").format(_called(by), name) for by, name in own.to_numpy())
        )
        for own in (shown.loc[shown["row"] == row, ["raised_by", "name"]] for row in rows)
    ]
    settle = [correct_link(study, row, outcome_seen=False) for row in rows]
    draw(table({"Document": rows + 1, "Text": _texts(study, rows), "Difference": only, "Settle": settle}))


def _with_texts(study: Study, differences: pd.DataFrame) -> pd.DataFrame:
    table = differences.join(study.documents["text"], on="row")
    return table.assign(row=table["row"] + 1).rename(columns={"row": "document"})

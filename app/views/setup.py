"""Was the file read rightly, and what should the model learn from it?"""

from typing import Any

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import go
from app.parts.bars import Bar, bars
from app.parts.draft import Draft
from app.parts.settings import expert_settings, pretrained_toggle
from app.parts.text import bullets, draw, empty, heading, link, note, section, small, stats
from ntma.corpus import GUESS, Profile
from ntma.report.wording import counted

TASKS = {"classification": "Categories", "regression": "A number", "multilabel": "Several tags"}
DAY_ORDERS = {None: "Work it out", True: "Day first (31/12)", False: "Month first (12/31)"}
DECIMAL_MARKS = {None: "Work it out", ".": "Point (1.5)", ",": "Comma (1,5)"}
LONGEST_SCALE = 20
LABELS_SHOWN = 10
PREVIEW_ROWS = 100


def show() -> None:
    draft: Draft | None = st.session_state.get("draft")
    if draft is None:
        empty("No file yet", "Choose the texts to study first.", link("Choose a file", ""))
        return
    top = st.container(horizontal=True, vertical_alignment="center", wrap=False)
    _what_was_read(draft.profile)
    _roles(draft)
    with st.container():  # so that the sections below keep their place, and stay open
        if draft.problem:
            note(draft.problem, "warning")
        pretrained = bool(
            draft.model is None and draft.corpus.roles.label and pretrained_toggle(draft.profile)
        )
    with st.expander("More about the columns: groups, weights, scales, missing codes"):
        _more_roles(draft)
    if draft.model is None:
        with st.expander("Expert settings"):
            options = expert_settings(draft.corpus, draft.profile, pretrained=pretrained)
    else:
        help = "Only then can its predictions be scored and its topics be tested against the outcome."
        options = {"unseen": st.checkbox("The model was not trained on any of these rows", help=help)}
    question = " ".join(draft.corpus.descriptions.get(name, "") for name in draft.corpus.roles.text).strip()
    with top:
        heading(draft.corpus.name, _plan(draft) + " " + link("Choose another file", ""), question)
        if st.button(
            "Apply the model" if draft.model else "Train", type="primary", icon=":material/play_arrow:"
        ):
            _begin(draft, options)
        else:
            state.workspace().prepare()
    _preview(draft)


def _plan(draft: Draft) -> Markup:
    text, label = draft.corpus.text_column, draft.corpus.roles.label
    if draft.model:
        return Markup("Ready to apply the saved model to <b><bdi>{}</bdi></b>.").format(text)
    outcome = Markup(" and predict <b><bdi>{}</bdi></b>").format(label) if label else ""
    plan = Markup("Ready to find the topics in <b><bdi>{}</bdi></b>{}.").format(text, outcome)
    return plan if label else plan + " Pick an outcome to see what goes with it."


def _begin(draft: Draft, options: dict[str, Any]) -> None:
    workspace = state.workspace()
    if draft.model is None:
        job = workspace.train(draft.corpus, **options)
    else:
        job = workspace.apply_model(draft.model, draft.corpus, **options)
    go("training", job=job.id)


def _what_was_read(read: Profile) -> None:
    stats(
        [
            (
                "Rows",
                f"{read.rows:,}",
                f"{read.labelled:,} with a label" if read.labelled else "no outcome chosen",
            ),
            (
                "Texts to analyse",
                f"{read.usable:,}",
                f"{read.blank:,} blank, {counted(read.non_answers, 'non-answer')}",
            ),
            ("Duplicates", f"{read.duplicate:,}", "repeat an earlier text"),
            (
                f"Typical length, in {read.length_unit}",
                f"{read.lengths['median']:,}",
                "from {shortest:,} to {longest:,}".format(**read.lengths),
            ),
            ("Language", read.language.upper(), "sets the stop words"),
        ]
    )


def _column_box(draft: Draft, label: str, role: str, help: str) -> None:
    columns = list(draft.corpus.table)
    draft.control(
        st.selectbox,
        label,
        role,
        columns,
        index=None,
        placeholder="None",
        format_func=draft.column_name,
        help=help,
    )


def _roles(draft: Draft) -> None:
    with st.container(horizontal=True):
        draft.source_controls()
        _column_box(
            draft, "Outcome", "label", "The label or score to predict. With none, you get topics only."
        )
        if draft.corpus.roles.label:
            help = "A rating from 1 to 5 can be read as a number or as categories."
            draft.control(
                st.selectbox, "The outcome is", "task", list(TASKS), format_func=TASKS.get, help=help
            )
        _column_box(draft, "Date", "date", "Dates or years, to follow topics over time.")
        help = "A respondent or a speech that several rows share. Its rows stay on one side of the test."
        _column_box(draft, "Same source", "unit", help)


def _more_roles(draft: Draft) -> None:
    corpus, roles = draft.corpus, draft.corpus.roles
    with st.container(horizontal=True):
        draft.control(
            st.multiselect, "Groups to compare", "segments", list(corpus.table), format_func=draft.column_name
        )
        _column_box(draft, "Survey weight", "weight", "Used for shares by group, trends and drivers.")
        for label, role, choices in (
            ("Dates are", "day_first", DAY_ORDERS),
            ("Decimal mark", "decimal", DECIMAL_MARKS),
        ):
            draft.control(
                st.selectbox, label, role, list(choices), format_func=choices.get, placeholder=choices[None]
            )
    values = corpus.table[roles.label].dropna().astype(str).unique() if roles.label else []
    if 2 <= len(values) <= LONGEST_SCALE and (roles.scale or roles.task == "classification"):
        key = f"scale-{draft.id}-{roles.label}"
        st.multiselect(
            "Order of a worded scale",
            values,
            placeholder="Pick the answers from lowest to highest",
            select_all=False,
            help="Turns answers such as “Poor”, “Fair” and “Good” into the scores 1, 2 and 3.",
            key=key,
            on_change=lambda: _use_scale(draft, st.session_state[key]),
        )
    with st.container(horizontal=True):
        draft.word_list("Codes that mean “missing”", "missing", placeholder="99, Don't know")
        help = "Texts like these are counted apart, outside the topics."
        draft.word_list("Non-answers", "non_answers", help=help)


def _use_scale(draft: Draft, steps: list[str]) -> None:
    draft.change(scale=steps if len(steps) > 1 else None, task=GUESS)


def _preview(draft: Draft) -> None:
    corpus, roles, read = draft.corpus, draft.corpus.roles, draft.profile
    if read.notes:
        draw(bullets(read.notes))
    rows, balance = st.columns([2, 1], gap="medium") if read.balance else (st.container(), None)
    first = dict.fromkeys(name for name in (*roles.text, roles.label, roles.date, roles.unit) if name)
    cells = corpus.table.head(PREVIEW_ROWS)[
        [*first, *(name for name in corpus.table if name not in first)][:100]
    ]
    with rows:
        draw(section("First rows"))
        st.dataframe(
            cells.map(lambda cell: str(cell)[:500], na_action="ignore"),
            hide_index=True,
            height=320,
            placeholder="",
            column_config={roles.text[0]: st.column_config.Column(width="large")},
        )
    if balance:
        with balance:
            draw(section("Outcome"))
            draw(_balance(read.balance))


def _balance(sizes: dict[str, int]) -> Markup:
    shown = list(sizes.items())[:LABELS_SHOWN]
    rows = (Bar(Markup("<bdi>{}</bdi>").format(name), size, f"{size:,}", hint=name) for name, size in shown)
    rest = f"and {len(sizes) - len(shown):,} more, the rarest with {counted(min(sizes.values()), 'row')}"
    return bars(rows) + small(rest if len(sizes) > len(shown) else "")

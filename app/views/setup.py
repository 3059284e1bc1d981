"""Was the file read rightly, and what should the model learn from it?"""

import re
from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from app import state
from app.address import Link, go, href
from app.parts import clicks
from app.parts.bars import Bar, bars
from app.parts.code_frame import code_frame_box
from app.parts.settings import (
    expert_settings,
    names_language_setting,
    preset_setting,
    tone_setting,
    topic_settings,
)
from app.parts.text import bullets, draw, empty, heading, link, mistakes_noted, section, small, stats, table
from app.parts.uploads import (
    change_roles,
    column_name,
    control,
    draft_in_address,
    role_control,
    show_other_text,
    show_questions,
    show_refusal,
    source_controls,
)
from ntma import InputError
from ntma.corpus import GUESS, Profile
from ntma.outcomes import OUTCOMES, Classes
from ntma.report.wording import counted
from ntma.text.language import language_name
from ntma.text.tokens import split_words
from ntma.workspace import Draft, wanted_encoder

DAY_ORDERS = {None: "Work it out", True: "Day first (31/12)", False: "Month first (12/31)"}
DECIMAL_MARKS = {None: "Work it out", ".": "Point (1.5)", ",": "Comma (1,5)"}
LONGEST_SCALE = 20
LABELS_SHOWN = 10
PREVIEW_ROWS = 100
PREVIEW_COLUMNS = 100
WEIGHT_NAME = re.compile(r"(.*[\W_])?(weights?|wgt|wght|wt)\d*", re.IGNORECASE)
BOLD = Markup("<b><bdi>{}</bdi></b>")


def show() -> None:
    draft = draft_in_address()
    if draft is None:
        _no_draft()
        return
    top = st.container(horizontal=True, vertical_alignment="center", key="plan")
    alerts = st.container()
    _what_was_read(draft.profile)
    _roles(draft)
    with st.container():  # so that the sections below keep their place, and stay open
        show_refusal()
        show_other_text(draft)
        show_questions(draft.corpus, [*draft.corpus.roles.text, draft.corpus.roles.label])
        if draft.model is None:
            _other_questions(draft)
        if draft.profile.notes:
            draw(bullets(draft.profile.notes))
        _missing_codes(draft)
        _offer_weight(draft)
    problem = None
    if draft.model is None:
        problem = _model_settings(draft)
    else:
        _saved_model_settings(draft)
    draft.save_choices()
    with top:
        heading(draft.corpus.name, _plan(draft))
        clicks.button("Choose another file", partial(_discard, draft), key="another", type="tertiary")
        pressed = st.button(
            "Apply the model" if draft.model else "Train", type="primary", icon=":material/play_arrow:"
        )
    with alerts, mistakes_noted():
        if problem:
            raise problem
        if pressed:
            with st.spinner("Checking the settings"):
                jobs = state.workspace().submit(draft)
            go("training", job=jobs[0].id, replace=True)
    _preview(draft)
    if not pressed:
        state.workspace().prepare(encoder=bool(wanted_encoder(draft.options, draft.corpus.languages)))
        state.preload_model_code()


def _no_draft() -> None:
    st.session_state.pop("draft", None)
    if jobs := state.workspace().jobs_of_draft(st.query_params.get("draft", "")):
        go("training", job=jobs[0].id, replace=True)
    else:
        empty("No file yet", "Choose the texts to study first.", link("Choose a file", ""))


def _discard(draft: Draft) -> Link:
    state.workspace().discard_draft(draft.id)
    return Link(href(""), replace=True)


def _plan(draft: Draft) -> Markup:
    corpus = draft.corpus
    text = BOLD.format(corpus.text_column)
    label = corpus.roles.label
    if draft.model:
        outcome = draft.expected and draft.expected.outcome and draft.expected.outcome.get("column")
        predicts = Markup(", which predicts {},").format(BOLD.format(outcome)) if outcome else ""
        return Markup("Ready to apply the saved model{} to {}.").format(predicts, text)
    if draft.questions:
        text += f" and {counted(len(draft.questions), 'other question')}, each in a study of its own,"
    if label:
        return Markup("Ready to find the topics in {} and see how they go with {}.").format(
            text, BOLD.format(label)
        )
    return Markup("Ready to find the topics in {}. Pick an outcome to see what goes with it.").format(
        text.rstrip(",")
    )


def _what_was_read(read: Profile) -> None:
    main, *others = map(language_name, read.languages)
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
            ("Language", main, f"mixed with {', '.join(others)}" if others else "sets the stop words"),
        ]
    )


def _columns(draft: Draft) -> dict[str, Any]:
    return {"options": list(draft.corpus.table), "format_func": partial(column_name, draft.corpus)}


def _outcomes(draft: Draft) -> dict[str, Any]:
    """The columns, and after them each run such as Code 1 to Code 3, which is read as one set of tags."""
    sizes = {found.name: len(found.columns) for found in draft.code_columns}

    def shown(name: str) -> str:
        return (
            f"{name} ({sizes[name]} columns of codes)" if name in sizes else column_name(draft.corpus, name)
        )

    return {"options": list(dict.fromkeys([*draft.corpus.table, *sizes])), "format_func": shown}


def _column_box(draft: Draft, label: str, role: str, help: str) -> None:
    role_control(
        draft, st.selectbox, label, role, index=None, placeholder="None", help=help, **_columns(draft)
    )


def _roles(draft: Draft) -> None:
    with st.container(horizontal=True):
        source_controls(draft)
        if draft.model is None:
            help = "The label, score or codes to predict. With none, you get topics only."
            role_control(
                draft,
                st.selectbox,
                "Outcome",
                "label",
                index=None,
                placeholder="None",
                help=help,
                **_outcomes(draft),
            )
        elif draft.expected is None or draft.expected.outcome:
            help = "The true values of what the model predicts, if this file has them."
            control(
                st.selectbox,
                "Outcome",
                draft.corpus.roles.label,
                draft.use_true_values,
                index=None,
                placeholder="None",
                help=help,
                **_outcomes(draft),
            )
        if draft.model is None and draft.corpus.roles.label:
            role_control(
                draft,
                st.selectbox,
                "The outcome is",
                "task",
                list(OUTCOMES),
                format_func=lambda task: OUTCOMES[task].title,
                help="A rating from 1 to 5 can be read as a number or as categories.",
            )
        _column_box(draft, "Date", "date", "Dates or years, to follow topics over time.")
        help = "A respondent or a speech that several rows share. Its rows stay on one side of the test."
        _column_box(draft, "Same source", "unit", help)


def _other_questions(draft: Draft) -> None:
    free = draft.free_columns()
    open_ended = [name for name in draft.profile.text_columns if name in free]
    if open_ended or draft.questions:
        control(
            st.multiselect,
            "Other questions to study",
            draft.questions,
            partial(setattr, draft, "questions"),
            list(dict.fromkeys([*open_ended, *free])),
            format_func=partial(column_name, draft.corpus),
            placeholder=f"This file has {counted(len(open_ended), 'more column')} of open answers",
            select_all=False,
            help="Each gets a study of its own, with the same outcome and groups. One report covers all.",
        )
        show_questions(draft.corpus, draft.questions)


def _missing_codes(draft: Draft) -> None:
    """Codes that ntma took for missing values by itself can be given back with one click."""
    roles = draft.corpus.roles
    undone = st.session_state.setdefault("codes given back", {})
    if roles.missing_guessed and roles.missing:
        undone[draft.id, roles.label] = roles.missing
    elif roles.missing or (draft.id, roles.label) not in undone:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        use = partial(_guess_missing_codes, draft)
        control(st.checkbox, "Treat these codes as missing", bool(roles.missing), use)
        draw(Markup("<b><bdi>{}</bdi></b>").format(", ".join(undone[draft.id, roles.label])))


def _offer_weight(draft: Draft) -> None:
    """A weight is never assumed, as it may be a parcel's. But its box is in a closed section."""
    weight = draft.corpus.roles.weight
    likely = weight or next(filter(WEIGHT_NAME.fullmatch, draft.corpus.table), None)
    if likely is None:
        return

    def use(wanted: bool) -> None:
        change_roles(draft, weight=likely if wanted else None)

    with st.container(horizontal=True, vertical_alignment="center"):
        control(st.checkbox, "Use this column as the survey weight:", weight is not None, use)
        draw(BOLD.format(likely))


def _guess_missing_codes(draft: Draft, wanted: bool) -> None:
    change_roles(draft, missing=GUESS if wanted else [], task=GUESS)


def _model_settings(draft: Draft) -> InputError | None:
    """Puts the widgets' values in `draft.options`, and returns what is wrong with the code frame."""
    saved = draft.options
    key = draft.id
    problem = None
    frame = saved.get("code_frame") or []
    detected = list(draft.profile.languages)
    only_frame = bool(frame) and saved.get("n_topics") == len(frame)
    reading = st.container()
    with st.expander("Start from your own list of topics"):
        try:
            frame = code_frame_box(frame, key)
        except InputError as error:
            problem = error
        others = st.checkbox(
            "Also propose topics for what the list leaves out", not only_frame, key=f"{key}-others"
        )
    with st.expander("More about the columns: groups, weights, scales, missing codes"):
        _more_roles(draft)
    with st.expander("Expert settings"):
        options = topic_settings(saved | {"n_topics": None} if only_frame else saved, key)
        options |= expert_settings(saved, draft.corpus, detected, key)
    with reading:
        options |= preset_setting(saved | options, detected, key, long_texts=draft.profile.has_long_texts)
        with st.container(horizontal=True):
            if wanted_encoder(saved | options, detected):
                _tone_boxes(draft)
            options |= names_language_setting(saved, options["language"], detected, key)
    if frame and not others:
        options["n_topics"] = len(frame)
    draft.options = saved | options | {"code_frame": frame}
    if not frame:
        del draft.options["code_frame"]
    return problem


def _tone_boxes(draft: Draft) -> None:
    """One for each question: "like best" and "like least" often come in one file."""
    columns = [draft.corpus.text_column, *draft.questions]
    for place, column in enumerate(columns):
        label = "The answers are"
        if draft.questions:
            label = f"The answers to question {place + 1} are"
        saved = draft.tones.get(column, draft.options.get("tone", "auto"))
        with st.container(gap="xsmall", width=320):
            draft.tones[column] = tone_setting(
                label, saved, draft.guessed_tone(column), f"{draft.id}-{column}"
            )
            if draft.questions:
                draw(small(Markup("<bdi>{}</bdi>").format(column_name(draft.corpus, column))))


def _saved_model_settings(draft: Draft) -> None:
    draft.options["unseen"] = st.checkbox(
        "The model was not trained on any of these rows",
        draft.options.get("unseen", False),
        help="Only then can its predictions be scored and its topics be tested against the outcome.",
        key=f"{draft.id}-unseen",
    )
    with st.expander("More about the columns: groups, weights, missing codes"):
        _more_roles(draft)


def _more_roles(draft: Draft) -> None:
    corpus = draft.corpus
    roles = corpus.roles
    role_control(draft, st.multiselect, "Groups to compare", "segments", wrap=True, **_columns(draft))
    with st.container(horizontal=True):
        _column_box(draft, "Survey weight", "weight", "Used for shares by group, trends and drivers.")
        for label, role, choices in (
            ("Dates are", "day_first", DAY_ORDERS),
            ("Decimal mark", "decimal", DECIMAL_MARKS),
        ):
            role_control(
                draft,
                st.selectbox,
                label,
                role,
                list(choices),
                format_func=choices.get,
                placeholder=choices[None],
            )
    control(
        st.multiselect,
        "Columns to join to the text",
        roles.text[1:],
        lambda columns: change_roles(draft, text=[roles.text[0], *columns]),
        [name for name in corpus.table if name != roles.text[0]],
        format_func=partial(column_name, corpus),
        placeholder="None",
        select_all=False,
        help="They are read as one text, such as a title and its body. Do not join different questions.",
    )
    if draft.model is None and roles.label:
        _scale(draft)
    with st.container(horizontal=True):
        for label, role, options in (
            ("Codes that mean “missing”", "missing", {"placeholder": "99, Don't know"}),
            (
                "Non-answers",
                "non_answers",
                {"help": "Texts like these are counted apart, outside the topics."},
            ),
        ):
            use = partial(_use_words, draft, role)
            control(st.text_area, label, ", ".join(getattr(roles, role)), use, height=90, **options)


def _use_words(draft: Draft, role: str, typed: str) -> None:
    change_roles(draft, **{role: split_words(typed)})


def _scale(draft: Draft) -> None:
    roles = draft.corpus.roles
    values = draft.corpus.table[roles.label].dropna().astype(str).unique()
    if not (2 <= len(values) <= LONGEST_SCALE and (roles.scale or OUTCOMES[str(roles.task)].exclusive)):
        return
    # One step is not yet a scale, but must stay in the box until the next is picked.
    started = st.session_state.setdefault("first step", {})

    def use(steps: list[str]) -> None:
        started[draft.id, roles.label] = steps[:1]
        if len(steps) > 1:
            change_roles(draft, scale=steps)
        else:
            change_roles(draft, scale=None, task=Classes.task)

    steps = roles.scale or started.get((draft.id, roles.label), [])
    control(
        st.multiselect,
        "Order of a worded scale",
        steps,
        use,
        list(dict.fromkeys([*steps, *values])),
        placeholder="Pick the answers from lowest to highest",
        select_all=False,
        help="Turns answers such as “Poor”, “Fair” and “Good” into the scores 1, 2 and 3.",
    )


def _preview(draft: Draft) -> None:
    corpus = draft.corpus
    roles = corpus.roles
    read = draft.profile
    if corpus.descriptions:
        with st.expander("Each column's question"):
            draw(table({"Column": corpus.descriptions, "Question": corpus.descriptions.values()}))
    rows, *beside = st.columns([2, 1] if read.balance else 1, gap="medium")
    first = [name for name in (*roles.text, *draft.questions, roles.label, roles.date, roles.unit) if name]
    cells = corpus.table.head(PREVIEW_ROWS)[list(dict.fromkeys([*first, *corpus.table]))[:PREVIEW_COLUMNS]]
    with rows:
        draw(section("First rows"))
        st.dataframe(
            cells.map(lambda cell: str(cell)[:500], na_action="ignore"),
            hide_index=True,
            height=320,
            placeholder="",
            column_config={roles.text[0]: st.column_config.Column(width="large")},
        )
    if beside:
        with beside[0]:
            draw(section("Outcome"))
            draw(_balance(read.balance))


def _balance(sizes: dict[str, int]) -> Markup:
    shown = list(sizes.items())[:LABELS_SHOWN]
    rows = (Bar(Markup("<bdi>{}</bdi>").format(name), size, f"{size:,}", hint=name) for name, size in shown)
    rest = f"and {len(sizes) - len(shown):,} more, the rarest with {counted(min(sizes.values()), 'row')}"
    return bars(rows) + small(rest if len(sizes) > len(shown) else "")

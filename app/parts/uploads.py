"""The boxes that take files, and the controls that say how a draft's columns are read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.text import draw, note, small
from ntma import InputError
from ntma.corpus import Corpus, Upload
from ntma.corpus.values import fold
from ntma.workspace import Draft

FITS_A_BOX = 20  # characters


def file_box(key: str) -> Sequence[Any]:
    # No list of suffixes: the reader names what it cannot read, and reads the rest.
    return st.file_uploader(
        "Files with texts", accept_multiple_files=True, key=key, label_visibility="collapsed"
    )


def uploads_of(files: Sequence[Any]) -> list[Upload]:
    return [Upload(file.name, file.getvalue()) for file in files]


def paste_box(label: str) -> list[Upload]:
    """The pasted text, on the run in which its button is pressed."""
    with st.form("paste", border=False):
        pasted = st.text_area(
            "Pasted texts", height=150, placeholder="One text on each line", label_visibility="collapsed"
        )
        sent = st.form_submit_button(label, type="primary")
    return [Upload("pasted.txt", pasted.encode())] if sent else []


def keep_unseen(draft: Draft) -> None:
    """Several files arrive one by one, and the page may be drawn again before it is left: keep one draft."""
    earlier = st.session_state.setdefault("unseen drafts", set())
    earlier.add(state.workspace().keep_draft(draft))
    for replaced in earlier - {draft.id}:
        state.workspace().discard_draft(replaced)
    st.session_state["draft"] = draft


def draft_in_address() -> Draft | None:
    """It is kept in the workspace, so that a reload or a restart loses nothing."""
    wanted = st.query_params.get("draft", "")
    if wanted not in state.workspace().drafts():
        return None
    st.session_state.pop("unseen drafts", None)
    if getattr(st.session_state.get("draft"), "id", None) != wanted:
        with st.spinner("Reading"):
            st.session_state["draft"] = state.workspace().draft(wanted)
    return st.session_state["draft"]


def control(
    widget: Callable[..., Any],
    label: str,
    value: Any,
    use: Callable[[Any], object],
    *args: Any,
    **options: Any,
) -> None:
    """A widget that shows `value` and hands a new one to `use`, whose refusal `show_refusal` then gives."""
    key = f"reading-{label}"

    def changed() -> None:
        with refusals_kept():
            use(st.session_state[key])

    st.session_state[key] = list(value) if isinstance(value, tuple) else value
    widget(label, *args, key=key, on_change=changed, **options)


@contextmanager
def refusals_kept() -> Iterator[None]:
    """For callbacks, which run before the page is drawn."""
    try:
        yield
    except InputError as error:
        st.session_state["refusal"] = str(error)


def show_refusal() -> None:
    if refusal := st.session_state.pop("refusal", None):
        note(refusal, "warning")


def change_roles(draft: Draft, **roles: Any) -> None:
    draft.use(draft.corpus.with_roles(**roles))


def role_control(
    draft: Draft, widget: Callable[..., Any], label: str, role: str, *args: Any, **options: Any
) -> None:
    value = getattr(draft.corpus.roles, role)
    control(widget, label, value, lambda new: change_roles(draft, **{role: new}), *args, **options)


def column_name(corpus: Corpus, column: str) -> str:
    """With its whole question, in a survey export."""
    question = corpus.descriptions.get(column, "")
    return column if question in column else f"{column}: {question}"


def source_controls(draft: Draft) -> None:
    """The sheet, and the one column that holds the text."""
    corpus = draft.corpus
    if draft.workbook:
        control(st.selectbox, "Sheet", corpus.sheet, draft.use_sheet, corpus.sheets)
    control(
        st.selectbox,
        "Text",
        None if draft.is_text_unclear else corpus.roles.text[0],
        draft.use_text,
        list(dict.fromkeys([*corpus.text_columns, *corpus.table])),
        format_func=partial(column_name, corpus),
        placeholder="Choose a column",
        help="The column whose words are analysed.",
    )


def show_other_text(draft: Draft) -> None:
    """Says so where a model's text is not in the file under its own heading."""
    if draft.expected is None or not draft.expected.text:
        return
    wanted = " + ".join(draft.expected.questions.get(name, name) for name in draft.expected.text)
    used = " + ".join(draft.corpus.descriptions.get(name, name) for name in draft.corpus.roles.text)
    if draft.is_text_unclear:
        note(f"This file has no column “{wanted}”. Under Text, choose the one that asks the same.", "warning")
    elif fold(used) != fold(wanted) and len(draft.corpus.table.columns) > 1:
        note(f"The topics come from “{wanted}”. They are now applied to “{used}”.")


def show_questions(corpus: Corpus, columns: Sequence[str | None]) -> None:
    """A box cuts a long question short, and questions of one survey often differ only at their ends."""
    for name in (column_name(corpus, column) for column in columns if column):
        if len(name) > FITS_A_BOX:
            draw(small(Markup("<bdi>{}</bdi>").format(name)))

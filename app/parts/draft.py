"""Files that were uploaded but not yet trained on or scored, and the boxes that take them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from uuid import uuid4

import streamlit as st

from app.parts.settings import split_words
from ntma import InputError
from ntma.corpus import Corpus, Profile, Upload, profile, read_corpus


@dataclass
class Draft:
    uploads: list[Upload]
    read: Callable[..., Corpus] = read_corpus
    model: bytes | None = None  # a saved model to use in place of training
    problem: str = ""  # why the last change was refused
    id: str = field(default_factory=lambda: uuid4().hex)

    def __post_init__(self) -> None:
        with st.spinner("Reading"):
            self.corpus = self.read(self.uploads)

    @cached_property
    def profile(self) -> Profile:
        return profile(self.corpus)

    def change(self, sheet: str | None = None, **roles: Any) -> None:
        """A change that the data cannot bear leaves the corpus as it was, and says why."""
        try:
            self.corpus = self.read(self.uploads, sheet=sheet) if sheet else self.corpus.with_roles(**roles)
        except InputError as error:
            self.problem = str(error)
        else:
            self.problem = ""
            vars(self).pop("profile", None)

    def control(self, widget: Callable[..., Any], label: str, role: str, *args: Any, **options: Any) -> None:
        """A widget that shows one of the corpus's roles and changes it."""
        key = f"role-{role}"
        value = self.corpus.sheet if role == "sheet" else getattr(self.corpus.roles, role)
        st.session_state[key] = list(value) if isinstance(value, tuple) else value
        widget(
            label, *args, key=key, on_change=lambda: self.change(**{role: st.session_state[key]}), **options
        )

    def word_list(self, label: str, role: str, **options: Any) -> None:
        key = f"role-{role}"
        st.session_state[key] = ", ".join(getattr(self.corpus.roles, role))
        st.text_area(
            label,
            key=key,
            height=90,
            on_change=lambda: self.change(**{role: split_words(st.session_state[key])}),  # type: ignore[arg-type]
            **options,
        )

    def column_name(self, column: str) -> str:
        """With its question, in a survey export."""
        question = self.corpus.descriptions.get(column)
        return f"{column}: {question[:80]}" if question else column

    def source_controls(self) -> None:
        if len(self.corpus.sheets) > 1:
            self.control(st.selectbox, "Sheet", "sheet", self.corpus.sheets)
        self.control(
            st.multiselect,
            "Text",
            "text",
            list(self.corpus.table),
            format_func=self.column_name,
            select_all=False,
            help="Several columns are joined into one text, so join only answers to the same question.",
        )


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

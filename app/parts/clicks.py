"""Buttons that change something. A click acts once, on what the user saw.

Streamlit's `if st.button(...)` acts on what the next run draws, which may be another topic, and runs again
on a second click. Here the action is bound while the button is drawn, and one click spends that drawing.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any
from uuid import uuid4

import streamlit as st
from markupsafe import escape

from app import state
from app.address import Link, call_browser, follow
from app.parts.text import with_remedy
from ntma import InputError

# Returns nothing, words that say what happened, or where to go next.
Action = Callable[[], str | Link | None]
_RESENT_SECONDS = 3  # a run that follows at once can remove a message before the browser has shown it


@dataclass
class _Clicks:
    """A second click interrupts the first at any use of Streamlit, so the state is kept out of its reach."""

    turn: int = 0
    result: str | Link | InputError | None = None
    said: tuple[str, bool, str] | None = None  # the last result's HTML, whether it is a refusal, and an id
    said_at: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)

    def perform(self, turn: int, action: Action) -> None:
        with self.lock:
            if turn != self.turn:
                return
            try:
                self.result = action()
            except InputError as refusal:
                self.result = refusal
            except OSError as error:
                self.result = InputError(file_trouble(error))
            else:
                self.turn += 1


def _clicks() -> _Clicks:
    return st.session_state.setdefault("clicks", _Clicks())


def turn() -> int:
    """How many actions this tab has done."""
    return _clicks().turn


def waiting() -> bool:
    """Whether the last click's result has yet to be shown, which takes a run of the whole page."""
    return _clicks().result is not None


def once(action: Action, key: str) -> Callable[[], None]:
    """A widget's callback. Of all the callbacks in one drawing of a page, only one can succeed."""
    clicks = _clicks()
    return state.lent(f"click/{key}", partial(clicks.perform, clicks.turn, action))


def button(label: str, action: Action, *, key: str, **options: Any) -> None:
    st.button(label, key=f"{key}-{turn()}", on_click=once(action, key), **options)


def submit_button(label: str, action: Action, *, key: str, **options: Any) -> None:
    """The action runs before the page is drawn again, so it reads the form from `st.session_state`."""
    st.form_submit_button(label, key=f"{key}-{turn()}", on_click=once(action, key), **options)


def show_result() -> None:
    """What the last click did, or why it was refused, in view however far the page is scrolled."""
    clicks = _clicks()
    with clicks.lock:
        result = clicks.result
        clicks.result = None
        words = result.words if isinstance(result, Link) else result
        if words:
            html = with_remedy(words) if isinstance(words, InputError) else escape(words)
            clicks.said = (html, isinstance(words, InputError), uuid4().hex)
            clicks.said_at = monotonic()
    with st.container(key="result"):
        if clicks.said and (words or monotonic() - clicks.said_at < _RESENT_SECONDS):
            call_browser("ntmaSay", *clicks.said)
        if isinstance(result, Link):
            follow(result)


def file_trouble(error: OSError) -> str:
    return f"A file could not be read or written: {error.strerror or error}. Saved work is unchanged."

"""Forms that act on what is typed in them, and lose none of it.

Every button of a form reads the fields at the moment of the click. Only that form's own success clears
them: not a refusal, an Undo or another form. `assets/app/forms.js` does the same for half-typed choices.
"""

from collections import Counter
from typing import Any

import streamlit as st

from app import state
from app.address import Link
from app.parts import clicks


class Form:
    def __init__(self, name: str, *starts_from: object) -> None:
        """The fields start afresh when `starts_from` changes, as when another tab renames the topic."""
        self._name = name
        self._subject = f"{name}/{state.study_id()}/{hash(repr(starts_from))}"
        self._successes: Counter[str] = st.session_state.setdefault("form successes", Counter())
        self.id = f"{self._subject}/{self._successes[self._subject]}"

    def key(self, field: str) -> str:
        return f"{self.id}/{field}"

    def __getitem__(self, field: str) -> Any:
        return st.session_state[self.key(field)]

    def submit_button(self, label: str, action: clicks.Action, **options: Any) -> None:
        def act() -> str | Link | None:
            result = action()
            self._successes[self._subject] += 1
            return result

        clicks.submit_button(label, act, key=self._name, **options)

"""Widgets that show what the study has saved for its report, so every tab and reload agrees with it."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import streamlit as st

from app import state
from ntma.study import Study


def save(study: Study, name: str, value: object) -> None:
    study.save_report_choices(study.report_choices | {name: value})


def bound(key: str, value: object, changed: Callable[[Any], None]) -> dict[str, Any]:
    """Keywords for a widget that shows `value`."""
    key = f"{state.study_id()}/export/{key}"
    st.session_state[key] = value
    return {"key": key, "on_change": state.lent(key, lambda: changed(st.session_state[key]))}


def saved(study: Study, name: str, default: object) -> dict[str, Any]:
    return bound(name, study.report_choices.get(name, default), lambda value: save(study, name, value))


def saved_among(study: Study, name: str, default: Sequence[str], offered: Collection[str]) -> dict[str, Any]:
    """For a list of columns. One that was saved may have gone since, as with the last wave."""
    chosen = [column for column in study.report_choices.get(name, default) if column in offered]
    return bound(name, chosen, lambda value: save(study, name, value)) | {"options": offered}

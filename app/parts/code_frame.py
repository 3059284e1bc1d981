"""Starting a study from the analyst's own list of topics."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from app import state
from app.parts.study_list import when
from app.parts.text import bullets, draw
from app.parts.uploads import refusals_kept, uploads_of
from ntma.study.code_frames import code_frame_and_notes
from ntma.study.codes import Code, as_typed, checked_codes, typed_entries, without_other

EXAMPLE = "# Getting there\nParking | spaces, charges and distance\nSigns\n# Care\nWaiting time"


def code_frame_box(saved: Any, key: str) -> list[Code]:
    """A file or an earlier study fills the box, where the frame can then be changed."""
    box = f"{key}-frame"
    st.session_state.setdefault(box, as_typed(saved or ()))

    def filling(name: str, source_of: Callable[[Any], Any]) -> dict[str, Any]:
        def fill() -> None:
            if chosen := st.session_state[f"{box}-{name}"]:
                with refusals_kept():
                    codes, notes = code_frame_and_notes(source_of(chosen))
                    st.session_state[box] = as_typed(codes)
                    st.session_state[f"{box}-notes"] = notes

        return {"key": f"{box}-{name}", "on_change": fill}

    typing, sources = st.columns(2)
    typed = typing.text_area(
        "Your topics, one on each line",
        height=180,
        placeholder=EXAMPLE,
        help="A description after `|` helps to find the topic. A line that starts with `#` is a heading.",
        key=box,
    )
    sources.file_uploader(
        "Or from a CSV or Excel file",
        help="A topic a row, in columns named “name”, “description” and “heading”. Names alone will do.",
        **filling("file", lambda file: uploads_of([file])[0]),
    )
    earlier = {info.id: info for info in state.workspace().studies() if not info.problem}
    if earlier:
        sources.selectbox(
            "Or from an earlier study",
            list(earlier),
            None,
            format_func=lambda study: f"{earlier[study].title}, {when(earlier[study], '%H:%M:%S')}",
            placeholder="Take its topics and headings",
            **filling("study", state.workspace().open),
        )
    codes, notes = without_other(typed_entries(typed))
    notes += st.session_state.get(f"{box}-notes", [])
    if typed and notes:
        draw(bullets(list(dict.fromkeys(notes))))
    return checked_codes(codes)

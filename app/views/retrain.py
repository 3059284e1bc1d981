"""Training again from a study, with words to ignore or words to build a topic on."""

from typing import Any

import streamlit as st

from app import state
from app.address import go
from app.parts.settings import topic_settings
from app.parts.text import draw, note, section, small
from ntma.study import Study


def show(study: Study) -> None:
    draw(
        section(
            "Steer the topics",
            "This makes a new study from the same documents and split, and leaves this one as it is. "
            "Your topic names carry over to the topics that match.",
        )
    )
    if study.options.get("preset") == "pretrained":
        note("This study uses a pretrained encoder. Retraining downloads it, unless this computer has it.")
    with st.form("retrain", border=False):
        options = topic_settings(study.options | {"n_topics": study.n_topics})
        if st.form_submit_button("Retrain", type="primary"):
            start(**options)
    with st.expander("Words left out of the topics"):
        for reason, words in study.removed_words.items():
            if words:
                more = f" and {len(words) - 200:,} more" if len(words) > 200 else ""
                draw(section(reason.capitalize()), small(", ".join(words[:200]) + more))


def start(**changed_options: Any) -> None:
    go("training", job=state.workspace().retrain(state.study_id(), **changed_options).id)

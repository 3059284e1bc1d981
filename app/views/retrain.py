"""Training again from a study, with other settings."""

import json
from contextlib import suppress
from typing import Any

import streamlit as st

from app import state
from app.address import Link, follow, href
from app.parts import clicks
from app.parts.settings import preset_setting, topic_settings
from app.parts.text import draw, mistakes_noted, section, small
from ntma import InputError
from ntma.files import to_json
from ntma.report.wording import counted
from ntma.study import Study

WORDS_SHOWN = 200


def show(study: Study) -> None:
    about = "This makes a new study from the same documents and split, and leaves this one as it is."
    draw(section("Steer the topics", about), small(_what_carries_over(study)))
    failed = st.query_params.get("job", "")
    saved = study.options
    key = f"retrain-{state.study_id()}-{failed}"
    with suppress(InputError):  # no job is named, or it has been dismissed
        saved = saved | state.workspace().job(failed).options
    options = preset_setting(saved, study.languages, key)
    with st.form("retrain", border=False):
        options |= topic_settings(saved, key)
        if st.form_submit_button("Retrain", type="primary"):
            with mistakes_noted():
                with st.spinner("Checking the settings"):
                    progress = start(**options)
                with suppress(InputError):
                    if not (replaced := state.workspace().job(failed)).status().active:
                        replaced.dismiss()
                follow(progress)
    with st.container(horizontal=True, vertical_alignment="center"):
        clicks.button("Set up again", _set_up_again, key="set-up-again", icon=":material/tune:")
        draw(small("The same documents with another text column, outcome or list of topics, and no edits."))
    with st.expander("Words left out of the topics"):
        for reason, words in study.removed_words.items():
            if words:
                more = f" and {len(words) - WORDS_SHOWN:,} more" if len(words) > WORDS_SHOWN else ""
                draw(section(reason.capitalize()), small(", ".join(words[:WORDS_SHOWN]) + more))


def _what_carries_over(study: Study) -> str:
    if not study.history:
        return ""
    return (
        f"You have made {counted(len(study.history), 'edit')}. Added topics and corrections carry over. "
        "Names, merges and hidden topics carry over where the topic comes back; the rest are dropped, "
        "and the new study's notes name them."
    )


def start(**changes: Any) -> Link:
    """Retrain the open study, unless the same retraining is under way. Returns the link to its progress."""
    workspace = state.workspace()
    study_id = state.study_id()
    study = state.open_study(study_id)
    Study.check(study.corpus, **study.options | changes)
    asked = study_id, json.loads(to_json(changes))
    same = [job for job in workspace.jobs() if (job.source, job.options) == asked and job.status().active]
    job = same[0] if same else workspace.retrain(study_id, **changes)
    return Link(href("training", job=job.id))


def _set_up_again() -> Link:
    return Link(href("setup", study=None, draft=state.workspace().draft_from(state.study_id())))

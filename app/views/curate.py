"""Renaming, merging and hiding topics. Every edit is saved at once and can be undone."""

import streamlit as st
from markupsafe import Markup

from app import state
from app.parts.names import topic_link, topic_namer
from app.parts.text import bullets, draw, mistakes_noted, section, small
from ntma.study import Study


def _edits_here() -> int:
    """In each form's key, so that an edit clears it. To count other tabs' edits would lose this tab's."""
    return int(st.session_state.get("edits", 0))


def _edited() -> None:
    st.session_state["edits"] = _edits_here() + 1
    st.rerun()


def undo_button(study: Study) -> None:
    if not study.history:
        return
    with st.container(horizontal=True, width="content", vertical_alignment="center", wrap=False):
        st.html(str(small(study.history[-1])), width="content")
        # Keyed by the log, so that a stale tab cannot undo an edit that it has not shown.
        if st.button("Undo", icon=":material/undo:", size="small", key=f"undo-{len(study.history)}"):
            study.undo()
            _edited()


def edit_menu(study: Study, topic: int) -> None:
    name = study.topic_names[topic]
    edition = f"{state.study_id()}-{topic}-{_edits_here()}"
    menu = st.popover("Rename", icon=":material/edit:", size="small", key=f"rename-{edition}")
    with menu.form(f"name-{edition}", border=False, width=320), mistakes_noted():
        typed = st.text_input("Topic name", name, max_chars=100, key=f"typed-{edition}")
        if st.form_submit_button("Save name", type="primary"):
            study.rename(topic, typed)
            _edited()
    if st.button("Hide", icon=":material/visibility_off:", size="small"):
        study.hide(topic)
        st.query_params.pop("topic", None)
        _edited()


def show(study: Study) -> None:
    left, right = st.columns([3, 2], gap="large")
    with left:
        _merge(study)
        _suggestions(study)
    with right:
        _hidden(study)
        if study.history:
            draw(
                section("Your edits", "Newest first. Undo takes back the newest."),
                bullets(reversed(study.history)),
            )


def _merge(study: Study) -> None:
    draw(section("Merge topics", "Their shares add up and their words mix. No prediction changes."))
    with st.form(f"merge-{_edits_here()}", border=False), mistakes_noted():
        chosen = st.multiselect(
            "Topics to merge",
            study.topics.index,
            format_func=topic_namer(study),
            placeholder="Choose two or more",
            key=f"to-merge-{_edits_here()}",
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name for the merged topic", placeholder="Optional", max_chars=100)
            if st.form_submit_button("Merge", type="primary"):
                study.merge(chosen, name.strip() or None)
                _edited()


def _suggestions(study: Study) -> None:
    pairs = state.remember(study, study.merge_suggestions)
    draw(section("Suggested merges", "" if len(pairs) else "No two topics are alike enough to suggest one."))
    for pair in pairs.itertuples():
        with st.container(horizontal=True, border=True, vertical_alignment="center", wrap=False):
            draw(
                topic_link(pair.first, pair.first_name)
                + Markup("<br>")
                + topic_link(pair.second, pair.second_name),
                small(f"{pair.similarity:.0%} alike. Both use: {', '.join(pair.shared_words)}"),
            )
            if st.button("Merge these", key=f"merge-{pair.first}-{pair.second}", size="small"):
                study.merge([pair.first, pair.second])
                _edited()


def _hidden(study: Study) -> None:
    draw(section("Hide topics", "A hidden topic leaves every view and export. The others keep their shares."))
    with (
        st.form(f"hide-{_edits_here()}", border=False),
        mistakes_noted(),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        chosen = st.multiselect(
            "Topics to hide",
            study.topics.index,
            format_func=topic_namer(study),
            placeholder="Choose topics",
            key=f"to-hide-{_edits_here()}",
        )
        if st.form_submit_button("Hide") and chosen:
            for topic in chosen:
                study.hide(topic)
            _edited()
    everything = study.all_topics
    for topic, name in everything.loc[everything["hidden"], "name"].items():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            draw(small(f"{topic} · {name}"))
            if st.button("Show again", key=f"show-{topic}", size="small"):
                study.show(topic)
                _edited()

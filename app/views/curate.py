"""Renaming, merging, splitting, grouping and hiding topics. Every edit is saved at once and can be undone."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.address import Link, href
from app.parts import clicks, settings
from app.parts.coding import can_be_taught
from app.parts.figures import download_table
from app.parts.forms import Form
from app.parts.names import KIND_MEANINGS, KINDS, topic_link, topic_name, topic_namer
from app.parts.passages import quotes, strongest_by_document
from app.parts.text import answer, bullets, draw, link, links, section, small
from ntma import InputError
from ntma.report.wording import counted
from ntma.study import Study

EDITS_LISTED = 12
LONGEST_NAME = 100
PARTS = [None, 2, 3, 4, 5, 6]


def _reported(study: Study, edit: Callable[[], object]) -> clicks.Action:
    def act() -> str:
        edit()
        return study.history[-1]

    return act


def undo_and_redo(study: Study) -> None:
    history = study.history
    seen = study.revision
    if not history and not study.undone:
        return

    def undo() -> str:
        return f"Undone: {study.undo(seen=seen)}"

    def redo() -> str:
        return f"Redone: {study.redo(seen=seen)}"

    with st.container(horizontal=True, width="content", vertical_alignment="center", wrap=False):
        if history:
            last = Markup('<p class="n-small n-last-edit"><a href="{}" title="See what it moved">{}</a></p>')
            st.html(str(last.format(href("review", tab="moved"), history[-1])), width="content")
        clicks.button("Undo", undo, key="Undo", icon=":material/undo:", size="small", disabled=not history)
        clicks.button(
            "Redo", redo, key="Redo", icon=":material/redo:", size="small", disabled=not study.undone
        )


def topic_buttons(study: Study, topic: int) -> None:
    seen = study.revision

    def to(view: str) -> clicks.Action:
        return partial(Link, href("topics", topic=topic, view=view))

    def hide() -> Link:
        study.hide(topic, seen=seen)
        return Link(
            href("topics", topic=topic), replace=True
        )  # so that no other topic moves under the pointer

    _edit_menu(study, topic)
    clicks.button("Strictness", to("strictness"), key="to-strictness", icon=":material/tune:", size="small")
    clicks.button("Split", to("split"), key="split", icon=":material/call_split:", size="small")
    lock_button(study, topic)
    clicks.button("Hide", hide, key="hide", icon=":material/visibility_off:", size="small")


def lock_button(study: Study, topic: int) -> None:
    locked = study.topics.at[topic, "locked"]
    edit = partial(study.unlock if locked else study.lock, topic, seen=study.revision)
    clicks.button(
        "Unlock" if locked else "Lock",
        _reported(study, edit),
        key=f"lock-{topic}",
        icon=":material/lock:",
        size="small",
        help="While a topic is locked, correcting a document moves no other into or out of it.",
    )


def _edit_menu(study: Study, topic: int) -> None:
    now = study.topics.loc[topic, ["name", "description", "heading", "kind"]].fillna("").to_dict()
    form = Form("edit", topic, now)
    seen = study.revision

    def save() -> str | None:
        typed = {field: form[field] or "" for field in now}
        changes = {field: value for field, value in typed.items() if value != now[field]}
        if not changes:
            return None
        study.edit_topic(topic, **changes, seen=seen)
        return study.history[-1]

    menu = st.popover("Edit", icon=":material/edit:", size="small", key=form.key("menu"))
    with menu.form(form.id, border=False, width=340):
        st.text_input("Topic name", now["name"], max_chars=LONGEST_NAME, key=form.key("name"))
        st.text_input("Description", now["description"], placeholder="Optional", key=form.key("description"))
        st.session_state.setdefault(form.key("heading"), now["heading"] or None)
        _heading_box(study, form)
        st.radio(
            "Kind",
            KINDS,
            list(KINDS).index(now["kind"]),
            format_func=KINDS.__getitem__,
            horizontal=True,
            help="\n\n".join(f"**{KINDS[kind]}.** {meaning}" for kind, meaning in KIND_MEANINGS.items()),
            key=form.key("kind"),
        )
        form.submit_button("Save topic", save, type="primary")


def _heading_box(study: Study, form: Form) -> None:
    st.selectbox(
        "Heading",
        list(study.headings.index),
        None,  # only a box that starts empty can be emptied
        placeholder="Choose one, or type a new one",
        accept_new_options=True,
        key=form.key("heading"),
    )


def _topics_form(study: Study, name: str) -> Form:
    """The browser remembers a chosen topic by its name, so a new name starts a new form."""
    return Form(name, study.topic_names)


def _topics_box(
    study: Study, form: Form, label: str, placeholder: str, topics: pd.DataFrame | None = None
) -> None:
    ids = (study.topics if topics is None else topics).index
    st.multiselect(
        label, ids, format_func=topic_namer(study), placeholder=placeholder, key=form.key("topics")
    )


def split_preview(study: Study, topic: int) -> None:
    if not can_be_taught(study, "splitting"):
        return
    back = link("← Keep it whole", "topics", topic=topic)
    draw(
        Markup('<h2 class="n-large">Split {}</h2>').format(topic_name(topic, study.topic_names[topic])),
        links(back),
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        n_parts = address.select(
            "Parts", "parts", PARTS, lambda n: "As the data suggest" if n is None else str(n), width=200
        )
        with st.spinner("Looking for parts"):
            parts = state.remember(study, study.preview_split, topic, n_parts).groupby("part", sort=False)
        seen = study.revision

        def split() -> Link:
            first, *_ = study.split(topic, n_parts, seen=seen)
            return Link(href("topics", topic=first), replace=True, words=study.history[-1])

        clicks.button(f"Split into these {parts.ngroups}", split, key="do-split", type="primary")
    draw(answer("Each of its passages goes to one part. You can rename the parts, or merge some again."))
    for place, (name, passages) in enumerate(parts):
        if place % 2 == 0:
            columns = st.columns(2, gap="medium")
        found = strongest_by_document(passages)
        with columns[place % 2]:
            draw(
                section(name, counted(len(found), "document")), quotes(study, None, found.head(3), length=140)
            )


def show(study: Study) -> None:
    left, right = st.columns([3, 2], gap="large")
    with left:
        _merge(study)
        _move(study)
        _suggestions(study)
    with right:
        _hide(study)
        _tone(study)
        draw(
            section(
                "The code frame", "Names, descriptions and headings. A new study can start from this file."
            )
        )
        download_table("Download the code frame", lambda: study.code_frame, "code-frame")
        if history := study.history:
            earlier = len(history) - EDITS_LISTED
            draw(
                section("Your edits", "Newest first. Undo takes back the newest."),
                bullets(history[: -EDITS_LISTED - 1 : -1]),
                small(f"And {earlier:,} before those." if earlier > 0 else ""),
            )


def _merge(study: Study) -> None:
    draw(
        section("Merge topics", "A document that raises several of them counts once. No prediction changes.")
    )
    form = _topics_form(study, "merge")
    seen = study.revision
    with st.form(form.id, border=False):
        _topics_box(study, form, "Topics to merge", "Choose two or more")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input(
                "Name for the merged topic",
                placeholder="Optional",
                max_chars=LONGEST_NAME,
                key=form.key("name"),
            )
            merge = _reported(
                study, lambda: study.merge(form["topics"], form["name"].strip() or None, seen=seen)
            )
            form.submit_button("Merge", merge, type="primary")


def _suggestions(study: Study) -> None:
    pairs = state.remember(study, study.merge_suggestions)
    draw(section("Suggested merges", "" if len(pairs) else "No two topics are alike enough to suggest one."))
    for pair in pairs.itertuples():
        with st.container(horizontal=True, border=True, vertical_alignment="center", wrap=False):
            shared = f" Both use: {', '.join(pair.shared_words)}" if pair.shared_words else ""
            draw(
                topic_link(pair.first, pair.first_name)
                + Markup("<br>")
                + topic_link(pair.second, pair.second_name),
                small(f"{pair.similarity:.0%} alike.{shared}"),
            )
            merge = _reported(study, partial(study.merge, [pair.first, pair.second], seen=study.revision))
            clicks.button("Merge these", merge, key=f"merge-{pair.first}-{pair.second}", size="small")


def _move(study: Study) -> None:
    draw(section("Put topics under a heading", "They stay apart, and the heading counts each document once."))
    form = _topics_form(study, "move")
    seen = study.revision

    def move() -> None:
        if not form["heading"]:
            raise InputError("Choose a heading, or type a new one. To take a heading away, edit the topic.")
        study.set_heading(form["topics"], form["heading"], seen=seen)

    with st.form(form.id, border=False):
        _topics_box(study, form, "Topics to move", "Choose topics")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _heading_box(study, form)
            form.submit_button("Move", _reported(study, move))


def _hide(study: Study) -> None:
    draw(section("Hide topics", "A hidden topic leaves every view and export. The others keep their counts."))
    form = _topics_form(study, "hide")
    seen = study.revision
    with st.form(form.id, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        _topics_box(study, form, "Topics to hide", "Choose topics")
        form.submit_button("Hide", _reported(study, lambda: study.hide(form["topics"], seen=seen)))
    if not (hidden := study.all_topics.query("hidden")).empty:
        again = _topics_form(study, "show")
        with st.form(again.id, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            _topics_box(study, again, "Hidden topics", counted(len(hidden), "topic"), hidden)
            again.submit_button(
                "Show again", _reported(study, lambda: study.show(again["topics"], seen=seen))
            )


def _tone(study: Study) -> None:
    if study.tone_setting is None:
        return
    draw(section("Tone", "What the question asks for settles plain answers such as “Parking”."))
    form = Form("tone", study.tone_setting)
    seen = study.revision
    with st.form(form.id, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "The answers are",
            settings.TONES,
            list(settings.TONES).index(study.tone_setting),
            format_func=settings.TONES.__getitem__,
            key=form.key("setting"),
        )
        form.submit_button(
            "Set the tone", _reported(study, lambda: study.set_tone(form["setting"], seen=seen))
        )

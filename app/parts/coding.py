"""Saying which topics a document raises: on the Review page, and in a box over any page that shows one."""

from collections.abc import Callable, Mapping
from functools import partial
from uuid import uuid4

import streamlit as st
from markupsafe import Markup

from app import address
from app.address import Link, here
from app.parts import clicks
from app.parts.bars import coloured
from app.parts.passages import coded_text
from app.parts.text import draw, empty, link, note, small
from ntma.files import ASSETS
from ntma.report.colours import of_topic
from ntma.report.wording import counted, topic_titles
from ntma.study import Study
from ntma.study.study import Revision

NUMBER_KEYS = 9
_PARTS = {kind: (ASSETS / "app" / f"coder.{kind}").read_text(encoding="utf-8") for kind in ("html", "js")}
_CODER = st.components.v2.component("coder", isolate_styles=False, **_PARTS)

Command = Callable[[list[int]], str | Link | None]  # gets the ticked topics


def coder(study: Study, row: int, commands: Mapping[str, Command], key: str) -> None:
    """A document beside the topics to tick. `commands` has "save", and may have "skip" and "back"."""
    text, ticks = st.columns([3, 2], gap="medium")
    with text:
        draw(
            small(f"Document {row + 1}"),
            coded_text(study, study.documents["text"].iloc[row], study.passages_of(row)),
        )
    raised, titles = study.mentioned.iloc[row], topic_titles(study)
    topics = study.topics.sort_index()
    if len(topics) > NUMBER_KEYS:  # with fewer, a topic always has the same key
        topics = topics.loc[raised[topics.index].sort_values(ascending=False, kind="stable").index]
    drawing = f"{study.folder.name}/{row}/{clicks.turn()}/{hash(tuple(topics.index))}"

    def act() -> str | Link | None:
        sent = st.session_state[key]["sent"]
        return commands[sent["command"]](sent["topics"]) if sent["drawing"] == drawing else None

    listed = [
        {
            "id": int(topic),
            "name": titles[topic],
            "description": description or "",
            "colour": coloured(of_topic(topic)),
            "raised": bool(raised[topic]),
        }
        for topic, description in topics["description"].items()
    ]
    with ticks:
        # The list waits after sending a command, until any new data tells it that the server has answered.
        data = {
            "drawing": drawing,
            "topics": listed,
            "tones": [],
            "blind": False,
            "commands": list(commands),
            "answer": uuid4().hex,
        }
        _CODER(key=key, data=data, on_sent_change=clicks.once(act, key))


def save_ruling(
    study: Study, row: int, topics: list[int], *, seen: Revision, outcome_seen: bool = False
) -> str:
    moved = study.review(row, topics, outcome_seen=outcome_seen, seen=seen)
    return f"Saved document {row + 1}. " + (
        f"{counted(moved, 'other document')} moved." if moved else "No other moved."
    )


def correct_if_asked(study: Study) -> None:
    document = address.number("correct")
    if document and document <= len(study.answers) and study.answers.iloc[document - 1]:
        _correct(study, document - 1)


@st.dialog(
    "Which topics does it raise?",
    width="large",
    on_dismiss=lambda: address.change(correct=None, outcome=None, page=address.number("page")),
)
def _correct(study: Study, row: int) -> None:
    if clicks.waiting():  # a dialog redraws only itself
        st.rerun()
    if not can_be_taught(study, "correcting"):
        return
    outcome_seen = study.outcome is not None and "outcome" in st.query_params
    rule = partial(save_ruling, study, row, seen=study.revision, outcome_seen=outcome_seen)
    closed = here(correct=None, outcome=None)
    coder(study, row, {"save": lambda topics: Link(closed, replace=True, words=rule(topics))}, "correct")
    words = "Your answer is final for this document and its copies, and similar documents follow it."
    if outcome_seen:
        words += (
            " You have seen its outcome, so it stays in the counts but leaves the tests against the outcome."
            " The Review page hides the outcome."
        )
    draw(small(words))


def old_study_note(study: Study) -> None:
    if not study.by_passage:
        note(
            "An earlier ntma made this study, and its counts are kept as they were. Retraining finds topics "
            "passage by passage, and lets you add, split and correct them. " + _retrain_link()
        )


def can_be_taught(study: Study, what: str) -> bool:
    """If it cannot, the page says so in place of `what`."""
    if not study.by_passage:
        why = f"An earlier ntma made this study, without the passages that {what} needs. Names carry over."
        empty("Retrain this study first", why, _retrain_link())
    return study.by_passage


def _retrain_link() -> Markup:
    return link("Retrain →", "topics", tab="retrain")

"""Saying which topics a document raises, and in what tone: on Review, and in a box over any page."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

import streamlit as st
from markupsafe import Markup

from app import address
from app.address import Link, here
from app.parts import clicks
from app.parts.bars import coloured
from app.parts.names import TONES, topic_in_address
from app.parts.passages import coded_text
from app.parts.text import draw, empty, encoder_offer, link, note, small
from ntma.files import ASSETS
from ntma.report.colours import of_topic
from ntma.report.wording import counted, topic_titles
from ntma.study import Study
from ntma.study.study import Revision

NUMBER_KEYS = 9
_PARTS = {kind: (ASSETS / "app" / f"coder.{kind}").read_text(encoding="utf-8") for kind in ("html", "js")}
_CODER = st.components.v2.component("coder", isolate_styles=False, **_PARTS)


class Ticks(NamedTuple):
    topics: list[int]
    tones: dict[int, str]  # only those that were changed


Command = Callable[[Ticks], str | Link | None]


def measures_error(study: Study, row: int) -> bool:
    """Such a row is shown with no proposal, as a person tends to agree with what is already ticked."""
    return study.is_random(row) and not study.reviewed.iloc[row]


def coder(study: Study, row: int, commands: Mapping[str, Command], key: str) -> None:
    """A document beside the topics to tick. `commands` has "save", and may have "skip" and "back"."""
    blind = measures_error(study, row)
    passages = study.passages_of(row)
    text, ticks = st.columns([3, 2], gap="medium")
    with text:
        draw(
            small(f"Document {row + 1}"),
            coded_text(study, study.documents["text"].iloc[row], passages.head(0) if blind else passages),
        )
    topics = _listed(study, row, blind)
    drawing = f"{study.folder.name}/{row}/{clicks.turn()}/{hash(repr(topics))}"

    def act() -> str | Link | None:
        sent = st.session_state[key]["sent"]
        if sent["drawing"] != drawing:
            return None
        return commands[sent["command"]](Ticks(sent["topics"], dict(sent["tones"])))

    data = {
        "drawing": drawing,
        "topics": topics,
        "tones": list(TONES.items()) if study.has_tone else [],
        "blind": blind,
        "commands": list(commands),
        "answer": uuid4().hex,  # after sending a command, the list waits for any new data
    }
    with ticks:
        _CODER(key=key, data=data, on_sent_change=clicks.once(act, key))


def _listed(study: Study, row: int, blind: bool) -> list[dict[str, Any]]:
    """Subjects first. With more topics than number keys, the proposed ones go to the top.

    Of those, the topic whose page this is comes first.
    """
    topics = study.topics.sort_index().sort_values("is_subject", ascending=False, kind="stable")
    topics["raised"] = study.mentioned.iloc[row] & (not blind)
    if len(topics) > NUMBER_KEYS:
        topics["is_open"] = topics["raised"] & (topics.index == topic_in_address(study))
        topics = topics.sort_values(["is_open", "raised"], ascending=False)
    tones = study.feelings.iloc[row].dropna() if study.has_tone and not blind else {}
    titles = topic_titles(study)
    return [
        {
            "id": int(topic),
            "name": titles[topic],
            "description": description or "",
            "colour": coloured(of_topic(topic)),
            "raised": bool(raised),
            "tone": tones.get(topic, ""),
        }
        for topic, description, raised in topics[["description", "raised"]].itertuples()
    ]


def save_ruling(study: Study, row: int, ticks: Ticks, *, seen: Revision, outcome_seen: bool = False) -> str:
    moved = study.review(row, ticks.topics, outcome_seen, tones=ticks.tones, seen=seen)
    if not moved:
        return f"Saved document {row + 1}. No other moved."
    words = f"Saved document {row + 1}. {counted(moved, 'other document')} moved. "
    return words + link("See which →", "review", tab="moved")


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
    coder(study, row, {"save": lambda ticks: Link(closed, replace=True, words=rule(ticks))}, "correct")
    words = "Your answer is final for this document and its copies, and similar documents follow it."
    if measures_error(study, row):
        words = "This document was drawn at random to check the counts, so nothing is proposed for it."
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
            "passage by passage, and lets you add, split and correct them. " + retrain_link()
        )


def retrain_link() -> Markup:
    return link("Retrain →", "topics", tab="retrain")


def can_be_taught(study: Study, what: str) -> bool:
    """If it cannot, the page says so in place of `what`."""
    if not study.by_passage:
        why = f"An earlier ntma made this study, without the passages that {what} needs. Names carry over."
        empty("Retrain this study first", why, retrain_link())
        return False
    if study.wanted_encoder:
        empty("One step first", *encoder_offer(what.capitalize()))
        return False
    return True

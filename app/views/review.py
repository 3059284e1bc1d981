"""Are the counts right? Reviewing documents teaches the topics, and measures their error."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.coding import Command, can_be_taught, coder, save_ruling
from app.parts.figures import download_table
from app.parts.names import topic_links
from app.parts.text import answer, bullets, draw, empty, flag, heading, link, links, small, table, tabs
from app.views import curate
from ntma.report import wording
from ntma.study import Study
from ntma.study.study import Revision

TABS = {"documents": "Review documents", "counts": "Checked counts"}
BATCH = 10  # documents are chosen again after so many, by what the topics have learnt
KEYS = Markup(
    "<kbd>1</kbd>–<kbd>9</kbd> tick a topic, <kbd>0</kbd> clears all. For any other, type part of its "
    "name and press <kbd>Enter</kbd>, or use <kbd>↑</kbd> <kbd>↓</kbd> and <kbd>Space</kbd>."
)


@dataclass
class _Queue:
    """One tab's place in the review of one study."""

    checking: bool = False  # only rows drawn at random
    rows: list[int] = field(default_factory=list)
    skipped: set[int] = field(default_factory=set)
    passed: list[tuple[int, object]] = field(default_factory=list)  # rows, with the edit that saved each

    def next_row(self, study: Study) -> int | None:
        reviewed = study.reviewed
        self.rows = [row for row in self.rows if not reviewed.iloc[row]]
        if not self.rows:
            proposed = study.to_review(BATCH + len(self.skipped), checking=self.checking)
            self.rows = [int(row) for row in proposed if row not in self.skipped]
        return self.rows[0] if self.rows else None

    def save(self, study: Study, row: int, seen: Revision, topics: list[int]) -> str:
        words = save_ruling(study, row, topics, seen=seen)
        self.passed.append((row, _last_edit(study)))
        return words

    def skip(self, row: int) -> None:
        self.skipped.add(self.rows.pop(0))
        self.passed.append((row, None))

    def can_go_back(self, study: Study) -> bool:
        """Only while this tab's last ruling is still the study's last edit."""
        return bool(self.passed) and self.passed[-1][1] in (None, _last_edit(study))

    def back(self, study: Study, seen: Revision) -> str | None:
        row, saved = self.passed[-1]
        words = None if saved is None else f"Undone: {study.undo(seen=seen)}"
        self.passed.pop()
        self.skipped.discard(row)
        self.rows.insert(0, row)
        return words


def _last_edit(study: Study) -> object:
    history = study.history
    return len(history), history[-1:]


def show(study: Study) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        heading("Review")
        curate.undo_and_redo(study)
    if not can_be_taught(study, "reviewing"):
        return
    if tabs(TABS) == "counts":
        _counts(study)
    else:
        _documents(study)


def _documents(study: Study) -> None:
    queue = st.session_state.setdefault(f"review/{state.study_id()}/{study.created}", _Queue())
    checking = "checking" in st.query_params
    if queue.checking != checking:
        queue.checking, queue.rows = checking, []
    row, done, seen = queue.next_row(study), int(study.reviewed.sum()), study.revision
    if row is None:
        why = f"You have reviewed {done:,} and skipped {len(queue.skipped):,}."
        empty("No document is left to review", why, link("See the checked counts", "review", tab="counts"))
        return
    hidden = " The outcome is hidden, so that it cannot sway you." if study.outcome else ""
    purpose = (
        "Each is drawn at random, to check the counts."
        if checking
        else "Four in five teach the topics, and a random fifth checks them."
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        draw(
            answer("Which topics does this document raise? The proposed ones are ticked."),
            small(f"{done:,} reviewed. {purpose}{hidden}"),
        )
        address.toggle(
            "Only check the counts",
            "checking",
            help="Once the topics are good, this narrows the intervals sooner. It teaches nothing.",
        )
    commands: dict[str, Command] = {
        "save": partial(queue.save, study, row, seen),
        "skip": lambda _: queue.skip(row),
    }
    if queue.can_go_back(study):
        commands["back"] = lambda _: queue.back(study, seen)
    coder(study, row, commands, "review")
    draw(small(KEYS), links(link("A topic is missing: add it →", "topics", tab="add")))


def _counts(study: Study) -> None:
    topics = study.topics
    counts = topics[["name"]].join(
        state.remember(study, study.checked_counts).drop(columns="name", errors="ignore")
    )
    checked = topics["checked"]
    if checked.any():
        words: object = (
            f"{checked.sum():,} of {wording.counted(len(topics), 'count')} are checked against "
            f"{wording.counted(counts['n_checked'].max(), 'document')} drawn at random. "
        ) + link("Check more to narrow the intervals →", "review", checking=True)
    else:
        words = "No count is checked yet. One in five documents that you review is drawn to check them."
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        draw(answer(words))
        download_table("Download", lambda: counts, "checked-counts")

    def rates(column: str) -> list[str]:
        return ["–" if pd.isna(rate) else f"{rate:.0%}" for rate in counts[column].where(checked)]

    figures: dict[str, Sequence[object]] = {
        "Counted": [Markup("<b>{:,}</b>").format(count) for count in counts["mentions"]],
        "Corrected estimate": [
            f"{row.estimate:,.0f}" if checked[row.Index] else flag("not checked")
            for row in counts.itertuples()
        ],
        "95% interval": [
            f"{row.low:,.0f} to {row.high:,.0f}" if checked[row.Index] else "–" for row in counts.itertuples()
        ],
        "Precision": rates("precision"),
        "Recall": rates("recall"),
        "Checked on": [f"{n:,}" for n in counts["n_checked"]],
    }
    meanings = [
        f"Counted: of {study.n_answers:,} answers, those that raise the topic, as on every other page.",
        "Corrected estimate: what you would count by reviewing them all, judged from the random ones.",
        "Precision: the part of a topic's documents that belong in it. Recall: the part of those that belong "
        "which it has found. Both are estimates, and rough while few documents are checked.",
        "A topic is checked only on documents that were reviewed after it was made.",
    ]
    draw(table({"Topic": topic_links(counts), **figures}, numbers=figures))
    draw(bullets(meanings))

"""Are the counts right? Reviewing documents teaches the topics, and measures their error."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
import streamlit as st
from markupsafe import Markup

from app import address, state
from app.parts.coding import Command, Ticks, can_be_taught, coder, measures_error, save_ruling
from app.parts.figures import download_table
from app.parts.names import topic_links
from app.parts.text import answer, bullets, draw, empty, flag, heading, link, links, small, table, tabs
from app.views import coders, curate, moved
from ntma.report.counts import check_in_words
from ntma.study import Study
from ntma.study.checks import PAYS_FROM
from ntma.study.study import Revision

TABS = {"documents": "Review documents", "counts": "Checked counts", "moved": "What moved"}
BATCH = 10  # documents are chosen again after so many, by what the topics have learnt
KEYS = Markup(
    "<kbd>1</kbd>–<kbd>9</kbd> tick a topic. For any other, type part of its "
    "name and press <kbd>Enter</kbd>, or use <kbd>↑</kbd> <kbd>↓</kbd> and <kbd>Space</kbd>."
)


@dataclass
class _Queue:
    """One tab's place in the review of one study."""

    checking: bool = False  # only rows drawn at random
    rows: list[int] = field(default_factory=list)
    skipped: set[int] = field(default_factory=set)
    passed: list[tuple[int, object]] = field(default_factory=list)  # rows, with the edit that saved each

    def next_row(self, study: Study, checking: bool) -> int | None:
        if checking != self.checking:
            self.checking = checking
            self.rows = []
        reviewed = study.reviewed
        elsewhere = state.rows_in_other_tabs(study)
        self.rows = [row for row in self.rows if not reviewed.iloc[row] and row not in elsewhere]
        if not self.rows:
            self.rows = study.to_review(BATCH, checking=checking, skip=self.skipped | elsewhere).tolist()
        if not self.rows:
            return None
        state.hold_row(study, self.rows[0])
        return self.rows[0]

    def save(self, study: Study, row: int, seen: Revision, ticks: Ticks) -> str:
        words = save_ruling(study, row, ticks, seen=seen)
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
    if can_be_taught(study, "reviewing"):
        {"documents": _documents, "counts": _counts, "moved": moved.show}[tabs(TABS)](study)


def _documents(study: Study) -> None:
    queue = st.session_state.setdefault(f"review/{state.study_id()}/{study.created}", _Queue())
    seen = study.revision
    row = queue.next_row(study, "checking" in st.query_params)
    if row is None:
        why = f"You have reviewed {study.reviewed.sum():,} and skipped {len(queue.skipped):,}."
        empty("No document is left to review", why, link("See the checked counts", "review", tab="counts"))
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        draw(answer(_question(study, row)), small(_progress(study, queue.checking)))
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


def _question(study: Study, row: int) -> str:
    if measures_error(study, row):
        return "Which topics does this document raise? It checks the counts, so none is proposed."
    return "Which topics does this document raise? The proposed ones are ticked."


def _progress(study: Study, checking: bool) -> str:
    words = [f"{study.reviewed.sum():,} reviewed."]
    if checking:
        words.append("Each is drawn at random.")
    else:
        words.append("Four in five teach, and a random fifth checks.")
    if more := state.remember(study, study.checked_counts)["more_to_check"].max():
        words.append(f"Checking the counts takes {more:,} more at random.")
    if study.outcome:
        words.append("The outcome is hidden.")
    return " ".join(words)


def _counts(study: Study) -> None:
    counts = state.remember(study, study.checked_counts)
    onward = "Check more to narrow the intervals →" if counts["checked"].all() else "Check the counts →"
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        draw(answer(f"{check_in_words(counts)} " + link(onward, "review", checking=True)))
        download_table("Download", lambda: counts, "checked-counts")
    coders.against_you(study)
    counts = counts.sort_values("mentions", ascending=False, kind="stable")
    rows = list(counts.itertuples())
    figures: dict[str, Sequence[object]] = {
        "Estimate": [_estimate(row) if counts["checked"].any() else "–" for row in rows],
        "95% interval": [f"{row.low:,.0f} to {row.high:,.0f}" if row.checked else "–" for row in rows],
        "Listed": [f"{row.mentions:,}" for row in rows],
        "Precision": [_rate(row.precision) for row in rows],
        "Recall": [_rate(row.recall) for row in rows],
        "Checked on": [f"{row.n_checked:,}" for row in rows],
    }
    meanings = [
        f"Estimate: what you would count by reviewing them all. It needs {PAYS_FROM} random answers, since "
        "a correction from fewer is often worse than none.",
        f"Listed: of {study.n_answers:,} answers, those that Documents lists under the topic.",
        "Precision: the part of a topic's documents that belong in it. Recall: the part of those that belong "
        "which it has found.",
        "A topic is checked only on documents that were reviewed after it was made.",
    ]
    draw(table({"Topic": topic_links(counts), **figures}, numbers=figures))
    draw(bullets(meanings))


def _estimate(row: pd.Series) -> Markup:
    if not row.checked:
        return flag(f"review {row.more_to_check:,} more")
    estimate = Markup("<b>{:,.0f}</b>").format(row.estimate)
    if row.refuted:
        return flag("list is far off", "Correct some of its documents, or change its strictness.") + estimate
    return estimate


def _rate(rate: float) -> str:
    return "–" if pd.isna(rate) else f"{rate:.0%}"

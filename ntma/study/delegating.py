"""Having a language model, or any other `Coder`, read a study's answers."""

import hashlib
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ntma.coders.choosing import default_budget, expected_errors, varied
from ntma.coders.journal import Journal
from ntma.coders.language_model import TEXTS_AT_ONCE, TONES, Code, Coder, tokens_for
from ntma.errors import InputError
from ntma.model.progress import Reporter
from ntma.study import agreement
from ntma.study.checks import lottery
from ntma.study.edits import Edit, tidy_name
from ntma.study.outside import together
from ntma.study.snapshot import Snapshot
from ntma.study.store import JOURNAL, TRIALS
from ntma.study.taking import IMPORTED, LANGUAGE_MODEL, Said, as_codes, codable, coding_edit, untaught
from ntma.text.contacts import mask_contacts
from ntma.topics.features import PassageFeatures
from ntma.topics.learning import chances

ROUNDS = 15  # of choosing, each by what the rounds before have taught
FEWEST_CANDIDATES = 20_000
TRIAL_ROWS = 40
_SAMPLED_FOR_TOKENS = 500
UNREAD = -1


@dataclass(frozen=True)
class Plan:
    """What `code_with` would do. Tokens and time are rough."""

    texts: int  # to be sent; identical answers are one
    of_texts: int  # in the study
    read_before: int  # in earlier runs, or in one that was stopped
    waiting: int  # of those, the texts whose codes are not in the study yet
    topics: int
    tokens: int
    seconds: float | None  # None until the coder has been tried

    def __str__(self) -> str:
        if not self.texts:
            return f"There is nothing more to read: {self.read_before:,} different answers have been read."
        words = f"It will read {self.texts:,} of {self.of_texts:,} different answers"
        if self.read_before:
            words += f", beside the {self.read_before:,} that it has read"
        words += f": about {float(f'{self.tokens:.2g}'):,.0f} tokens"
        return f"{words}." if self.seconds is None else f"{words} and {_duration(self.seconds)}."


class Run:
    """One coder's reading. It knows a text by its place among the study's different answers."""

    def __init__(self, snapshot: Snapshot, coder: Coder, share: float | None = None) -> None:
        if not callable(getattr(coder, "code", None)) or not isinstance(getattr(coder, "name", None), str):
            raise InputError("A coder needs a `name` and a method `code`, as ntma.LanguageModel has.")
        if share is not None and not (isinstance(share, Real) and 0 < share <= 1):
            raise InputError(f"Give a share above 0 and up to 1, such as 0.5, not {share!r}.")
        self.snapshot = snapshot
        self.coder = coder
        self.name = tidy_name(coder.name)
        self.scored = snapshot.store.scored
        self.scored.check_teachable()
        self.frame = frame_of(snapshot)
        self.wordings = [_wording(*entry) for entry in self.frame[["name", "description"]].to_numpy()]
        self.journal = Journal(snapshot.store.folder / JOURNAL, self.name)

        self.answers = lottery(codable(self.scored))  # in random order, so that ties are broken fairly
        self.text_of_answer = pd.factorize(self.scored.digests[self.answers])[0]
        self.rows = self.answers[np.unique(self.text_of_answer, return_index=True)[1]]  # one for each text
        self.copies = np.bincount(self.text_of_answer)
        if share is None:
            self.costs = np.ones_like(self.copies)
            self.budget = default_budget(len(self.rows))
        else:
            self.costs = self.copies
            self.budget = int(share * self.scored.answered.sum() + 1e-9)

        self.known = np.full((len(self.rows), len(self.frame)), UNREAD, np.int8)  # or 0 or 1
        self.is_new = np.zeros(self.known.shape, bool)  # not yet in the study, for every copy of the text
        self.codes: dict[tuple[int, int], Code] = {}  # of the new mentions, by text and topic's place
        self.failed = np.zeros(len(self.rows), bool)
        self._recall_earlier_runs()

    # Before reading

    def plan(self) -> Plan:
        self._recall_journal()
        texts = self._affordable(self._in_order(np.zeros(len(self.rows))))
        topics = (self.known[texts] == UNREAD).any(axis=0)
        sample = texts[:: len(texts) // _SAMPLED_FOR_TOKENS + 1]
        at_once = getattr(self.coder, "texts_at_once", TEXTS_AT_ONCE)
        tokens = (
            tokens_for(self._texts(sample), self.frame[topics], at_once) * len(texts) / max(len(sample), 1)
        )
        measured = self.snapshot.store.read(TRIALS).get(self.name, {}).get("seconds_a_text")
        pace = measured or getattr(self.coder, "seconds_a_text", None)
        return Plan(
            texts=len(texts),
            of_texts=len(self.rows),
            read_before=int(self._is_read.sum()),
            waiting=int(self.is_new.any(axis=1).sum()),
            topics=int(topics.sum()),
            tokens=round(tokens),
            seconds=pace and pace * len(texts),
        )

    def _recall_earlier_runs(self) -> None:
        """What it said of a topic holds while the topic's name and description do."""
        scored = self.scored
        own = [
            run
            for run in self.snapshot.curation.outside
            if (run.coder, run.kind) == (self.name, LANGUAGE_MODEL)
        ]
        text_of_row = np.zeros(scored.n_rows, int)
        text_of_row[self.answers] = self.text_of_answer
        for place, topic in enumerate(self.frame.index):
            runs = [run for run in own if self.wordings[place] in run.about.get("wordings", ())]
            answers = together(runs, self.snapshot.topics.members[topic], scored.rows)
            if answers is None:
                continue
            self.known[text_of_row[answers.rows], place] = 0
            self.known[text_of_row[scored.rows[answers.passages]], place] = 1
            n_coded = np.bincount(text_of_row[answers.rows], minlength=len(self.rows))
            self.is_new[:, place] = (n_coded > 0) & (n_coded < self.copies)  # a later wave says it again
            for passage in answers.passages[self.is_new[text_of_row[scored.rows[answers.passages]], place]]:
                row = scored.rows[passage]
                cut = self.snapshot.store.passages
                quote = self.snapshot.store.texts.iloc[row][cut.starts[passage] : cut.ends[passage]]
                self.codes[text_of_row[row], place] = {"quote": quote}

    def _recall_journal(self) -> None:
        said = self.journal.read()
        texts = pd.Index(self.scored.digests[self.rows]).get_indexer(np.fromiter(said, np.uint64))
        for text, codes in zip(texts, said.values(), strict=True):
            if text >= 0:
                self._note(text, codes)

    def _note(self, text: int, codes: dict[str, Code | None]) -> None:
        for place, wording in enumerate(self.wordings):
            if wording in codes:
                self.known[text, place] = codes[wording] is not None
                self.is_new[text, place] = True
                if (code := codes[wording]) is not None:
                    self.codes[text, place] = code

    # Choosing

    @property
    def _is_read(self) -> np.ndarray:
        return (self.known != UNREAD).all(axis=1)

    def _in_order(self, worth: np.ndarray) -> np.ndarray:
        """The texts still to read. First come those read before a topic changed, and last the settled."""
        texts = np.flatnonzero(~self._is_read & ~self.failed)
        is_unbegun = (self.known[texts] == UNREAD).all(axis=1)
        return texts[np.lexsort((-worth[texts], is_unbegun, self._is_settled[texts]))]

    def _affordable(self, texts: np.ndarray) -> np.ndarray:
        left = self.budget - self.costs[self._is_read | self.failed].sum()
        texts = texts[self.costs[texts] <= left]
        return texts[np.cumsum(self.costs[texts]) <= left]

    @cached_property
    def _is_settled(self) -> np.ndarray:
        """A stronger coder has spoken. A row that was drawn at random stands for others, and is not."""
        snapshot = self.snapshot
        return (snapshot.coded_by.isin(["person", IMPORTED]).to_numpy() & ~snapshot.drawn)[self.rows]

    @cached_property
    def _candidates(self) -> tuple[np.ndarray, PassageFeatures, np.ndarray]:
        """The texts that are weighed, their features, and which topics each of their passages counted for."""
        is_candidate = np.arange(len(self.rows)) < max(FEWEST_CANDIDATES, 2 * self.budget)
        texts = np.flatnonzero(is_candidate | (self.known != UNREAD).any(axis=1))
        features = self.scored.features
        places = features.passages_of(self.rows[texts])
        counted = [
            self.scored.dense(untaught(self.snapshot, topic))[places] > 0 for topic in self.frame.index
        ]
        return texts, features.take(self.rows[texts]), np.array(counted)

    def _worth(self, n: int) -> np.ndarray:
        """For its cost, of each text as one of the next `n` to be read."""
        from ntma.network.hardware import side_by_side

        texts, features, counted = self._candidates
        rows = self.rows[texts]
        known = np.where(
            self._is_settled[texts, None], self.snapshot.coding.mentioned.iloc[rows], self.known[texts]
        )
        may_teach = ~self.snapshot.drawn[rows]

        def of_topic(base: np.ndarray, said: np.ndarray) -> np.ndarray:
            lessons = np.flatnonzero((said != UNREAD) & may_teach)
            return chances(features, base, lessons, said[lessons] == 1)

        with side_by_side() as pool:
            by_topic = list(pool.map(of_topic, counted, known.T))
        errors = expected_errors(np.column_stack(by_topic), self.copies[texts])
        is_open = ~(self._is_read | self.failed | self._is_settled)[texts]
        worth = np.zeros(len(self.rows))
        worth[texts] = varied(errors * is_open / self.costs[texts], features.document_vectors(), n)
        return worth

    # Reading

    def complete(self, save: Callable[[Callable[[Snapshot], Edit]], object], report: Reporter) -> None:
        """Read, and hand `save` the way to make the edit. If that fails, the journal keeps what was read."""
        with self.journal.run():
            self._read(report)
            if self.is_new.any():
                report("Teaching the detectors", 0.95)
                save(self.edit)
            elif self.failed.any():
                raise self._all_failed()
        report("Done", 1)

    def _all_failed(self) -> InputError:
        return InputError(
            f"“{self.name}” gave no usable codes for the {self.failed.sum():,} texts that it got. Each needs "
            "a list of codes whose topics are in the frame."
        )

    def _read(self, report: Reporter) -> None:
        planned = self.plan()
        if not planned.texts and not planned.read_before:
            raise InputError("That share is less than one answer. Give a larger one.")
        reads_all = planned.texts == np.count_nonzero(~self._is_read)
        step = planned.texts if reads_all else max(TEXTS_AT_ONCE, planned.texts // ROUNDS)
        order = self._in_order(np.zeros(len(self.rows)))
        spent_before = self.costs[self._is_read].sum()
        to_spend = max(min(self.budget, self.costs.sum()) - spent_before, 1)

        def show() -> None:
            spent = self.costs[self._is_read | self.failed].sum() - spent_before
            report("Reading the answers", 0.95 * min(spent / to_spend, 1))

        show()
        started = time.monotonic()
        n_sent = 0
        while len(self._affordable(order)):
            if not reads_all:
                order = self._in_order(self._worth(step))
            texts = self._affordable(order)[:step]
            self._send(texts, show, self.journal.add)
            n_sent += len(texts)
            order = order[~np.isin(order, texts)]
        if n_sent:
            self._remember(seconds_a_text=(time.monotonic() - started) / n_sent)

    def _send(self, texts: np.ndarray, show: Callable[[], None], keep: Callable[[Any], None]) -> None:
        """Each text is asked only about the topics that it has not been read for."""
        size = getattr(self.coder, "texts_at_once", TEXTS_AT_ONCE)
        batches = []
        for topics in np.unique(self.known[texts] == UNREAD, axis=0):
            alike = texts[((self.known[texts] == UNREAD) == topics).all(axis=1)]
            batches += [(alike[first : first + size], topics) for first in range(0, len(alike), size)]
        at_once = getattr(self.coder, "calls_at_once", 1)
        shown_at = time.monotonic()
        with ThreadPoolExecutor(at_once) as pool:
            each = map if at_once == 1 else pool.map  # alone, it stays where Ctrl+C reaches it
            try:
                for _ in each(partial(self._ask, keep), batches):
                    if time.monotonic() - shown_at > 0.1:
                        show()
                        shown_at = time.monotonic()
            finally:
                pool.shutdown(cancel_futures=True)
        show()

    def _ask(self, keep: Callable[[Any], None], batch: tuple[np.ndarray, np.ndarray]) -> None:
        texts, topics = batch
        frame = self.frame[topics]
        replies = self.coder.code(self._texts(texts), frame)
        if not hasattr(replies, "__len__") or len(replies) != len(texts):
            raise InputError(
                f"“{self.name}” was given {len(texts)} texts, and must give back a list for each."
            )
        offered = dict(zip(frame.index, np.array(self.wordings)[topics].tolist(), strict=True))
        said = {}
        for text, reply in zip(texts, replies, strict=True):
            if (codes := _checked(reply, offered, self.frame.index)) is None:
                self.failed[text] = True
            else:
                said[int(self.scored.digests[self.rows[text]])] = codes
                self._note(text, codes)
        keep(said)

    def _texts(self, texts: np.ndarray) -> list[str]:
        return [mask_contacts(text) for text in self.snapshot.store.texts.iloc[self.rows[texts]]]

    def _remember(self, **facts: Any) -> None:
        store = self.snapshot.store
        with store.editing():
            trials = store.read(TRIALS)
            store.save(TRIALS, trials | {self.name: trials.get(self.name, {}) | facts})

    # After reading

    def said(self) -> dict[int, Said]:
        """What is new, for every copy of each text."""
        said = {}
        for place, topic in enumerate(self.frame.index.tolist()):
            is_new = self.is_new[self.text_of_answer, place]
            if not is_new.any():
                continue
            rows = self.answers[is_new]
            texts = self.text_of_answer[is_new]
            raises = self.known[texts, place] == 1
            codes = {
                row: self.codes[text, place] for row, text in zip(rows[raises], texts[raises], strict=True)
            }
            quotes = {row: code["quote"] for row, code in codes.items() if "quote" in code}
            tones = {row: code["tone"] for row, code in codes.items() if "tone" in code}
            said[topic] = Said(pd.Series(raises, rows), quotes, tones)
        return said

    def edit(self, now: Snapshot) -> Edit:
        """A topic that was merged or undone during the run is left out, and counts as unread."""
        then = self.snapshot.curation.frame.sources
        sources = now.curation.frame.sources
        said = {topic: own for topic, own in self.said().items() if sources.get(topic) is then[topic]}
        n_failed = int(self.copies[self.failed].sum())
        summary = f"“{self.name}” coded {self.copies[self.is_new.any(axis=1)].sum():,} answers"
        if n_failed:
            summary += f", and failed on {n_failed:,}, which stay with the detectors"
        about = {"wordings": self.wordings, "failed": n_failed}
        return coding_edit(now, self.name, LANGUAGE_MODEL, said, summary, about=about)

    def trial(self, report: Reporter) -> agreement.Trial:
        """Read rows that a person has reviewed at random. Their codes are compared, and never counted."""
        reviewed = agreement.random_rows(self.snapshot)
        texts = np.flatnonzero(np.isin(self.scored.digests[self.rows], self.scored.digests[reviewed]))
        if len(texts) < agreement.FEWEST_FOR_TRIAL:
            raise InputError(
                f"A trial compares the coder with you on rows drawn at random, and you have reviewed "
                f"{len(texts)}. Review at least {agreement.FEWEST_FOR_TRIAL} with “Only check the counts”, "
                "or `to_review(checking=True)`."
            )
        texts = texts[:TRIAL_ROWS]
        self.known[:] = UNREAD
        self.is_new[:] = False
        show = report.counting("Reading the rows that you reviewed", 0, 1)
        started = time.monotonic()
        self._send(texts, lambda: show((self._is_read | self.failed)[texts].mean()), lambda _: None)
        if self.failed[texts].all():
            raise self._all_failed()
        codes = as_codes(self.snapshot, self.name, LANGUAGE_MODEL, self.said())
        self._remember(codes=codes.to_json(), seconds_a_text=(time.monotonic() - started) / len(texts))
        return agreement.trials(self.snapshot)[self.name]


def frame_of(snapshot: Snapshot) -> pd.DataFrame:
    """As a coder gets it: name, description and heading by topic, and the question among its `attrs`."""
    frame = snapshot.topics.table.loc[snapshot.topics.ids, ["name", "description", "heading"]]
    frame = frame.fillna("").map(mask_contacts)
    frame.attrs["question"] = question_of(snapshot)
    return frame


def question_of(snapshot: Snapshot) -> str:
    """The text column's wording, unless it is a mere name such as "Q5" or "comment"."""
    question = snapshot.store.manifest.provenance.get("question", "")
    return mask_contacts(question) if " " in question or not question.isascii() else ""


def _wording(name: str, description: str) -> str:
    return hashlib.sha256(f"{name}\n{description}".encode(errors="replace")).hexdigest()[:12]


def _checked(reply: Any, offered: dict[int, str], known: pd.Index) -> dict[str, Code | None] | None:
    """None if it is no list of codes, or has a topic that does not exist."""
    if not isinstance(reply, list | tuple):
        return None
    codes: dict[str, Code | None] = dict.fromkeys(offered.values())
    for given in reply:
        topic = given.get("topic") if isinstance(given, dict) else None
        if not isinstance(topic, int | np.integer) or topic not in known:
            return None
        if topic in offered:
            code = {"quote": given["quote"]} if isinstance(given.get("quote"), str) else {}
            if given.get("tone") in TONES:
                code["tone"] = given["tone"]
            codes[offered[int(topic)]] = code
    return codes


def _duration(seconds: float) -> str:
    if seconds < 90:
        return "a minute"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:.1f} hours"

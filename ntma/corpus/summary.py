"""What was read, to show before training."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntma.corpus.corpus import Corpus
from ntma.corpus.wording import counted, quoted, quoted_list
from ntma.outcomes import Number

_MEASURED_TEXTS = 5_000
_UNSPACED_LANGUAGES = ("zh", "ja", "th", "lo", "km", "my")
_MAX_NUMBER_LEVELS = 12
_FEW_TEXTS = 20
_LONG_TEXT = {"words": 150, "characters": 300}


@dataclass(frozen=True)
class Profile:
    rows: int
    usable: int
    blank: int
    non_answers: int
    duplicate: int  # usable texts that repeat an earlier one
    lengths: dict[str, int]  # "shortest", "median" and "longest"
    length_unit: str  # "words", or "characters" in a language written without spaces
    languages: list[str]  # commonest first
    text_columns: list[str]  # all that hold open answers
    labelled: int
    balance: dict[str, int]  # rows of each class, tag or range of the number
    notes: list[str]

    @property
    def has_long_texts(self) -> bool:
        """Such as abstracts and articles, which are about something as a whole."""
        return self.lengths["median"] >= _LONG_TEXT[self.length_unit]


def profile(corpus: Corpus) -> Profile:
    texts = corpus.text_series
    usable = np.flatnonzero(corpus.status == "ok")
    # By their hashes, since a list or a set of a million texts would double their memory.
    n_distinct = len(np.unique(np.fromiter(map(hash, texts), np.int64, len(texts))[usable]))
    unit = "characters" if corpus.languages[0] in _UNSPACED_LANGUAGES else "words"
    labels = np.array([]) if corpus.labels is None else corpus.labels[pd.notna(corpus.labels)]
    balance = _balance(labels)
    return Profile(
        rows=len(corpus),
        usable=len(usable),
        blank=int((corpus.status == "blank").sum()),
        non_answers=int((corpus.status == "non-answer").sum()),
        duplicate=len(usable) - n_distinct,
        lengths=_lengths(texts, usable, unit),
        length_unit=unit,
        languages=corpus.languages,
        text_columns=corpus.text_columns,
        labelled=len(labels),
        balance=balance,
        notes=[
            *corpus.notes,
            *_text_notes(corpus, n_distinct, len(usable)),
            *_label_notes(corpus, len(labels), balance),
        ],
    )


def _lengths(texts: pd.Series, rows: np.ndarray, unit: str) -> dict[str, int]:
    """Measured on texts at evenly spaced ranks of size, which include both ends."""
    ranked = rows[np.argsort(texts.str.len().to_numpy()[rows], kind="stable")].tolist()
    measured = [*ranked[:: len(ranked) // _MEASURED_TEXTS + 1], *ranked[-1:]][: len(ranked)]
    sizes = [len(texts.iat[row].split() if unit == "words" else texts.iat[row]) for row in measured] or [0]
    return {"shortest": min(sizes), "median": round(np.median(sizes)), "longest": max(sizes)}


def _balance(labels: np.ndarray) -> dict[str, int]:
    if labels.dtype == object:  # classes, or lists of tags
        counts = Counter(pd.Series(labels, dtype=object).explode().dropna())
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
    levels, sizes = np.unique(labels, return_counts=True)
    if len(levels) <= _MAX_NUMBER_LEVELS:
        return {f"{level:.10g}": int(size) for level, size in zip(levels, sizes, strict=True)}
    sizes, edges = np.histogram(labels, bins=10)
    return {f"{edges[i]:,.6g} to {edges[i + 1]:,.6g}": int(size) for i, size in enumerate(sizes)}


def _text_notes(corpus: Corpus, distinct: int, usable: int) -> list[str]:
    if distinct > min(_FEW_TEXTS, usable / 5):
        return []
    return [
        f"{quoted(corpus.text_column)} holds {counted(distinct, 'different answer')}. Is it the right column?"
    ]


def _label_notes(corpus: Corpus, labelled: int, balance: dict[str, int]) -> list[str]:
    roles = corpus.roles
    notes = []
    if roles.label is None:
        return []
    if labelled < len(corpus):
        rows = counted(len(corpus) - labelled, "row")
        notes.append(f"Without a label: {rows}. Their texts still shape the topics and get predictions.")
    if roles.task == Number.task:
        if not roles.scale and len(np.unique(corpus.column(roles.label).dropna())) <= _MAX_NUMBER_LEVELS:
            notes.append(f"{quoted(roles.label)} is read as a number. It could also be read as classes.")
    elif len(balance) == 1:
        notes.append(f"{quoted(roles.label)} has one value only, so there is nothing to predict.")
    elif rare := [name for name, size in balance.items() if size == 1]:
        notes.append(f"Seen in one row only, which is too few to learn from: {quoted_list(rare)}.")
    return notes

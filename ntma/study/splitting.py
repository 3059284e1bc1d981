"""Which rows are held out, and which of them findings may use."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.corpus import Corpus
from ntma.errors import InputError

if TYPE_CHECKING:
    from ntma.text import Tokens

TEST_FRACTION = 0.2
# With fewer held-out rows or units than this, findings need every row, so labels must not shape the topics.
ROWS_FOR_FINDINGS = 1000
UNITS_FOR_FINDINGS = 30
STOCK_WORDS = 3
STOCK_COPIES = 10
TEST_WORDS = ("test", "testing", "holdout", "hold-out", "held-out", "heldout", "held out")
VALIDATION_WORDS = ("validation", "valid", "val", "dev", "eval")


@dataclass(frozen=True)
class Split:
    names: np.ndarray  # by row: "train", "test", "unlabelled", "unused" or "unknown"
    finding_weights: np.ndarray  # by row: 0 where a label may have shaped the row's shares
    shape_topics: bool
    description: str
    notes: list[str]

    def rows(self, *names: str) -> np.ndarray:
        return np.flatnonzero(np.isin(self.names, names))

    def unshaped(self) -> "Split":
        """For topics that no label shaped after all, so that findings may use every row."""
        return replace(self, shape_topics=False, finding_weights=(self.names != "unused").astype(float))


def unit_codes(corpus: Corpus) -> np.ndarray:
    return np.arange(len(corpus)) if corpus.units is None else pd.factorize(corpus.units, sort=True)[0]


def text_links(corpus: Corpus, tokens: "Tokens", rows: np.ndarray) -> np.ndarray:
    """A number shared by those of `rows` that have the same words, and so stay on one side of a split.

    Where most texts are repeats, the copies of a short stock answer come from different people. Held out
    together, they would take a whole topic with them, so each goes its own way.
    """
    digests = tokens.digests[rows]
    distinct, kinds, copies = np.unique(digests, return_inverse=True, return_counts=True)
    if 2 * len(distinct) >= len(rows):
        return digests
    stock = np.flatnonzero((copies[kinds] >= STOCK_COPIES) & (tokens.lengths[rows] <= STOCK_WORDS))
    labels = (
        np.zeros(len(stock)) if corpus.labels is None else np.array([*map(str, corpus.labels[rows[stock]])])
    )
    stock = stock[np.lexsort((labels, digests[stock]))]  # so that the order of the rows does not matter
    digests[stock] += pd.util.hash_array(np.arange(1, len(stock) + 1))
    return digests


def choose_split(
    corpus: Corpus, tokens: "Tokens", column: str | None, by_time: bool, seed: int, may_shape: bool
) -> Split:
    from ntma.model.splits import hold_out, linked_rows

    if column and by_time:
        raise InputError("Split by a column or by time, not both.")
    rows = np.flatnonzero(corpus.status == "ok")
    if not len(rows):
        raise InputError(
            f"Every text in “{corpus.text_column}” is blank or a non-answer. Choose another column."
        )
    texts = text_links(corpus, tokens, rows)
    units = None if corpus.units is None else corpus.units[rows]
    labelled = np.zeros(len(rows), bool) if corpus.labels is None else pd.notna(corpus.labels[rows])
    if corpus.labels is not None and not labelled.any():
        raise InputError(
            f"No row has both a text and a label in “{corpus.roles.label}”. Choose another label."
        )
    linked = linked_rows(texts, units)

    together = "identical texts" + (
        "" if (texts == tokens.digests[rows]).all() else " (but not stock answers)"
    )
    together += f" and rows of one “{corpus.roles.unit}”" if units is not None else ""
    notes: list[str] = []
    if column:
        test = _marked_test(corpus, column)[rows]
        description = f"as marked in the column “{column}”"
        notes = _leak_notes(test, texts, units, corpus.roles.unit)
    elif by_time:
        test, cutoff = _latest(corpus, rows, linked)
        description = f"by time, holding out rows from {cutoff:%Y-%m-%d} on and keeping {together} together"
    elif corpus.labels is not None:
        labels = corpus.labels[rows[labelled]].tolist()
        held = hold_out(linked[labelled], labels, fraction=TEST_FRACTION, seed=seed)
        test = np.isin(linked, linked[labelled][held])
        description = f"at random, stratified, keeping {together} together"
    else:
        test = np.zeros(len(rows), bool)
        description = "not at all, as there is no label to predict"
    if test.all() or (labelled.any() and test[labelled].all()):
        raise InputError(f"Splitting {description} leaves nothing to train on. Choose another split or unit.")
    if labelled.any() and not test[labelled].any():
        notes.append("No labelled row could be held out, so the model has no held-out score.")

    # A user's own split may put a training text among the test rows; its shares have seen a label.
    clean_test = test & ~np.isin(texts, texts[labelled & ~test]) if column else test
    n_units = clean_test.sum() if units is None else len(set(units[clean_test]))
    enough = (clean_test & labelled).sum() >= ROWS_FOR_FINDINGS and n_units >= UNITS_FOR_FINDINGS
    # The latest rows alone could show no trend.
    shape_topics = bool(may_shape and enough and not by_time)
    sides = np.zeros(len(corpus), np.int8)
    weights = np.zeros(len(corpus))
    sides[rows] = np.select([test, labelled | (corpus.labels is None)], [1, 2], 3)
    names = np.array(["unused", "test", "train", "unlabelled"], dtype=object)[sides]
    weights[rows] = _held_out_weights(clean_test, test, labelled, linked) if shape_topics else 1
    return Split(names, weights, shape_topics, description, notes)


def applied_split(corpus: Corpus, unseen: bool, labels_shaped_topics: bool) -> Split:
    """A saved model holds no documents, so only the user can know whether it trained on these."""
    usable = corpus.status == "ok"
    names = np.where(usable, "test" if unseen else "unknown", "unused").astype(object)
    weights = (usable & (unseen or not labels_shaped_topics)).astype(float)
    notes = [] if unseen else ["The model may have trained on these rows, so they give it no score."]
    return Split(names, weights, labels_shaped_topics, "not at all, as a saved model was applied", notes)


def _held_out_weights(
    clean_test: np.ndarray, test: np.ndarray, labelled: np.ndarray, linked: np.ndarray
) -> np.ndarray:
    """Unlabelled rows all count, so each held-out row must stand for the training rows that cannot."""
    free = ~test & ~np.isin(linked, linked[labelled & ~test])
    return free + clean_test * ((~free).sum() / clean_test.sum() if free.any() else 1.0)


def _marked_test(corpus: Corpus, column: str) -> np.ndarray:
    marks = corpus.column(column).astype("str").str.lower()
    for words in (TEST_WORDS, VALIDATION_WORDS):
        if (test := marks.isin(words).to_numpy()).any():
            return test
    raise InputError(
        f"No row of “{column}” says “test”. Mark the rows “train” or “test”, or let ntma split them."
    )


def _latest(corpus: Corpus, rows: np.ndarray, linked: np.ndarray) -> tuple[np.ndarray, pd.Timestamp]:
    if corpus.dates is None:
        raise InputError("Splitting by time needs a date column. Choose one, or another split.")
    dates = corpus.dates.iloc[rows]
    cutoff = dates.quantile(1 - TEST_FRACTION, interpolation="higher")
    if cutoff == dates.min():
        cutoff = dates[dates > cutoff].min()
    if pd.isna(cutoff):
        raise InputError(f"All the texts have one date in “{corpus.roles.date}”. Choose another split.")
    return np.isin(linked, linked[(dates >= cutoff).to_numpy()]), cutoff


def _leak_notes(test: np.ndarray, texts: np.ndarray, units: np.ndarray | None, unit: str | None) -> list[str]:
    shared = {"their text": texts} | ({} if units is None else {f"their “{unit}”": units})
    counts = {what: pd.Series(values[test]).isin(values[~test]).sum() for what, values in shared.items()}
    return [
        f"The split column holds out rows that share {what} with a training row "
        f"({count:,} of {test.sum():,}), which may flatter the held-out score."
        for what, count in counts.items()
        if count
    ]

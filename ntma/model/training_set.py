"""The training rows, made ready: in a canonical order, encoded, and split for validation."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.errors import InputError
from ntma.model.labels import as_labels, outcome_for, tag_columns
from ntma.model.settings import MOST_TOPICS, Parameters
from ntma.model.splits import fair_order, folds, hold_out, linked_rows, strata_of
from ntma.model.texts import TokenisedTexts
from ntma.network.training import Supervision
from ntma.outcomes import Outcome
from ntma.text.vocabulary import Encoded, Vocabulary
from ntma.text.word_choices import choose_words
from ntma.topics.finding import SAMPLE_TOKENS

AMPLE_ROWS = 250_000  # a fit without an encoder leaves out the rows that are past both of these
AMPLE_TOKENS = 12_000_000
_LEAST_OF_A_CLASS = 50
_TEXTS_A_TOPIC = 3
_MOST_USUAL_TOPICS = 60
_VALIDATION_FRACTION = 0.1
_MOST_VALIDATION_ROWS = 4_000
_CROSS_FIT_BELOW = 2_000  # labelled rows; a tenth of fewer is too little to calibrate on


@dataclass(frozen=True)
class TrainingSet:
    rows: np.ndarray  # where each was among the texts; not all, if some have no word or there are too many
    vocabulary: Vocabulary
    encoded: Encoded
    seeds: list[list[int]]
    n_topics: int | None  # None leaves it to the start
    most_topics: int
    supervision: Supervision | None
    folds: np.ndarray  # for word evidence: NaN without a label, and negative for rows only trained on
    facts: dict[str, Any]
    is_sample: bool

    @property
    def n_document_topics(self) -> int:
        """How many to look for in whole documents."""
        usual = min(round(1.1 * len(self.rows) ** 0.4), _MOST_USUAL_TOPICS)
        return self.n_topics or min(max(usual, len(self.seeds), 2), self.most_topics)


def prepare(
    texts: TokenisedTexts,
    y: Any,
    groups: Any,
    parameters: Parameters,
    seed: int,
    rows: np.ndarray | None = None,
    most_words: int | None = None,
) -> TrainingSet:
    """`y` and `groups` belong to `rows`, if only those are to be trained on."""
    rows = np.arange(len(texts)) if rows is None else np.asarray(rows)
    labels = None if y is None else as_labels(y, len(rows), parameters.task)
    column = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else None
    if groups is not None:
        groups = list(np.asarray(groups).ravel() if hasattr(groups, "ndim") else groups)
        if len(groups) != len(rows):
            raise InputError(
                f"There are {len(rows):,} texts but {len(groups):,} groups. Give one for each text."
            )
    digests = texts.digests[rows]
    lengths = texts.lengths[rows]
    linked = linked_rows(digests, groups)
    order = _canonical_order(texts, rows, labels, linked)
    order = order[lengths[order] > 0]
    if not len(order):
        raise InputError("None of the texts holds a word. Check the text column.")
    _check_variety(len(np.unique(digests[order])))

    outcome = None
    notes = []
    if labels is not None:
        labels = [labels[row] for row in order.tolist()]
        outcome = outcome_for(labels, parameters.task, parameters.settings.training.number_sigma, column)
    kept = _learned_from(lengths[order], labels, most_words)
    if not kept.all():
        notes.append(f"The model learned from a fair sample of {kept.sum():,} of the {len(order):,} texts.")
        order = order[kept]
        labels = labels and [*compress(labels, kept)]
    texts = texts.take(rows[order])
    linked = linked[order]
    if 2 * len(np.unique(digests[order])) < len(order):
        # New texts will mostly be repeats too, so validation must hold repeats.
        places = pd.util.hash_array(np.arange(len(order)))
        linked = linked_rows(places, groups and [groups[row] for row in order.tolist()])

    supervision = None
    evidence_folds = np.zeros(0)
    if outcome and labels:
        supervision, evidence_folds = _supervise(outcome, labels, linked, seed)
    wanted = parameters.settings.vocabulary
    chosen = choose_words(texts, parameters.choices, wanted.n_terms, phrases=wanted.phrases)
    notes += chosen.notes
    encoded = chosen.vocabulary.encode(texts)
    if supervision is not None and not len(supervision.validation):
        notes.append(
            "There are too few rows or units to set any aside, so the predictions are hardly calibrated."
        )
    n_named = len(chosen.seeds) + len(parameters.code_frame)
    n_topics, most_topics, cut = _topic_count(parameters.n_topics, encoded.term_counts, n_named)
    facts = {
        "language": chosen.languages[0],
        "languages": chosen.languages,
        "removed_words": chosen.removed,
        "notes": notes + cut,
        "tag_columns": tag_columns(y),
    }
    return TrainingSet(
        rows[order],
        chosen.vocabulary,
        encoded,
        chosen.seeds,
        n_topics,
        most_topics,
        supervision,
        evidence_folds,
        facts,
        is_sample=not kept.all(),
    )


def _canonical_order(
    texts: TokenisedTexts, rows: np.ndarray, labels: list[Any] | None, linked: np.ndarray
) -> np.ndarray:
    """By a hash of their content, so that the rows give one model however the file was sorted."""
    digests = texts.digests[rows]
    tied = np.flatnonzero(pd.Series(digests).duplicated(keep=False))
    spelled = np.zeros(len(rows), np.int64)
    as_written = np.zeros(len(rows), np.uint64)
    if labels is not None:
        spelled[tied] = pd.factorize(np.array([str(labels[row]) for row in tied], object), sort=True)[0]
    as_written[tied] = pd.util.hash_array(
        np.array([text.encode("utf-8", "replace") for text in texts.strings(rows[tied])], dtype=object)
    )
    return fair_order(digests, spelled, linked, as_written)  # labels break only the last ties


def _learned_from(lengths: np.ndarray, labels: list[Any] | None, most_words: int | None) -> np.ndarray:
    """A mask of the first labelled rows and the first unlabelled ones, with some of every class and tag."""
    kept = np.zeros(len(lengths), dtype=bool)
    labelled = np.array([label is not None for label in labels]) if labels else kept.copy()
    for rows in (np.flatnonzero(labelled), np.flatnonzero(~labelled)):
        so_far = np.cumsum(lengths[rows])
        if most_words is None:
            n_rows = max(AMPLE_ROWS, int(np.searchsorted(so_far, AMPLE_TOKENS)))
        else:  # the topics' sample must stay a fair one of both kinds
            room = max(most_words - lengths[kept].sum(), SAMPLE_TOKENS)
            n_rows = 1 + int(np.searchsorted(so_far, room))
        kept[rows[:n_rows]] = True
    if labels and not kept[labelled].all():
        strata = pd.Series(strata_of([*compress(labels, labelled)]))
        kept[labelled] |= strata.groupby(strata).cumcount().to_numpy() < _LEAST_OF_A_CLASS
    return kept


def _supervise(
    outcome: Outcome, labels: list[Any], linked: np.ndarray, seed: int
) -> tuple[Supervision, np.ndarray]:
    targets, training = outcome.encode(labels)
    rows = np.flatnonzero(training)
    given = [labels[row] for row in rows.tolist()]
    held, their_folds = choose_validation(linked[rows], given, seed)
    by_row = np.full(len(labels), np.nan)
    by_row[rows] = their_folds
    training[rows[held]] = False
    standard = outcome.standardise(targets).astype(np.float32, copy=False)
    return Supervision(outcome, standard, training, rows[held]), by_row


def _check_variety(n_documents: int) -> None:
    if n_documents < 2:
        raise InputError(
            "Topics need several different texts, and these are one text or all the same in their words. "
            "Check the text column, or split a long document into paragraphs, one a row."
        )


def _topic_count(
    asked: int | None, counts: sparse.csr_matrix, n_named: int
) -> tuple[int | None, int, list[str]]:
    """The number asked for as far as it can be had, the most that can, and a note if it was cut.

    Texts differ by their terms. One that is repeated, as a one-word answer is, can fill a topic alone.
    """
    n_terms = counts.shape[1]
    marks = counts @ np.random.default_rng(0).random(n_terms)
    copies = np.unique(marks[marks > 0], return_counts=True)[1]
    _check_variety(n_documents := len(copies))
    by_texts = int(copies.clip(max=_TEXTS_A_TOPIC).sum()) // _TEXTS_A_TOPIC
    by_terms = max(n_terms // 2, min(n_terms, int(np.count_nonzero(copies >= _TEXTS_A_TOPIC))))
    most = max(2, min(by_texts, by_terms, MOST_TOPICS), n_named)
    if asked is None or asked <= most:
        return asked, most, []
    note = (
        f"{n_documents:,} different texts with {n_terms:,} topic words support at most {most} topics, "
        f"so the model has {most} and not {asked}."
    )
    return most, most, [note]


def choose_validation(linked: np.ndarray, labels: list[Any], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Among labelled rows: a mask of the validation rows, and the folds in which word evidence is checked."""
    fraction = min(_VALIDATION_FRACTION, _MOST_VALIDATION_ROWS / len(linked))
    validation = hold_out(linked, labels, fraction=fraction, seed=seed)
    if len(linked) < _CROSS_FIT_BELOW and len(np.unique(linked)) >= 5:
        return validation, folds(linked, labels, seed=seed)
    return validation, np.where(validation, 0, -1)

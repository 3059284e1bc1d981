"""The training rows, made ready: in a canonical order, encoded, and split for validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.errors import InputError
from ntma.model.labels import as_labels, outcome_for, tag_columns
from ntma.model.settings import MOST_TOPICS, Parameters
from ntma.model.splits import fair_order, folds, hold_out, linked_rows
from ntma.model.texts import TokenisedTexts
from ntma.network.training import Supervision
from ntma.text.vocabulary import Encoded, Vocabulary
from ntma.text.word_choices import choose_words

_TEXTS_A_TOPIC = 3
_MOST_VALIDATION_ROWS = 4_000
_CROSS_FIT_BELOW = 2_000  # labelled rows; a tenth of fewer is too little to calibrate on


@dataclass(frozen=True)
class TrainingSet:
    rows: np.ndarray  # where each was among the texts; those without a word are left out
    vocabulary: Vocabulary
    encoded: Encoded
    seeds: list[list[int]]
    n_topics: int | None  # None leaves it to the start
    most_topics: int
    supervision: Supervision | None
    folds: np.ndarray  # for word evidence: NaN without a label, and negative for rows only trained on
    facts: dict[str, Any]


def prepare(
    texts: TokenisedTexts,
    y: Any,
    groups: Any,
    parameters: Parameters,
    seed: int,
    rows: np.ndarray | None = None,
) -> TrainingSet:
    """`y` and `groups` belong to `rows`, if only those are to be trained on."""
    texts = texts if rows is None else texts.take(rows)
    labels = None if y is None else as_labels(y, len(texts), parameters.task)
    column = y.name if isinstance(y, pd.Series) and isinstance(y.name, str) else None
    if groups is not None:
        groups = list(np.asarray(groups).ravel() if hasattr(groups, "ndim") else groups)
        if len(groups) != len(texts):
            raise InputError(
                f"There are {len(texts):,} texts but {len(groups):,} groups. Give one for each text."
            )
    # In the order of a hash of their content, the rows give one model however the file was sorted.
    digests, linked = texts.digests, linked_rows(texts.digests, groups)
    spelled = pd.factorize(np.array([*map(str, labels or [None] * len(texts))], dtype=object), sort=True)[0]
    as_written = pd.util.hash_array(
        np.array([text.encode("utf-8", "replace") for text in texts.texts], dtype=object)
    )
    order = fair_order(digests, spelled, linked, as_written)  # labels break only the last ties
    order = order[texts.lengths[order] > 0]
    texts = texts.take(order)
    if not len(texts):
        raise InputError("None of the texts holds a word. Check the text column.")
    n_distinct, linked = len(np.unique(digests[order])), linked[order]
    _check_variety(n_distinct)
    if 2 * n_distinct < len(order):  # new texts will mostly be repeats too, so validation must hold repeats
        places = pd.util.hash_array(np.arange(len(order)))
        linked = linked_rows(places, groups and [groups[row] for row in order.tolist()])

    supervision, evidence_folds = None, np.zeros(0)
    if labels is not None:
        supervision, evidence_folds = _supervise(
            [labels[row] for row in order.tolist()], linked, parameters, seed, column
        )
    wanted = parameters.settings.vocabulary
    chosen = choose_words(texts, parameters.choices, wanted.n_terms, phrases=wanted.phrases)
    vocabulary, seeds, notes = chosen.vocabulary, chosen.seeds, [*chosen.notes]
    encoded = vocabulary.encode(texts)
    if supervision is not None and not len(supervision.validation):
        notes.append(
            "There are too few rows or units to set any aside, so the predictions are hardly calibrated."
        )
    n_named = len(seeds) + len(parameters.code_frame)
    n_topics, most_topics, cut = _topic_count(parameters.n_topics, encoded.term_counts, n_named)
    facts = {
        "language": chosen.languages[0],
        "languages": chosen.languages,
        "removed_words": chosen.removed,
        "notes": notes + cut,
        "tag_columns": tag_columns(y),
    }
    return TrainingSet(
        order if rows is None else np.asarray(rows)[order],
        vocabulary,
        encoded,
        seeds,
        n_topics,
        most_topics,
        supervision,
        evidence_folds,
        facts,
    )


def _supervise(
    labels: list[Any], linked: np.ndarray, parameters: Parameters, seed: int, column: str | None
) -> tuple[Supervision, np.ndarray]:
    outcome = outcome_for(labels, parameters.task, parameters.settings.training.number_sigma, column)
    targets, training = outcome.encode(labels)
    rows = np.flatnonzero(training)
    given = [labels[row] for row in rows.tolist()]
    held, their_folds = choose_validation(
        linked[rows], given, parameters.settings.training.validation_fraction, seed
    )
    by_row = np.full(len(labels), np.nan)
    by_row[rows], training[rows[held]] = their_folds, False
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
    return (
        most,
        most,
        [
            f"{n_documents:,} different texts with {n_terms:,} topic words support at most {most} topics, "
            f"so the model has {most} and not {asked}."
        ],
    )


def choose_validation(
    linked: np.ndarray, labels: list[Any], fraction: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Among labelled rows: a mask of the validation rows, and the folds in which word evidence is checked."""
    fraction = min(fraction, _MOST_VALIDATION_ROWS / len(linked))
    validation = hold_out(linked, labels, fraction=fraction, seed=seed)
    if len(linked) < _CROSS_FIT_BELOW and len(np.unique(linked)) >= 5:
        return validation, folds(linked, labels, seed=seed)
    return validation, np.where(validation, 0, -1)

"""Defaults that follow from the corpus: how many topics, how many steps, and which rows check the rest."""

import math
from typing import Any

import numpy as np

from ntma.errors import InputError
from ntma.model.splits import folds, hold_out
from ntma.network.config import Config

MOST_TOPICS = 500
_MOST_DEFAULT_TOPICS = 60
_MOST_VALIDATION_ROWS = 4_000
_CROSS_FIT_BELOW = 2_000  # labelled rows; a tenth of fewer is too little to calibrate on
_MOST_LINEAR_CELLS, _MOST_LINEAR_TOKENS, _LEAST_LINEAR_ROWS = 10_000_000, 12_000_000, 10_000
_FULL_EPOCHS_UP_TO = 10_000  # documents
_AMPLE_STEPS, _LEAST_BATCH_SIZE = 250, 32


def check_variety(n_documents: int) -> None:
    if n_documents < 2:
        raise InputError(
            "Topics need several different texts, and these are a single text or all the same. "
            "Check the text column, or split a long document into paragraphs, one a row."
        )


def choose_topic_count(
    asked: int | None, n_documents: int, n_terms: int, n_seeded: int
) -> tuple[int, list[str]]:
    """`n_documents` counts distinct texts with a term. Also gives a note if the number had to be cut."""
    check_variety(n_documents)
    most = max(2, min(n_documents // 3, n_terms // 2))
    wanted = max(asked or min(round(1.1 * n_documents**0.4), _MOST_DEFAULT_TOPICS), n_seeded)
    if n_seeded > min(most, asked or most):
        raise InputError(
            f"There are {n_seeded} lists of seed words for {min(most, asked or most)} topics. Give fewer."
        )
    if asked is None or asked <= most:
        return min(wanted if asked else max(wanted, 2), most), []
    return most, [
        f"{n_documents:,} different texts with {n_terms:,} topic words support at most {most} topics, "
        f"so the model has {most} and not {asked}."
    ]


def choose_validation(
    linked: np.ndarray, labels: list[Any], config: Config, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Among labelled rows: a mask of the validation rows, and the folds in which word evidence is checked."""
    fraction = min(config.validation_fraction, _MOST_VALIDATION_ROWS / len(linked))
    validation = hold_out(linked, labels, fraction=fraction, seed=seed)
    if len(linked) < _CROSS_FIT_BELOW and len(np.unique(linked)) >= 5:
        return validation, folds(linked, labels, seed=seed)
    return validation, np.where(validation, 0, -1)


def most_linear_rows(lengths: np.ndarray, n_outputs: int) -> int:
    """How many of these documents a linear model may learn from. This bounds its memory."""
    within = int(np.searchsorted(np.cumsum(lengths), _MOST_LINEAR_TOKENS)) + 1
    return min(max(within, _LEAST_LINEAR_ROWS), _MOST_LINEAR_CELLS // n_outputs)


def label_steps(lengths: np.ndarray, config: Config) -> tuple[int, int]:
    """Steps and batch size for documents of these lengths."""
    rows = len(lengths) * config.epochs
    if config.fine_tune and config.fit_schedule:  # an encoder needs few passes, in small batches
        rows, batch_size = 0.7 * rows, max(config.batch_size // 4, 1)
    elif config.fit_schedule:
        rows *= 3 if lengths.mean() <= config.window else 1  # short texts cost less, and gain more
        rows *= min(1, (_FULL_EPOCHS_UP_TO / len(lengths)) ** 0.55)  # a large corpus needs fewer passes
        # A step samples a little of each text, so a few long ones take more passes to be read through.
        rows = max(rows, min(1.2 * lengths.sum() / config.train_tokens, _AMPLE_STEPS * config.batch_size))
        batch_size = min(max(round(rows / _AMPLE_STEPS), _LEAST_BATCH_SIZE), config.batch_size)
    else:
        batch_size = config.batch_size
    return min(max(math.ceil(rows / batch_size), config.min_steps), config.max_steps), batch_size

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
_SHORT_TOKENS = 32
_MOST_BATCH_SIZE = 512


def choose_topic_count(
    asked: int | None, n_documents: int, n_terms: int, n_seeded: int
) -> tuple[int, list[str]]:
    """`n_documents` counts distinct texts with a term. Also gives a note if the number had to be cut."""
    if n_documents < 2:
        raise InputError(
            "All the texts that have a topic word say the same thing, and topics need texts that differ. "
            "Check the text column."
        )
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


def label_steps(lengths: np.ndarray, config: Config) -> tuple[int, int]:
    """Steps and batch size for documents of these lengths. Past the limit on steps, the batches grow."""
    read = np.minimum(lengths, config.train_tokens).mean()
    rows = len(lengths) * (config.short_epochs if read <= _SHORT_TOKENS else config.epochs)
    batch_size = int(
        np.clip(rows / config.max_steps, config.batch_size, max(_MOST_BATCH_SIZE, config.batch_size))
    )
    return int(np.clip(math.ceil(rows / batch_size), config.min_steps, config.max_steps)), batch_size

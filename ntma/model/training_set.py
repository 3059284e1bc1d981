"""The training rows, made ready: in a canonical order, encoded, and split for validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.model import plan
from ntma.model.labels import outcome_for
from ntma.model.request import Request
from ntma.model.splits import fair_order, linked_rows
from ntma.model.word_choices import seed_terms, vocabulary_for
from ntma.network.objective import Supervision
from ntma.text.encoded import Encoded
from ntma.text.tokens import Tokens
from ntma.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class TrainingSet:
    order: np.ndarray  # where each row was in the input; rows without a word are left out
    vocabulary: Vocabulary
    encoded: Encoded
    seeds: list[list[int]]
    n_topics: int
    supervision: Supervision | None
    folds: np.ndarray  # for word evidence: NaN without a label, and negative for rows only trained on
    facts: dict[str, Any]


def prepare(
    tokens: Tokens, labels: list[Any] | None, groups: Sequence[Any] | None, request: Request
) -> TrainingSet:
    # In the order of a hash of their content, the rows give one model however the file was sorted.
    digests, linked = tokens.digests, linked_rows(tokens.digests, groups)
    spelled = pd.factorize(np.array([*map(str, labels or [None] * len(tokens))], dtype=object), sort=True)[0]
    order = fair_order(digests, linked, spelled)
    order = order[tokens.lengths[order] > 0]
    tokens = tokens.take(order)
    if not len(tokens):
        raise InputError("None of the texts holds a word. Check the text column.")
    n_distinct, linked = len(np.unique(digests[order])), linked[order]
    plan.check_variety(n_distinct)
    if 2 * n_distinct < len(order):  # new texts will mostly be repeats too, so validation must hold repeats
        places = pd.util.hash_array(np.arange(len(order)))
        linked = linked_rows(places, groups and [groups[row] for row in order.tolist()])

    supervision, folds = None, np.zeros(0)
    if labels is not None:
        supervision, folds = _supervise([labels[row] for row in order.tolist()], linked, request)
    vocabulary, facts = vocabulary_for(tokens, request.choices, request.config)
    encoded = vocabulary.encode(tokens)
    seeds, notes = seed_terms(vocabulary, request.choices.seed_words)
    if seeds and not request.config.warm_start:
        raise InputError(
            "Seed words need the warm start, which these settings leave out. Use the default preset."
        )
    if supervision is not None and not len(supervision.validation):
        notes.append(
            "There are too few rows or units to set any aside, so the predictions are hardly calibrated."
        )
    distinct = len(np.unique(digests[order][encoded.total(encoded.counted) > 0]))
    n_topics, cut = plan.choose_topic_count(request.n_topics, distinct, encoded.n_terms, len(seeds))
    return TrainingSet(
        order, vocabulary, encoded, seeds, n_topics, supervision, folds, facts | {"notes": notes + cut}
    )


def _supervise(labels: list[Any], linked: np.ndarray, request: Request) -> tuple[Supervision, np.ndarray]:
    outcome = outcome_for(labels, request.task, request.config.number_sigma)
    targets, taught = outcome.encode(labels)
    rows = np.flatnonzero(taught)
    given = [labels[row] for row in rows.tolist()]
    held, their_folds = plan.choose_validation(linked[rows], given, request.config, request.seed)
    folds = np.full(len(labels), np.nan)
    folds[rows], taught[rows[held]] = their_folds, False
    standard = outcome.standardise(targets).astype(np.float32, copy=False)
    return Supervision(outcome, standard, taught, rows[held]), folds

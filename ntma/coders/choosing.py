"""Which texts are most worth a coder's time."""

import numpy as np

from ntma.topics.learning import COUNTS_FROM

READS_ALL_UP_TO = 2_000
MOST_BY_DEFAULT = 10_000
_MOST_VARIED = 200
_RAREST = 0.01  # added to a topic's rate, or one that nobody raises would draw all the reading


def default_budget(n_texts: int) -> int:
    """All of a small study, and a quarter of what a larger one has beyond that."""
    return min(n_texts, READS_ALL_UP_TO + (n_texts - READS_ALL_UP_TO) // 4, MOST_BY_DEFAULT)


def expected_errors(chances: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """For each text, those of the detectors on it and its copies.

    `chances` is texts by topics. An error costs a rare topic more than a common one.
    """
    wrongly_counted = (1 - chances) * COUNTS_FROM
    wrongly_missed = chances * (1 - COUNTS_FROM)
    rates = np.average(chances, axis=0, weights=copies) + _RAREST
    return copies * (np.minimum(wrongly_counted, wrongly_missed) / rates).sum(axis=1)


def varied(worth: np.ndarray, vectors: np.ndarray, n: int) -> np.ndarray:
    """Each text's worth once the better ones of the best `n` are read, which teach about those like them."""
    worth = worth.copy()
    n = min(n, _MOST_VARIED, len(worth))
    waiting = np.argsort(-worth, kind="stable")[: 10 * n]
    for _ in range(n):
        best = waiting[worth[waiting].argmax()]
        waiting = waiting[waiting != best]
        worth[waiting] *= 1 - (vectors[waiting] @ vectors[best]).clip(0, 1) ** 4
    return worth

"""How alike two topics are, and pairing the topics of two fits."""

import numpy as np

from ntma.analysis.quality import top_terms
from ntma.topics.features import unit

COMPARED_TERMS = 20
LEADING_TERMS = 3
SAME_TOPIC_FROM = 0.4
MOST_DOCUMENTS = 50_000


def similarity(first: np.ndarray, second: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """Cosines in 0..1 between the rows of two betas, over the words that set each apart from the corpus.

    Whole distributions would not do: topics with nothing to say all resemble the corpus, and so each other.
    """
    return _signature(first, overall) @ _signature(second, overall).T


def _signature(beta: np.ndarray, overall: np.ndarray) -> np.ndarray:
    excess = (np.sqrt(beta) - np.sqrt(overall)).clip(0)
    top = top_terms(excess, COMPARED_TERMS)
    signature = np.zeros_like(excess)
    weights = np.take_along_axis(excess, top, axis=1)
    # Even in noise a frequent word gets a topic of its own, so the leading terms count alike.
    last_leading = np.where(weights > 0, weights, np.inf)[:, :LEADING_TERMS].min(axis=1, keepdims=True)
    np.put_along_axis(signature, top, np.minimum(weights, last_leading), axis=1)
    return unit(signature)


def match(similarities: np.ndarray, least: float = SAME_TOPIC_FROM) -> dict[int, int]:
    """Row to column, one to one, for the pairs of the best assignment that are alike enough."""
    from scipy.optimize import linear_sum_assignment

    pairs = zip(*linear_sum_assignment(similarities, maximize=True), strict=True)
    return {int(row): int(column) for row, column in pairs if similarities[row, column] >= least}


def agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Matthews correlations between the columns of two boolean tables of the same documents."""
    step = len(first) // MOST_DOCUMENTS + 1
    a, b = (table[::step] - table[::step].mean(axis=0, dtype=np.float32) for table in (first, second))
    return a.T @ b / np.outer(np.linalg.norm(a, axis=0), np.linalg.norm(b, axis=0)).clip(1e-12)

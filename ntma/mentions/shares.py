"""From passages to TAM's quantities: how words divide among topics, and each topic's words β."""

import numpy as np
from scipy import sparse

from ntma.mentions.features import PassageFeatures, summing

_FAINT = 0.3  # a score below this is noise
_UNCLAIMED = 0.05  # the weight of no topic, against 1 for a passage that just counts
_BACKGROUND = 0.2  # of the words belong to no topic; without it, the commonest join every one
_PSEUDO_COUNT = 0.003
_TEXT_WEIGHT = 0.2  # of its whole text in the topics that a word is offered
_ROUNDS = 3


def token_topics(features: PassageFeatures, scores: np.ndarray) -> np.ndarray:
    """(P, K): how each passage's words divide among the topics. Rows sum to 1 or less."""
    weights = (np.maximum(scores - _FAINT, 0) / (1 - _FAINT)) ** 2 * np.where(scores >= 1, 1, 0.1)
    return (weights / (weights.sum(axis=1, keepdims=True) + _UNCLAIMED)).astype(np.float32)


def topic_words(features: PassageFeatures, scores: np.ndarray) -> np.ndarray:
    """β, (K, V), by EM with each passage's topics held fixed, so that words follow the passages."""
    passages, shares = features.passages, token_topics(features, scores)
    texts = summing(passages.offsets) @ shares / passages.lengths.clip(min=1)[:, None]
    shares = ((1 - _TEXT_WEIGHT) * shares + _TEXT_WEIGHT * texts[passages.rows]).astype(np.float32)
    present = features.terms.astype(bool).astype(np.float32)
    rows, terms = np.repeat(np.arange(len(shares)), np.diff(present.indptr)), present.indices
    overall = np.bincount(terms, minlength=present.shape[1]) / max(len(terms), 1)
    words = _normalised(present.T @ shares)  # (V, K)
    for _ in range(_ROUNDS):
        likelihoods = np.einsum("ik,ik->i", shares[rows], words[terms]) + _BACKGROUND * overall[terms]
        ratios = sparse.csr_matrix((1 / likelihoods, terms, present.indptr), present.shape)
        words = _normalised(words * (ratios.T @ shares))
    return np.ascontiguousarray(words.T)


def _normalised(counts: np.ndarray) -> np.ndarray:
    counts = counts + _PSEUDO_COUNT
    return (counts / counts.sum(axis=0)).astype(np.float32)

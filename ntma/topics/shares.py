"""From passages to TAM's quantities: how words divide among topics, and each topic's words β."""

import numpy as np

from ntma.text.passages import Passages
from ntma.topics.features import PassageFeatures, summing

_CLAIMED = 0.8  # of its words, at most, by the topics that a passage counts for
_FAINT = 0.3  # a score below this is noise
_UNCLAIMED = 0.05  # the weight of no topic, against 1 for a passage that just counts
_PSEUDO_COUNT = 0.003
_TEXT_WEIGHT = 0.2  # of its whole text in the topics that a word is counted for
_COMMON = 0.08  # of the texts
_COMPANY = 0.35  # the part of a word's count that goes to the words that it is used with


def token_topics(scores: np.ndarray) -> np.ndarray:
    """(P, K): how each passage's words divide among the topics. Rows sum to 1 or less."""
    weights = (np.maximum(scores - _FAINT, 0) / (1 - _FAINT)) ** 2 * np.where(scores >= 1, 1, 0.1)
    return (weights / (weights.sum(axis=1, keepdims=True) + _UNCLAIMED)).astype(np.float32)


def words_by_topic(passages: Passages, scores: np.ndarray) -> np.ndarray:
    """(n, K): how many of each text's words go to each topic. As shares, these are t."""
    shares = _CLAIMED * token_topics(scores)
    # The rest of a passage goes by its likeness to every topic, which places it among its own topic's.
    likeness = scores.clip(min=0) + 1e-6
    shares += (1 - shares.sum(1, keepdims=True)) * likeness / likeness.sum(1, keepdims=True)
    return summing(passages.offsets, passages.sizes) @ shares


def topic_words(features: PassageFeatures, scores: np.ndarray) -> np.ndarray:
    """β, (K, V): the words of each topic's passages, and some of their usual company.

    A clause has few words, so without that a small topic would be one or two words and a random tail.
    """
    passages = features.passages
    shares = token_topics(scores)
    texts = summing(passages.offsets) @ shares / passages.lengths.clip(min=1)[:, None]
    present = features.terms.astype(bool).astype(np.float32)
    counts = present.T @ ((1 - _TEXT_WEIGHT) * shares + _TEXT_WEIGHT * texts[passages.rows])  # (V, K)

    sentences = summing(passages.stretch_offsets) @ present
    uses = np.asarray(sentences.sum(axis=0)).reshape(-1, 1).clip(min=1)
    lengths = np.asarray(sentences.sum(axis=1)).reshape(-1, 1).clip(min=1)
    company = sentences.T @ (sentences @ (counts / uses) / lengths)
    words = (1 - _COMPANY) * counts + _COMPANY * company

    # The commonest words would lead every topic, so a topic keeps only its excess over their usual rate.
    is_common = (summing(passages.offsets) @ present).getnnz(axis=0) > _COMMON * passages.n_texts
    usual = np.outer(uses[is_common] / uses.sum(), words.sum(axis=0))
    words[is_common] = np.maximum(words[is_common] - usual, 0.2 * words[is_common])
    words += _PSEUDO_COUNT
    return np.ascontiguousarray((words / words.sum(axis=0)).T, dtype=np.float32)

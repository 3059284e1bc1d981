"""Which topics are subjects."""

from collections.abc import Sequence

import numpy as np

from ntma.text.language import stop_words, word_class
from ntma.text.tokens import word_lists
from ntma.topics.features import PassageFeatures, summing

_TOP_TERMS, _EMPTY_SHARE, _NEARLY_ALL, _KEY_WORD = 10, 0.6, 0.75, 0.06


def is_subject(
    beta: np.ndarray,
    terms: Sequence[str],
    languages: Sequence[str],
    names: Sequence[str] = (),
    features: PassageFeatures | None = None,
) -> np.ndarray:
    """(K,): False for a topic whose top words are mostly bare sentiment or filler, such as "great".

    Its name can show that too: the answer "Nothing" holds no term, and so leaves no trace in β. Nor is the
    thing under review a subject, as the topic's name or as its only weighty word.
    """
    empty = word_class("empty", languages) | stop_words(languages)
    top = np.argsort(-beta, axis=1, kind="stable")[:, :_TOP_TERMS]
    weights = np.take_along_axis(beta, top, axis=1)
    says_nothing = np.array([[empty.issuperset(terms[term].split()) for term in row] for row in top.tolist()])
    subjects = (weights * says_nothing).sum(axis=1) < _EMPTY_SHARE * weights.sum(axis=1)
    if features is not None:
        everywhere = under_review(beta, terms, features)
        led = np.isin([terms[term] for term in top[:, 0]], everywhere)
        subjects &= ~led | (weights[:, 1:].max(axis=1, initial=0) >= _KEY_WORD)
        empty |= {term + ending for term in everywhere for ending in ("", "s")}
    for topic, words in enumerate(word_lists(names)):
        subjects[topic] &= not empty.issuperset(words)
    return subjects


def under_review(beta: np.ndarray, terms: Sequence[str], features: PassageFeatures) -> list[str]:
    """The terms that nearly every text and many topics speak of, such as "hotel" in reviews of hotels."""
    widespread = np.flatnonzero((beta > 0.01).sum(axis=0) >= max(len(beta) / 5, 3))
    texts = summing(features.passages.offsets) @ features.terms[:, widespread]
    everywhere = texts.getnnz(axis=0) > _NEARLY_ALL * np.count_nonzero(features.passages.lengths)
    return [terms[term] for term in widespread[everywhere]]

"""Telling a topic's kind by its words: a subject, context such as a brand or a place, or general."""

from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np
from scipy import sparse

from ntma.text.language import stop_words, word_class
from ntma.text.tokens import word_lists
from ntma.topics.detectors import raised
from ntma.topics.features import PassageFeatures, summing

TOP_TERMS = 10
# of the top terms' weight
_EMPTY_SHARE = 0.6
_PROPER_SHARE = 0.4
_NEARLY_ALL = 0.75  # of the texts
_MOST_OF_A_TEXT = 0.7
_LIST_MARKS = frozenset(",;/&，、")


def top_terms(beta: np.ndarray, terms: Sequence[str]) -> list[dict[str, float]]:
    """Each topic's, the first first, with weights that sum to 1."""
    top = np.argsort(-beta, axis=1, kind="stable")[:, :TOP_TERMS]
    weights = np.take_along_axis(beta, top, axis=1)
    weights = weights / weights.sum(axis=1, keepdims=True)
    return [
        {terms[term]: weight for term, weight in zip(own, own_weights, strict=True)}
        for own, own_weights in zip(top.tolist(), weights.tolist(), strict=True)
    ]


def is_general(name: str, top: dict[str, float], languages: Sequence[str]) -> bool:
    """Whether its top terms are mostly bare sentiment or filler, such as "great".

    Its name can show that too: the answer "Nothing" holds no term, and so leaves no trace among them.
    """
    empty = word_class("empty", languages) | stop_words(languages)
    emptiness = sum(weight for term, weight in top.items() if empty.issuperset(term.split()))
    return emptiness >= _EMPTY_SHARE or empty.issuperset(word_lists([name])[0])


def is_context(name: str, top: dict[str, float], proper: Collection[str], reviewed: Collection[str]) -> bool:
    """Whether it is led by the word for the thing under review, or made of `proper` names.

    Neither holds where a word of its name says which sort, as in "cancelled flights" and "Thai food".
    """
    is_proper = sum(weight for term, weight in top.items() if term in proper) >= _PROPER_SHARE
    *firsts, last = name.split()
    if firsts and last.islower():
        return is_proper and last in reviewed
    return is_proper or next(iter(top)) in reviewed


def restating(question: str, names: Sequence[str], languages: Sequence[str]) -> set[str]:
    """The names that only repeat the question, as "Service" does "How could we improve the service?".

    A question that lists subjects, as in "food, drinks or staff", asks for them to be counted.
    """
    asked, *named = word_lists([question, *names])
    conjunctions = word_class("and", languages) | word_class("or", languages)
    if conjunctions.intersection(asked) or _LIST_MARKS.intersection(question):
        return set()
    function_words = stop_words(languages)
    content = [set(words) - function_words for words in named]
    return {name for name, words in zip(names, content, strict=True) if words and words.issubset(asked)}


def common_terms(terms: Sequence[str], features: PassageFeatures, least: float) -> list[str]:
    """Those that over this share of the texts hold."""
    n_texts = (summing(features.passages.offsets) @ features.terms).getnnz(axis=0)
    return list(compress(terms, n_texts > least * np.count_nonzero(features.passages.lengths)))


def under_review(beta: np.ndarray, terms: Sequence[str], features: PassageFeatures) -> set[str]:
    """The terms that nearly every text and many topics speak of, such as "hotel" in reviews of hotels."""
    in_many_topics = (beta > 0.01).sum(axis=0) >= max(len(beta) / 5, 3)
    return set(compress(terms, in_many_topics)).intersection(common_terms(terms, features, _NEARLY_ALL))


def fills_its_texts(features: PassageFeatures, strengths: sparse.csr_matrix) -> np.ndarray:
    """By topic: whether it takes up most of the texts that raise it, and so is what they are about.

    A brand does in answers to "Which brand do you use?", and not in a review.
    """
    passages = features.passages
    tokens = summing(passages.offsets, passages.sizes)
    lengths = np.asarray(tokens.sum(axis=1)).ravel().clip(min=1)
    shares = (1 / lengths) @ (tokens @ strengths.astype(bool))
    return shares >= _MOST_OF_A_TEXT * raised(passages, strengths).getnnz(axis=0).clip(min=1)

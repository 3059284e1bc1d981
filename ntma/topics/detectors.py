"""A topic is a linear detector on passages. A passage counts for it from a strength of 1 up."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import linalg, sparse

from ntma.text.passages import Passages
from ntma.topics.features import PassageFeatures, unit

_PENALTY = 0.007  # for each passage
_TERM_WEIGHT = 0.5  # of a passage's terms, beside its vector
_MOST_TERMS = 500
_LENIENCY = 0.85  # a cluster has one topic a passage, and a passage may raise more
_LEAST_MEMBERS = 0.6  # of what it counts. Agreement with coders is level up to here, and falls from 0.65
_BLOCK = 50_000


@dataclass(frozen=True, eq=False)
class Detectors:
    weights: np.ndarray  # (D, K)
    term_weights: np.ndarray  # (V, K)
    bias: np.ndarray  # (K,)
    directions: np.ndarray  # (K, D), the unit mean of each topic's passages

    def __len__(self) -> int:
        return len(self.bias)

    def scores(self, features: PassageFeatures) -> np.ndarray:
        """(P, K), also below 1."""
        return self._scores(features, slice(None))

    def strengths(self, features: PassageFeatures) -> sparse.csr_matrix:
        """(P, K), holding only the passages that count."""
        firsts = range(0, max(len(features.vectors), 1), _BLOCK)
        blocks = (self._scores(features, slice(first, first + _BLOCK)) for first in firsts)
        return sparse.vstack([*map(strengths_of, blocks)], format="csr")

    def _scores(self, features: PassageFeatures, places: slice) -> np.ndarray:
        scores = features.vectors[places].astype(np.float32) @ self.weights + self.bias
        return (scores + features.terms[places] @ self.term_weights) * features.has_content[places, None]

    def take(self, topics: np.ndarray) -> Self:
        return type(self)(
            self.weights[:, topics], self.term_weights[:, topics], self.bias[topics], self.directions[topics]
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: np.ascontiguousarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(*(arrays[field.name] for field in fields(cls)))


def fit_detectors(vectors: np.ndarray, terms: sparse.csr_matrix, members: np.ndarray) -> Detectors:
    """Ridge regression on `members`, (P, K) of 0 and 1, each topic scaled to count where its members are.

    Tight topics so get a strict threshold and loose ones a lenient one, which no one cosine could do.
    """
    members = members.astype(np.float32)
    uses = np.bincount(terms.indices, minlength=terms.shape[1])
    columns = np.argsort(-uses, kind="stable")[: min(_MOST_TERMS, np.count_nonzero(uses > 1))]
    design = np.hstack([vectors, _TERM_WEIGHT * terms[:, columns].toarray()], dtype=np.float32)
    means = design.mean(axis=0)
    sizes = members.mean(axis=0)
    design -= means
    gram = design.T @ design + np.float32(_PENALTY * len(design)) * np.eye(len(means), dtype=np.float32)
    weights = linalg.solve(gram, design.T @ (members - sizes), assume_a="pos")
    thresholds = _thresholds(design @ weights + sizes, members)

    bias = (sizes - means @ weights) / thresholds
    weights = weights / thresholds
    term_weights = np.zeros((terms.shape[1], len(bias)), np.float32)
    term_weights[columns] = _TERM_WEIGHT * weights[vectors.shape[1] :]
    return Detectors(weights[: vectors.shape[1]], term_weights, bias, unit(members.T @ vectors))


def _thresholds(scores: np.ndarray, members: np.ndarray) -> np.ndarray:
    """A little below the best, unless a topic would then count too much that is not of it."""
    best = _best_thresholds(scores, members)
    counted = scores >= _LENIENCY * best
    is_tight = (counted * members).sum(axis=0) >= _LEAST_MEMBERS * counted.sum(axis=0)
    return np.where(is_tight, _LENIENCY * best, best)


def _best_thresholds(scores: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The score of each column that best tells members from the rest, by F1. With no member, none counts."""
    order = np.argsort(-scores, axis=0, kind="stable")
    hits = np.cumsum(np.take_along_axis(members, order, 0), axis=0)
    best = (hits / (np.arange(1, len(scores) + 1)[:, None] + members.sum(axis=0))).argmax(axis=0)
    around = np.take_along_axis(order, np.stack([best, (best + 1).clip(max=len(scores) - 1)]), 0)
    return np.take_along_axis(scores, around, 0).mean(axis=0).clip(min=1e-4)


def strengths_of(scores: np.ndarray) -> sparse.csr_matrix:
    """The scores of the passages that count."""
    return sparse.csr_matrix(scores * (scores >= 1))


def raising(rows_of_passages: np.ndarray, counted: np.ndarray, n_rows: int) -> np.ndarray:
    """A mask of the texts that raise a topic: those with one of its `counted` passages."""
    raises = np.zeros(n_rows, bool)
    raises[rows_of_passages[counted]] = True
    return raises


def raised(passages: Passages, strengths: sparse.csr_matrix) -> sparse.csr_matrix:
    """(n, K): `raising` for every topic."""
    rows = passages.rows
    by_topic = strengths.tocsc()
    raises = np.zeros((len(passages.lengths), by_topic.shape[1]), bool)
    for topic, (first, last) in enumerate(pairwise(by_topic.indptr)):
        raises[:, topic] = raising(rows, by_topic.indices[first:last], len(raises))
    return sparse.csr_matrix(raises)

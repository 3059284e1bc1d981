"""Whether topics come back when the documents are resampled."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ntma.analysis.matching import SAME_TOPIC_FROM, agreement, match, similarity

NOISE_QUANTILE = 0.9
NOISE_TOPICS = 40
MOST_NOISE_REFITS = 5


@dataclass(frozen=True)
class Stability:
    runs: int
    came_back: np.ndarray  # for each trained topic, from 0 to 1: how far the refits found it again

    def to_json(self) -> dict[str, Any]:
        return {"runs": self.runs, "came_back": self.came_back}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Stability":
        return cls(saved["runs"], np.array(saved["came_back"]))


# β from word counts, a mask of their rows and a seed.
Refit = Callable[[sparse.csr_matrix, np.ndarray, int], np.ndarray]


def half_of(units: np.ndarray, seed: int) -> np.ndarray:
    """A mask of the rows of a random half of the units.

    Another seed alone would prove nothing, as a fit's start is nearly deterministic, and a bootstrap's
    repeated documents would make topics of their own.
    """
    codes = np.unique(units, return_inverse=True)[1]
    if codes.max() < 3:  # too few units to halve
        codes = np.arange(len(codes))
    return np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % 2 == 0


def _best_partners(alike: np.ndarray) -> np.ndarray:
    """Each row's likeness to the column that it is paired with."""
    found = np.zeros(len(alike))
    for row, column in match(alike, least=0).items():
        found[row] = alike[row, column]
    return found


def agreement_with_refit(raised: np.ndarray, refitted: np.ndarray) -> np.ndarray:
    """From 0 to 1 for each topic: how far a refit counts the same documents, among some it was not fitted on.

    Both are rows by topics. It is a Matthews correlation, so a topic that loses half of its count gets 0.7.
    """
    return _best_partners(agreement(raised, refitted))


def likeness_by_words(
    counts: sparse.csr_matrix, beta: np.ndarray, units: np.ndarray, fit: Refit, seed: int
) -> np.ndarray:
    """How alike each row of `beta` and its partner in a refit on half of the units are."""
    overall = np.asarray(counts.sum(axis=0)).ravel() / counts.sum()
    return _best_partners(similarity(beta, fit(counts, half_of(units, seed), seed), overall))


def likeness_by_chance(counts: sparse.csr_matrix, units: np.ndarray, fit: Refit) -> float:
    """What a topic must exceed. The half shares its documents' accidents with the whole, and how much
    likeness that alone brings is measured on the corpus with its words shuffled."""
    noise = _shuffled(counts)
    beta = fit(noise, np.ones(len(units), bool), 0)
    seeds = range(1, 1 + min(math.ceil(NOISE_TOPICS / len(beta)), MOST_NOISE_REFITS))
    found = [likeness_by_words(noise, beta, units, fit, seed) for seed in seeds]
    return max(SAME_TOPIC_FROM, float(np.quantile(found, NOISE_QUANTILE)))


def _shuffled(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """The same words dealt out at random, each document keeping its length."""
    cells = counts.tocoo()
    rows, terms = (np.repeat(axis, cells.data.astype(int)) for axis in (cells.row, cells.col))
    dealt = rows, np.random.default_rng(0).permutation(terms)
    return sparse.csr_matrix((np.ones(len(rows), np.float32), dealt), counts.shape)

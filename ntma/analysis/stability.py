"""Whether topics come back when the documents are resampled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from ntma.analysis.matching import SAME_TOPIC_FROM, match, similarity

NOISE_QUANTILE = 0.9
NOISE_TOPICS, MOST_NOISE_REFITS = 40, 5


@dataclass(frozen=True)
class Stability:
    runs: int
    came_back: np.ndarray  # for each trained topic, the fraction of the refits that found it

    def to_json(self) -> dict[str, Any]:
        return {"runs": self.runs, "came_back": self.came_back}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Stability":
        return cls(saved["runs"], np.array(saved["came_back"]))


def refits(
    counts: sparse.csr_matrix, beta: np.ndarray, targets: np.ndarray | None, units: np.ndarray, runs: int
) -> Iterator[np.ndarray]:
    """For each refit in turn, which rows of `beta` found a partner in it that is closer than chance gives.

    A refit sees a random half of the units. Another seed alone would prove nothing, as the fit's start is
    nearly deterministic, and a bootstrap's repeated documents would make topics of their own.

    The half shares its documents' accidents with the whole. How much likeness that alone brings is measured
    by doing the same to the corpus with its words shuffled.
    """
    from ntma.model.start.words import fit_topics
    from ntma.network.hardware import side_by_side

    overall = np.asarray(counts.sum(axis=0)).ravel() / counts.sum()
    codes = np.unique(units, return_inverse=True)[1]
    if codes.max() < 3:  # too few units to halve
        codes = np.arange(len(codes))

    def likeness(words: sparse.csr_matrix, topics: np.ndarray, seed: int) -> np.ndarray:
        half = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % 2 == 0
        labels = None if targets is None else targets[half]
        alike = similarity(topics, fit_topics(words[half], len(topics), targets=labels, seed=seed), overall)
        return np.array([alike[pair] for pair in match(alike, least=0).items()])

    def by_chance() -> float:
        noise = _shuffled(counts)
        topics = fit_topics(noise, len(beta), targets=targets)
        seeds = range(1, 1 + min(math.ceil(NOISE_TOPICS / len(beta)), MOST_NOISE_REFITS))
        return float(np.quantile([likeness(noise, topics, seed) for seed in seeds], NOISE_QUANTILE))

    with side_by_side() as pool:
        chance = pool.submit(by_chance)
        for found in pool.map(partial(likeness, counts, beta), range(1, runs + 1)):
            yield found > max(SAME_TOPIC_FROM, chance.result())


def _shuffled(counts: sparse.csr_matrix) -> sparse.csr_matrix:
    """The same words dealt out at random, each document keeping its length."""
    cells = counts.tocoo()
    rows, terms = (np.repeat(axis, cells.data.astype(int)) for axis in (cells.row, cells.col))
    dealt = rows, np.random.default_rng(0).permutation(terms)
    return sparse.csr_matrix((np.ones(len(rows), np.float32), dealt), counts.shape)

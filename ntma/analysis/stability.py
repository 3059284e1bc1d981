"""Whether topics come back when the documents are resampled."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy import sparse

from ntma.analysis.matching import match, similarity


def refits(
    counts: sparse.csr_matrix, beta: np.ndarray, targets: np.ndarray | None, units: np.ndarray
) -> Iterator[np.ndarray]:
    """For each refit in turn, which rows of `beta` found a partner in it.

    A refit sees a random half of the units. Another seed alone would prove nothing, as the fit's start is
    nearly deterministic, and a bootstrap's repeated documents would make topics of their own.
    """
    from ntma.model.refit import fit_topics

    overall = np.asarray(counts.sum(axis=0)).ravel() / counts.sum()
    codes = np.unique(units, return_inverse=True)[1]
    if codes.max() < 3:  # too few units to halve
        codes = np.arange(len(codes))
    for seed in count(1):
        half = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % 2 == 0
        other = fit_topics(
            counts[half], len(beta), targets=None if targets is None else targets[half], seed=seed
        )
        yield np.isin(np.arange(len(beta)), list(match(similarity(beta, other, overall))))

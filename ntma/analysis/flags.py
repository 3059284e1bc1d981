"""Signs that a topic should not be reported as it stands."""

import numpy as np
from scipy import sparse

from ntma.analysis.quality import cooccurrence

DUPLICATE_SIMILARITY = 0.7
TINY_SHARE = 0.2  # of an even share, 1/K
STABLE_FROM = 0.5

FLAG_MEANINGS = {
    "duplicate": "Its words are nearly those of a larger topic. Consider merging the two.",
    "tiny": "It holds under a fifth of an even share of the text.",
    "boilerplate": "Its words are a repeated formula, or filler spread thinly over many documents.",
    "unstable": "It came back in fewer than half of the refits.",
}


def duplicate_of(similarities: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The position of the larger topic that each topic repeats, or -1."""
    rank = sizes.argsort(kind="stable").argsort()
    to_larger = np.where(rank[None, :] > rank[:, None], similarities, 0)
    return np.where(to_larger.max(axis=1) >= DUPLICATE_SIMILARITY, to_larger.argmax(axis=1), -1)


def is_formula(top: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
    """Topics whose five top terms nearly always come together and once each, as in a signature."""
    top = top[:, :5]
    together = cooccurrence(top, counts)
    alone = np.einsum("kii->ki", together)
    overlap = together / (alone[:, :, None] + alone[:, None, :] - together).clip(1)
    repeats = np.asarray(counts.sum(axis=0)).ravel()[top] / alone.clip(1)
    return (overlap.mean(axis=(1, 2)) >= 0.85) & (repeats.mean(axis=1) <= 1.25)


def is_filler(shares: np.ndarray) -> np.ndarray:
    """Topics that are larger than most, yet only ever a small part of a document."""
    sizes = shares.mean(axis=0)
    concentration = np.square(shares).mean(axis=0) / sizes.clip(1e-12)
    return (sizes > np.median(sizes)) & (concentration < 0.5 * np.median(concentration))

"""Signs that a topic should not be reported as it stands."""

import numpy as np
from scipy import sparse

from ntma.analysis.quality import top_terms

DUPLICATE_SIMILARITY = 0.7
TINY_SHARE = 0.2  # of an even share, 1/K
STABLE_FROM = 0.5

FLAG_MEANINGS = {
    "duplicate": "It repeats a larger topic's meaning or documents. Consider merging the two.",
    "tiny": "It holds under a fifth of an even share of the text.",
    "boilerplate": "Its words are a repeated formula, or filler spread thinly over many documents.",
    "no subject": "It is context, such as a brand, or a general remark, so it stays out of headlines.",
    "unstable": "Refits on half of the documents count mostly other documents for it.",
}


def duplicate_of(similarities: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The position of the larger topic that each topic repeats, or -1."""
    rank = sizes.argsort(kind="stable").argsort()
    to_larger = np.where(rank[None, :] > rank[:, None], similarities, 0)
    return np.where(to_larger.max(axis=1) >= DUPLICATE_SIMILARITY, to_larger.argmax(axis=1), -1)


def is_formula(top: np.ndarray, counts: sparse.csr_matrix, shares: np.ndarray) -> np.ndarray:
    """Topics whose top terms come as a set, once each, as in a signature. A subject repeats its words."""
    typical = top_terms(shares.T, max(20, len(shares) // len(top) // 2))
    found = np.zeros(len(top), bool)
    for topic, (terms, rows) in enumerate(zip(top, typical, strict=True)):
        uses = counts[rows][:, terms].toarray()
        whole = uses[(uses > 0).mean(axis=1) >= 0.8]
        found[topic] = len(whole) >= 0.4 * len(rows) and (whole[whole > 0] == 1).mean() >= 0.65
    return found


def is_filler(shares: np.ndarray) -> np.ndarray:
    """Topics that are larger than most, yet only ever a small part of a document."""
    sizes = shares.mean(axis=0)
    concentration = np.square(shares).mean(axis=0) / sizes.clip(1e-12)
    return (sizes > np.median(sizes)) & (concentration < 0.5 * np.median(concentration))

"""Measures of a set of topics, from word counts (n, V) and topic-word probabilities `beta` (K, V)."""

import numpy as np
from scipy import sparse

PERPLEXITY_DOCUMENTS = 3000


def top_terms(beta: np.ndarray, n: int = 10) -> np.ndarray:
    """The ids of each row's n largest entries, largest first."""
    n = min(n, beta.shape[1])
    best = np.sort(np.argpartition(-beta, n - 1, axis=1)[:, :n], axis=1)
    order = np.argsort(-np.take_along_axis(beta, best, axis=1), axis=1, kind="stable")
    return np.take_along_axis(best, order, axis=1)


def _cooccurrence(top: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
    """(K, n, n): documents holding both of two top terms; the diagonal is each term's own count."""
    terms, position = np.unique(top, return_inverse=True)
    present = (counts[:, terms] > 0).astype(np.float64).tocsc()
    blocks = (present[:, columns] for columns in position.reshape(top.shape))
    return np.stack([(block.T @ block).toarray() for block in blocks])


def coherence(top: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
    """Each topic's mean NPMI over pairs of its top terms; a pair never seen together scores -1."""
    if top.shape[1] < 2:
        return np.full(len(top), np.nan)
    joint = _cooccurrence(top, counts) / counts.shape[0]
    first, second = np.triu_indices(top.shape[1], 1)
    both = joint[:, first, second]
    apart = joint[:, first, first] * joint[:, second, second]
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(both / apart) / -np.log(both)
    return np.select([both == 0, both == 1], [-1.0, 1.0], npmi).mean(axis=1)


def diversity(top: np.ndarray) -> float:
    """The share of distinct terms among all topics' top terms."""
    return len(np.unique(top)) / top.size


def completion_perplexity(
    counts: sparse.csr_matrix, beta: np.ndarray, *, pseudo_count: float = 0.1, seed: int = 0
) -> float:
    """Infer shares from a random half of each document's tokens, and score the other half."""
    from ntma.topics.documents import infer_shares

    counts = sparse.csr_matrix(counts[:PERPLEXITY_DOCUMENTS], dtype=np.float32)
    seen = counts.copy()
    seen.data = np.random.default_rng(seed).binomial(counts.data.astype(np.int64), 0.5).astype(np.float32)
    hidden = (counts - seen).tocoo()
    seen.eliminate_zeros()
    if not hidden.nnz:
        return float("nan")
    shares = infer_shares(seen, beta, steps=20, pseudo_count=pseudo_count)
    likelihood = np.einsum("ik,ik->i", shares[hidden.row], beta.T[hidden.col], dtype=np.float64)
    return float(np.exp(-np.average(np.log(likelihood.clip(1e-12)), weights=hidden.data)))

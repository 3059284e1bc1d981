"""Topics of whole documents, from the words that occur together: NMF, then EM. This module loads torch.

Topics are columns here: `words` is (V, K), the transpose of β.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from ntma.network.hardware import CPU, side_by_side
from ntma.network.sparse import SparseMatrix
from ntma.network.tam import SHARE_PSEUDO_COUNT, topic_counts
from ntma.text.tfidf import sublinear, tfidf

_WORD_PSEUDO_COUNT = 0.003
_MOST_ENTRIES = 3_000_000  # a fair sample this large fixes the topics; training reads the rest
_LABEL_WORD_SHARE = 0.2  # during EM a label counts as this share of its document's words
_SEED_SHARE = 0.15
_NMF_ROUNDS = 25
_EM_ROUNDS = 50
_OWN_VOTE = 0.8  # the weight of the words that placed their own document


def document_topics(
    counts: sparse.csr_matrix,
    n_topics: int,
    *,
    labels: np.ndarray | None = None,
    label_weight: float = 0.5,
    seeds: Sequence[Sequence[int]] = (),
    seed: int = 0,
    device: torch.device = CPU,
) -> np.ndarray:
    """β, (K, V), seeded topics first and then the largest.

    `labels` are non-negative columns that join the words, zero for a row whose label must stay unseen.
    """
    rng = np.random.default_rng(seed)
    n_texts, n_terms = counts.shape
    is_sampled = rng.random(n_texts) * counts.nnz < _MOST_ENTRIES
    rows = np.flatnonzero(is_sampled & (np.diff(counts.indptr) > 0))
    weighted = tfidf(counts[rows])
    tempered = sublinear(counts[rows])
    if labels is not None:
        columns = sparse.csr_matrix(labels[rows], dtype=np.float32)
        as_words = columns.multiply(_LABEL_WORD_SHARE * tempered.sum(1))
        weighted = sparse.hstack([weighted, label_weight * columns], format="csr")
        tempered = sparse.hstack([tempered, as_words], format="csr")
    documents = SparseMatrix(tempered, device)

    loadings = torch.as_tensor(_nmf(weighted, n_topics, seed), dtype=torch.float32, device=device)
    shares, prior = _plant_seeds(documents, _normalise(loadings + 1e-9, 1), seeds)
    shares = _normalise(shares + 0.1 / n_topics, 1)
    words = _normalise(documents.T @ shares + prior, 0)
    words = _expectation_maximisation(documents, words, prior, rng)

    sizes = _normalise(topic_counts(documents, words, documents.values, steps=4), 1).sum(0)
    sizes[: len(seeds)] = torch.inf
    order = sizes.argsort(descending=True, stable=True)
    return _normalise(words[:n_terms, order], 0).T.cpu().numpy()


def fit_topics(
    counts: sparse.csr_matrix, n_topics: int, *, targets: np.ndarray | None = None, seed: int = 0
) -> np.ndarray:
    """`document_topics` outside a fit. `targets` are `Outcome.as_words` columns, zero for unlabelled rows."""
    with side_by_side():
        counts = sparse.csr_matrix(counts, dtype=np.float32)
        return document_topics(counts, n_topics, labels=targets, seed=seed)


def infer_shares(
    counts: sparse.csr_matrix, beta: np.ndarray, *, steps: int = 20, pseudo_count: float = SHARE_PSEUDO_COUNT
) -> np.ndarray:
    """Shares by plain EM, which treats the topics of any system alike."""
    with side_by_side():
        words = torch.tensor(beta.T, dtype=torch.float32).contiguous()
        documents = SparseMatrix(sparse.csr_matrix(counts))
        found = topic_counts(documents, words, documents.values, steps=steps, pseudo_count=pseudo_count)
        return _normalise(found, 1).numpy()


def _normalise(weights: Tensor, dim: int) -> Tensor:
    return weights / weights.sum(dim, keepdim=True)


def _nmf(matrix: sparse.csr_matrix, rank: int, seed: int) -> np.ndarray:
    """How much of each document each factor accounts for."""
    from sklearn.decomposition import NMF

    start = "nndsvd" if rank <= min(matrix.shape) else "random"
    nmf = NMF(rank, init=start, max_iter=_NMF_ROUNDS, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # that it has not converged: EM goes on from here
        return nmf.fit_transform(matrix) * nmf.components_.sum(axis=1)


def _plant_seeds(
    documents: SparseMatrix, shares: Tensor, seeds: Sequence[Sequence[int]]
) -> tuple[Tensor, Tensor]:
    """Give each list of seed terms the nearest topic, its documents, and a lasting prior."""
    n_topics = shares.shape[1]
    marks = shares.new_zeros(documents.shape[1], n_topics)
    for topic, terms in enumerate(seeds):
        marks[list(terms), topic] = 1.0
    mentions = documents @ marks
    _, taken = linear_sum_assignment((mentions[:, : len(seeds)].T @ shares).cpu().numpy(), maximize=True)
    others = [topic for topic in range(n_topics) if topic not in taken]
    shares = shares[:, [*taken, *others]]
    shares[:, : len(seeds)] *= 0.1
    counts = (documents.T @ shares.new_ones(len(shares), 1)) * marks
    seeded_words = _SEED_SHARE * documents.values.sum() / n_topics
    prior = _WORD_PSEUDO_COUNT + seeded_words * counts / counts.sum(0).clamp(min=1e-9)
    return shares + mentions, prior


def _expectation_maximisation(
    documents: SparseMatrix, words: Tensor, prior: Tensor, rng: np.random.Generator
) -> Tensor:
    """Plain EM lets a word vote for its own topic, and overfits. Here half the words place the other half."""
    counts = words * documents.values.sum() / words.shape[1]
    for _ in range(_EM_ROUNDS):
        coins = rng.random(len(documents.values), np.float32)
        seen = torch.as_tensor(coins < 0.5, device=words.device).float()
        shares = _normalise(topic_counts(documents, words, documents.values * seen, steps=3), 1)
        votes = (1 - (1 - _OWN_VOTE) * seen) * 2 / (1 + _OWN_VOTE)
        ratios = votes * documents.values / documents.products(shares, words)
        counts = (counts + words * documents.transposed_times(shares, ratios)) / 2
        words = _normalise(counts + prior, 0)
    return words

"""Topics that are good before the first gradient step: NMF, then EM over documents or word pairs.

Topics are columns here: `words` is (V, K), the transpose of β.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from ntma.model.settings import StartSettings
from ntma.network.hardware import CPU, side_by_side
from ntma.network.sparse import SparseMatrix, truncated_svd
from ntma.network.tam import SHARE_PSEUDO_COUNT, topic_counts
from ntma.text.tfidf import sublinear, tfidf

_WORD_PSEUDO_COUNT = 0.003
_SHORT_TEXT_TERMS = 12  # median distinct terms, below which a document says too little about its own topics
_MOST_ENTRIES = 3_000_000  # a fair sample this large fixes the topics; training reads the rest
_LABEL_WORD_SHARE = 0.2  # during EM a label counts as this share of its document's words
_SEED_SHARE = 0.15
_DOCUMENT_ROUNDS = 50
_OWN_VOTE = 0.8  # the weight of the words that placed their own document
_BACKGROUND = 0.15  # of a short text's words belong to no topic; without it, the commonest join every one


def fits_by_pairs(counts: sparse.csr_matrix, settings: StartSettings) -> bool:
    sizes = np.diff(counts.indptr)
    return settings.word_pairs and bool(np.median(sizes[sizes > 0]) <= _SHORT_TEXT_TERMS)


def warm_topics(
    counts: sparse.csr_matrix,
    n_topics: int,
    settings: StartSettings,
    *,
    labels: np.ndarray | None = None,
    seeds: Sequence[Sequence[int]] = (),
    seed: int = 0,
    device: torch.device = CPU,
) -> Tensor:
    """β, (K, V), seeded topics first and then the largest.

    `labels` are non-negative columns that join the words, zero for a row whose label must stay unseen.
    """
    rng = np.random.default_rng(seed)
    n_terms = counts.shape[1]
    rows = np.flatnonzero(
        (np.diff(counts.indptr) > 0) & (rng.random(counts.shape[0]) * counts.nnz < _MOST_ENTRIES)
    )
    counts = counts[rows]
    weighted, tempered = tfidf(counts), sublinear(counts)
    if labels is not None and settings.start_label_weight:
        columns = sparse.csr_matrix(labels[rows], dtype=np.float32)
        weighted = sparse.hstack([weighted, settings.start_label_weight * columns], format="csr")
        tempered = sparse.hstack(
            [tempered, columns.multiply(_LABEL_WORD_SHARE * tempered.sum(1))], format="csr"
        )
    documents = SparseMatrix(tempered, device)

    shares = _normalise(_nmf(SparseMatrix(weighted, device), n_topics, seed) + 1e-9, 1)
    shares, prior = _plant_seeds(documents, shares, seeds)
    shares = _normalise(shares + 0.1 / n_topics, 1)
    words = _normalise(documents.T @ shares + prior, 0)
    if fits_by_pairs(counts, settings):
        words = _fit_pairs(tempered, words, shares.mean(0), prior)
    else:
        words = _fit_documents(documents, words, prior, rng)

    sizes = _normalise(topic_counts(documents, words, documents.values, steps=4), 1).sum(0)
    sizes[: len(seeds)] = torch.inf
    return _normalise(words[:n_terms, sizes.argsort(descending=True, stable=True)], 0).T


def fit_topics(
    counts: sparse.csr_matrix, n_topics: int, *, targets: np.ndarray | None = None, seed: int = 0
) -> np.ndarray:
    """β as the warm start gives it. `targets` are `Outcome.as_words` columns, zero for unlabelled rows."""
    with side_by_side():
        return warm_topics(
            sparse.csr_matrix(counts, dtype=np.float32), n_topics, StartSettings(), labels=targets, seed=seed
        ).numpy()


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


def _nmf(matrix: SparseMatrix, rank: int, seed: int) -> Tensor:
    """Document loadings, by coordinate descent from the non-negative halves of the singular vectors."""
    left, sizes, right = truncated_svd(matrix, rank, seed)
    strengths = [(sign * left).relu().norm(dim=0) * (sign * right).relu().norm(dim=0) for sign in (1, -1)]
    signs = torch.where(strengths[0] > strengths[1], 1, -1)
    loadings, parts = (((side * signs).relu() * sizes.sqrt()).T.contiguous() for side in (left, right))
    for _ in range(25):
        for factor, other, data in ((loadings, parts, matrix), (parts, loadings, matrix.T)):
            gram = other @ other.T
            scale = gram.diagonal().clamp(min=1e-9)[:, None]
            for row, goal, overlap in zip(factor, (data @ other.T).T / scale, gram / scale, strict=True):
                row.add_(goal - overlap @ factor).relu_()
    return loadings.T * parts.sum(1)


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
    shares = shares[:, [*taken, *(topic for topic in range(n_topics) if topic not in taken)]]
    shares[:, : len(seeds)] *= 0.1
    counts = (documents.T @ shares.new_ones(len(shares), 1)) * marks
    typical = documents.values.sum() / n_topics
    return shares + mentions, _WORD_PSEUDO_COUNT + _SEED_SHARE * typical * counts / counts.sum(0).clamp(
        min=1e-9
    )


def _fit_documents(documents: SparseMatrix, words: Tensor, prior: Tensor, rng: np.random.Generator) -> Tensor:
    """Plain EM lets a word vote for its own topic, and overfits. Here half the words place the other half."""
    counts = words * documents.values.sum() / words.shape[1]
    for _ in range(_DOCUMENT_ROUNDS):
        seen = torch.as_tensor(
            rng.random(len(documents.values), np.float32) < 0.5, device=words.device
        ).float()
        shares = _normalise(topic_counts(documents, words, documents.values * seen, steps=3), 1)
        ratios = (
            documents.values
            / documents.products(shares, words)
            * (1 - (1 - _OWN_VOTE) * seen)
            * 2
            / (1 + _OWN_VOTE)
        )
        counts = (counts + words * documents.transposed_times(shares, ratios)) / 2
        words = _normalise(counts + prior, 0)
    return words


def _fit_pairs(counts: sparse.csr_matrix, words: Tensor, sizes: Tensor, prior: Tensor) -> Tensor:
    """The biterm model: the matrix of word pairs is fitted as Σ_k π_k β_k β_kᵀ."""
    lengths = np.asarray(counts.sum(1)).ravel()
    pairs = (counts.T @ sparse.diags(1 / np.maximum(lengths - 1, 1)) @ counts).tocsr()
    # A word pairs with itself only where it stands alone, as in a one-word answer.
    alone = np.asarray(counts[np.diff(counts.indptr) == 1].sum(0)).ravel()
    pairs = (pairs - sparse.diags(pairs.diagonal()) + sparse.diags(alone)).tocsr()
    pairs.data[pairs.data < _rarest_kept(pairs.data)] = 0
    pairs.eliminate_zeros()
    matrix = SparseMatrix(pairs, words.device)
    overall = _normalise(matrix @ words.new_ones(len(words), 1), 0)
    for _ in range(int(np.clip(6e7 / max(pairs.nnz, 1), 20, 100))):
        mixed = torch.lerp(words, overall, _BACKGROUND)
        weights = (
            words * sizes * matrix.times(mixed, matrix.values / matrix.products(mixed * sizes, mixed)) + prior
        )
        words, sizes = _normalise(weights, 0), _normalise(weights.sum(0), 0)
    return words


def _rarest_kept(weights: np.ndarray) -> float:
    return (
        float(np.partition(weights, -_MOST_ENTRIES)[-_MOST_ENTRIES]) if len(weights) > _MOST_ENTRIES else 0.0
    )

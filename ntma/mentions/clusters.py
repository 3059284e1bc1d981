"""Groups of passages that say the same thing, found in the graph of nearest neighbours."""

import warnings

import numpy as np
from scipy import linalg, sparse

from ntma.mentions.features import SHARED_TERMS, unit

_NEIGHBOURS = 25  # where a cluster has a hundred passages
_STEPS = 12
_SHARED_NEIGHBOUR = 0.08
_BLOCK = 1_000
_MOVES, _SPREAD, _THEME_NAMED, _PLAINLY, _LEAST_NEARNESS, _DECOR = 2, 0.65, 0.06, 0.3, 0.09, 0.6


def neighbour_graph(
    vectors: np.ndarray,
    terms: sparse.csr_matrix,
    rows: np.ndarray,
    n_clusters: int,
    labels: np.ndarray | None = None,
) -> sparse.csr_matrix:
    """`rows` gives each passage's text. Passages of one text are never linked, or each text would be a topic."""
    n = len(vectors)
    k = min(max(round(_NEIGHBOURS * np.sqrt(n / n_clusters / 100)), 4), n - 1)
    if labels is not None:
        vectors = np.hstack([vectors, labels], dtype=np.float32)
    by_term, nearest = (SHARED_TERMS * terms.T).tocsr(), np.zeros((n, k), np.int32)
    for block in (slice(first, first + _BLOCK) for first in range(0, n, _BLOCK)):
        distances = -(vectors[block] @ vectors.T) - (terms[block] @ by_term).toarray()
        distances[rows[block, None] == rows] = np.inf
        nearest[block] = np.argpartition(distances, k - 1, axis=1)[:, :k]
    links = sparse.csr_matrix((np.ones(n * k, np.float32), nearest.ravel(), np.arange(n + 1) * k), (n, n))
    # A link counts for more the more neighbours its ends share, which cuts the stray ones between themes.
    links = links + _SHARED_NEIGHBOUR * links.multiply(links @ links.T)
    return sparse.csr_matrix(links + links.T)


def spectral_clusters(graph: sparse.csr_matrix, n_clusters: int, seed: int) -> np.ndarray:
    """k-means on the graph's smoothest directions. Gives each passage's cluster."""
    from sklearn.cluster import KMeans

    scale = sparse.diags(np.asarray(graph.sum(axis=1)).ravel() ** -0.5)
    walk, n = sparse.csr_matrix(scale @ graph @ scale, dtype=np.float32), graph.shape[0]
    # Subspace iteration, since Lanczos misses the repeated eigenvalues of well-parted themes.
    basis = np.random.default_rng(seed).standard_normal((n, min(2 * n_clusters, n)), dtype=np.float32)
    for _ in range(_STEPS):
        for _ in range(3):
            basis = walk @ basis + 0.3 * basis
        basis = linalg.qr(basis, mode="economic", check_finite=False)[0]
    values, turn = np.linalg.eigh(basis.T @ (walk @ basis))
    places = unit(basis @ turn[:, -n_clusters:] * values[-n_clusters:].clip(min=0.05) ** 4)
    with warnings.catch_warnings(action="ignore"):  # of fewer distinct places than clusters
        return KMeans(n_clusters, n_init=3, random_state=seed).fit_predict(places)


def join_alike(sums: np.ndarray, *, most: int, least: int = 1, alike: float = 2.0) -> np.ndarray:
    """Join the two nearest groups while there are over `most`, or their cosine is over `alike`.

    `sums` holds the sum of each group's vectors. Gives each group's new number, from 0.
    """
    sums, groups = np.array(sums, dtype=np.float32), np.arange(len(sums))
    cosines = unit(sums) @ unit(sums).T
    np.fill_diagonal(cosines, -2)
    for n_groups in range(len(sums), least, -1):
        kept, joined = sorted(np.unravel_index(cosines.argmax(), cosines.shape))
        if n_groups <= most and cosines[kept, joined] <= alike:
            break
        sums[kept] += sums[joined]
        groups[groups == joined] = kept
        nearness = np.where(groups == np.arange(len(sums)), unit(sums) @ unit(sums[kept]), -2)
        cosines[kept], cosines[:, kept] = nearness, nearness
        cosines[joined], cosines[:, joined], cosines[kept, kept] = -2, -2, -2
    return np.unique(groups, return_inverse=True)[1]


def one_hot(clusters: np.ndarray, n_clusters: int | None = None) -> np.ndarray:
    """A negative cluster is none."""
    n_clusters = clusters.max(initial=-1) + 1 if n_clusters is None else n_clusters
    return (clusters[:, None] == np.arange(n_clusters)).astype(np.float32)


def gather(
    vectors: np.ndarray, graph: sparse.csr_matrix, closeness: np.ndarray, themes: np.ndarray
) -> np.ndarray:
    """Each passage's named topic, or −1. `closeness`, (P, F), is to each name, and `themes` are one-hot clusters.

    A name is worded unlike the passages that it stands for, so it spreads to their neighbours and moves toward
    them. It takes from a theme that lies near no name only the passages that plainly say it.
    """
    walk = sparse.diags(1 / np.asarray(graph.sum(axis=1)).ravel()) @ graph

    def spread(nearness: np.ndarray) -> np.ndarray:
        smooth = nearness
        for _ in range(8):
            smooth = _SPREAD * (walk @ smooth) + (1 - _SPREAD) * nearness
        return smooth

    of_theme = themes.T @ closeness / themes.sum(axis=0).clip(min=1)[:, None]
    is_open = (themes @ of_theme > _THEME_NAMED) | (closeness > _PLAINLY)
    # Names share words, as "card lost" and "card expired" do, and what tells them apart should decide.
    overlap = np.atleast_2d(unit(closeness.T) @ unit(closeness.T).T)
    distinct = 1.5 * np.linalg.solve(_DECOR * overlap + (1.5 - _DECOR) * np.eye(len(overlap)), closeness.T).T
    best = np.sort(distinct, axis=0)[-max(len(vectors) // len(overlap) // 3, 20) :].mean(axis=0).clip(min=0.05)
    nearness = named = spread(distinct * np.sqrt(best.mean() / best)) * is_open
    for _ in range(_MOVES):
        pull = one_hot(nearness.argmax(axis=1), len(overlap)) * (nearness - 0.05).clip(min=0) ** 2
        nearness = (vectors @ unit(pull.T @ vectors).T + named) / 2 * is_open
    nearness = spread(nearness) * is_open
    return np.where(nearness.max(axis=1) > _LEAST_NEARNESS, nearness.argmax(axis=1), -1)

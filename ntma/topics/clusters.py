"""Groups of passages that say the same thing, found in the graph of nearest neighbours."""

import warnings

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from ntma.topics.features import SHARED_TERMS, unit

TWINS = 0.55  # the cosine from which two clusters are one theme
_KIN = 0.3  # and from which they are related
_LOOSE = 0.7  # of the usual cluster's cohesion
_SPARE = 1.2  # clusters to a theme
_NEIGHBOURS = 25  # where a cluster has a hundred passages
_SHARED_NEIGHBOUR = 0.08
_STARTS = 12  # of k-means. As steady as a vote among ten clusterings
_BLOCK = 1_000
_THEME_NEAR = 0.06
_PLAINLY_NEAR = 0.3
_LEAST_NEARNESS = 0.09


def neighbour_graph(
    vectors: np.ndarray,
    terms: sparse.csr_matrix,
    rows: np.ndarray,
    n_themes: int,
    labels: np.ndarray | None = None,
) -> sparse.csr_matrix:
    """`rows` gives each passage's text. Passages of one text are not linked, or it would be a cluster."""
    n = len(vectors)
    k = min(max(round(_NEIGHBOURS * np.sqrt(n / (_SPARE * n_themes) / 100)), 4), max(n - 1, 1))
    if labels is not None:
        vectors = np.hstack([vectors, labels], dtype=np.float32)
    by_term = (SHARED_TERMS * terms.T).tocsr()
    nearest = np.zeros((n, k), np.int32)
    for block in (slice(first, first + _BLOCK) for first in range(0, n, _BLOCK)):
        distances = -(vectors[block] @ vectors.T) - (terms[block] @ by_term).toarray()
        distances[rows[block, None] == rows] = np.inf
        nearest[block] = np.argpartition(distances, k - 1, axis=1)[:, :k]
    links = sparse.csr_matrix((np.ones(n * k, np.float32), nearest.ravel(), np.arange(n + 1) * k), (n, n))
    # A link counts for more the more neighbours its ends share, which weakens the stray ones between themes.
    links = links + _SHARED_NEIGHBOUR * links.multiply(links @ links.T)
    return sparse.csr_matrix(links + links.T)


def find_themes(
    vectors: np.ndarray, graph: sparse.csr_matrix, *, most: int, least: int, seed: int
) -> np.ndarray:
    """One-hot themes, by spectral clustering with some clusters to spare.

    A broad theme comes out as twins, which are joined. Passages that are like no others gather in a loose
    cluster, which is left out.
    """
    n_clusters = min(round(_SPARE * most), len(vectors))
    places = _spectrum(graph, n_clusters, seed)

    def clustered(n: int) -> np.ndarray:
        members = _k_means(places[:, -n:], seed)
        sums = members.T @ vectors
        cohesion = np.linalg.norm(sums, axis=1) / members.sum(axis=0)
        has_kin = (unit(sums) @ unit(sums).T > _KIN).sum(axis=1) > 1
        is_theme = has_kin | (cohesion >= _LOOSE * np.median(cohesion))
        return members[:, np.lexsort((-cohesion, ~is_theme))[: max(is_theme.sum(), least)]]

    members = clustered(n_clusters)
    n_distinct = join_alike(members.T @ vectors, most=n_clusters).max() + 1
    if n_distinct > most:  # fewer clusters, rather than join strangers
        members = clustered(n_clusters - n_distinct + most)
    return members @ one_hot(join_alike(members.T @ vectors, most=most, least=least))


def _spectrum(graph: sparse.csr_matrix, n_directions: int, seed: int) -> np.ndarray:
    """The graph's top eigenvectors, the smoothest last and longest."""
    scale = sparse.diags(np.asarray(graph.sum(axis=1)).ravel() ** -0.5)
    walk = sparse.csr_matrix(scale @ graph @ scale, dtype=np.float32)
    n = graph.shape[0]
    # Subspace iteration, since ARPACK misses the repeated eigenvalues of themes that are wholly apart.
    basis = np.random.default_rng(seed).standard_normal((n, min(2 * n_directions, n)), dtype=np.float32)
    for _ in range(6):
        for _ in range(6):
            basis = walk @ basis + 0.3 * basis
        basis = linalg.qr(basis, mode="economic", check_finite=False)[0]
    values, turn = np.linalg.eigh(basis.T @ (walk @ basis))
    return basis @ turn[:, -n_directions:] * values[-n_directions:].clip(min=0.05) ** 4


def _k_means(places: np.ndarray, seed: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    with warnings.catch_warnings(action="ignore"):  # of fewer distinct places than clusters
        members = one_hot(
            KMeans(places.shape[1], n_init=_STARTS, random_state=seed).fit_predict(unit(places))
        )
    return members[:, members.any(axis=0)]


def join_alike(sums: np.ndarray, *, most: int, least: int = 1) -> np.ndarray:
    """Join the two nearest groups while there are over `most`, or while they are twins.

    `sums` holds the sum of each group's vectors. Gives each group's new number, from 0.
    """
    sums = np.array(sums, dtype=np.float32)
    groups = np.arange(len(sums))
    cosines = unit(sums) @ unit(sums).T
    np.fill_diagonal(cosines, -2)
    for n_groups in range(len(sums), least, -1):
        kept, joined = sorted(np.unravel_index(cosines.argmax(), cosines.shape))
        if n_groups <= most and cosines[kept, joined] <= TWINS:
            break
        sums[kept] += sums[joined]
        groups[groups == joined] = kept
        nearness = np.where(groups == np.arange(len(sums)), unit(sums) @ unit(sums[kept]), -2)
        cosines[kept] = nearness
        cosines[:, kept] = nearness
        cosines[joined] = -2
        cosines[:, joined] = -2
        cosines[kept, kept] = -2
    return np.unique(groups, return_inverse=True)[1]


def join_translations(vectors: np.ndarray, themes: np.ndarray, languages: np.ndarray) -> np.ndarray:
    """An encoder keeps languages a little apart, so a theme may come out once for each.

    Themes of different languages are joined where each is the other's nearest, once the languages' own
    directions are taken out. `languages` has each passage's.
    """
    spoken = one_hot(np.unique(languages, return_inverse=True)[1])
    main = (themes.T @ spoken).argmax(axis=1)
    means = spoken.T @ vectors / spoken.sum(axis=0)[:, None]
    directions = unit(themes.T @ (vectors - spoken @ means / 2))  # a small language may be all one theme
    cosines = np.where(main[:, None] != main, directions @ directions.T, -1)
    nearest = cosines >= np.array([cosines[:, main == language].max(axis=1) for language in main]).T
    return themes @ one_hot(connected_components(nearest & nearest.T & (cosines > _KIN))[1])


def one_hot(clusters: np.ndarray, n_clusters: int | None = None) -> np.ndarray:
    n_clusters = clusters.max(initial=-1) + 1 if n_clusters is None else n_clusters
    return (clusters[:, None] == np.arange(n_clusters)).astype(np.float32)


def gather(vectors: np.ndarray, closeness: np.ndarray, themes: np.ndarray) -> np.ndarray:
    """One-hot named topics. `closeness`, (P, F), is to each name.

    A name is worded unlike the passages that it stands for, so it moves toward those nearest to it. From a
    theme that lies far from it, it takes only the passages that plainly say it.
    """
    n_names = closeness.shape[1]
    of_theme = themes.T @ closeness / themes.sum(axis=0).clip(min=1)[:, None]
    within_reach = (themes @ of_theme > _THEME_NEAR) & (closeness > _THEME_NEAR / 2)
    within_reach |= closeness > _PLAINLY_NEAR

    # Names overlap, as "card lost" and "card expired" do, and what tells them apart should decide.
    overlap = 0.4 * unit(closeness.T) @ unit(closeness.T).T + 0.6 * np.eye(n_names)
    distinct = np.linalg.solve(overlap, closeness.T).T
    # Some names lie nearer than others to their own passages, and would take their neighbours'.
    n_best = max(len(vectors) // n_names // 3, 20)
    best = np.sort(distinct, axis=0)[-n_best:].mean(axis=0).clip(min=0.05)
    as_named = distinct * np.sqrt(best.mean() / best) * within_reach

    nearness = as_named
    for _ in range(2):
        pull = one_hot(nearness.argmax(axis=1), n_names) * (nearness - 0.05).clip(min=0) ** 2
        nearness = (vectors @ unit(pull.T @ vectors).T + as_named) / 2 * within_reach
    return one_hot(nearness.argmax(axis=1), n_names) * (nearness > _LEAST_NEARNESS)

"""Subjects that one set of passages raises and another hardly does."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import bdtrc, rel_entr

from ntma.topics.features import unit

Vectors: TypeAlias = np.ndarray | sparse.csr_matrix  # a row for each passage, of length one or zero

_MOST_SEEDS = 2_000
_NEIGHBOURS = 8
# Cosines to a theme's centre. It must stand out among close passages, and may then reach further.
_CORES = np.arange(0.45, 0.96, 0.025)
_REACHES = np.arange(0.35, 0.96, 0.025)
_CHANCE = 1e-4  # the p-value of a seed, at most
_FALSE_THEMES = 0.1  # the sum of that over all seeds, at most
_ALIKE = 0.15  # the median cosine of two passages of a core, at least
_MOST_COMPARED = 300
_OVERLAP = 0.3  # a core with more of its passages in earlier themes is one of those


class Theme(NamedTuple):
    centre: np.ndarray
    reach: float

    def nearness(self, vectors: Vectors) -> np.ndarray:
        """0 for a passage that is out of reach."""
        cosines = vectors @ self.centre
        return cosines * (cosines >= self.reach)


def new_themes(vectors: Vectors, rows: np.ndarray, is_new: np.ndarray, *, widen: bool) -> Iterator[Theme]:
    """Tight groups of passages in which far more texts are new than chance allows, the surest first.

    Clustering would find groups in any passages. Here the groups are drawn without regard to `is_new`, so
    where both sets have one source, the number of new texts in a group is binomial. Only then
    can the test say how far to `widen` a group.
    """
    if is_new.all() or not is_new.any():
        return
    order = np.lexsort((rows, is_new))
    vectors = vectors[order]
    rows = rows[order]
    is_new = is_new[order]
    firsts = np.flatnonzero(np.diff(2 * rows + is_new, prepend=-1))

    def surprise(centres: np.ndarray, reaches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The smallest log p-value of each centre, and the reach that gives it."""
        by_text = np.maximum.reduceat(vectors @ centres.T, firsts)
        new = is_new[firsts]
        old_texts, new_texts = (
            np.array([(side >= reach).sum(axis=0) for reach in reaches.astype(np.float32)])
            for side in (by_text[~new], by_text[new])
        )
        logs = _log_tail(new_texts, old_texts, float(new.mean()))
        return logs.min(axis=0), reaches[logs.argmin(axis=0)]

    seeds = np.random.default_rng(0).permutation(np.flatnonzero(is_new))[:_MOST_SEEDS]
    centres = _neighbourhoods(vectors, rows, seeds)
    logs, cores = surprise(centres, _CORES)
    unlikely = np.count_nonzero(logs < np.log(min(_CHANCE, _FALSE_THEMES / len(seeds))))
    taken = np.zeros(len(rows), bool)
    for seed in np.argsort(logs, kind="stable")[:unlikely]:
        core = is_new & (vectors @ centres[seed] >= cores[seed] - 1e-6)
        if taken[core].mean() <= _OVERLAP and _is_one(vectors[core]):
            centre = mean_direction(vectors, core)
            theme = Theme(centre, float(surprise(centre[None], _REACHES if widen else _CORES)[1][0]))
            taken |= core | (theme.nearness(vectors) > 0)
            yield theme


def mean_direction(vectors: Vectors, chosen: np.ndarray) -> np.ndarray:
    return unit(vectors.T @ chosen.astype(np.float32))


def _is_one(core: Vectors) -> bool:
    """A few unrelated remarks, each repeated, are all near their own centre too."""
    core = _dense(core[:: core.shape[0] // _MOST_COMPARED + 1])
    return len(core) > 1 and bool(np.median((core @ core.T)[np.triu_indices(len(core), 1)]) >= _ALIKE)


def _log_tail(n_new: np.ndarray, n_old: np.ndarray, rate: float) -> np.ndarray:
    """Of the binomial. Where that underflows, Chernoff's bound still tells the reaches apart."""
    n = n_new + n_old
    tail = bdtrc(n_new - 1, n, rate)
    bound = -rel_entr(n_new, n * rate) - rel_entr(n_old, n * (1 - rate))
    return np.log(tail, out=bound, where=tail > 1e-300)


def _neighbourhoods(vectors: Vectors, rows: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The centre of each seed and its nearest passages in other texts."""
    cosines = (vectors @ _dense(vectors[seeds]).T).T
    cosines[rows[seeds, None] == rows] = -1
    k = min(_NEIGHBOURS, len(rows) - 1)
    nearest = np.argpartition(-cosines, k, axis=1)[:, :k]
    return unit(_dense(sum((vectors[column] for column in nearest.T), vectors[seeds])))


def _dense(vectors: Vectors) -> np.ndarray:
    return vectors if isinstance(vectors, np.ndarray) else vectors.toarray()

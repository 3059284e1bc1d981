"""Splits that are stratified, blind to the order of the rows, and keep related rows on one side."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # spreads the copies of a text evenly
_NUMBER_STRATA = 10
_GIANT = 0.3  # of the rows; links by text that join more than this would leave nothing to split


def fair_order(digests: np.ndarray, *tie_breaks: np.ndarray) -> np.ndarray:
    """An order that depends on content alone, and in which the first rows are a fair sample of them all."""
    order = np.lexsort((*tie_breaks, digests))
    repeats = np.arange(len(order)) - np.searchsorted(digests[order], digests[order])
    return order[np.argsort(digests[order] + repeats.astype(np.uint64) * _GOLDEN_STEP, kind="stable")]


def linked_rows(digests: np.ndarray, groups: Iterable[Any] | None = None) -> np.ndarray:
    """A number shared by rows of one group or with the same words, and made from `Tokens.digests` alone."""
    if groups is None:
        return digests
    units = pd.factorize(pd.Series(list(groups), dtype=object))[0]
    units = np.where(units < 0, units.max(initial=0) + 1 + np.arange(len(units)), units)
    same_text = pd.factorize(digests)[0]
    size = units.max(initial=0) + 1
    ends = (units, size + same_text)
    graph = sparse.coo_matrix((np.ones(len(units), dtype=bool), ends), shape=(size + len(units),) * 2)
    parts = connected_components(graph, directed=False)[1][units]
    if np.bincount(parts, minlength=1).max() > max(
        _GIANT * len(units), 2 * np.bincount(units, minlength=1).max()
    ):
        parts = units  # a stock answer such as "good" chains most respondents together
    sums = np.zeros(parts.max(initial=0) + 1, dtype=np.uint64)
    np.add.at(sums, parts, digests)
    return sums[parts]


def hold_out(
    linked: np.ndarray, labels: Sequence[Any] | None, *, fraction: float = 0.2, seed: int = 0
) -> np.ndarray:
    """A mask of about `fraction` of the rows, in whole `linked` groups. Each class keeps a row outside."""
    members, sizes, strata = _line_up(linked, labels, seed)
    leads = np.diff(strata, prepend=-1) > 0
    chosen = np.zeros(len(sizes), dtype=bool)
    owed = 0.0
    for group, (size, lead) in enumerate(zip(sizes.tolist(), leads.tolist(), strict=True)):
        owed += fraction * size
        if owed >= size / 2 and not lead:
            chosen[group] = True
            owed = owed - size
    return chosen[members]


def folds(linked: np.ndarray, labels: Sequence[Any] | None, *, n_folds: int = 5, seed: int = 0) -> np.ndarray:
    """Each row's fold. Groups go in turn to the fold with the fewest rows."""
    members, sizes, _ = _line_up(linked, labels, seed)
    filled = [0] * n_folds
    dealt = []
    for size in sizes.tolist():
        dealt.append(filled.index(min(filled)))
        filled[dealt[-1]] += size
    return np.array(dealt, dtype=np.int64)[members]


def _line_up(linked: np.ndarray, labels: Sequence[Any] | None, seed: int) -> tuple[np.ndarray, ...]:
    """Shuffle the groups within strata. Gives each row's place in line, and the groups' sizes and strata."""
    keys, members, sizes = np.unique(linked, return_inverse=True, return_counts=True)
    strata = np.zeros(len(keys), dtype=np.int64)
    if labels is not None and len(keys):
        of_rows = strata_of(labels)
        strata += of_rows.max()
        np.minimum.at(strata, members, of_rows)
    order = np.lexsort((np.random.default_rng(seed).permutation(len(keys)), strata))
    return order.argsort()[members], sizes[order], strata[order]


def strata_of(labels: Sequence[Any]) -> np.ndarray:
    """Classes and tags are numbered from the rarest, so that a row or a group counts as its rarest one."""
    cells = pd.Series(labels, dtype=object).explode()
    if pd.api.types.infer_dtype(cells) == "floating" and cells.nunique() > _NUMBER_STRATA:
        cells = cells.astype(float).rank(pct=True).mul(_NUMBER_STRATA).round()
    codes = pd.factorize(cells.astype("str").fillna(""), sort=True)[0]
    rarity = np.bincount(codes).argsort(kind="stable").argsort()
    return pd.Series(rarity[codes], cells.index).groupby(level=0).min().to_numpy()

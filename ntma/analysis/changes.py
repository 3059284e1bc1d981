"""Changes over time that a straight line hides: the latest period, a spike, and a rise that was undone.

Each is two comparisons that must both hold, so its p-value is the larger of theirs, times the number of
places where it was looked for. Periods with a small base take no part.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntma.analysis.effects import SMALL_BASE, as_tests, group_contrasts, mean_shares
from ntma.analysis.regression import Sample

STRETCHES = 5  # a turn is looked for between this many runs of periods
ENOUGH = 200  # rows for a stretch at one end: a rate is then within 7 points
COLUMNS = ["topic", "shape", "start", "first", "last", "end", "before", "during", "after", "estimate", "p"]


@dataclass(frozen=True)
class _Candidate:
    """Runs of periods before, during and after a change, and the contrasts that must agree in sign."""

    shape: str
    before: np.ndarray
    during: np.ndarray
    after: np.ndarray
    contrasts: tuple[np.ndarray, np.ndarray]


def period_changes(
    amounts: np.ndarray, periods: np.ndarray, days: np.ndarray, controls: np.ndarray, sample: Sample
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each period's means, and for each topic its best candidate for each shape.

    `periods` are codes in order of time, all in use. In the second table the change lasts from period
    `first` to `last`, and is measured against levels from `start` and up to `end`.
    """
    mass = np.bincount(periods, sample.weights)
    solid = np.flatnonzero(np.bincount(periods) >= SMALL_BASE)
    candidates = list(_candidates(solid, mass, np.bincount(periods, sample.weights * days) / mass))
    contrasts = np.vstack([np.eye(len(mass)), *(row for each in candidates for row in each.contrasts)])
    estimates = group_contrasts(amounts, periods, contrasts, controls, sample)
    levels = estimates[: len(mass)]
    n_topics = amounts.shape[1]
    means = mean_shares(levels, amounts, periods, sample)
    if not candidates:
        return means, pd.DataFrame(np.empty((0, len(COLUMNS)), int), columns=COLUMNS)

    tests = as_tests(estimates[len(mass) :])
    size, p = (tests[name].to_numpy().reshape(len(candidates), 2, n_topics) for name in ("estimate", "p"))
    shapes = np.array([candidate.shape for candidate in candidates])
    before, during, after = (
        np.stack([_mean_of(getattr(candidate, run), mass) for candidate in candidates]) @ levels.value
        for run in ("before", "during", "after")
    )
    holds = size[:, 0] * size[:, 1] > 0
    # The top of a slow rise and fall is above its neighbours too, but they share most of its height.
    sudden = size.min(axis=1) > (during - np.median(levels.value[solid], axis=0)).clip(0) / 2
    holds &= sudden | (shapes != "spike")[:, None]
    looks = (shapes == shapes[:, None]).sum(axis=1, keepdims=True)
    p = np.where(holds, p.max(axis=1) * looks, np.inf)
    spans = np.array([(c.before[0], c.during[0], c.during[-1], c.after[-1]) for c in candidates])

    tables = []
    topics = np.arange(n_topics)
    for shape in dict.fromkeys(shapes):
        among = np.flatnonzero(shapes == shape)
        best = among[np.nan_to_num(p[among], nan=np.inf).argmin(axis=0)], topics
        figures = before[best], during[best], after[best], size[:, 0][best], p[best].clip(max=1)
        tables.append(
            pd.DataFrame(dict(zip(COLUMNS, (topics, shape, *spans[best[0]].T, *figures), strict=True)))
        )
    return means, pd.concat(tables, ignore_index=True)


def end_stretches(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last run of periods that have enough rows to read, given the rows in each period."""
    periods = np.arange(len(sizes))
    share = sizes.sum() / STRETCHES
    wanted = np.clip(ENOUGH, share / 2, share).clip(SMALL_BASE)
    n_first = np.searchsorted(sizes.cumsum(), wanted) + 1
    n_last = np.searchsorted(sizes[::-1].cumsum(), wanted) + 1
    if len(sizes) > 1 and n_first + n_last > len(sizes):  # then the most even cut in two
        n_first = np.abs(sizes.cumsum()[:-1] - sizes.sum() / 2).argmin() + 1
        n_last = len(sizes) - n_first
    return periods[:n_first], periods[-n_last:]


def _candidates(solid: np.ndarray, mass: np.ndarray, times: np.ndarray) -> Iterator[_Candidate]:
    def bump(shape: str, before: np.ndarray, during: np.ndarray, after: np.ndarray) -> _Candidate:
        top = _mean_of(during, mass)
        return _Candidate(
            shape, before, during, after, (top - _mean_of(before, mass), top - _mean_of(after, mass))
        )

    if len(solid) < 3:
        return
    if solid[-1] >= len(mass) - 2:  # the very last period has often only just begun
        previous = solid[-2:-1]
        last = solid[-1:]
        level = _mean_of(last, mass)
        contrasts = level - _mean_of(previous, mass), level - _line_through(solid[:-1], last[0], mass, times)
        yield _Candidate("latest", previous, last, last, contrasts)
    if len(solid) >= STRETCHES:
        for at in range(1, len(solid) - 1):
            yield bump("spike", *solid[at - 1 : at + 2, None])
    first, *middle, final = np.array_split(solid, min(STRETCHES, len(solid)))
    for stretch in middle:
        yield bump("turn", first, stretch, final)


def _mean_of(periods: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """The weights on all periods' means that give the mean of these."""
    return np.bincount(periods, mass[periods] / mass[periods].sum(), len(mass))


def _line_through(periods: np.ndarray, target: int, mass: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The weights on all periods' means that carry the straight line through these on to the target."""
    weights = _mean_of(periods, mass)
    centred = times - weights @ times
    return weights * (1 + centred * centred[target] / (weights @ centred**2))

"""The study's map: built once, after the study is already usable, and kept in its folder."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntma.analysis import projection
from ntma.errors import InputError
from ntma.model.progress import Callback
from ntma.study.coding import Coding

MAP_LIMIT = 20_000
STRAYS = 0.01  # of the points on each side
STRAYS_MARGIN = 0.08  # of the width of the rest


@dataclass(frozen=True)
class DocumentMap:
    points: pd.DataFrame
    names: pd.DataFrame
    n_total: int

    @classmethod
    def named(cls, points: pd.DataFrame, coding: Coding) -> "DocumentMap":
        """With each topic's name where its documents lie thickest."""
        largest = coding.main["topic"].iloc[points.index].to_numpy(int, na_value=-1)
        shown = np.unique(largest[largest >= 0])
        coordinates = points.to_numpy()
        places = [projection.densest_point(coordinates[largest == topic]) for topic in shown]
        x, y = np.reshape(places, (-1, 2)).T
        return cls(
            points,
            coding.topics.table.loc[shown, ["name"]].assign(x=x, y=y),
            len(_with_topics(coding.trained_shares)),
        )

    @property
    def sampled(self) -> bool:
        return len(self.points) < self.n_total

    @property
    def note(self) -> str:
        if self.sampled:
            return f"A random sample of {len(self.points):,} of the {self.n_total:,} documents with topics."
        return f"All {self.n_total:,} documents with topics."


def lay_out(shares: np.ndarray, ready: pd.DataFrame | None, progress: Callback | None = None) -> pd.DataFrame:
    rows = _sample(shares)
    if ready is not None:
        return ready[["x", "y"]].reindex(rows).dropna()
    if len(rows) < projection.FEWEST_POINTS:
        raise InputError(f"A map needs at least {projection.FEWEST_POINTS} documents with topics.")
    return pd.DataFrame(projection.project(shares[rows], progress=progress), rows, ["x", "y"]).apply(
        _drawn_in
    )


def _drawn_in(values: pd.Series) -> np.ndarray:
    """UMAP flings tiny islands far out, by distances that mean nothing, which shrinks the rest to a blot."""
    ordered = np.sort(values)
    strays = int(STRAYS * len(values))
    low = ordered[strays]
    high = ordered[-1 - strays]
    margin = STRAYS_MARGIN * (high - low) or np.inf
    knots = np.unique(np.clip([-np.inf, low - margin, high + margin, np.inf], ordered[0], ordered[-1]))
    return np.interp(values, knots, knots.clip(low - 2 * margin, high + 2 * margin)).astype(values.dtype)


def place(new_shares: np.ndarray, shares: np.ndarray, points: pd.DataFrame) -> pd.DataFrame:
    rows = _sample(new_shares)
    placed = projection.place(new_shares[rows], shares[points.index], points.to_numpy())
    return pd.DataFrame(placed, rows, points.columns)


def extended(points: pd.DataFrame, shares: np.ndarray, n_old: int) -> pd.DataFrame:
    """With the rows from `n_old` on. Past the limit, old and new rows are thinned alike."""
    placed = place(shares[n_old:], shares[:n_old], points)
    parts = [(points, shares[:n_old]), (placed.set_axis(placed.index + n_old), shares[n_old:])]
    rate = min(1, MAP_LIMIT / len(_with_topics(shares)))
    kept = [
        part.sample(min(len(part), int(rate * len(_with_topics(own)))), random_state=0) for part, own in parts
    ]
    return pd.concat(kept).sort_index()


def _with_topics(shares: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~np.isnan(shares[:, 0]))


def _sample(shares: np.ndarray) -> pd.Index:
    return pd.Index(
        np.sort(np.random.default_rng(0).permutation(_with_topics(shares))[:MAP_LIMIT]), name="row"
    )

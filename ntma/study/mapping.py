"""The study's map: built once, after the study is already usable, and kept in its folder."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.analysis import projection
from ntma.errors import InputError
from ntma.files import replacing
from ntma.study import folder as files

if TYPE_CHECKING:
    from ntma.study.study import Study

MAP_LIMIT = 20_000


@dataclass(frozen=True)
class DocumentMap:
    points: pd.DataFrame
    names: pd.DataFrame
    n_total: int

    @property
    def sampled(self) -> bool:
        return len(self.points) < self.n_total

    @property
    def note(self) -> str:
        if self.sampled:
            return f"A random sample of {len(self.points):,} of the {self.n_total:,} documents with topics."
        return f"All {self.n_total:,} documents with topics."


def saved_points(study: "Study") -> pd.DataFrame | None:
    return study.added(files.MAP, pd.read_parquet)


def saved_map(study: "Study") -> DocumentMap | None:
    """None until the map is built."""
    points = saved_points(study)
    return None if points is None else _with_names(study, points)


def build_map(study: "Study") -> DocumentMap:
    points = saved_points(study)
    if points is None:
        rows = np.flatnonzero(study.has_topics)
        if len(rows) < projection.FEWEST_POINTS:
            raise InputError(f"A map needs at least {projection.FEWEST_POINTS} documents with topics.")
        if len(rows) > MAP_LIMIT:
            rows = np.sort(np.random.default_rng(0).choice(rows, MAP_LIMIT, replace=False))
        coordinates = projection.project(study.trained_shares[rows])
        points = pd.DataFrame(coordinates, pd.Index(rows, name="row"), ["x", "y"])
        with replacing(study.folder / files.MAP) as path:
            points.to_parquet(path)
    return _with_names(study, points)


def _with_names(study: "Study", points: pd.DataFrame) -> DocumentMap:
    largest = study.curated.largest(study.shares.to_numpy()[points.index])["topic"].to_numpy(int, na_value=-1)
    coordinates = points.to_numpy()
    topics = np.unique(largest[largest >= 0])
    places = np.array([projection.densest_point(coordinates[largest == topic]) for topic in topics]).reshape(
        -1, 2
    )
    names = study.topics.loc[topics, ["name"]].assign(x=places[:, 0], y=places[:, 1])
    return DocumentMap(points, names, int(study.has_topics.sum()))

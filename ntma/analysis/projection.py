"""The map: UMAP of topic shares under the Hellinger distance. Running this module compiles UMAP."""

import inspect
import io
import threading
import warnings
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from ntma.model.progress import Callback, Reporter

NEIGHBOURS = 15
FEWEST_POINTS = 4
BLOCK = 512
_LAYING_OUT = threading.Lock()  # two layouts at once abort Python under numba's `workqueue`, as on macOS


def nearest(
    queries: np.ndarray, shares: np.ndarray, k: int, progress: Callback | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's k nearest rows of `shares`, nearest first, and their overlap with it (1 is identical)."""
    roots = np.sqrt(shares)
    k = min(k, len(shares))
    found = np.empty((len(queries), k), np.int64)
    overlaps = np.empty((len(queries), k), np.float32)
    for start in range(0, len(queries), BLOCK):
        Reporter(progress)("Finding similar documents", start / len(queries))
        block = slice(start, start + BLOCK)
        overlap = np.sqrt(queries[block]) @ roots.T
        best = np.argpartition(overlap, -k, axis=1)[:, -k:]
        order = np.argsort(-np.take_along_axis(overlap, best, axis=1), axis=1, kind="stable")
        found[block] = np.take_along_axis(best, order, axis=1)
        overlaps[block] = np.take_along_axis(overlap, found[block], axis=1).clip(max=1)
    return found, overlaps


class _Epochs(io.TextIOBase):
    """UMAP tells of its progress only through a bar, which is drawn here as a bare percentage."""

    def __init__(self, report: Reporter) -> None:
        self._report = report
        self.stop: BaseException | None = None

    def write(self, text: str) -> int:
        try:
            if text.strip().isdigit() and self.stop is None:
                self._report("Laying out the map", int(text) / 100)
        except BaseException as stop:  # raised here, it would leave every bar in the process locked
            self.stop = stop
        return len(text)


def project(shares: np.ndarray, *, seed: int = 0, progress: Callback | None = None) -> np.ndarray:
    """(n, 2) coordinates. Identical rows share a point: as mutual neighbours they would drift off."""
    distinct, point = np.unique(shares.astype(np.float32), axis=0, return_inverse=True)
    if len(distinct) < FEWEST_POINTS:
        return np.eye(FEWEST_POINTS, 2, dtype=np.float32)[point]
    report = Reporter(progress)
    # Exact neighbours are quicker than compiling UMAP's approximate search.
    neighbours, overlaps = nearest(
        distinct, distinct, min(NEIGHBOURS, len(distinct) - 1), report.part(0, 0.3)
    )
    epochs = _Epochs(Reporter(report.part(0.4, 1)))
    with _LAYING_OUT, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the search index and the threads that it goes without
        reducer = _import_umap().UMAP(
            n_neighbors=neighbours.shape[1],
            precomputed_knn=(neighbours, np.sqrt(2 - 2 * overlaps)),
            force_approximation_algorithm=True,
            compatibility_layout=True,
            init="spectral" if len(distinct) > 2 * NEIGHBOURS else "random",
            random_state=seed,
            tqdm_kwds={"file": epochs, "bar_format": "{percentage:.0f}", "disable": False},
        )
        layout = reducer.fit_transform(np.sqrt(distinct))
    if epochs.stop:
        raise epochs.stop
    return layout[point]


@cache
def _import_umap() -> ModuleType:
    """On import, UMAP compiles every kernel that has a signature, though a map calls few of them.

    Leaving each until its first use takes a new install's first map from 41 s to 9 s. Neither
    library has an option for that.
    """
    import numba

    eager = numba.njit

    def on_first_use(*given: Any, **options: Any) -> Any:
        return eager(*given, **options) if given and inspect.isfunction(given[0]) else eager(**options)

    numba.njit = on_first_use
    try:
        return import_module("umap")
    finally:
        numba.njit = eager


def place(new_shares: np.ndarray, shares: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Put new documents on an existing map, at the median of their five nearest."""
    return np.median(points[nearest(new_shares, shares, 5)[0]], axis=1)


def densest_point(points: np.ndarray) -> np.ndarray:
    """Where to write a topic's name: a mean could fall between two of its islands."""
    points = points[:: len(points) // 200 + 1]
    distances = np.linalg.norm(points[:, None] - points[None], axis=2)
    return points[np.quantile(distances, 0.3, axis=1).argmin()]


if __name__ == "__main__":
    project(np.random.default_rng(0).dirichlet(np.ones(5), size=100))

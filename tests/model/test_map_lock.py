from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError
from types import SimpleNamespace

import numpy as np

from ntma.analysis import projection


def test_two_maps_are_never_laid_out_at_once(monkeypatch):
    both_inside = Barrier(2)
    met = []

    def lay_out(points):
        with suppress(BrokenBarrierError):
            met.append(both_inside.wait(0.3))
        return points[:, :2]

    umap = SimpleNamespace(UMAP=lambda **_: SimpleNamespace(fit_transform=lay_out))
    monkeypatch.setattr(projection, "_import_umap", lambda: umap)
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 20)
    with ThreadPoolExecutor(2) as pool:
        maps = list(pool.map(projection.project, [shares, shares]))
    assert maps[0].shape == maps[1].shape == (20, 2) and not met

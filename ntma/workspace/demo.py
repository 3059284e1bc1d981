"""The demo's settings, and its map, which ships ready drawn."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ntma.corpus import demo
from ntma.files import ASSETS
from ntma.study import Study

OPTIONS: dict[str, Any] = {"preset": "offline"}
MAP = ASSETS / "demo" / "sotu_map.parquet"
SAME_FIT = 0.9  # of the passages have the main topic that they had when the map was drawn


def adopt_shipped_map(study: Study) -> None:
    """Unless this computer's arithmetic has led to other topics, which need a map of their own."""
    shipped = pd.read_parquet(MAP)
    if (_main_topics(study)[shipped.index] == shipped["topic"]).mean() >= SAME_FIT:
        study.build_map(shipped)


def _main_topics(study: Study) -> pd.Series:
    return study.shares.fillna(0).idxmax(axis=1).rename("topic")


def redraw_shipped_map() -> None:
    with TemporaryDirectory() as folder:
        trained = Study.train(demo(), Path(folder, "demo"), **OPTIONS)
        trained.build_map().points.join(_main_topics(trained)).to_parquet(MAP)

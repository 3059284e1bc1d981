"""Lays out the demo's map again: `python -m benchmarks.demo_map`. Run it when the offline topics change."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ntma import Study
from ntma.corpus import demo
from ntma.workspace.worker import DEMO_MAP
from ntma.workspace.workspace import DEMO

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        Study.train(demo(), Path(folder, "demo"), **DEMO).build_map().points.to_parquet(DEMO_MAP)

"""Time each report format for 20 Newsgroups, as a user meets it: a fresh `ntma report`, imports included.

python benchmarks/reports.py DATA_FOLDER [--topics 500] [--keep FOLDER]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ntma.report import FORMATS

OPTIONS = "--text text --label label --split-column split --preset offline"


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "ntma", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--corpus", default="20ng")
    parser.add_argument("--topics", type=int, default=50, help="500 tests the bound on a report's cost")
    parser.add_argument("--keep", type=Path, help="where to keep the trained study, for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study")
        corpus = arguments.data / f"{arguments.corpus}.parquet"
        trained = (arguments.keep or Path(folder)) / f"{arguments.corpus}-{arguments.topics}"
        if not trained.exists():
            trained.parent.mkdir(parents=True, exist_ok=True)
            seconds("train", corpus, *OPTIONS.split(), "--topics", arguments.topics, "--out", trained)
        shutil.copytree(trained, study)  # the first report adds to it
        print("| Report | Seconds | MB |\n|---|---|---|")
        runs = {"The first html, with the map and any stability": "html"} | {name: name for name in FORMATS}
        for name, format in runs.items():
            path = Path(folder, f"report.{format}")
            taken = seconds("report", study, "--out", path, "--overwrite")
            print(f"| {name} | {taken:.1f} | {path.stat().st_size / 1e6:.1f} |", flush=True)


if __name__ == "__main__":
    main()

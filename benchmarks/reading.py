"""Time `read_corpus` against `pandas.read_csv` on large CSV files.

python benchmarks/reading.py DATA_FOLDER [--megabytes 200]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ntma import read_corpus

CORPORA = {
    "20ng": "long texts",
    "neh_grants": "12 columns",
    "banking77": "short texts",
    "zh_chnsenticorp": "Chinese",
}


def write_csv(corpus: Path, megabytes: int, path: Path) -> None:
    """Repeat the corpus, marking each copy's texts so that no reader gains from duplicates."""
    table = pd.read_parquet(corpus)
    with path.open("w", encoding="utf-8", newline="") as file:
        copy = 0
        while file.tell() < megabytes * 1e6:
            table.assign(text=table["text"] + f" {copy}").to_csv(file, index=False, header=not copy)
            copy += 1


def best_seconds(read: Callable[[Path], object], path: Path) -> float:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        read(path)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark corpora")
    parser.add_argument("--megabytes", type=int, default=200)
    arguments = parser.parse_args()
    print("| File | MB | `pandas.read_csv` | `read_corpus` | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "corpus.csv")
        for name, shape in CORPORA.items():
            write_csv(arguments.data / f"{name}.parquet", arguments.megabytes, path)
            theirs, ours = best_seconds(pd.read_csv, path), best_seconds(read_corpus, path)
            size = path.stat().st_size / 1e6
            print(f"| {name}, {shape} | {size:.0f} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()

"""Time `read_corpus` against `pandas.read_csv` on large CSV files, clean and in need of mending.

python benchmarks/reading.py DATA_FOLDER [--megabytes 200]
"""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ntma import read_corpus

CORPORA = {
    "20ng": "long texts",
    "banking77": "short texts",
    "zh_chnsenticorp": "Chinese",
    "neh_grants": "12 columns",
}
Case = tuple[str, bytes, dict[str, Any]]  # its name, the file, and what pandas must be told to read it


def copies(table: pd.DataFrame, megabytes: int, **style: Any) -> list[bytes]:
    """The header and repeats of the rows, marked so that no reader gains from duplicates."""
    rows = table.assign(text=table["text"] + " @copy@").to_csv(index=False, header=False, **style).encode()
    count = max(1, round(megabytes * 1e6 / len(rows)))
    header = table[:0].to_csv(index=False, **style).encode()
    return [header, *(rows.replace(b"@copy@", b"%d" % copy) for copy in range(count))]


def cases(data: Path, megabytes: int) -> Iterator[Case]:
    for name, shape in CORPORA.items():
        table = pd.read_parquet(data / f"{name}.parquet")
        parts = copies(table, megabytes)
        yield f"{name}, {shape}", b"".join(parts), {}
    clean, middle = b"".join(parts), len(parts) // 2 + 1
    lenient = {"on_bad_lines": "skip"}
    yield "… with title rows", b"Grants\nExported 2024-01-31\n\n" + clean, {"skiprows": 3}
    yield "… with a footer", clean + b"\nExported 2024-01-31\n", {}
    uneven = b"1,too short\n" + b"too long," * 20 + b"\n"
    yield "… with uneven rows", b"".join([parts[0], *(part + uneven for part in parts[1:])]), lenient
    stray = b'1,"never closed\n'
    yield "… with a stray quote", b"".join([*parts[:middle], stray, *parts[middle:]]), lenient
    yield "… in Windows-1252", clean.decode().encode("cp1252", "replace"), {"encoding": "cp1252"}
    flat = table.replace(r"[\t\r\n]", " ", regex=True)
    unquoted = copies(flat, megabytes, sep="\t", quoting=csv.QUOTE_NONE, quotechar=None)
    yield "… as unquoted tabs", b"".join(unquoted), {"sep": "\t", "quoting": csv.QUOTE_NONE}


def best_seconds(read: Callable[[], object]) -> float:
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        read()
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
        for name, content, options in cases(arguments.data, arguments.megabytes):
            size = path.write_bytes(content) / 1e6
            theirs = best_seconds(partial(pd.read_csv, path, **options))
            ours = best_seconds(partial(read_corpus, path))
            print(
                f"| {name} | {size:.0f} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()

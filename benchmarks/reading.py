"""Time `read_corpus` on large CSV files, clean and in need of mending, and on awkward shapes.

python benchmarks/reading.py DATA_FOLDER [--megabytes 200]
"""

import argparse
import csv
import io
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter

from ntma import read_corpus

CORPORA = {
    "20ng": "long texts",
    "banking77": "short texts",
    "zh_chnsenticorp": "Chinese",
    "neh_grants": "12 columns",
}


def copies(table: pd.DataFrame, megabytes: int, **style: Any) -> list[bytes]:
    """The header and repeats of the rows, marked so that no reader gains from duplicates."""
    rows = table.assign(text=table["text"] + " @copy@").to_csv(index=False, header=False, **style).encode()
    count = max(1, round(megabytes * 1e6 / len(rows)))
    header = table[:0].to_csv(index=False, **style).encode()
    return [header, *(rows.replace(b"@copy@", b"%d" % copy) for copy in range(count))]


def cases(data: Path, megabytes: int) -> Iterator[tuple[str, bytes]]:
    for name, shape in CORPORA.items():
        table = pd.read_parquet(data / f"{name}.parquet")
        parts = copies(table, megabytes)
        yield f"{name}, {shape}", b"".join(parts)
    middle = len(parts) // 2 + 1
    uneven = b"1,too short\n" + b"too long," * 20 + b"\n"
    yield "… with uneven rows", b"".join([parts[0], *(part + uneven for part in parts[1:])])
    yield "… with a stray quote", b"".join([*parts[:middle], b'1,"never closed\n', *parts[middle:]])
    yield "… in Windows-1252", b"".join(parts).decode().encode("cp1252", "replace")
    flat = table.replace(r"[\t\r\n]", " ", regex=True)
    unquoted = copies(flat, megabytes, sep="\t", quoting=csv.QUOTE_NONE, quotechar=None)
    yield "… as unquoted tabs", b"".join(unquoted)

    wide = pd.DataFrame({"text": table["text"][:5], **{f"q{n}": range(5) for n in range(19_999)}})
    yield "5 rows of 20,000 columns", wide.to_csv(index=False).encode()
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["text", *table["text"][:400]])
        sheet.write("Z1048576", "stray")
    yield "A workbook of 400 rows, with a value in Z1048576", buffer.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark corpora")
    parser.add_argument("--megabytes", type=int, default=200)
    arguments = parser.parse_args()
    print("| File | MB | `read_corpus` |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "corpus.csv")
        for name, content in cases(arguments.data, arguments.megabytes):
            size = path.write_bytes(content) / 1e6
            start = time.perf_counter()
            read_corpus(path)
            print(f"| {name} | {size:.0f} | {time.perf_counter() - start:.1f} s |", flush=True)


if __name__ == "__main__":
    main()

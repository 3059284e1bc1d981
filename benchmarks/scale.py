"""Time and peak memory of `ntma train` as the corpus grows. Needs Linux.

python -m benchmarks.scale DATA [--rows 100000 1000000] [--keep FOLDER]
python -m benchmarks.scale DATA --gpu
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

from benchmarks.synthetic import spliced


def measured(*arguments: object) -> tuple[float, float]:
    """Seconds and peak gigabytes of one ntma command."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "ntma", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"ntma {arguments[0]} failed.")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def write_corpus(data: Path, n_rows: int, path: Path) -> None:
    """In a process of its own, since a child's peak memory is counted from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_write, data, n_rows, path).result()


def _write(data: Path, n_rows: int, path: Path) -> None:
    spliced(data, n_rows).to_parquet(path, row_group_size=50_000)


def on_cpu(data: Path, sizes: list[int], folder: Path) -> None:
    from ntma import Study

    print("| Documents | Train, s | Train, GB | Accuracy | TF-IDF |\n|---|---|---|---|---|")
    for n_rows in sizes:
        corpus, study = folder / f"{n_rows}.parquet", folder / f"study-{n_rows}"
        write_corpus(data, n_rows, corpus)
        roles = ["--text", "text", "--label", "label", "--topics", 50]
        seconds, memory = measured("train", corpus, *roles, "--device", "cpu", "--out", study, "--overwrite")
        scores = Study.open(study).scores
        assert scores is not None
        own, plain = scores.value, scores.table["score"]["tfidf"]
        print(
            f"| {n_rows:,} | {seconds:.0f} | {memory:.1f} | {own:.3f} | {plain:.3f} |",
            flush=True,
        )


def on_gpu(data: Path) -> None:
    import torch

    from ntma import TopicModel

    if not torch.cuda.is_available():
        print("Skipped: PyTorch finds no GPU.")
        return
    newsgroups = pd.read_parquet(data / "20ng.parquet").query("split == 'train'")
    TopicModel(50, device="cuda").fit(newsgroups["text"][::10], newsgroups["label"][::10])  # starts CUDA
    print(f"| Corpus | Fit on {torch.cuda.get_device_name()}, s |\n|---|---|")
    for name, table in (("20ng", newsgroups), ("A million texts", spliced(data, 1_000_000))):
        started = time.perf_counter()
        TopicModel(50, device="cuda").fit(table["text"], table["label"])
        print(f"| {name} | {time.perf_counter() - started:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of reference corpora")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the studies")
    parser.add_argument("--gpu", action="store_true")
    arguments = parser.parse_args()
    if arguments.gpu:
        return on_gpu(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:
        return on_cpu(arguments.data, arguments.rows, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()

"""Time and peak memory of `ntma train` as the corpus grows. Needs Linux.

python -m benchmarks.scale DATA [--rows 100000 1000000] [--preset offline] [--keep FOLDER]
python -m benchmarks.scale DATA --gpu
"""

import argparse
import os
import pty
import re
import subprocess
import sys
import tempfile
import termios
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.synthetic import spliced


class Run(NamedTuple):
    seconds: float
    gigabytes: float  # at the peak
    longest_pause: float  # seconds for which the bar showed one stage and percentage


def measured(*arguments: object) -> Run:
    """One ntma command, with its progress drawn on a terminal."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    started = time.perf_counter()
    command = [sys.executable, "-m", "ntma", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal)
    os.close(terminal)
    shown = None
    drawn = b""
    changes = []
    with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):  # which is how a terminal ends
        while drawn := output.read(1 << 16):
            if (states := re.findall(rb"[^\r]*?\d%", drawn)) and states[-1] != shown:
                shown = states[-1]
                changes.append(time.perf_counter())
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"ntma {arguments[0]} failed: {drawn.decode(errors='replace')}")
    return Run(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9, max(np.diff(changes), default=0))


def write_corpus(data: Path, n_rows: int, path: Path) -> None:
    """In a process of its own, since a child's peak memory is counted from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(_write, data, n_rows, path).result()


def _write(data: Path, n_rows: int, path: Path) -> None:
    spliced(data, n_rows).to_parquet(path, row_group_size=50_000)


def on_cpu(data: Path, sizes: list[int], preset: str, folder: Path) -> None:
    runs = {}
    for n_rows in sizes:
        corpus = folder / f"{n_rows}.parquet"
        study = folder / f"study-{n_rows}"
        write_corpus(data, n_rows, corpus)
        roles = ["--text", "text", "--label", "label", "--topics", 50, "--preset", preset]
        runs[study] = measured("train", corpus, *roles, "--device", "cpu", "--out", study, "--overwrite")

    from ntma import Study

    titles = (
        "Documents",
        "Train, s",
        "Peak, GB",
        "The bar's longest pause, s",
        "Open, s",
        "Accuracy",
        "TF-IDF",
    )
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for n_rows, (study, run) in zip(sizes, runs.items(), strict=True):
        started = time.perf_counter()
        opened = Study.open(study)
        _ = opened.topics, opened.mentions()
        seconds = time.perf_counter() - started
        scores = opened.scores
        assert scores is not None
        print(
            f"| {n_rows:,} | {run.seconds:.0f} | {run.gigabytes:.1f} | {run.longest_pause:.0f} "
            f"| {seconds:.1f} | {scores.value:.3f} | {scores.table['score']['tfidf']:.3f} |"
        )


def on_gpu(data: Path) -> None:
    """`fit` from raw text with 50 topics, once CUDA and the encoder are loaded."""
    import torch

    from ntma import TopicModel

    if not torch.cuda.is_available():
        print("Skipped: PyTorch finds no GPU.")
        return
    posts, queries = (pd.read_parquet(data / f"{name}.parquet") for name in ("20ng", "banking77"))
    million = spliced(data, 1_010_000).assign(split=np.repeat(["train", "test"], [1_000_000, 10_000]))
    for preset in ("offline", "default", "pretrained"):
        TopicModel(50, preset=preset, settings={"max_steps": 5}).fit(
            posts["text"][::40], posts["label"][::40]
        )
    print(f"{torch.cuda.get_device_name()}, {os.cpu_count()} CPU cores, torch {torch.__version__}\n")
    print("| Corpus | Preset | Device | Fit, s | Accuracy |\n|---|---|---|---|---|")
    for name, table, preset, devices in (
        ("20ng", posts, "offline", ("cuda", "cpu")),
        ("20ng", posts, "default", ("cuda",)),  # a CPU would leave the encoder out
        ("banking77", queries, "default", ("cuda", "cpu")),
        ("banking77", queries, "pretrained", ("cuda",)),
        ("A million texts", million, "default", ("cuda",)),
    ):
        train, test = (table[table["split"] == side] for side in ("train", "test"))
        for device in devices:
            started = time.perf_counter()
            model = TopicModel(50, preset=preset, device=device).fit(train["text"], train["label"])
            seconds = time.perf_counter() - started
            score = model.score(test["text"], test["label"])
            print(f"| {name} | {preset} | {device} | {seconds:.1f} | {score:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder of reference corpora")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--preset", default="default")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the studies")
    parser.add_argument("--gpu", action="store_true")
    arguments = parser.parse_args()
    if arguments.gpu:
        return on_gpu(arguments.data)
    with tempfile.TemporaryDirectory() as scratch:
        return on_cpu(arguments.data, arguments.rows, arguments.preset, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()

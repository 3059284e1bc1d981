"""Stability and coherence of real topics and of noise, and what a sweep costs beside a full fit.

    python benchmarks/stability.py DATA_FOLDER

Noise is the same corpus with its words dealt out at random, each text keeping its length.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from ntma import Study, read_corpus

SAMPLES = [("banking77", 300), ("banking77", 1200), ("banking77", 10_000), ("sotu_passages", 3500)]


def shuffled(texts: pd.Series) -> list[str]:
    words = texts.str.split()
    dealt = np.random.default_rng(0).permutation(words.explode().dropna().to_numpy(object))
    return [" ".join(hand) for hand in np.split(dealt, words.map(len).cumsum().to_numpy()[:-1])]


def stability(texts: list[str], folder: Path) -> str:
    corpus = read_corpus(pd.DataFrame({"text": texts}), text="text")
    study = Study.train(corpus, folder, overwrite=True)
    found = study.measure_stability()
    stable = f"{(found >= 0.5).sum()} of {len(found)} stable"
    return f"{found.mean():.2f}; {stable}; coherence {study.quality().coherence:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "study")
        print("| Mean stability | As written | Words shuffled |\n|---|---|---|")
        for name, rows in SAMPLES:
            texts = pd.read_parquet(data / f"{name}.parquet")["text"].sample(rows, random_state=0)
            cells = stability(texts.tolist(), folder), stability(shuffled(texts), folder)
            print(f"| {name}, {rows:,} texts |", " | ".join(cells), "|", flush=True)

        corpus = read_corpus(data / "20ng_clean.parquet", text="text", label="label")
        started = time.process_time()
        study = Study.train(corpus, folder, n_topics=50, split_column="split", overwrite=True)
        trained = time.process_time()
        sweep = study.run_sweep()
        swept = time.process_time()
        print("\n| 20ng_clean | CPU seconds |\n|---|---|")
        print(f"| Training a study of 50 topics | {trained - started:.1f} |")
        print(f"| Sweep of {len(sweep.table)} sizes (best: {sweep.recommended}) | {swept - trained:.1f} |")


if __name__ == "__main__":
    main()

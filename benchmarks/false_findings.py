"""How often a study reports a finding that is not there, and whether it finds one that is.

    python benchmarks/false_findings.py DATA_FOLDER

The texts are real (banking77.parquet); the labels and segments are made here, so the truth is known.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ntma import Study, read_corpus
from ntma.analysis.effects import corrected, group_shares
from ntma.analysis.regression import Sample

SHUFFLES = 15  # of each kind, for each fit
SETTINGS = {"max_steps": 100}  # a short training, for the sake of many fits
PLANTED = {"fee": -1.0, "pin": 1.0}  # what the word adds to a rating whose noise has a deviation of 1


def train(table: pd.DataFrame, task: str, folder: Path, seed: int) -> Study:
    corpus = read_corpus(table, text="text", label="outcome", task=task, date=None, unit=None, segments=[])
    return Study.train(corpus, folder, random_state=seed, settings=SETTINGS, overwrite=True)


def null_runs(texts: pd.Series, task: str, folder: Path, seed: int) -> Iterator[tuple[str, bool]]:
    """One fit on a label that has nothing to do with the texts, and many segments compared on it."""
    rng, n = np.random.default_rng(seed), len(texts)
    label = rng.choice(5, n, p=[0.05, 0.1, 0.15, 0.3, 0.4])
    segments = {}
    for shuffle in range(SHUFFLES):
        tied = np.where(rng.random(n) < 0.3, label, rng.permutation(label))
        segments[f"A segment tied only to the label/{shuffle}"] = tied
        segments[f"A random segment/{shuffle}"] = rng.permutation(label)
        segments[f"A random segment of 2% of the rows/{shuffle}"] = (rng.random(n) < 0.02).astype(int)
    study = train(pd.DataFrame({"text": texts.to_numpy(), "outcome": label} | segments), task, folder, seed)

    yield "Drivers of a shuffled label", study.drivers().table["significant"].any()
    for name in segments:
        yield name.split("/")[0], study.compare(name).table["significant"].any()

    rows = np.flatnonzero(study.has_topics & (study.documents["split"] == "train"))
    sample, shares = Sample(np.ones(len(rows)), rows), study.shares.to_numpy(float)[rows]
    tests = group_shares(shares, label[rows], np.empty((len(rows), 0)), sample, None)[1]
    yield "For comparison: the shuffled label on training rows", corrected(tests)["significant"].any()


def planted_runs(texts: pd.Series, folder: Path, seed: int) -> Iterator[tuple[str, bool]]:
    effect = sum(size * texts.str.contains(rf"\b{word}\b", case=False) for word, size in PLANTED.items())
    rating = effect + np.random.default_rng(seed).normal(size=len(texts))
    study = train(pd.DataFrame({"text": texts, "outcome": rating}), "regression", folder, seed)
    drivers = study.drivers().table.set_index("topic")
    for word, size in PLANTED.items():
        driver = drivers.loc[study.term_topic(word)]
        yield "A planted driver, with the right sign", driver["significant"] and driver["estimate"] * size > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[1200, 10_000])
    parser.add_argument(
        "--fits", type=int, default=40, help="with shuffled labels; a quarter as many planted"
    )
    arguments = parser.parse_args()
    pool = pd.read_parquet(arguments.data / "banking77.parquet")["text"]

    found: dict[str, dict[int, list[bool]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        for rows in arguments.rows:
            for seed in range(arguments.fits):
                texts, folder = pool.sample(rows, random_state=seed), Path(scratch, "study")
                runs = list(null_runs(texts, "regression" if seed % 2 else "classification", folder, seed))
                for case, any_finding in runs + (
                    list(planted_runs(texts, folder, seed)) if seed % 4 == 0 else []
                ):
                    found[case][rows].append(any_finding)

    print("| Runs with a finding |", " | ".join(f"{rows:,} texts" for rows in arguments.rows), "|")
    print("|---" * (len(arguments.rows) + 1) + "|")
    for case, by_size in found.items():
        cells = (f"{sum(runs)} of {len(runs)} ({np.mean(runs):.1%})" for runs in by_size.values())
        print(f"| {case} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()

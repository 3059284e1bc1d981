"""From how many random rows a corrected count is nearer the coders' than the listed count is.

    python -m benchmarks.checks DATA_FOLDER

Each code that 2% of a corpus carry is paired with the topic that agrees with it best, and the coders' own
codes stand in for the reviewer. The topics are ntma's, or a language model's, which stand for topics that
have been put right. A size pays if, in every case, the corrected count has the smaller mean error and is the
nearer one in most draws.
"""

import argparse
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from ntma import TopicModel
from ntma.analysis.checking import checked_count

CASES = [
    *product(["ntma"], ["nhs_feedback", "airline_complaints", "restaurant_sentences"]),
    *product(["language model"], ["nhs_feedback", "airline_complaints", "climate_en"]),
]
SIZES = (20, 30, 50, 75, 100, 150)
N_ROWS = 1_200
N_DRAWS = 40


def as_marks(table: pd.DataFrame) -> pd.DataFrame:
    marks = table["codes"].fillna("").astype(str).str.get_dummies("|")
    return marks.drop(columns="", errors="ignore").reset_index(drop=True)


def codes_and_topics(data: Path, coder: str, name: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    table = pd.read_parquet(data / "coded" / f"{name}.parquet").head(N_ROWS)
    if coder == "ntma":
        texts = table["text"].tolist()
        mentioned = pd.DataFrame(TopicModel(20, random_state=0).fit(texts).mentions(texts))
    else:
        mentioned = as_marks(pd.read_csv(data / "model_labelled" / f"{name}.csv").sort_values("row"))
    codes = as_marks(table)
    for _, truth in codes.loc[:, codes.mean() >= 0.02].items():
        yield truth.to_numpy(bool), mentioned[mentioned.corrwith(truth).idxmax()].to_numpy(bool)


def draws(truth: np.ndarray, listed: np.ndarray, size: int) -> Iterator[dict[str, float]]:
    rng = np.random.default_rng(size)
    for _ in range(N_DRAWS):
        sample = rng.choice(len(truth), size, replace=False)
        found = checked_count(listed, sample, truth[sample])
        listed_error = abs(listed.sum() - truth.sum())
        error = abs(found.estimate - truth.sum())
        yield {
            "listed error": listed_error,
            "corrected error": error,
            "corrected is nearer": error < listed_error,
            "interval covers": found.low <= truth.sum() <= found.high,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    runs = pd.DataFrame(
        {"random rows": size, "coder": coder, "corpus": name} | figures
        for coder, name in CASES
        for truth, listed in codes_and_topics(data, coder, name)
        for size in SIZES
        for figures in draws(truth, listed, size)
    )
    print(runs.groupby(["random rows", "coder", "corpus"]).mean().round(2).to_string())


if __name__ == "__main__":
    main()

"""Corpora of any size, spliced from grant abstracts, on which no default was tuned."""

from pathlib import Path

import numpy as np
import pandas as pd

_SNIPPET_WORDS = 16


def spliced(data: Path, n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Texts of 50 words: two snippets of one label's abstracts, one of any, and two made-up words.

    The made-up words follow Zipf's law, so that the vocabulary keeps growing as a real one does.
    """
    grants = pd.read_parquet(data / "neh_grants.parquet")
    rng = np.random.default_rng(seed)
    grants["text"] = [
        [
            " ".join(words[start : start + _SNIPPET_WORDS])
            for start in range(0, len(words) - _SNIPPET_WORDS, 8)
        ]
        for words in grants["text"].str.split()
    ]
    snippets = grants.explode("text").sort_values("label", kind="stable").reset_index(drop=True)
    first = rng.integers(len(snippets), size=n_rows)
    table = snippets.loc[first, ["text", "label", "year", "division", "state"]].reset_index(drop=True)
    starts, ends = (snippets["label"].searchsorted(table["label"], side) for side in ("left", "right"))
    texts = snippets["text"].astype("str").array
    letters = str.maketrans("0123456789", "aeioubdkmr")
    coined = (
        pd.Series(rng.zipf(1.1, n_rows) % 10**9 + 1_000).astype("str").str.translate(letters)
        for _ in range(2)
    )
    table["text"] = (
        table["text"]
        .astype("str")
        .str.cat([texts[rng.integers(starts, ends)], texts[rng.permutation(first)], *coined], sep=" ")
    )
    return table

"""Whether a study gets worse for being larger: the same coded rows, among more and more of their kind."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.model.bench import Bench
from benchmarks.model.coded import N_ROWS, Coded
from benchmarks.model.quality import Row
from ntma import TopicModel

CORPORA = ("nhs_feedback", "airline_complaints", "banking26")
_N_LARGE = 150_000  # comments of `nhs_feedback`, which hold more words than a fit does
_DROPPED = 0.15


def sized_fit(bench: Bench, name: str, n_rows: int | None, seed: int) -> dict[str, float]:
    """Past the file's own rows come its uncoded ones again, each with other words left out."""
    coded = Coded.read(bench, name)
    table = pd.read_parquet(bench.data / "coded" / f"{name}.parquet")
    texts = table["text"].tolist()[:n_rows]
    rng = np.random.default_rng(seed)
    for row in rng.integers(N_ROWS, len(table), max((n_rows or 0) - len(texts), 0)):
        words = texts[row].split()
        texts.append(" ".join(word for word in words if len(words) < 4 or rng.random() > _DROPPED))
    model = TopicModel(coded.n_topics, random_state=seed)
    found = model.fit_and_infer(texts, np.arange(len(texts)))
    figures = {
        "Rows": float(len(texts)),
        "Words": float(found.n_tokens.sum()),
        "Agreement": coded.agreement(model.mentions(coded.texts)),
    }
    if "tone" in table and found.tone is not None and found.passages is not None:
        tone = pd.Series(found.tone).groupby(found.passages.rows).mean().loc[: N_ROWS - 1]
        figures["Tone against the coder's"] = float(tone.corr(table["tone"].astype(float)))
    return figures


def agreement_by_size(bench: Bench) -> Iterator[Row]:
    for name in CORPORA:
        for n_rows in (N_ROWS, None):
            yield {"Corpus": name} | bench.mean(sized_fit, name, n_rows)
    yield {"Corpus": CORPORA[0]} | bench.remembered(sized_fit, CORPORA[0], _N_LARGE, 0)

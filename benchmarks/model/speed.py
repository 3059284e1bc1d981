"""The timed sections. Each measures all its systems afresh, one after another, on the same cores."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.model.bench import PEERS, Bench, fit
from benchmarks.model.quality import Row
from ntma import TopicModel

_SHORT_CORPORA = ("banking77", "coded/nhs_feedback", "coded/restaurant_sentences")
_N_TOPICS = 30


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _row(job: str, own: float, peer: str, theirs: float) -> Row:
    return {
        "Job": job,
        "ntma, s": f"{own:.1f}",
        "Peer": peer,
        "Peer, s": f"{theirs:.1f}",
        "Ratio": f"{theirs / own:.1f}×",
    }


def speed_by_meaning(bench: Bench) -> Iterator[Row]:
    """Imports, loading the encoder and one-off compilation are left out for every system.

    For a laptop without bfloat16, run it with these in the environment, which the peers inherit:
    ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2_VNNI MKL_ENABLE_INSTRUCTIONS=AVX2
    """
    tables = (pd.read_parquet(bench.data / f"{name}.parquet") for name in _SHORT_CORPORA)
    banking, *others = (table["text"].drop_duplicates().sample(frac=1, random_state=0) for table in tables)
    corpora = [banking[:4_000].tolist(), pd.concat([banking, *others])[:20_000].tolist()]
    TopicModel(_N_TOPICS).fit_transform(corpora[0][:500])
    own = [seconds(partial(TopicModel(_N_TOPICS).fit_transform, texts)) for texts in corpora]
    job = {"method": "by_meaning", "arguments": [corpora, _N_TOPICS]}
    theirs = bench.run_peer("by-meaning", job, timed=True)
    for texts, taken in zip(corpora, own, strict=True):
        for peer in ("BERTopic", "Turftopic SensTopic"):
            yield _row(f"Topics of {len(texts):,} short texts", taken, peer, theirs[f"{peer} {len(texts)}"])


def cost_of_meaning(bench: Bench) -> Iterator[Row]:
    """A fit with labels of about 5,000 and 10,000 reviews. No text repeats."""
    table = pd.read_parquet(bench.data / "lounge_reviews.parquet").dropna(subset="rating")
    rng = np.random.default_rng(0)
    words = table["text"].str.split()
    for n_words in (760_000, 1_600_000):
        rows = rng.integers(len(table), size=int(n_words / words.str.len().mean()))
        texts = [" ".join(word for word in text if rng.random() > 0.1) for text in words.iloc[rows]]
        ratings = table["rating"].iloc[rows].astype(float).tolist()
        yield {"Words": f"{sum(len(text.split()) for text in texts):,}"} | {
            f"`{preset}`, s": seconds(partial(TopicModel(preset=preset).fit, texts, ratings))
            for preset in ("offline", "default")
        }


def speed_offline(bench: Bench) -> Iterator[Row]:
    corpus = bench.corpus("20ng_clean")
    fit(corpus.with_rows(np.arange(300)), settings={"max_steps": 5})
    supervised = seconds(lambda: fit(corpus))
    unsupervised = seconds(lambda: fit(corpus, labelled=False))
    for job, own, name in (
        ("Topics", unsupervised, "tomotopy LDA, 200 iterations"),
        ("Topics", unsupervised, "BERTopic on TF-IDF and SVD"),
        ("Topics", unsupervised, "scikit-learn NMF"),
        ("Topics and a predictor", supervised, "tomotopy sLDA, 200 iterations"),
    ):
        method, *arguments = PEERS[name]
        yield _row(job, own, name, bench.peer(corpus, method, *arguments, timed=True)["seconds"])

"""The sections that judge what a model highlights."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.model.bench import Bench
from benchmarks.model.corpora import SHORT_NEWS
from benchmarks.model.quality import Row
from ntma import TopicModel

PRESETS = ("default", "offline")
RANKINGS = ("contribution", "attention", "random")
_N_TRAINED = 1_600
_N_MASKED = 300
_N_REVIEWS = 1_200
_N_EXPLAINED = 150


def masked_fit(bench: Bench, preset: str, seed: int) -> dict[str, float]:
    """How often the prediction changes once a tenth of the tokens are replaced by an unknown word."""
    corpus = bench.corpus(SHORT_NEWS)
    rng = np.random.default_rng(0)
    corpus = corpus.with_rows(rng.permutation(len(corpus.train))[:_N_TRAINED])
    model = TopicModel(preset=preset, random_state=seed).fit(corpus.train, corpus.train_labels)
    explained = [model.explain(corpus.test[row]) for row in rng.permutation(len(corpus.test))[:_N_MASKED]]
    before = [explanation.prediction for explanation in explained]
    changed = {}
    for ranking in RANKINGS:
        masked = []
        for explanation in explained:
            tokens = explanation.tokens
            ranks = rng.random(len(tokens)) if ranking == "random" else tokens[ranking].to_numpy()
            tenth = np.argsort(-ranks)[: -(-len(tokens) // 10)]
            letters = list(explanation.text)
            for start, end in tokens[["start", "end"]].to_numpy()[tenth]:
                letters[start:end] = [" ǃǃ "] + [""] * (end - start - 1)
            masked.append("".join(letters))
        changed[f"By {ranking}"] = float(np.mean(model.predict(masked) != before))
    return changed


def masking(bench: Bench) -> Iterator[Row]:
    for preset in PRESETS:
        yield {"Preset": preset} | bench.mean(masked_fit, preset)


def brightest_fit(bench: Bench, preset: str, seed: int) -> dict[str, float]:
    """In how many mentions in new reviews the token that the topic attends to most is a top term of it."""
    texts = pd.read_parquet(bench.data / "lounge_reviews.parquet")["text"].tolist()
    model = TopicModel(preset=preset, random_state=seed).fit(texts[:_N_REVIEWS])
    top = np.argsort(-model.components_, axis=1)[:, :10]
    new = texts[_N_REVIEWS : _N_REVIEWS + _N_EXPLAINED]
    hits = []
    for text, raised in zip(new, model.mentions(new), strict=True):
        terms = model.fitted_.vocabulary.encode([text]).terms
        brightest = terms[model.explain(text).topic_attention.argmax(axis=0)]
        hits += [brightest[topic] in top[topic] for topic in np.flatnonzero(raised)]
    return {"Brightest token is a top word": float(np.mean(hits)), "Mentions": float(len(hits))}


def brightest_tokens(bench: Bench) -> Iterator[Row]:
    for preset in PRESETS:
        yield {"Preset": preset} | bench.mean(brightest_fit, preset)

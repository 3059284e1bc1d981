"""The sections that judge predictions and topics. None of them is timed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.model.bench import PEERS, Bench, fit
from benchmarks.model.corpora import ARTICLES, OPENINGS, Reference
from ntma import TopicModel, TrainingError
from ntma.topics.documents import infer_shares

Row = dict[str, Any]
CORPORA = ("20ng", "20ng_clean", "banking77", "moviescale", "reuters", "zh_chnsenticorp")
TOPIC_CORPORA = ("20ng_clean", "moviescale", "banking77")
ABLATIONS: dict[str, dict[str, Any]] = {
    "None": {},
    "No word pairs in the evidence": {"pair_weight": 0},
    "No spellings in the evidence": {"spelling_weight": 0},
    "One free query in place of the topics": {"attention": "free"},
    "Attention not started on a topic's words": {"topic_focus": 0},
    "No labels in the warm start": {"start_label_weight": 0},
    "No extra head on t": {"share_head_weight": 0},
    "No passages": {"passages": False},
}
ENCODED = ("banking77",)  # the rest are long texts past the encoder's cap, or too slow to encode here
_N_TRAINED = 1_200


def _scores(model: TopicModel, corpus: Reference) -> dict[str, float]:
    outcome = model.outcome_
    inference = model.infer(corpus.test)
    assert outcome is not None
    targets = outcome.encode(corpus.test_labels)[0]
    parts = {name: outcome.score(targets, scores) for name, scores in inference.parts.items()}
    return (
        {"score": outcome.score(targets, inference.scores)}
        | outcome.metrics(targets, inference.scores)
        | parts
    )


def _from_shares(model: TopicModel, corpus: Reference) -> float:
    return corpus.probe(*(np.sqrt(model.transform(model.read(t))) for t in (corpus.train, corpus.test)))


def predicting_fit(bench: Bench, name: str, preset: str, seed: int) -> dict[str, float]:
    corpus = bench.corpus(name)
    return _scores(fit(corpus, seed, preset=preset), corpus)


def baseline(bench: Bench, name: str) -> dict[str, float]:
    return {"score": bench.corpus(name).tfidf_score()}


def prediction(bench: Bench) -> Iterator[Row]:
    for name in CORPORA:
        found = bench.mean(predicting_fit, name, "offline")
        by_default = bench.mean(predicting_fit, name, "default") if name in ENCODED else found
        yield {
            "Corpus": name,
            "Metric": bench.corpus(name).outcome.metric,
            "ntma": by_default["score"],
            "`offline`": found["score"],
            "Topic attention alone": found["attention"],
            "Word evidence alone": found["evidence"],
            "TF-IDF, linear": bench.remembered(baseline, name)["score"],
            "Calibration error": found.get("ece"),
        }


def parts_fit(bench: Bench, path: str, column: str, seed: int) -> dict[str, float]:
    table = pd.read_parquet(bench.data / path).dropna(subset=[column]).sample(frac=1, random_state=0)
    labels = table[column].tolist() if column == "label" else table[column].astype(float).tolist()
    texts = table["text"].tolist()
    tested = slice(_N_TRAINED, _N_TRAINED + 1_800)
    corpus = Reference(path, texts[:_N_TRAINED], labels[:_N_TRAINED], texts[tested], labels[tested])
    return _scores(fit(corpus, seed, preset="default", n_topics=None), corpus)


def what_attention_adds(bench: Bench) -> Iterator[Row]:
    """To word evidence, in the default preset."""
    for path, column in (
        ("coded/nhs_feedback.parquet", "tone"),
        ("lounge_reviews.parquet", "rating"),
        ("banking77.parquet", "label"),
    ):
        found = bench.mean(parts_fit, path, column)
        yield {
            "Outcome": f"`{Path(path).stem}`, {column}",
            "Attention alone": found["attention"],
            "Word evidence alone": found["evidence"],
            "Both": found["score"],
        }


def topic_fit(
    bench: Bench, name: str, preset: str, labelled: bool, settings: dict[str, Any], seed: int
) -> dict[str, float]:
    corpus = bench.corpus(name) if preset == "default" else bench.corpus(name).as_plain_words()
    model = fit(corpus, seed, labelled=labelled, preset=preset, vocabulary=corpus.terms, settings=settings)
    found = corpus.judge_topics(model.components_) | {"from t": _from_shares(model, corpus)}
    return found | (_scores(model, corpus) if labelled else {})


def peer_fit(bench: Bench, name: str, system: str, seed: int) -> dict[str, float]:
    corpus = bench.corpus(name)
    (method, *arguments) = PEERS[system]
    result = bench.peer(corpus, method, *arguments, seed=seed)
    found = corpus.judge_topics(result.get("beta"), result.get("top"))
    if "beta" in result:
        found["from t"] = corpus.probe(*(np.sqrt(infer_shares(c, result["beta"])) for c in corpus.counts))
    return found


def _topic_columns(found: dict[str, float]) -> Row:
    names = {"npmi": "NPMI", "diversity": "Diversity", "perplexity": "Perplexity", "from t": "Label from t"}
    return {title: found.get(key) for key, title in names.items()}


def topics(bench: Bench) -> Iterator[Row]:
    for name in (*TOPIC_CORPORA, OPENINGS):
        systems = {"ntma `offline`": ("offline", True), "ntma `offline`, no labels": ("offline", False)}
        if name == OPENINGS:
            del systems["ntma `offline`"]
        if name in (*ENCODED, OPENINGS):
            systems["ntma, no labels"] = ("default", False)
        for system, options in systems.items():
            yield {"Corpus": name, "System": system} | _topic_columns(
                bench.mean(topic_fit, name, *options, {})
            )
        for system in ("tomotopy LDA, 1,000 iterations", "scikit-learn NMF"):
            yield {"Corpus": name, "System": system} | _topic_columns(bench.mean(peer_fit, name, system))


def articles_fit(bench: Bench, system: str, seed: int) -> dict[str, float]:
    corpus = bench.corpus(ARTICLES)
    if system in PEERS:
        method, *arguments = PEERS[system]
        return corpus.judge_topics(bench.peer(corpus, method, *arguments, seed=seed)["beta"])
    model = fit(corpus, seed, labelled=False, preset=system, vocabulary=corpus.terms)
    return corpus.judge_topics(model.components_)


def topics_of_articles(bench: Bench) -> Iterator[Row]:
    for system in ("default", "offline", "tam", "tomotopy LDA, 1,000 iterations"):
        found = bench.mean(articles_fit, system)
        yield {
            "System": system,
            "NPMI": found["npmi"],
            "Diversity": found["diversity"],
            "Perplexity": found["perplexity"],
        }


def ablations(bench: Bench) -> Iterator[Row]:
    for name in TOPIC_CORPORA:
        for title, settings in ABLATIONS.items():
            if "passages" not in settings or name == "banking77":
                try:
                    found = bench.remembered(topic_fit, name, "offline", True, settings, 0)
                except TrainingError:
                    yield {"Corpus": name, "Change": title, "Score": "refused"}
                    continue
                scores = {
                    "Score": found["score"],
                    "Attention": found["attention"],
                    "Evidence": found["evidence"],
                }
                yield {"Corpus": name, "Change": title} | scores | _topic_columns(found)


def small_fit(bench: Bench, name: str, size: int, seed: int) -> dict[str, float]:
    corpus = bench.corpus(name)
    corpus = corpus.with_rows(np.random.default_rng(seed).permutation(len(corpus.train))[:size])
    model = fit(corpus, seed, n_topics=None)
    return {"ntma": model.score(corpus.test, corpus.test_labels), "tfidf": corpus.tfidf_score()}


def small(bench: Bench) -> Iterator[Row]:
    for name in ("20ng_clean", "banking77", "moviescale", "zh_chnsenticorp"):
        found = {size: bench.mean(small_fit, name, size) for size in (100, 300, 1_000)}
        yield {"Corpus": name} | {
            f"{size:,} rows": f"{f['ntma']:.3f} / {f['tfidf']:.3f}" for size, f in found.items()
        }


def fine_tuned_fit(bench: Bench, name: str) -> dict[str, float]:
    corpus = bench.corpus(name)
    return _scores(fit(corpus, preset="pretrained", settings={"fine_tune": True}), corpus)


def fine_tuning(bench: Bench) -> Iterator[Row]:
    yield {"Corpus": "banking77", "Fine-tuned": bench.remembered(fine_tuned_fit, "banking77")["score"]}

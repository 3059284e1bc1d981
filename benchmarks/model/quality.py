"""The sections that judge predictions and topics. None of them is timed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.model.bench import PEERS, Bench, fit
from benchmarks.model.corpora import Reference
from ntma import TopicModel, TrainingError
from ntma.model.start.words import infer_shares

Row = dict[str, Any]
CORPORA = ("20ng", "20ng_clean", "banking77", "moviescale", "reuters", "zh_chnsenticorp")
TOPIC_CORPORA = ("20ng_clean", "moviescale", "banking77")
ABLATIONS: dict[str, dict[str, Any]] = {
    "The default": {},
    "No word pairs in the evidence": {"pair_weight": 0},
    "No spellings in the evidence": {"spelling_weight": 0},
    "One free query in place of the topics": {"attention": "free"},
    "Attention not started on a topic's words": {"topic_focus": 0},
    "No labels in the warm start": {"start_label_weight": 0},
    "No extra head on t": {"share_head_weight": 0},
    "No pair model for short texts": {"word_pairs": False},
    "No warm start": {"warm_start": False},
}
_MASKED_TEXTS = 1_000


def _scores(model: TopicModel, corpus: Reference) -> dict[str, float]:
    outcome, inference = model.outcome_, model.infer(corpus.test)
    assert outcome is not None
    targets = outcome.encode(corpus.test_labels)[0]
    parts = {name: outcome.score(targets, scores) for name, scores in inference.parts.items()}
    return (
        {"score": outcome.score(targets, inference.scores)}
        | outcome.metrics(targets, inference.scores)
        | parts
    )


def _from_shares(model: TopicModel, corpus: Reference) -> float:
    return corpus.probe(*(np.sqrt(model.transform(texts)) for texts in (corpus.train, corpus.test)))


def default_fit(bench: Bench, name: str, seed: int) -> dict[str, float]:
    corpus = bench.corpus(name)
    model = fit(corpus, seed)
    return _scores(model, corpus) | (_masking(model, corpus) if name == "20ng_clean" else {})


def _masking(model: TopicModel, corpus: Reference) -> dict[str, float]:
    """How often the prediction changes once a tenth of the tokens are replaced by an unknown word."""
    rng = np.random.default_rng(0)
    texts = [corpus.test[row] for row in rng.permutation(len(corpus.test))[:_MASKED_TEXTS]]
    explained = [explanation for explanation in map(model.explain, texts) if len(explanation.tokens)]
    changed = {}
    for ranking in ("contribution", "attention", "random"):
        masked = []
        for explanation in explained:
            tokens, letters = explanation.tokens, list(explanation.text)
            ranks = rng.random(len(tokens)) if ranking == "random" else tokens[ranking].to_numpy()
            for start, end in tokens[["start", "end"]].to_numpy()[
                np.argsort(-ranks)[: -(-len(tokens) // 10)]
            ]:
                letters[start:end] = [" ǃǃ "] + [""] * (end - start - 1)
            masked.append("".join(letters))
        before = [explanation.prediction for explanation in explained]
        changed[f"masked by {ranking}"] = float(np.mean(model.predict(masked) != before))
    return changed


def baseline(bench: Bench, name: str) -> dict[str, float]:
    return {"score": bench.corpus(name).tfidf_score()}


def prediction(bench: Bench) -> Iterator[Row]:
    for name in CORPORA:
        found = bench.mean(default_fit, name)
        yield {
            "Corpus": name,
            "Metric": bench.corpus(name).outcome.metric,
            "ntma": found["score"],
            "Topic attention alone": found["attention"],
            "Word evidence alone": found["evidence"],
            "TF-IDF, linear": bench.remembered(baseline, name)["score"],
            "Calibration error": found.get("ece"),
        }


def masking(bench: Bench) -> Iterator[Row]:
    found = bench.mean(default_fit, "20ng_clean")
    for ranking in ("contribution", "attention", "random"):
        yield {"Tokens ranked by": ranking, "Predictions changed": found[f"masked by {ranking}"]}


def topic_fit(
    bench: Bench, name: str, labelled: bool, settings: dict[str, Any], seed: int
) -> dict[str, float]:
    corpus = bench.corpus(name).as_plain_words()
    model = fit(corpus, seed, labelled=labelled, vocabulary=corpus.terms, settings=settings)
    found = corpus.judge_topics(model.components_) | {"from t": _from_shares(model, corpus)}
    return found | (_scores(model, corpus) if labelled else {})


def _topic_columns(found: dict[str, float]) -> Row:
    names = {"npmi": "NPMI", "diversity": "Diversity", "perplexity": "Perplexity", "from t": "Label from t"}
    return {title: found.get(key) for key, title in names.items()}


def topics(bench: Bench) -> Iterator[Row]:
    for name in TOPIC_CORPORA:
        corpus = bench.corpus(name)
        for system, labelled in (("ntma", True), ("ntma without labels", False)):
            yield {"Corpus": name, "System": system} | _topic_columns(
                bench.mean(topic_fit, name, labelled, {})
            )
        for system, (method, *arguments) in PEERS.items():
            if method == "slda" and name == "banking77":  # 77 response variables take it hours
                continue
            result = bench.peer(corpus, method, *arguments)
            found = corpus.judge_topics(result.get("beta"), result.get("top"))
            if "beta" in result:
                found["from t"] = corpus.probe(
                    *(np.sqrt(infer_shares(c, result["beta"])) for c in corpus.counts)
                )
            yield {"Corpus": name, "System": system} | _topic_columns(found)


def ablations(bench: Bench) -> Iterator[Row]:
    for name in TOPIC_CORPORA:
        for title, settings in ABLATIONS.items():
            if "word_pairs" not in settings or name == "banking77":
                try:
                    found = bench.remembered(topic_fit, name, True, settings, 0)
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


def paper_fit(bench: Bench, name: str) -> dict[str, float]:
    corpus = bench.corpus(name)
    model = fit(corpus, preset="paper")
    counts, inference = model.count_terms(corpus.test), model.infer(corpus.test)
    cells, lengths = counts.tocoo(), np.asarray(counts.sum(1)).ravel()
    logs = np.log(np.einsum("ik,ik->i", inference.shares[cells.row], model.components_.T[cells.col]))
    per_word = np.bincount(cells.row, logs * cells.data, len(lengths))[lengths > 0] / lengths[lengths > 0]
    return _scores(model, corpus) | {"perplexity": float(np.exp(-per_word.mean()))}


def paper(bench: Bench) -> Iterator[Row]:
    for name, score, perplexity in (("20ng", 0.760, 833.0), ("moviescale", 0.602, None)):
        found = bench.remembered(paper_fit, name)
        yield {
            "Corpus": name,
            "Score": found["score"],
            "Published": score,
            "Paper-style perplexity": found["perplexity"],
            "Published perplexity": perplexity,
        }


def pretrained_fit(bench: Bench, name: str, per_class: int | None, fine_tune: bool) -> dict[str, float]:
    corpus = _few(bench.corpus(name), per_class)
    return _scores(fit(corpus, preset="pretrained", settings={"fine_tune": fine_tune}), corpus)


def _few(corpus: Reference, per_class: int | None) -> Reference:
    if per_class is None:
        return corpus
    order = np.random.default_rng(0).permutation(len(corpus.train))
    labels = np.array(corpus.train_labels)[order]
    return corpus.with_rows(np.concatenate([order[labels == name][:per_class] for name in np.unique(labels)]))


def probed_encoder(bench: Bench, name: str, per_class: int | None) -> dict[str, float]:
    """Logistic regression on the frozen sentence vectors, at the best of three strengths on the test rows."""
    whole = bench.corpus(name)
    corpus, everything = _few(whole, per_class), whole.train + whole.test
    both = Reference(f"{name}-all", everything, whole.train_labels + whole.test_labels, [], [])
    vectors = dict(zip(everything, bench.peer(both, "encoding")["vectors"], strict=True))
    sides = [np.array([vectors[text] for text in texts]) for texts in (corpus.train, corpus.test)]
    return {"score": max(corpus.probe(sides[0], sides[1], strength) for strength in (10, 100, 1_000))}


def pretrained(bench: Bench) -> Iterator[Row]:
    runs = [
        ("banking77", 10, False),
        ("banking77", None, False),
        ("banking77", None, True),
        ("20ng", None, False),
    ]
    for name, per_class, fine_tune in runs:
        yield {
            "Corpus": name + (f", {per_class} labels a class" if per_class else ""),
            "Encoder": "fine-tuned" if fine_tune else "frozen",
            "ntma": bench.remembered(pretrained_fit, name, per_class, fine_tune)["score"],
            "Frozen MiniLM, logistic regression": bench.remembered(probed_encoder, name, per_class)["score"]
            if name == "banking77"
            else None,
        }

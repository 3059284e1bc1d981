"""The comparison of Wang and Yang (2020), beside their published figures for 50 topics."""

from collections.abc import Iterator

import numpy as np

from benchmarks.model.bench import Bench, fit
from benchmarks.model.corpora import Reference
from benchmarks.model.quality import Row
from ntma import TopicModel

# Accuracy on 20 Newsgroups, R² on movie reviews, and perplexity on 20 Newsgroups.
PUBLISHED = {
    "TAM": {"20ng": 0.760, "moviescale": 0.602, "perplexity": 833.0},
    "Attention RNN": {"20ng": 0.730, "moviescale": 0.597},
    "GSM, then a linear model": {"20ng": 0.349, "moviescale": 0.144, "perplexity": 886.0},
}
_N_FEW = 2_000


def paper_fit(bench: Bench, name: str, system: str, n_rows: int | None) -> dict[str, float]:
    corpus = bench.corpus(name)
    corpus = corpus.with_rows(np.random.default_rng(0).permutation(len(corpus.train))[:n_rows])
    if system == "Attention RNN":
        # Free attention ignores the topics, which need only steps enough to pass a fit's checks.
        settings = {"attention": "free", "topic_steps": 2_000}
        model = fit(corpus, preset="paper", shape_topics=False, settings=settings)
        return {"score": model.score(corpus.test, corpus.test_labels)}
    if system == "TAM":
        model = fit(corpus, preset="paper")
        score = model.score(corpus.test, corpus.test_labels)
    else:
        model = fit(corpus, preset="paper", labelled=False)
        score = corpus.probe(model.transform(corpus.train), model.transform(corpus.test))
    return {"score": score, "perplexity": _papers_perplexity(model, corpus)}


def _papers_perplexity(model: TopicModel, corpus: Reference) -> float:
    """With t inferred from the very words that it scores, which flatters any model."""
    counts = model.count_terms(corpus.test)
    cells = counts.tocoo()
    lengths = np.asarray(counts.sum(1)).ravel()
    shares = model.transform(corpus.test)
    logs = np.log(np.einsum("ik,ik->i", shares[cells.row], model.components_.T[cells.col]))
    by_text = np.bincount(cells.row, logs * cells.data, len(lengths))
    return float(np.exp(-np.mean(by_text[lengths > 0] / lengths[lengths > 0])))


def _comparison(bench: Bench, names: tuple[str, ...], n_rows: int | None) -> Iterator[Row]:
    for name in names:
        for system, published in PUBLISHED.items():
            found = bench.remembered(paper_fit, name, system, n_rows)
            yield {
                "Corpus": name,
                "System": system,
                "Score": found["score"],
                "Published": published[name],
                "The paper's perplexity": found.get("perplexity"),
                "Published perplexity": published.get("perplexity") if name == "20ng" else None,
            }


def paper(bench: Bench) -> Iterator[Row]:
    yield from _comparison(bench, ("20ng", "moviescale"), None)


def paper_on_few_rows(bench: Bench) -> Iterator[Row]:
    """Trained on 2,000 rows, so its figures compare with each other and not with the published ones."""
    yield from _comparison(bench, ("20ng",), _N_FEW)

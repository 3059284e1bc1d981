"""Runs one peer from raw text, in the peers' own environment: `python peers.py JOB.json RESULT.npz`.

It imports nothing of ntma. A result holds seconds, top words and, where the peer has them, β and shares.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


class Peer:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.k = job.get("n_topics", 0)
        self.train = job.get("train", [])
        self.seed = job.get("seed", 0)
        self.counter = CountVectorizer(token_pattern=job.get("pattern"), vocabulary=job.get("terms"))
        self.result: dict[str, Any] = {}

    @contextmanager
    def timed(self, name: str = "seconds") -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.result[name] = time.perf_counter() - started

    def words(self, texts: list[str]) -> list[list[str]]:
        analyse = self.counter.build_analyzer()
        known = set(self.job["terms"])
        return [[word for word in analyse(text) if word in known] for text in texts]

    def keep_beta(self, weights: np.ndarray, terms: list[str]) -> None:
        places = {term: place for place, term in enumerate(self.job["terms"])}
        beta = np.full((len(weights), len(places)), 1e-12)
        beta[:, [places[term] for term in terms]] += weights
        self.result["beta"] = beta / beta.sum(1, keepdims=True)

    def lda(self, iterations: int) -> None:
        import tomotopy

        with self.timed():
            model = tomotopy.LDAModel(k=self.k, seed=self.seed)
            for words in filter(None, self.words(self.train)):
                model.add_doc(words)
            model.train(iterations, workers=self.job["threads"])
        self.keep_beta(
            np.array([model.get_topic_word_dist(k) for k in range(self.k)]), list(model.used_vocabs)
        )

    def slda(self, iterations: int) -> None:
        import tomotopy

        targets = np.array(self.job["targets"])
        with self.timed():
            model = tomotopy.SLDAModel(
                k=self.k, vars=["l" if targets.shape[1] == 1 else "b"] * targets.shape[1], seed=self.seed
            )
            for words, target in zip(self.words(self.train), targets, strict=True):
                if words:
                    model.add_doc(words, y=target.tolist())
            model.train(iterations, workers=self.job["threads"])
        self.keep_beta(
            np.array([model.get_topic_word_dist(k) for k in range(self.k)]), list(model.used_vocabs)
        )

    def nmf(self) -> None:
        with self.timed():
            weighted = TfidfTransformer(sublinear_tf=True).fit_transform(self.counter.transform(self.train))
            model = NMF(self.k, init="nndsvd", random_state=self.seed).fit(weighted)
        self.result["top"] = np.argsort(-model.components_)[:, :10]

    def bertopic_on_svd(self) -> None:
        from bertopic import BERTopic

        _compile_umap()
        analyse = self.counter.build_analyzer()
        places = {term: n for n, term in enumerate(self.job["terms"])}
        counter = CountVectorizer(analyzer=lambda text: [word for word in analyse(text) if word in places])
        with self.timed():
            weigher = TfidfVectorizer(sublinear_tf=True, min_df=5, stop_words="english")
            vectors = TruncatedSVD(100, random_state=self.seed).fit_transform(
                weigher.fit_transform(self.train)
            )
            model = BERTopic(embedding_model=None, vectorizer_model=counter, nr_topics=self.k + 1)
            topics, _ = model.fit_transform(self.train, vectors)
        weights = model.c_tf_idf_.toarray()[int(-1 in topics) :]
        columns = np.array([places[term] for term in counter.get_feature_names_out()])
        self.result["top"] = columns[np.argsort(-weights)[:, :10]]

    def by_meaning(self, corpora: list[list[str]], n_topics: int) -> None:
        """The seconds of `fit_transform` from raw text, each system with its own defaults."""
        from bertopic import BERTopic
        from turftopic import SensTopic

        encoder = _encoder()
        _compile_umap()
        BERTopic(embedding_model=encoder).fit_transform(corpora[0][:500])
        SensTopic(n_topics, encoder=encoder).fit_transform(corpora[0][:500])
        for texts in corpora:
            with self.timed(f"BERTopic {len(texts)}"):
                BERTopic(embedding_model=encoder).fit_transform(texts)
            with self.timed(f"Turftopic SensTopic {len(texts)}"):
                SensTopic(n_topics, encoder=encoder).fit_transform(texts)

    def coded(self, corpora: dict[str, dict[str, Any]], n_seeds: int) -> None:
        """For each system and corpus: seeds × rules for a mention × texts × topics."""
        from bertopic import BERTopic
        from turftopic.models._snmf import SNMF  # SensTopic's topics, without the words that it gives them
        from umap import UMAP

        encoder = _encoder()
        for name, corpus in corpora.items():
            texts = corpus["texts"]
            k = corpus["n_topics"]
            vectors = encoder.encode(texts)
            topics = np.arange(k)
            for seed in range(n_seeds):
                reducer = UMAP(n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
                clusters = {
                    "BERTopic": BERTopic(umap_model=reducer, nr_topics=k + 1).fit_transform(texts, vectors)[
                        0
                    ],
                    "k-means on texts": KMeans(k, n_init=3, random_state=seed).fit_predict(vectors),
                }
                found = {system: [np.array(each)[:, None] == topics] for system, each in clusters.items()}
                loadings = np.asarray(SNMF(k, sparsity=1, random_state=seed).fit_transform(vectors))
                best = loadings.max(axis=1, keepdims=True).clip(min=1e-9)
                found["Turftopic SensTopic"] = [
                    loadings >= best,
                    loadings >= 0.5 * best,
                    loadings >= 0.2 * loadings.sum(axis=1, keepdims=True).clip(min=1e-9),
                ]
                for system, rules in found.items():
                    self.result.setdefault(f"{system} {name}", []).append(rules)


def _encoder() -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(EMBEDDER, device="cpu")


def _compile_umap() -> None:
    from umap import UMAP

    for n in (300, 4_200):  # it finds neighbours in another way past 4,096 points
        UMAP(n_components=5, metric="cosine").fit(np.random.default_rng(0).random((n, 8), dtype=np.float32))


if __name__ == "__main__":
    described = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    peer = Peer(described)
    getattr(peer, described["method"])(*described["arguments"])
    np.savez(sys.argv[2], **peer.result)

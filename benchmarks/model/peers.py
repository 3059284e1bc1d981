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
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


class Peer:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job, self.k, self.train, self.test = job, job["n_topics"], job["train"], job["test"]
        self.counter = CountVectorizer(token_pattern=job["pattern"], vocabulary=job["terms"])
        self.result: dict[str, Any] = {}

    @contextmanager
    def timed(self, name: str = "seconds") -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.result[name] = time.perf_counter() - started

    def words(self, texts: list[str]) -> list[list[str]]:
        analyse, known = self.counter.build_analyzer(), set(self.job["terms"])
        return [[word for word in analyse(text) if word in known] for text in texts]

    def keep_beta(self, weights: np.ndarray, terms: list[str]) -> None:
        places = {term: place for place, term in enumerate(self.job["terms"])}
        beta = np.full((len(weights), len(places)), 1e-12)
        beta[:, [places[term] for term in terms]] += weights
        self.result["beta"] = beta / beta.sum(1, keepdims=True)

    def lda(self, iterations: int) -> None:
        import tomotopy

        with self.timed():
            model = tomotopy.LDAModel(k=self.k, seed=0)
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
                k=self.k, vars=["l" if targets.shape[1] == 1 else "b"] * targets.shape[1], seed=0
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
            model = NMF(self.k, init="nndsvd", random_state=0).fit(weighted)
        self.result["top"] = np.argsort(-model.components_)[:, :10]

    def embeddings(self) -> np.ndarray:
        """Made once for each corpus, unless the job is being timed."""
        from sentence_transformers import SentenceTransformer

        saved = Path(self.job["embeddings"])
        self.embedder = SentenceTransformer(EMBEDDER, device="cpu")
        if self.job["timed"] or not saved.exists():
            with self.timed("embedding_seconds"):
                np.save(saved, self.embedder.encode(self.train))
        return np.load(saved)

    def bertopic(self, embedder: str) -> None:
        from bertopic import BERTopic
        from umap import UMAP

        UMAP(n_components=5, metric="cosine").fit(
            np.random.default_rng(0).random((4_200, 8))
        )  # compile first
        analyse, places = self.counter.build_analyzer(), {term: n for n, term in enumerate(self.job["terms"])}
        counter = CountVectorizer(analyzer=lambda text: [word for word in analyse(text) if word in places])
        vectors = self.embeddings() if embedder == "minilm" else None
        with self.timed():
            if vectors is None:
                weighted = TfidfVectorizer(sublinear_tf=True, min_df=5, stop_words="english").fit_transform(
                    self.train
                )
                vectors = TruncatedSVD(100, random_state=0).fit_transform(weighted)
            model = BERTopic(
                embedding_model=getattr(self, "embedder", None),
                vectorizer_model=counter,
                nr_topics=self.k + 1,
            )
            topics, _ = model.fit_transform(self.train, vectors)
        weights = model.c_tf_idf_.toarray()[int(-1 in topics) :]
        columns = np.array([places[term] for term in counter.get_feature_names_out()])
        self.result |= {
            "top": columns[np.argsort(-weights)[:, :10]],
            "unassigned": np.mean(np.equal(topics, -1)),
        }
        if self.job["timed"] and embedder == "minilm":
            model.transform(self.test[:20])
            with self.timed("transform_seconds"):
                model.transform(self.test[: self.job["n_transformed"]])

    def fastopic(self) -> None:
        from fastopic import FASTopic

        class Counted:
            def preprocess(_, texts: list[str]) -> dict[str, Any]:
                return {
                    "train_bow": self.counter.transform(texts).astype(np.float32),
                    "vocab": self.job["terms"],
                }

        vectors = self.embeddings()
        with self.timed():
            model = FASTopic(self.k, preprocess=Counted(), doc_embed_model=self.embedder, device="cpu")
            model.fit_transform(self.train, preset_doc_embeddings=vectors)
        self.result["top"] = np.argsort(-model.get_beta())[:, :10]

    def encoding(self) -> None:
        from sentence_transformers import SentenceTransformer

        embedder = SentenceTransformer(EMBEDDER, device="cpu")
        embedder.encode(self.train[:32])
        with self.timed():
            self.result["vectors"] = embedder.encode(self.train)


if __name__ == "__main__":
    described = json.loads(Path(sys.argv[1]).read_text("utf-8"))
    peer = Peer(described)
    getattr(peer, described["method"])(*described["arguments"])
    np.savez(sys.argv[2], **peer.result)

"""The reference corpora, and the measures that every system is judged by."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from ntma.analysis.quality import coherence, completion_perplexity, diversity, top_terms
from ntma.model.labels import outcome_for
from ntma.outcomes import Outcome

PATTERN = r"\b[a-z]{3,}\b"
OPENINGS = "neh_grants openings"  # the first 30 words of each, which stand for summaries
SHORT_NEWS = "20ng_clean openings"  # the first 40 words of posts, under four broad subjects
ARTICLES = "reuters articles"  # 1,700 news articles of 100 words or more, and the rest of them to test on


@dataclass(frozen=True)
class Reference:
    name: str
    train: list[str]
    train_labels: list[Any]
    test: list[str]
    test_labels: list[Any]

    @classmethod
    def read(cls, folder: Path, name: str) -> "Reference":
        table = pd.read_parquet(folder / f"{name.split()[0]}.parquet")
        if name == OPENINGS:
            table["text"] = table["text"].str.split().str[:30].str.join(" ")
        elif name == SHORT_NEWS:
            words = table["text"].str.split()
            table = table.assign(
                text=words.str[:40].str.join(" "), label=table["label"].str.split(".").str[0]
            )
            table = table[(words.str.len() >= 40) & table["label"].isin(["comp", "rec", "sci", "talk"])]
        elif name == ARTICLES:
            table = table[table["text"].str.split().str.len() >= 100].sample(frac=1, random_state=0)
            table["split"] = np.where(np.arange(len(table)) < 1_700, "train", "test")
        column = next(column for column in ("target", "labels", "era", "label") if column in table)
        labels = table[column].str.split("|") if column == "labels" else table[column]
        sides = [table["split"] == side for side in ("train", "test")]
        return cls(name, *(values[side].tolist() for side in sides for values in (table["text"], labels)))

    def with_rows(self, rows: np.ndarray) -> "Reference":
        return replace(
            self,
            train=[self.train[row] for row in rows],
            train_labels=[self.train_labels[row] for row in rows],
        )

    def as_plain_words(self) -> "Reference":
        """So that ntma's tokens are exactly those that the peers count."""
        train, test = (
            [" ".join(re.findall(r"\w+", text.lower())) for text in side] for side in (self.train, self.test)
        )
        return replace(self, train=train, test=test)

    @cached_property
    def outcome(self) -> Outcome:
        return outcome_for(self.train_labels, "auto", None)

    @cached_property
    def targets(self) -> tuple[np.ndarray, np.ndarray]:
        return self.outcome.encode(self.train_labels)[0], self.outcome.encode(self.test_labels)[0]

    @cached_property
    def counter(self) -> CountVectorizer:
        rule = {"stop_words": "english", "min_df": 5, "max_df": 0.25, "max_features": 5_000}
        return CountVectorizer(token_pattern=PATTERN, dtype=np.float32, **rule).fit(self.train)

    @cached_property
    def terms(self) -> list[str]:
        return self.counter.get_feature_names_out().tolist()

    @cached_property
    def counts(self) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        return self.counter.transform(self.train), self.counter.transform(self.test)

    def judge_topics(self, beta: np.ndarray | None, top: np.ndarray | None = None) -> dict[str, float]:
        top = top_terms(beta) if top is None and beta is not None else top
        assert top is not None
        figures = {"npmi": float(coherence(top, self.counts[1]).mean()), "diversity": diversity(top)}
        if beta is not None:  # each system gets the pseudo-count that suits it
            figures["perplexity"] = min(
                completion_perplexity(self.counts[1], beta, pseudo_count=c) for c in (0.1, 0.02)
            )
        return figures

    def probe(self, train: np.ndarray, test: np.ndarray, strength: float = 10.0) -> float:
        """The score of a linear model on dense features."""
        if not self.outcome.has_classes:
            return Ridge(1 / strength).fit(train, self.train_labels).score(test, self.test_labels)
        return (
            LogisticRegression(C=strength, max_iter=300)
            .fit(train, self.train_labels)
            .score(test, self.test_labels)
        )

    def tfidf_score(self) -> float:
        """The better of words and of words with pairs, chosen on the test rows in the baseline's favour."""
        scores = []
        for longest in (1, 2):
            chinese = {"analyzer": "char"} if self.name.startswith("zh") else {}
            weigher = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, longest), min_df=longest, **chinese)
            train = weigher.fit_transform(self.train)
            test = weigher.transform(self.test)
            if self.outcome.task == "multilabel":
                margins = OneVsRestClassifier(LinearSVC()).fit(train, self.targets[0]).decision_function(test)
                scores.append(replace(self.outcome, at_least_one=False).score(self.targets[1], margins))  # type: ignore[call-arg]
            else:
                model = LinearSVC() if self.outcome.has_classes else Ridge(0.3)
                scores.append(model.fit(train, self.train_labels).score(test, self.test_labels))
        return max(scores)

"""Choosing the number of topics: quick fits of the topics alone, judged on validation rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis.evaluation import METRIC_NAMES
from ntma.analysis.quality import coherence, completion_perplexity, diversity, top_terms

N_VALUES, MOST_TOPICS = 10, 80
ENOUGH_GAIN = 0.8
LABEL_WEIGHT, LEAST_LABEL_GAIN = 0.25, 0.1
METRICS = {"classification": "accuracy", "regression": "r2", "multilabel": "micro_f1"}


@dataclass(frozen=True)
class Sweep:
    table: pd.DataFrame
    recommended: int
    reason: str
    metric_name: str | None

    @classmethod
    def recommend(cls, table: pd.DataFrame, metric_name: str | None) -> "Sweep":
        """More topics nearly always fit better, so take the most readable of those that fit nearly best."""
        fitting = table[_gain(-np.log(table["perplexity"])) >= ENOUGH_GAIN]
        fitting = fitting if len(fitting) else table
        # The label score nearly always rises with the size too, so it may only tip the balance.
        predicting = 1 + LABEL_WEIGHT * _gain(table["label_score"], LEAST_LABEL_GAIN).fillna(0)
        merit = (1 + table["coherence"].fillna(0)) * np.sqrt(table["diversity"]) * predicting
        best = int(table.loc[merit[fitting.index].idxmax(), "n_topics"])
        balance = "coherence, diversity and the label score" if metric_name else "coherence and diversity"
        reason = (
            f"Of the sizes that reach {ENOUGH_GAIN:.0%} of the gain in perplexity, "
            f"{best} topics give the best balance of {balance}."
        )
        return cls(table, best, reason, metric_name)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"table": self.table.to_dict("list")}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Sweep":
        return cls(**saved | {"table": pd.DataFrame(saved["table"])})


def _gain(values: pd.Series, least_range: float = 1e-9) -> pd.Series:
    """From 0 for the worst value to 1 for the best."""
    return (values - values.min()) / max(least_range, values.max() - values.min())


def default_values(n_documents: int, n_terms: int, current: int) -> list[int]:
    """Up to ten sizes on a geometric scale, one of them the study's own."""
    largest = max(current, min(MOST_TOPICS, 3 * current, n_documents // 10, n_terms // 5))
    values = np.geomspace(max(2, largest // 16), largest, N_VALUES).round().astype(int)
    values[np.abs(values - current).argmin()] = current
    return sorted(set(values.tolist()))


class Trial:
    """One split of a corpus, on which any number of topics can be measured."""

    def __init__(
        self,
        counts: sparse.csr_matrix,
        validation: np.ndarray,
        labels: tuple[np.ndarray, np.ndarray] | None,
        task: str | None,
        shaping: np.ndarray | None,
    ) -> None:
        """`labels` is the targets (n, C) and a mask of the rows that have one; `shaping` joins the words."""
        self.counts, self.validation, self.labels, self.task = counts, validation, labels, task
        self.metric_name = METRIC_NAMES[METRICS[task]] if task and labels else None
        self.shaping = None if shaping is None else shaping[~validation]

    def measure(self, n_topics: int) -> dict[str, float]:
        from ntma.model.refit import fit_topics, infer_shares

        beta = fit_topics(self.counts[~self.validation], n_topics, targets=self.shaping)
        top, held_out = top_terms(beta), self.counts[self.validation]
        return {
            "n_topics": n_topics,
            "coherence": float(coherence(top, held_out).mean()),
            "diversity": diversity(top),
            "perplexity": completion_perplexity(held_out, beta),
            "label_score": self._probe(infer_shares(self.counts, beta), *self.labels)
            if self.labels
            else np.nan,
        }

    def _probe(self, shares: np.ndarray, targets: np.ndarray, labelled: np.ndarray) -> float:
        """How well a ridge regression on the square roots of the shares predicts the label."""
        from sklearn.linear_model import Ridge
        from sklearn.metrics import f1_score, r2_score

        train, test = labelled & ~self.validation, labelled & self.validation
        if min(train.sum(), test.sum()) < 2:
            return np.nan
        roots, truth = np.sqrt(shares), targets[test]
        guess = Ridge(0.1).fit(roots[train], targets[train]).predict(roots[test]).reshape(truth.shape)
        if self.task == "regression":
            return float(r2_score(truth, guess))
        if self.task == "multilabel":
            return float(f1_score(truth.ravel() > 0, guess.ravel() > 0.5, zero_division=0))
        return float(truth[np.arange(len(truth)), guess.argmax(axis=1)].mean())

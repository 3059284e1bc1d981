"""Choosing the number of topics: quick fits of the topics alone, judged on validation rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntma.outcomes import Outcome

N_VALUES = 10
MOST_TOPICS = 80
ENOUGH_GAIN = 0.8
LABEL_WEIGHT = 0.25
LEAST_LABEL_GAIN = 0.1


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
        choice = {"recommended": self.recommended, "reason": self.reason, "metric_name": self.metric_name}
        return choice | {"table": self.table.to_dict("list")}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Sweep":
        return cls(pd.DataFrame(saved["table"]), saved["recommended"], saved["reason"], saved["metric_name"])


def _gain(values: pd.Series, least_range: float = 1e-9) -> pd.Series:
    """From 0 for the worst value to 1 for the best."""
    return (values - values.min()) / max(least_range, values.max() - values.min())


def default_values(n_documents: int, n_terms: int, current: int) -> list[int]:
    """Up to ten sizes on a geometric scale, one of them the study's own."""
    largest = max(current, min(MOST_TOPICS, 3 * current, n_documents // 10, n_terms // 5))
    values = np.geomspace(max(2, largest // 16), largest, N_VALUES).round().astype(int)
    values[np.abs(values - current).argmin()] = current
    return sorted(set(values.tolist()))


def label_score(outcome: Outcome, shares: np.ndarray, labels: list[Any], validation: np.ndarray) -> float:
    """How well least squares on the square roots of the shares predicts the validation rows' labels."""
    targets, labelled = outcome.encode(labels)
    train = labelled & ~validation
    test = labelled & validation
    if min(train.sum(), test.sum()) < 2:
        return np.nan
    roots = np.sqrt(shares) - np.sqrt(shares[train]).mean(axis=0)
    wanted = outcome.standardise(targets)[train]
    ridge = roots[train].T @ roots[train] + 0.1 * np.eye(roots.shape[1])
    guess = roots[test] @ np.linalg.solve(ridge, roots[train].T @ wanted) + wanted.mean(axis=0)
    return outcome.score(targets[test], outcome.from_margins(guess - 0.5 if outcome.has_classes else guess))

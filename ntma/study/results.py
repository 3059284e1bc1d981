"""What a model made of some rows: the one record that a study keeps of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.outcomes import Outcome
from ntma.study.predictions import UNANSWERED, read_rows, rows_of
from ntma.text.passages import Passages
from ntma.topics.features import PassageFeatures
from ntma.topics.sources import ScoredPassages

if TYPE_CHECKING:
    from ntma.model import Inference, TopicModel


@dataclass(frozen=True)
class Results:
    # By row
    rows: pd.DataFrame  # see `Store.rows`
    shares: np.ndarray  # NaN where a row has no topics
    probabilities: np.ndarray | None  # NaN where it has no prediction
    digests: np.ndarray  # the same for the same words
    # By passage. A model of format 1 has none of these.
    passages: Passages | None
    strengths: sparse.csr_matrix | None
    tone: np.ndarray | None
    features: PassageFeatures | None  # left out where they are many, and quick to read again
    counts: sparse.csr_matrix | None = None  # rows by terms, once they are counted

    @classmethod
    def of(
        cls, outcome: Outcome | None, inference: "Inference", digests: np.ndarray, corpus_status: np.ndarray
    ) -> Self:
        """Nothing is invented for rows that the model cannot read."""
        rows = rows_of(outcome, inference, corpus_status)
        shares = _blanked(inference.shares, rows["status"] == "ok")
        probabilities = None
        if inference.probabilities is not None:
            probabilities = _blanked(inference.probabilities, rows["prediction"].notna())
        by_passage = inference.passages, inference.strengths, inference.tone, inference.features
        return cls(rows, shares, probabilities, digests, *by_passage)

    @property
    def n_terms(self) -> np.ndarray:
        return self.rows["n_terms"].to_numpy()

    def scored(self, model: "TopicModel", texts: pd.Series) -> ScoredPassages:
        answered = ~self.rows["status"].isin(UNANSWERED).to_numpy()
        read_again = partial(read_rows, model, texts) if self.features is None else None
        return ScoredPassages.of(self, self.digests, answered, texts, model.detectors_, read_again)

    @classmethod
    def joined(cls, parts: Sequence["Results"]) -> Self:
        return cls(**{name: _joined([vars(part)[name] for part in parts]) for name in vars(parts[0])})

    def head(self, n_rows: int) -> "Results":
        by_row = ("rows", "shares", "probabilities", "digests", "counts")
        kept = replace(self, **{name: _first(getattr(self, name), n_rows) for name in by_row})
        if self.passages is None:
            return kept
        n_passages = self.passages.offsets[n_rows]
        return replace(
            kept,
            passages=self.passages.take(np.arange(n_rows)),
            strengths=_first(self.strengths, n_passages),
            tone=_first(self.tone, n_passages),
            features=self.features and self.features.take(np.arange(n_rows)),
        )


def _blanked(values: np.ndarray, keep: pd.Series) -> np.ndarray:
    """In place where it can be: a million rows of shares are too many to copy."""
    values = values.astype(np.float32, copy=False)
    values[~keep.to_numpy()] = np.nan
    return values


def _joined(parts: list[Any]) -> Any:
    if any(part is None for part in parts):
        return None
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat(parts, ignore_index=True)
    if isinstance(parts[0], Passages | PassageFeatures):
        return parts[0].joined(parts)
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts, format="csr")
    return np.concatenate(parts)


def _first(values: Any, n: int) -> Any:
    return None if values is None else values[:n]

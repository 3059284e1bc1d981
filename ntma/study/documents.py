"""Per-document tables under the user's edits: for pages, and for export."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.study.saved import Saved
from ntma.study.topics import Topics

if TYPE_CHECKING:
    from ntma.study.study import Study

MOST_PROBABILITY_COLUMNS = 30
LABEL_COLUMNS = ["label", "prediction", "confidence", "error"]


class Documents:
    """The rows of a study under one state of its edits."""

    def __init__(self, saved: Saved, topics: Topics) -> None:
        self._saved, self.topics = saved, topics

    @cached_property
    def shares(self) -> pd.DataFrame:
        folded = self.topics.fold(self._saved.trained_shares)
        return pd.DataFrame(folded, self._saved.results.index, self.topics.index, copy=False)

    @cached_property
    def table(self) -> pd.DataFrame:
        results = self._saved.results
        parts = [
            self._saved.texts,
            results[["status", "split", "n_tokens", "n_terms"]],
            self.topics.largest(self.shares.to_numpy()),
            results[LABEL_COLUMNS if self._saved.task else []],
        ]
        return pd.concat(parts, axis=1).rename_axis("row")


def table(
    study: "Study", rows: Sequence[int] | np.ndarray | None = None, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """The input's rows and columns as typed, followed by the results."""
    source = study.corpus.table
    if unknown := [name for name in columns or () if name not in source.columns]:
        raise InputError(f"The corpus has no column “{unknown[0]}”. It has: {', '.join(source.columns)}.")
    at = slice(None) if rows is None else np.asarray(rows, dtype=int)
    results = study.results.iloc[at]
    results = results[["status", "split", *(["prediction", "confidence"] if study.task else [])]]
    if (out_of_fold := study.out_of_fold) is not None:
        results = results.assign(out_of_fold_prediction=out_of_fold["prediction"])
    probabilities = None if study.probabilities is None else study.probabilities.iloc[at]
    source = source.iloc[at] if columns is None else source.iloc[at][list(columns)]
    return export_table(source, results, probabilities, study.curated, study.shares.to_numpy()[at])


def export_table(
    source: pd.DataFrame,
    results: pd.DataFrame,
    probabilities: pd.DataFrame | None,
    topics: Topics,
    shares: np.ndarray,
) -> pd.DataFrame:
    parts = [results]
    if probabilities is not None and probabilities.shape[1] <= MOST_PROBABILITY_COLUMNS:
        parts.append(probabilities.add_prefix("probability_"))
    share_columns = [f"topic_{topic} {topics.names[topic]}" for topic in topics.ids]
    parts += [topics.largest(shares), pd.DataFrame(shares, columns=share_columns)]
    added = pd.concat([part.set_axis(results.index) for part in parts], axis=1)
    taken = {str(name).casefold() for name in source.columns}

    def free_name(name: str) -> str:
        return free_name(f"ntma_{name}") if name.casefold() in taken else name

    return pd.concat([source.set_axis(results.index), added.rename(columns=free_name)], axis=1)

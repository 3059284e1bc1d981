"""A study's documents under one state of its edits: for pages, and for export."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.study.store import Store
from ntma.study.topics import MENTION_THRESHOLD, Topics, packed

if TYPE_CHECKING:
    from ntma.model import TopicModel

MOST_PROBABILITY_COLUMNS = 30
Rows = Sequence[int] | np.ndarray


class Coding:
    """Which rows raise which topics. Everything is worked out on first use and kept until the next edit."""

    def __init__(self, store: Store, topics: Topics) -> None:
        self.store, self.topics = store, topics

    @cached_property
    def model(self) -> "TopicModel":
        model = copy(self.store.model)
        model.curation_ = packed(self.topics)
        return model

    @cached_property
    def shares(self) -> pd.DataFrame:
        folded = self.topics.fold(self.store.shares)
        return pd.DataFrame(folded, self.store.rows.index, self.topics.index, copy=False)

    def share_of(self, topic: int) -> np.ndarray:
        """Hidden topics too have documents."""
        return self.store.shares[:, self.topics.members[self.topics.resolve(topic)]].sum(axis=1)

    def raises(self, topic: int) -> np.ndarray:
        return self.share_of(topic) >= MENTION_THRESHOLD

    @cached_property
    def mentioned(self) -> pd.DataFrame:
        return self.shares >= MENTION_THRESHOLD

    @cached_property
    def topic_table(self) -> pd.DataFrame:
        store, table = self.store, self.topics.table.copy()
        sizes = store.topics.sizes if store.weights is None else self.mean_shares(np.arange(len(store.rows)))
        table.insert(1, "share", [float(sizes[members].sum()) for members in self.topics.members.values()])
        table.insert(1, "mentions", [int(self.raises(topic).sum()) for topic in table.index])
        return table

    @cached_property
    def visible_topic_table(self) -> pd.DataFrame:
        return self.topic_table.loc[self.topics.ids].drop(columns="hidden")

    def mean_shares(self, rows: np.ndarray) -> np.ndarray:
        """Of the trained topics, with any survey weights: the one share, shown everywhere."""
        store = self.store
        rows = rows[store.has_topics[rows]]
        weights = np.ones(len(rows)) if store.weights is None else store.weights[rows]
        with np.errstate(invalid="ignore"):
            return np.einsum("i,ik->k", weights, store.shares[rows]) / weights.sum()

    @cached_property
    def documents(self) -> pd.DataFrame:
        rows = self.store.rows
        parts = [
            self.store.texts,
            rows[["status", "split", "n_tokens", "n_terms"]],
            self.topics.largest(self.shares.to_numpy()),
            rows.filter(["label", "prediction", "confidence", "error"]),
        ]
        return pd.concat(parts, axis=1).rename_axis("row")

    def checked_row(self, row: int) -> int:
        if not isinstance(row, int | np.integer) or not 0 <= row < len(self.store.rows):
            raise InputError(f"There is no row {row}. Rows run from 0 to {len(self.store.rows) - 1}.")
        return int(row)

    def export(self, rows: Rows | None, columns: Sequence[str] | None, out_of_fold: bool) -> pd.DataFrame:
        store, source = self.store, self.store.corpus.table
        if unknown := [name for name in columns or () if name not in source.columns]:
            raise InputError(f"The corpus has no column “{unknown[0]}”. It has: {', '.join(source.columns)}.")
        at = slice(None) if rows is None else np.asarray(rows, dtype=int)
        results = store.rows.iloc[at].filter(["status", "split", "prediction", "confidence"])
        probabilities = None if store.probabilities is None else store.probabilities[at]
        if (folds := store.out_of_fold) is not None and out_of_fold:
            results, probabilities = results.assign(**folds[["prediction", "confidence"]]), None
        elif folds is not None:
            results = results.assign(out_of_fold_prediction=folds["prediction"])
        classes = store.manifest.outcome.classes if store.manifest.outcome else []
        source = source.iloc[at] if columns is None else source.iloc[at][list(columns)]
        return export_table(source, results, probabilities, classes, self.topics, self.shares.to_numpy()[at])


def export_table(
    source: pd.DataFrame,
    results: pd.DataFrame,
    probabilities: np.ndarray | None,
    classes: list[str],
    topics: Topics,
    shares: np.ndarray,
) -> pd.DataFrame:
    """The input's rows and columns as typed, followed by the results."""
    parts = [results]
    if probabilities is not None and len(classes) <= MOST_PROBABILITY_COLUMNS:
        parts.append(pd.DataFrame(probabilities, columns=classes).add_prefix("probability_"))
    share_columns = [f"topic_{topic} {topics.names[topic]}" for topic in topics.ids]
    parts += [topics.largest(shares), pd.DataFrame(shares, columns=share_columns)]
    added = pd.concat([part.set_axis(results.index) for part in parts], axis=1)
    taken = {str(name).casefold() for name in source.columns}

    def free_name(name: str) -> str:
        return free_name(f"ntma_{name}") if name.casefold() in taken else name

    return pd.concat([source.set_axis(results.index), added.rename(columns=free_name)], axis=1)

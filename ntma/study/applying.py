"""Scoring new texts with the same model and the same edits."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.corpus import Corpus
from ntma.study import mapping
from ntma.study.documents import Coding, export_table
from ntma.study.edits import Curation
from ntma.study.predictions import results_of
from ntma.study.topics import Topics, unpacked

if TYPE_CHECKING:
    from ntma.model import TopicModel

EVIDENCE_WORDS = 5
# A text is unfamiliar when more of its words are unknown than in 99% of the study's, within these bounds.
UNKNOWN_BOUNDS = (0.25, 0.5)


@dataclass(frozen=True)
class Applied:
    table: pd.DataFrame
    documents: pd.DataFrame
    comparison: pd.DataFrame
    points: pd.DataFrame | None

    @property
    def n_unfamiliar(self) -> int:
        return int(self.documents["unfamiliar"].sum())


class _Scored:
    def __init__(self, model: "TopicModel", topics: Topics, corpus: Corpus, most_unknown: float) -> None:
        outcome = model.outcome_
        inference = model.infer(corpus.texts, evidence_words=EVIDENCE_WORDS if outcome else 0)
        self.results = results = results_of(outcome, inference, corpus.status)
        self.rows = rows = results.rows
        if outcome:
            evidence = pd.Series([", ".join(words) for words in inference.evidence_words or ()], dtype="str")
            rows["evidence_words"] = evidence.where(rows["prediction"].notna())
        unread = rows["status"].isin(["no known words", "no topic words"])
        rows["unfamiliar"] = unread | ((rows["status"] == "ok") & (_unknown_share(rows) > most_unknown))
        self.shares = topics.fold(results.shares)
        shown, classes = (
            rows.drop(columns=["n_tokens", "n_terms", "n_known"]),
            outcome.classes if outcome else [],
        )
        self.table = export_table(corpus.table, shown, results.probabilities, classes, topics, self.shares)


def score_with_model(model: "TopicModel", corpus: Corpus) -> pd.DataFrame:
    """`Study.score_table` for a model that has no study."""
    trained, edits = unpacked(model)
    topics = Topics(trained, Curation.unedited(model.n_topics_).after(edits))
    return _Scored(model, topics, corpus, UNKNOWN_BOUNDS[1]).table


def score_table(coding: Coding, corpus: Corpus) -> pd.DataFrame:
    return _scored(coding, corpus).table


def apply(coding: Coding, corpus: Corpus) -> Applied:
    scored, before, points = _scored(coding, corpus), coding.visible_topic_table, coding.store.points
    parts = [
        corpus.text_series.rename("text"),
        scored.rows.drop(columns="n_known"),
        coding.topics.largest(scored.shares),
    ]
    new_share = pd.DataFrame(scored.shares, columns=before.index).mean().astype(float)
    comparison = before[["name"]].assign(
        study_share=before["share"], new_share=new_share, difference=new_share - before["share"]
    )
    if points is not None:
        points = mapping.place(scored.results.shares, coding.store.shares, points)
    return Applied(scored.table, pd.concat(parts, axis=1).rename_axis("row"), comparison, points)


def _scored(coding: Coding, corpus: Corpus) -> _Scored:
    store = coding.store
    rows = store.rows[["n_tokens", "n_known", "split"]][store.has_topics]
    held_out = rows[rows["split"] == "test"]  # the model knows its training texts better than any new ones
    usual = _unknown_share(held_out if len(held_out) >= 100 else rows).quantile(0.99)
    return _Scored(store.model, coding.topics, corpus, float(np.clip(usual, *UNKNOWN_BOUNDS)))


def _unknown_share(rows: pd.DataFrame) -> pd.Series:
    return 1 - rows["n_known"] / rows["n_tokens"].clip(lower=1)

"""Scoring new texts with the same model and the same topic names."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.analysis.projection import place
from ntma.corpus import Corpus
from ntma.study.documents import export_table
from ntma.study.edits import Curation
from ntma.study.mapping import MAP_LIMIT, saved_points
from ntma.study.results import classes_of, results_of
from ntma.study.topics import Topics, TrainedTopics

if TYPE_CHECKING:
    from ntma.model import TopicModel
    from ntma.study.study import Study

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
        inference = model.infer(corpus.texts, evidence_words=EVIDENCE_WORDS if model.task_ else 0)
        self.results = results = results_of(model.task_, inference, corpus.status)
        self.rows = rows = results.rows
        if model.task_:
            evidence = pd.Series([", ".join(words) for words in inference.evidence_words or ()], dtype="str")
            rows["evidence_words"] = evidence.where(rows["prediction"].notna())
        unread = rows["status"].isin(["no known words", "no topic words"])
        rows["unfamiliar"] = unread | ((rows["status"] == "ok") & (_unknown_share(rows) > most_unknown))
        self.shares = topics.fold(results.shares)
        probabilities = None
        if results.probabilities is not None:
            probabilities = pd.DataFrame(results.probabilities, columns=classes_of(model))
        shown = rows.drop(columns=["n_tokens", "n_terms", "n_known"])
        self.table = export_table(corpus.table, shown, probabilities, topics, self.shares)


def score_with_model(model: "TopicModel", corpus: Corpus) -> pd.DataFrame:
    """`Study.score_table` for a model that has no study, and so only default topic names."""
    trained = TrainedTopics(model.components_, list(model.terms_), model.term_counts_, model.topic_shares_)
    return _Scored(model, Topics(trained, Curation.replay(model.n_topics_)), corpus, UNKNOWN_BOUNDS[1]).table


def score_table(study: "Study", corpus: Corpus) -> pd.DataFrame:
    """Every row and column of `corpus`, followed by its prediction, evidence words and topic shares."""
    return _scored(study, corpus).table


def apply(study: "Study", corpus: Corpus) -> Applied:
    """Score new texts, compare their topics with the study's, and place them on its map."""
    scored = _scored(study, corpus)
    texts = corpus.text_series.rename("text")
    parts = [texts, scored.rows.drop(columns="n_known"), study.curated.largest(scored.shares)]
    documents = pd.concat(parts, axis=1).rename_axis("row")
    new_share = pd.DataFrame(scored.shares, columns=study.topics.index).mean().astype(float)
    comparison = study.topics[["name"]].assign(
        study_share=study.topics["share"], new_share=new_share, difference=new_share - study.topics["share"]
    )
    points = saved_points(study)
    if points is not None:
        rows = np.flatnonzero(documents["status"] == "ok")
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:MAP_LIMIT])
        placed = place(scored.results.shares[rows], study.trained_shares[points.index], points.to_numpy())
        points = pd.DataFrame(placed, pd.Index(rows, name="row"), points.columns)
    return Applied(scored.table, documents, comparison, points)


def _scored(study: "Study", corpus: Corpus) -> _Scored:
    rows = study.results[["n_tokens", "n_known", "split"]][study.has_topics]
    held_out = rows[rows["split"] == "test"]  # the model knows its training texts better than any new ones
    usual = _unknown_share(held_out if len(held_out) >= 100 else rows).quantile(0.99)
    return _Scored(study.model, study.curated, corpus, float(np.clip(usual, *UNKNOWN_BOUNDS)))


def _unknown_share(rows: pd.DataFrame) -> pd.Series:
    return 1 - rows["n_known"] / rows["n_tokens"].clip(lower=1)

"""Finding documents, and saying what a set of them has in common."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.analysis.passages import best_passage
from ntma.analysis.projection import nearest
from ntma.analysis.words import log_odds_z
from ntma.errors import InputError
from ntma.study.columns import Filters, passing
from ntma.study.results import TAG_SEPARATOR, has_label
from ntma.study.topics import MENTION_THRESHOLD

if TYPE_CHECKING:
    from ntma.study.study import Study

DISTINCTIVE_WORDS = 15


@dataclass(frozen=True)
class Query:
    """Every condition given must hold."""

    text: str = ""
    topic: int | None = None
    label: str | None = None
    prediction: str | None = None
    split: str | None = None
    status: str | None = None
    wrong: bool = False
    filters: Filters | None = None


@dataclass(frozen=True)
class Selection:
    n: int
    topics: pd.DataFrame
    words: pd.DataFrame
    labels: pd.DataFrame | None
    mean_score: float | None
    overall_score: float | None
    label_basis: str


def checked_row(study: "Study", row: int) -> int:
    if not isinstance(row, Integral) or not 0 <= row < len(study.results):
        raise InputError(f"There is no row {row}. Rows run from 0 to {len(study.results) - 1}.")
    return int(row)


def find(study: "Study", query: Query | None = None) -> np.ndarray:
    """Matching rows: by the topic's share if the query names a topic, and otherwise in order."""
    query, results = query or Query(), study.results
    keep = passing(study, query.filters)
    if study.task is None and (query.wrong or query.label is not None or query.prediction is not None):
        raise InputError("This study has no labels or predictions to search by.")
    for column in ("split", "status", "label", "prediction"):
        if (wanted := getattr(query, column)) is not None:
            keep &= has_label(
                results[column], wanted, study.task if column in ("label", "prediction") else None
            )
    if query.wrong:  # a number is wrong when it misses by more than the label's standard deviation
        keep &= (results["doubt"] > 1 if study.task == "regression" else results["error"] > 0).to_numpy()
    rows = np.flatnonzero(keep)
    if query.topic is not None:
        topic = study.curated.resolve(query.topic)
        share = _share_of(study, topic)[rows]
        largest = (study.documents["topic"] == topic).to_numpy(bool, na_value=False)[rows]
        about = (share >= MENTION_THRESHOLD) | largest
        rows = rows[about][np.argsort(-share[about], kind="stable")]
    for word in query.text.split():
        texts = study.texts if len(rows) == len(results) and query.topic is None else study.texts.iloc[rows]
        rows = rows[texts.str.contains(re.escape(word), case=False).to_numpy()]
    return rows


def typical_documents(study: "Study", topic: int, n: int = 5) -> pd.DataFrame:
    """Distinct texts that are mostly about the topic, and long enough for that to be no accident."""
    share, n_terms = _share_of(study, study.curated.resolve(topic)), study.results["n_terms"].to_numpy()
    support = n_terms / (n_terms + 0.5 * np.median(n_terms[study.has_topics]))
    best = pd.Series(share * support).dropna().nlargest(50 * n).index
    distinct = best[~study.texts.iloc[best].str.casefold().duplicated()][:n]
    return study.documents.iloc[distinct].assign(share=share[distinct])


def quotes(study: "Study", topic: int, n: int = 3, length: int = 280) -> pd.DataFrame:
    documents = typical_documents(study, topic, n)
    terms = study.topic_words(topic, 15, by="relevance")["term"].tolist()
    passages = [best_passage(text, terms, length) for text in documents["text"]]
    return documents.assign(quote=passages)[["quote", "share"]]


def similar(study: "Study", row: int, n: int = 10) -> pd.DataFrame:
    """The documents nearest in topic shares; none if this one has no topics."""
    row = checked_row(study, row)
    others = np.flatnonzero(study.has_topics & study.has_topics[row])
    others = others[others != row]
    if not len(others):
        return study.documents.iloc[:0].assign(similarity=np.nan)
    found, overlap = nearest(study.trained_shares[[row]], study.trained_shares[others], n)
    return study.documents.iloc[others[found[0]]].assign(similarity=overlap[0])


def summarise(study: "Study", rows: Sequence[int] | np.ndarray) -> Selection:
    rows = np.unique(np.asarray(rows, dtype=int))
    topics = study.topics[["name"]].assign(
        share=study.shares.iloc[rows].mean(), overall=study.topics["share"]
    )
    inside = np.asarray(study.counts[rows].sum(axis=0)).ravel()
    score = log_odds_z(inside, study.corpus_term_counts - inside)
    words = pd.DataFrame({"term": study.terms, "count": inside.astype(int), "score": score})
    words = words[(inside > 0) & (score > 0)].nlargest(DISTINCTIVE_WORDS, "score").reset_index(drop=True)

    labels = mean_score = overall_score = None
    label_basis = ""
    if study.label_column is not None:
        honest = study.results["label"].iloc[study.finding_rows.index].dropna()
        chosen = honest[honest.index.isin(rows)]
        label_basis = (
            f"Labels are those of the {len(chosen):,} selected rows whose label did not shape the topics."
        )
        if study.task != "regression":
            counts, everywhere = _label_counts(study, chosen), _label_counts(study, honest)
            figures = {
                "n": counts,
                "share": counts / len(chosen),
                "overall": everywhere[counts.index] / len(honest),
            }
            labels = pd.DataFrame(figures).rename_axis("label").reset_index()
        elif len(chosen):
            mean_score, overall_score = float(chosen.mean()), float(honest.mean())
    topics = topics.sort_values("share", ascending=False)
    return Selection(len(rows), topics, words, labels, mean_score, overall_score, label_basis)


def _share_of(study: "Study", topic: int) -> np.ndarray:
    """Hidden topics too have documents."""
    return study.trained_shares[:, study.curated.members[topic]].sum(axis=1)


def _label_counts(study: "Study", labels: pd.Series) -> pd.Series:
    if study.task == "multilabel":
        labels = labels[labels != ""].str.split(TAG_SEPARATOR, regex=False).explode()
    return labels.value_counts()

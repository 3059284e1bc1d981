"""Finding documents, and saying what a set of them has in common."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.analysis.passages import best_passage, nearly_the_same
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
    """Passages of typical documents, no two of them nearly the same."""
    documents = typical_documents(study, topic, 4 * n)
    terms = study.topic_words(topic, 15, by="relevance")["term"].tolist()
    passages: dict[int, str] = {}
    for row, text in documents["text"].items():
        passage = best_passage(text, terms, length)
        if not any(nearly_the_same(passage, other) for other in passages.values()):
            passages[row] = passage
        if len(passages) == n:
            break
    return documents.loc[list(passages)].assign(quote=list(passages.values()))[["quote", "share"]]


def similar(study: "Study", row: int, n: int = 10) -> pd.DataFrame:
    """The documents nearest in topic shares; none if this one has no topics."""
    row = checked_row(study, row)
    overlap = pd.Series(np.sqrt(study.trained_shares) @ np.sqrt(study.trained_shares[row]))
    best = overlap.drop(row).dropna().nlargest(n).clip(upper=1)
    return study.documents.iloc[best.index].assign(similarity=best)


def summarise(study: "Study", rows: Sequence[int] | np.ndarray) -> Selection:
    rows = np.unique(np.asarray(rows, dtype=int))
    topics = study.topics[["name"]].assign(share=_mean_shares(study, rows), overall=study.topics["share"])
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


def _mean_shares(study: "Study", rows: np.ndarray) -> np.ndarray:
    shares = study.shares.to_numpy()[rows[study.has_topics[rows]]]
    return shares.mean(axis=0, dtype=float) if len(shares) else np.full(shares.shape[1], np.nan)


def _share_of(study: "Study", topic: int) -> np.ndarray:
    """Hidden topics too have documents."""
    return study.trained_shares[:, study.curated.members[topic]].sum(axis=1)


def _label_counts(study: "Study", labels: pd.Series) -> pd.Series:
    if study.task == "multilabel":
        labels = labels[labels != ""].str.split(TAG_SEPARATOR, regex=False).explode()
    return labels.value_counts()

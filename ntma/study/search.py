"""Finding documents, and saying what a set of them has in common."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ntma.analysis.passages import best_passage, nearly_the_same
from ntma.analysis.words import log_odds_z
from ntma.errors import InputError
from ntma.outcomes import Outcome
from ntma.study.columns import Filters
from ntma.study.documents import Coding, Rows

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
    main_topic: int | None  # None where hidden topics hold most of the text
    words: pd.DataFrame
    labels: pd.DataFrame | None = None
    mean_score: float | None = None
    overall_score: float | None = None
    label_basis: str = ""


def find(coding: Coding, query: Query, keep: np.ndarray) -> np.ndarray:
    """Of the rows in the mask `keep`, which pass the query's filters."""
    store, outcome = coding.store, coding.store.manifest.outcome
    for column in ("split", "status"):
        if (wanted := getattr(query, column)) is not None:
            keep = keep & (store.rows[column] == wanted).to_numpy()
    if query.wrong or query.label is not None or query.prediction is not None:
        if outcome is None:
            raise InputError("This study has no labels or predictions to search by.")
        for column in ("label", "prediction"):
            if (wanted := getattr(query, column)) is not None:
                keep = keep & outcome.has_label(store.rows[column], wanted)
        if query.wrong:
            keep = keep & outcome.is_wrong(store.rows)
    rows = np.flatnonzero(keep if query.topic is None else keep & coding.raises(query.topic))
    for word in query.text.split():
        texts = store.texts if len(rows) == len(store.rows) else store.texts.iloc[rows]
        rows = rows[texts.str.contains(re.escape(word), case=False).to_numpy()]
    return (
        rows if query.topic is None else rows[np.argsort(-coding.share_of(query.topic)[rows], kind="stable")]
    )


def typical_documents(coding: Coding, topic: int, n: int) -> pd.DataFrame:
    store = coding.store
    share, n_terms = coding.share_of(topic), store.rows["n_terms"].to_numpy()
    support = n_terms / (n_terms + 0.5 * np.median(n_terms[store.has_topics]))
    best = pd.Series(share * support).dropna().nlargest(50 * n).index
    distinct = best[~store.texts.iloc[best].str.casefold().duplicated()][:n]
    return coding.documents.iloc[distinct].assign(share=share[distinct])


def quotes(coding: Coding, topic: int, n: int, length: int) -> pd.DataFrame:
    documents = typical_documents(coding, topic, 4 * n)
    terms = coding.topics.words(topic, 15, "relevance", 0.6)["term"].tolist()
    passages: dict[int, str] = {}
    for row, text in documents["text"].items():
        passage = best_passage(text, terms, length)
        if not any(nearly_the_same(passage, other) for other in passages.values()):
            passages[row] = passage
        if len(passages) == n:
            break
    return documents.loc[list(passages)].assign(quote=list(passages.values()))[["quote", "share"]]


def similar(coding: Coding, row: int, n: int) -> pd.DataFrame:
    shares = coding.store.shares
    overlap = pd.Series(np.sqrt(shares) @ np.sqrt(shares[coding.checked_row(row)]))
    best = overlap.drop(row).dropna().nlargest(n).clip(upper=1)
    return coding.documents.iloc[best.index].assign(similarity=best)


def summarise(coding: Coding, rows: Rows) -> Selection:
    store, manifest, overall = coding.store, coding.store.manifest, coding.visible_topic_table
    rows = np.unique(np.asarray(rows, dtype=int))
    shares = coding.mean_shares(rows)
    topics = overall[["name"]].assign(
        mentions=coding.mentioned.iloc[rows].sum(), share=coding.topics.fold(shares), overall=overall["share"]
    )
    inside = np.asarray(store.counts[rows].sum(axis=0)).ravel()
    score = log_odds_z(inside, store.term_totals - inside)
    words = pd.DataFrame({"term": manifest.terms, "count": inside.astype(int), "score": score})
    words = words[(inside > 0) & (score > 0)].nlargest(DISTINCTIVE_WORDS, "score").reset_index(drop=True)
    selection = Selection(
        len(rows), topics.sort_values("share", ascending=False), coding.topics.main(shares), words
    )
    if manifest.outcome is None or manifest.label_column is None:
        return selection

    honest = store.rows.loc[store.rows["finding_weight"] > 0, "label"].dropna()
    chosen = honest[honest.index.isin(rows)]
    basis = f"Labels are those of the {len(chosen):,} selected rows whose label did not shape the topics."
    selection = replace(selection, label_basis=basis)
    if manifest.outcome.has_classes:
        counts, everywhere = (_label_counts(manifest.outcome, labels) for labels in (chosen, honest))
        figures = {
            "n": counts,
            "share": counts / len(chosen),
            "overall": everywhere[counts.index] / len(honest),
        }
        return replace(selection, labels=pd.DataFrame(figures).rename_axis("label").reset_index())
    if chosen.empty:
        return selection
    return replace(selection, mean_score=float(chosen.mean()), overall_score=float(honest.mean()))


def _label_counts(outcome: Outcome, cells: pd.Series) -> pd.Series:
    counts = cells.value_counts()
    each = pd.DataFrame({"label": [outcome.labels_in(cell) for cell in counts.index], "n": counts.to_numpy()})
    return each.explode("label").groupby("label")["n"].sum().sort_values(ascending=False, kind="stable")

"""Counting people rather than text: who mentions a topic, and how they scored."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.study.columns import Filters, passing
from ntma.study.evidence import Findings, survey_weights
from ntma.study.topics import MENTION_THRESHOLD

if TYPE_CHECKING:
    from ntma.study.study import Study

BLOCK = 20_000


def is_net_promoter(study: "Study") -> bool:
    """True when the label is whole numbers on a 0-10 scale."""
    scores = _scores(study)
    return scores is not None and bool(scores.dropna().isin(range(11)).all() and scores.max() > 7)


def mentions(
    study: "Study",
    *,
    threshold: float = MENTION_THRESHOLD,
    filters: Filters | None = None,
    weighted: bool = True,
) -> Findings:
    """A document mentions a topic when the topic has at least `threshold` of it."""
    if not 0 < threshold <= 1:
        raise InputError("The threshold is a share of a document: give a number above 0 and up to 1.")
    counted = study.has_topics & passing(study, filters)
    weights = survey_weights(study, weighted) * counted
    if filters:  # filtered counts get compared, and a filter may follow the label
        weights = weights * study.results["finding_weight"].to_numpy()
        counted = counted & (study.results["finding_weight"] > 0).to_numpy()
    if not weights.any():
        raise InputError("No row with topics passes the filters. Loosen them.")
    shares = study.shares.to_numpy()
    rows, topics = np.nonzero((shares >= threshold) & counted[:, None])
    n_topics, n = shares.shape[1], int(counted.sum())
    at = np.flatnonzero(counted)
    blocks = np.array_split(at, 1 + len(at) // BLOCK)  # all rows at once would be copied at double width
    table = study.topics[["name"]].assign(
        share=sum(weights[block] @ shares[block] for block in blocks) / weights.sum(),
        mentions=np.bincount(topics, minlength=n_topics),
        out_of=n,
        rate=np.bincount(topics, weights[rows], n_topics) / weights.sum(),
    )
    note = f"A document mentions a topic when the topic has at least {threshold:.0%} of its text."
    if weighted and study.corpus.roles.weight:
        note += f" Shares, rates and scores are weighted by “{study.corpus.roles.weight}”; counts are not."
    basis = f"All {n:,} rows with topics."
    if filters:
        basis = f"The {n:,} rows that pass the filters, of: {study.findings_basis}"

    if (scores := _scores(study)) is not None:
        honest = (scores.index.isin(study.finding_rows.index) & scores.notna().to_numpy())[rows]
        rows, topics = rows[honest], topics[honest]
        figures = _score_figures(study, scores.to_numpy()[rows], weights[rows], topics, n_topics)
        table = table.join(figures.rename(columns={"n": "n_scored"}).set_axis(table.index))
        basis += "" if filters else f" Scores: {study.findings_basis}"
    n_units = study.results["unit"][counted].nunique()
    return Findings(table, n, n_units, basis, note, "Documents that mention each topic")


def score_totals(
    study: "Study", *, filters: Filters | None = None, weighted: bool = True
) -> pd.DataFrame | None:
    """The score of everyone, those who left no comment included. No topic is involved, so all rows count."""
    scores = _scores(study)
    if scores is None:
        return None
    rows = np.flatnonzero(scores.notna() & passing(study, filters))
    silent = study.results["status"].isin(["blank", "non-answer"]).to_numpy()[rows]
    groups, rows = np.concatenate([np.zeros(len(rows), int), 1 + silent]), np.tile(rows, 2)
    figures = _score_figures(study, scores.to_numpy()[rows], survey_weights(study, weighted)[rows], groups, 3)
    return figures.set_axis(["Everyone", "Commented", "No comment"])


def _scores(study: "Study") -> pd.Series | None:
    """The label as numbers, also where a rating was modelled as classes."""
    if study.label_column is None or study.task == "multilabel":
        return None
    labels = study.results["label"]
    if study.task == "regression":
        return labels
    codes, classes = pd.factorize(labels)
    numbers = pd.to_numeric(classes, errors="coerce").to_numpy(float)
    is_rating = len(numbers) > 2 and np.isin(numbers, range(11)).all()
    return pd.Series(np.append(numbers, np.nan)[codes], labels.index) if is_rating else None


def _score_figures(
    study: "Study", scores: np.ndarray, weights: np.ndarray, groups: np.ndarray, n_groups: int
) -> pd.DataFrame:
    measured = {"mean_score": scores}
    if study.is_net_promoter:
        measured |= {
            "detractors": scores <= 6,
            "passives": (scores > 6) & (scores < 9),
            "promoters": scores >= 9,
        }
        measured["nps"] = 100.0 * measured["promoters"] - 100.0 * measured["detractors"]
    mass = np.bincount(groups, weights, n_groups)
    with np.errstate(invalid="ignore"):
        means = {
            name: np.bincount(groups, weights * values, n_groups) / mass for name, values in measured.items()
        }
    return pd.DataFrame({"n": np.bincount(groups, minlength=n_groups)} | means)

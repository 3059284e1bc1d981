"""How many raise each topic, in what tone, and how they scored."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis.regression import Sample
from ntma.errors import InputError
from ntma.study.columns import Filters, kind_of
from ntma.study.observations import Findings, Observations, basis_in_words, coded_in_view, with_best_count

BLOCK = 20_000
_ASKS_TO_RECOMMEND = re.compile(
    r"(?<![a-z])nps|promoter|recomm?[ae]nd|recomi|empf[ei]hl|raccomand|aanbevel", re.I
)
_ASKS_FOR_A_RATING = re.compile(
    r"rat(?:ing|e)|star|score|csat|satisf|overall|bewert|zufrieden|评分|評価", re.I
)


def count(data: Observations, *, filters: Filters | None = None, weighted: bool = True) -> Findings:
    """Plain counts of the answers that pass the filters. `estimate` is the rate that tests would use."""
    counted = data.answered & data.columns.passing(filters)
    rows = np.flatnonzero(counted)
    weighted, weighting = data.weighting(weighted, counted)
    weights = data.survey_weights(weighted)
    fair = weights
    if filters:  # filtered figures get compared with each other, and a filter may follow the label
        fair = data.fair_weights(weighted, against_outcome=data.outcome_name in filters)
    n = int(np.count_nonzero(fair[rows]))
    if not n:
        raise InputError(
            "No answer passes the filters. Loosen them." if filters else "No answer has a weight."
        )

    table = _counts(data, counted)
    table.insert(1, "share", _mean_shares(data, np.flatnonzero(counted & data.has_shares), weights))
    table.insert(5, "estimate", fair[rows] @ data.raised[rows] / fair[rows].sum())
    roles = data.columns.roles
    units = Sample(weights[rows], data.results["unit"].to_numpy()[rows])
    if roles.unit:
        table["units"] = (units.membership @ data.raised[rows]).getnnz(axis=0)
        table["out_of_units"] = units.n_units

    held_out = not (data.results["finding_weight"].to_numpy()[rows] > 0).all()
    notes = ["Counts are of all answers, those that raise no topic included."]
    estimated = []
    if weighting:
        notes.append(weighting)
    if weighted:
        notes.append("That applies to estimates, shares and scores, and not to counts.")
        estimated.append("weighted")
    if n < np.count_nonzero(weights[rows]):
        estimated.append("from held-out rows" if held_out else "without coded rows")
    if (scores := rating_of(data)) is not None:
        table = table.join(_scores_by_topic(data, scores, counted, weighted))
        if held_out:
            notes.append("Mean scores are those of held-out rows, whose labels did not shape the topics.")
        if n_coded := data.n_coded_in_view(counted):
            notes.append(coded_in_view(n_coded))
    return Findings(
        table,
        n,
        units.n_units,
        basis=basis_in_words(len(rows), int(data.answered.sum()), filters, held_out and bool(filters)),
        note=" ".join(notes),
        description="Answers that raise each topic",
        question="mentions",
        estimated=", ".join(estimated),
        filters=filters,
        checked=data.is_checked,
    )


def _counts(data: Observations, counted: np.ndarray) -> pd.DataFrame:
    """Of the answers in a mask: as listed, by tone, and as checked."""
    ones = counted.astype(int)
    table = data.topics[["name"]].assign(mentions=ones @ data.raised, out_of=ones.sum())
    table["rate"] = table["mentions"] / table["out_of"]
    for tone, raised in data.raised_by_tone.items():
        table[tone] = ones @ raised
    if data.felt:
        table["mixed"] = ones @ data.felt["mixed"]
    checked = data.checked_counts(counted)
    table = with_best_count(table, checked).join(checked[["n_checked", "more_to_check"]])
    return table.assign(refuted=checked["refuted"] | table.index.isin(data.refuted))


def _scores_by_topic(
    data: Observations, scores: np.ndarray, counted: np.ndarray, weighted: bool
) -> pd.DataFrame:
    weights = data.fair_weights(weighted, against_outcome=True)
    rows = np.flatnonzero(counted & (weights > 0) & np.isfinite(scores))
    figures = _score_figures(scores[rows], weights[rows], data.raised[rows], is_net_promoter(data))
    return figures.rename(columns={"n": "n_scored"}).set_axis(data.topics.index)


def score_totals(
    data: Observations,
    *,
    filters: Filters | None = None,
    weighted: bool = True,
    net_promoter: bool | None = None,
) -> pd.DataFrame | None:
    """The score of everyone, those who left no comment included. No topic is involved, so all rows count."""
    scores = rating_of(data)
    if net_promoter and (scores is None or not _fits_net_promoter(scores)):
        raise InputError("Net Promoter bands need an outcome of whole numbers from 0 to 10.")
    if scores is None:
        return None
    passing = data.columns.passing(filters)
    weighted, _ = data.weighting(weighted, passing)
    rows = np.flatnonzero(np.isfinite(scores) & passing)
    answered = data.answered[rows]
    groups = sparse.csr_matrix(np.column_stack([np.ones(len(rows), bool), answered, ~answered]))
    banded = is_net_promoter(data) if net_promoter is None else net_promoter
    figures = _score_figures(scores[rows], data.survey_weights(weighted)[rows], groups, banded)
    return figures.set_axis(["Everyone", "Commented", "No comment"])


def is_net_promoter(data: Observations) -> bool:
    """The question asks for a recommendation, or the answers span Net Promoter's own scale of 0 to 10."""
    scores = rating_of(data)
    if scores is None or not _fits_net_promoter(scores):
        return False
    question = _question(data)
    if _ASKS_TO_RECOMMEND.search(question):
        return bool(np.nanmax(scores) > 7)
    return bool(np.nanmin(scores) == 0 and np.nanmax(scores) == 10 and "star" not in question.casefold())


def rating_of(data: Observations) -> np.ndarray | None:
    """The outcome as numbers, also where a rating was modelled as classes. Class codes are no rating."""
    if data.outcome_name is None:
        return None
    values = data.columns.values(data.outcome_name)
    question = _question(data)
    if kind_of(values) == "number":
        return values.to_numpy(float)
    if not (_ASKS_FOR_A_RATING.search(question) or _ASKS_TO_RECOMMEND.search(question)):
        return None
    codes, classes = pd.factorize(values)
    numbers = pd.to_numeric(classes, errors="coerce").to_numpy(float)
    if len(numbers) < 3 or not np.isin(numbers, range(11)).all():
        return None
    return np.append(numbers, np.nan)[codes]


def _question(data: Observations) -> str:
    return f"{data.outcome_name} {data.columns.corpus.descriptions.get(str(data.outcome_name), '')}"


def _fits_net_promoter(scores: np.ndarray) -> bool:
    return bool(np.isfinite(scores).any() and np.isin(scores[np.isfinite(scores)], range(11)).all())


def _mean_shares(data: Observations, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shares = data.shares.to_numpy()
    blocks = np.array_split(rows, 1 + len(rows) // BLOCK)  # all rows at once would be copied at double width
    totals = np.sum([weights[block] @ shares[block] for block in blocks], axis=0)
    return totals / (weights[rows].sum() or np.nan)


def _score_figures(
    scores: np.ndarray, weights: np.ndarray, groups: sparse.csr_matrix, banded: bool
) -> pd.DataFrame:
    measured = {"mean_score": scores}
    if banded:
        measured |= {
            "detractors": scores <= 6,
            "passives": (scores > 6) & (scores < 9),
            "promoters": scores >= 9,
        }
        measured["nps"] = 100.0 * measured["promoters"] - 100.0 * measured["detractors"]
    with np.errstate(invalid="ignore"):
        means = {name: (weights * values) @ groups / (weights @ groups) for name, values in measured.items()}
    return pd.DataFrame({"n": groups.getnnz(axis=0)} | means)

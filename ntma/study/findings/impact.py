"""What goes with the outcome, ranked by how many raise a topic times the gap in their outcome."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis import effects
from ntma.analysis.regression import LEVEL
from ntma.corpus.wording import quoted
from ntma.errors import InputError
from ntma.study.columns import Filters, kind_of
from ntma.study.findings.groups import check_identified, group_tables
from ntma.study.observations import TONE_COUNTED, TONES, Base, Findings, Measure, Observations

FEWEST_RAISING = 10  # for a headline
MOST_LABELS_BY_TONE = 11
# The least correlation with tone at which an outcome is a verdict. Mere queues differ a little in tone too.
VERDICT_FROM = {"number": 0.1, "category": 0.3}
MIRRORS_CHECKED = 3


@dataclass(frozen=True)
class _Outcomes:
    """A score as one column, or a column of 0 and 1 for each class or tag."""

    names: pd.Index
    values: sparse.csc_matrix
    sizes: np.ndarray
    kind: str


def drivers(
    data: Observations,
    *,
    measure: Measure | None = None,
    controls: Sequence[str] = (),
    filters: Filters | None = None,
    weighted: bool = True,
) -> Findings:
    """The topics that go with each label, or with a higher or lower score."""
    column = data.outcome_name
    if column is None:
        raise InputError("This study has no label, so nothing to find drivers of. Compare groups instead.")
    if column in ([controls] if isinstance(controls, str) else controls):
        raise InputError(f"{quoted(column)} is the outcome, so it cannot be a control too. Remove it.")
    if measure in TONE_COUNTED:
        raise InputError("Drivers give complaints and praise together, in `by_tone`. Leave `measure` out.")
    base = Base(data, [column], measure, controls, filters, weighted)
    outcomes = _outcomes(base, column)
    return (
        _by_share(base, column, outcomes) if base.measure == "share" else _by_mentions(base, column, outcomes)
    )


def _outcomes(base: Base, column: str) -> _Outcomes:
    values, n = base.data.columns.values(column).iloc[base.rows], len(base.rows)
    if kind_of(values) == "number":
        varies = values.nunique() > 1
        outcomes = _Outcomes(
            pd.Index([column]), sparse.csc_matrix(values.to_frame()), np.array([n]), "number"
        )
    else:
        labels = base.data.columns.membership(column).among(base.rows)
        sizes = labels.members.getnnz(axis=0)
        varies = (sizes < n).any()
        outcomes = _Outcomes(labels.names, labels.members.tocsc().astype(float), sizes, "category")
    if not varies:
        raise InputError(
            "These rows all have the same label, so no topic can go with it. Loosen the filters."
        )
    return outcomes


def _by_share(base: Base, column: str, outcomes: _Outcomes) -> Findings:
    if outcomes.kind == "number":
        table = effects.score_slopes(
            base.amounts, outcomes.values.toarray()[:, 0], base.controls, base.sample
        )
        table["outcome"] = 0
        description = f"The difference in {quoted(column)} that goes with 10 points more of the topic"
    else:
        means, table = group_tables(base, base.data.columns.membership(column).among(base.rows), None)
        rest = means["estimate"] - table["estimate"]
        table = table.assign(share=means["estimate"], share_rest=rest, outcome=means["group"])
        description = "The topic's share of text among a label's documents, minus its share among the rest"
    check_identified(base, table["estimate"], "the label")
    table = effects.corrected(table).assign(n=outcomes.sizes[table["outcome"]])
    table["small_base"] = table["n"] < effects.SMALL_BASE
    table["headline"] = table["significant"] & ~table["small_base"]
    table = _ranked(base, table, outcomes, table["estimate"])
    return base.findings("drivers", table, description, table["p"].count(), column=column)


def _by_mentions(base: Base, column: str, outcomes: _Outcomes) -> Findings:
    data, pleased = base.data, _direction_of_praise(base, outcomes)
    tones = [np.empty((len(base.rows), 0))] * len(data.topics)
    if data.passages is not None and pleased.any():
        tones = list(effects.other_tones(data.passages, base.rows, len(data.results)))
        base.remarks.append(
            "Gaps allow for the tone of each text's other passages, but can still be partly general mood."
        )
    table = _gaps(base, outcomes, tones, [data.raised])
    check_identified(base, table["estimate"], "the label")
    n_overall = len(table)
    if pleased.any():
        toned = _gaps(base, outcomes, tones, list(data.raised_by_tone.values()))
        toned = toned[toned["n_raising"] > 0]
        table = pd.concat([table, toned.assign(tone=np.array(TONES)[toned["kind"]])], ignore_index=True)
    table = effects.corrected(table)
    solid = (table["n_raising"] >= FEWEST_RAISING) & (table["n"] >= effects.SMALL_BASE)
    table["headline"] = table["significant"] & solid

    by_tone, toned = None, table.iloc[n_overall:]
    if len(toned):  # a complaint that goes with a better outcome is nothing to fix
        expected = toned["tone"].map({"complaint": -1, "neutral": 0, "praise": 1}) * pleased[toned["outcome"]]
        toned = toned.assign(headline=toned["headline"] & (expected * toned["estimate"] >= 0))
        if outcomes.kind == "number":
            toned = _without_mirrors(base, toned, outcomes, tones)
        by_tone = _ranked(base, toned, outcomes, toned["impact"].abs())
    overall = table.iloc[:n_overall].drop(columns="tone", errors="ignore")
    if outcomes.kind == "number":
        overall, what = _without_mirrors(base, overall, outcomes, tones), quoted(column)
    else:
        overall, what = _with_rates_by_label(base, overall, outcomes), "the share that has the label"
    overall = _ranked(base, overall, outcomes, overall["impact"])
    description = f"The gap in {what} between answers that raise the topic and those that do not"
    return base.findings("drivers", overall, description, table["p"].count(), column=column, by_tone=by_tone)


def _with_rates_by_label(base: Base, table: pd.DataFrame, outcomes: _Outcomes) -> pd.DataFrame:
    """How many raise the topic among the label's rows, and among the rest."""
    weights, at = base.sample.weights, (table["outcome"], table["topic"])
    inside, mass = (
        outcomes.values.T @ (base.amounts * weights[:, None]),
        (outcomes.values.T @ weights)[:, None],
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        rest = (weights @ base.amounts - inside) / (weights.sum() - mass)
    return table.assign(share=(inside / mass)[at], share_rest=rest[at])


def _gaps(
    base: Base, outcomes: _Outcomes, tones: Sequence[np.ndarray], raised: Sequence[sparse.csr_matrix]
) -> pd.DataFrame:
    """`raised` marks each way of raising a topic, over all rows. `tones` are each topic's own controls."""
    kinds = _kinds(base, raised)
    controls = (np.hstack([base.controls, own]) for own in tones)
    table = effects.outcome_gaps(zip(kinds, controls, strict=True), len(raised), outcomes.values, base.sample)
    mentions = np.stack([base.counted.astype(int) @ each for each in raised])
    n = outcomes.sizes[table["outcome"]]
    return table.assign(
        mentions=mentions[table["kind"], table["topic"]],
        out_of=int(base.counted.sum()),
        n=n,
        small_base=np.minimum(n, table["n_raising"]) < effects.SMALL_BASE,
    )


def _kinds(base: Base, raised: Sequence[sparse.csr_matrix]) -> np.ndarray:
    """(K, rows): 0 where a topic is not raised, and otherwise which of `raised` marks it, from 1."""
    kinds = np.zeros((raised[0].shape[1], len(base.rows)), np.int8)
    for code, each in enumerate(raised, 1):
        kinds[each[base.rows].T.nonzero()] = code
    return kinds


def _direction_of_praise(base: Base, outcomes: _Outcomes) -> np.ndarray:
    """For each outcome, 1 if it rises with the tone of texts, -1 if it falls, and 0 if it is no verdict."""
    passages, n_rows = base.data.passages, len(base.data.results)
    if passages is None or base.data.tone is None or len(outcomes.names) > MOST_LABELS_BY_TONE:
        return np.zeros(len(outcomes.names))
    n_passages = np.bincount(passages.rows, minlength=n_rows)
    tone = np.bincount(passages.rows, passages.tone, n_rows) / n_passages.clip(1)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.corrcoef(tone[base.rows], outcomes.values.toarray().T)[0, 1:]
    least = max(VERDICT_FROM[outcomes.kind], 3 / np.sqrt(len(base.rows)))
    return np.where(np.abs(correlation) >= least, np.sign(correlation), 0)


def _without_mirrors(
    base: Base, table: pd.DataFrame, outcomes: _Outcomes, tones: Sequence[np.ndarray]
) -> pd.DataFrame:
    """If one topic lowers the score, raising any other goes with a higher one. That is no headline.

    So a gap on the other side from the leader's must hold when the leader's topic is held fixed.
    """
    clear = table[table["headline"]].sort_values("impact", key=abs, ascending=False)
    if clear.empty:
        return table
    leader = clear.iloc[0]
    opposite = clear[(clear["estimate"] * leader["estimate"] < 0) & (clear["topic"] != leader["topic"])]
    raised = list(base.data.raised_by_tone.values()) if "tone" in table else [base.data.raised]
    held = np.hstack([each[base.rows, leader["topic"]].toarray() for each in raised])
    kinds, mirrors = _kinds(base, raised), []
    for row in opposite.head(MIRRORS_CHECKED).itertuples():
        controls = np.hstack([base.controls, tones[row.topic], held])
        again = effects.outcome_gaps(
            [(kinds[row.topic], controls)], len(raised), outcomes.values, base.sample
        ).iloc[row.kind]
        if not (again["p"] < LEVEL / MIRRORS_CHECKED and again["estimate"] / row.estimate > 0.5):
            mirrors.append(row.Index)
    if mirrors:  # then the weaker ones, which were not checked, are suspect too
        mirrors.extend(opposite.index[MIRRORS_CHECKED:])
    return table.assign(headline=table["headline"] & ~table.index.isin(mirrors))


def _ranked(base: Base, table: pd.DataFrame, outcomes: _Outcomes, size: pd.Series) -> pd.DataFrame:
    table = table.iloc[np.lexsort([-size, table["outcome"]])]
    table = table.assign(label=outcomes.names[table["outcome"]]).drop(
        columns=["outcome", "kind"], errors="ignore"
    )
    first = ["label", "tone"] if "tone" in table else ["label"]
    return base.data.named(table, first)

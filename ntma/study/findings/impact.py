"""What goes with the outcome, ranked by how many raise a topic times the gap in their outcome."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis import effects
from ntma.analysis.regression import LEVEL
from ntma.corpus.wording import quoted
from ntma.errors import InputError
from ntma.study.columns import Filters, kind_of
from ntma.study.findings.groups import check_identified, group_tables
from ntma.study.observations import TONES, Base, Findings, Measure, Observations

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
    data, raised = base.data, base.amounts.astype(np.int8)
    table = _gaps(base, outcomes, raised, repeat(base.controls), [data.raised])
    check_identified(base, table["estimate"], "the label")
    if outcomes.kind == "category":
        weights = base.sample.weights
        inside, total = outcomes.values.T @ (base.amounts * weights[:, None]), weights @ base.amounts
        mass = (outcomes.values.T @ weights)[:, None]
        at = table["outcome"], table["topic"]
        with np.errstate(invalid="ignore", divide="ignore"):
            table["share"], table["share_rest"] = (
                (inside / mass)[at],
                ((total - inside) / (weights.sum() - mass))[at],
            )

    pleased = _direction_of_praise(base, outcomes)
    if data.passages is not None and pleased.any():
        toned = list(data.raised_by_tone.values())
        kinds = sum(code * each[base.rows].toarray() for code, each in enumerate(toned, 1))
        others = effects.other_tones(data.passages, base.rows, len(data.results))
        apart = _gaps(base, outcomes, kinds, (np.hstack([base.controls, each]) for each in others), toned)
        table = pd.concat([table, apart.assign(tone=np.array(TONES)[apart["kind"]])], ignore_index=True)
    table = effects.corrected(table)
    table["headline"] = (
        table["significant"] & (table["n_raising"] >= FEWEST_RAISING) & (table["n"] >= effects.SMALL_BASE)
    )
    if "tone" in table:  # a complaint that goes with a better outcome is nothing to fix
        sign = table["tone"].map({"complaint": -1, "praise": 1}).fillna(0) * pleased[table["outcome"]]
        table["headline"] &= sign * table["estimate"] >= 0
    n_tests, by_tone = table["p"].count(), None
    if "tone" in table:
        apart = table[table["tone"].notna() & (table["n_raising"] > 0)]
        apart = apart.drop(columns=["share", "share_rest"], errors="ignore")
        by_tone = _ranked(base, apart, outcomes, apart["impact"].abs())
        table = table[table["tone"].isna()].drop(columns="tone")
        base.remarks.append("Complaints and praise are adjusted for the tone of each text's other passages.")
    if outcomes.kind == "number":
        table = _without_mirrors(base, table, outcomes)
    table = _ranked(base, table, outcomes, table["impact"])
    what = quoted(column) if outcomes.kind == "number" else "the share that has the label"
    description = f"The gap in {what} between answers that raise the topic and those that do not"
    return base.findings("drivers", table, description, n_tests, column=column, by_tone=by_tone)


def _gaps(
    base: Base,
    outcomes: _Outcomes,
    kinds: np.ndarray,
    controls: Iterable[np.ndarray],
    raised: Sequence[sparse.csr_matrix],
) -> pd.DataFrame:
    """`kinds` is (rows, K), and `raised` marks each kind over all rows, for the plain counts."""
    table = effects.outcome_gaps(
        zip(kinds.T, controls, strict=False), len(raised), outcomes.values, base.sample
    )
    mentions = np.stack([base.counted.astype(int) @ each for each in raised])
    n = outcomes.sizes[table["outcome"]]
    return table.assign(
        mentions=mentions[table["kind"], table["topic"]],
        out_of=int(base.counted.sum()),
        n=n,
        small_base=np.minimum(n, table["n_raising"]) < effects.SMALL_BASE,
    )


def _direction_of_praise(base: Base, outcomes: _Outcomes) -> np.ndarray:
    """For each outcome, 1 if it rises with the tone of texts, -1 if it falls, and 0 if it is no verdict."""
    passages, n_rows = base.data.passages, len(base.data.results)
    if passages is None or base.data.tone is None or len(outcomes.names) > MOST_LABELS_BY_TONE:
        return np.zeros(len(outcomes.names))
    tone = np.bincount(passages.rows, passages.tone, n_rows) / np.bincount(passages.rows, None, n_rows).clip(
        1
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.corrcoef(tone[base.rows], outcomes.values.toarray().T)[0, 1:]
    least = max(VERDICT_FROM[outcomes.kind], 3 / np.sqrt(len(base.rows)))
    return np.where(np.abs(correlation) >= least, np.sign(correlation), 0)


def _without_mirrors(base: Base, table: pd.DataFrame, outcomes: _Outcomes) -> pd.DataFrame:
    """If one topic lowers the score, raising any other goes with a higher one. That is no headline."""
    clear = table[table["headline"]].sort_values("impact", key=abs, ascending=False)
    if clear.empty:
        return table
    leader = clear.iloc[0]
    opposite = clear[clear["estimate"] * leader["estimate"] < 0]
    checked = opposite.head(MIRRORS_CHECKED)
    kept = checked.index
    if len(checked):
        controls = np.column_stack([base.controls, base.amounts[:, leader["topic"]]])
        kinds = ((base.amounts[:, topic].astype(int), controls) for topic in checked["topic"])
        again = effects.outcome_gaps(kinds, 1, outcomes.values, base.sample)
        kept = kept[(again["p"] < LEVEL / len(checked)) & (again["estimate"] * leader["estimate"] < 0)]
    return table.assign(headline=table["headline"] & ~table.index.isin(opposite.index.difference(kept)))


def _ranked(base: Base, table: pd.DataFrame, outcomes: _Outcomes, size: pd.Series) -> pd.DataFrame:
    table = table.iloc[np.lexsort([-size, table["outcome"]])]
    table = table.assign(label=outcomes.names[table["outcome"]]).drop(
        columns=["outcome", "kind"], errors="ignore"
    )
    first = ["label", "tone"] if "tone" in table else ["label"]
    return base.data.named(table, first)

"""Who says what: groups compared with each other, and a wave with the one before."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis import effects
from ntma.corpus.wording import quoted
from ntma.errors import InputError
from ntma.study.columns import MOST_CATEGORIES, Filters, Membership
from ntma.study.observations import Base, Findings, Measure, Observations

GROUPS_KEPT = 30  # of a column with too many to compare
ALL_OTHERS = "(all others)"
MEASURED = {
    "mentions": "The share of answers that raise the topic",
    "complaints": "The share of answers that complain about the topic",
    "praise": "The share of answers that praise the topic",
    "share": "Mean share of text",
}
_AS_DIFFERENCES = {"estimate": "difference"} | {
    name: f"difference_{name}" for name in ("error", "low", "high")
}


def compare(
    data: Observations,
    by: str,
    *,
    measure: Measure | None = None,
    controls: Sequence[str] = (),
    reference: object = None,
    filters: Filters | None = None,
    weighted: bool = True,
) -> Findings:
    """Each group's topics, tested against a reference level or else against all other rows."""
    base = Base(data, [by], measure, controls, filters, weighted)
    everyone = few_groups(base, by)
    groups = everyone.among(base.rows)
    if reference is not None and groups.overlapping:
        raise InputError(f"A row can have several tags of {quoted(by)}, so each is compared with the rest.")
    position = None if reference is None else groups.position(reference)
    means, differences = group_tables(base, groups, position)
    check_identified(base, means["estimate"], quoted(by))
    table = means.join(effects.corrected(differences).drop(columns="topic").rename(columns=_AS_DIFFERENCES))

    mentions, out_of = base.counts(everyone.members[:, everyone.names.get_indexer(groups.names)])
    sizes = groups.members.getnnz(axis=0)
    others = len(base.rows) - table["n"] if position is None else sizes[position]
    solid = (
        ~table["small_base"] & (others >= effects.SMALL_BASE) & (groups.names[table["group"]] != ALL_OTHERS)
    )
    table = table.assign(
        group=groups.names[table["group"]],
        mentions=mentions,
        out_of=out_of,
        headline=table["significant"] & solid,
    )
    reference = None if position is None else groups.names[position]
    against = "all other rows" if reference is None else quoted(reference)
    description = f"{MEASURED[base.measure]}, and its difference from {against}"
    table = data.named(table, ["group"])
    return base.findings("groups", table, description, table["p"].count(), column=by, reference=reference)


def compare_waves(
    data: Observations,
    *,
    measure: Measure | None = None,
    controls: Sequence[str] = (),
    filters: Filters | None = None,
    weighted: bool = True,
) -> Findings:
    """The latest wave against the one before it, among those that the filters keep."""
    column = data.wave_column
    if column is None:
        raise InputError("This study has one wave. Add the next file to it, and the two can be compared.")
    waves = data.columns.membership(column).among(
        np.flatnonzero(data.answered & data.columns.passing(filters))
    )
    if len(waves.names) < 2:
        raise InputError("The filters keep fewer than two waves. Loosen them.")
    pair = list(waves.names[-2:])
    if len(waves.names) > 2:
        filters = {**(filters or {}), column: pair}
    found = compare(
        data,
        column,
        measure=measure,
        controls=controls,
        reference=pair[0],
        filters=filters,
        weighted=weighted,
    )
    return replace(found, question="waves")


def few_groups(base: Base, column: str) -> Membership:
    """A column's groups over all rows. Where they are too many to compare, the smaller become one."""
    groups = base.data.columns.membership(column)
    sizes = groups.members[base.rows].getnnz(axis=0)
    n_groups = np.count_nonzero(sizes)
    if n_groups <= MOST_CATEGORIES:
        return groups
    kept = np.sort(np.argsort(-sizes, kind="stable")[:GROUPS_KEPT])
    others = np.ones(len(sizes), bool)
    others[kept] = False
    pooled = sparse.csr_matrix(groups.members[:, others].getnnz(axis=1)[:, None] > 0)
    base.remarks.append(
        f"{quoted(column)} has {n_groups:,} values: all but the {GROUPS_KEPT} largest are taken together."
    )
    names = groups.names[kept].append(pd.Index([ALL_OTHERS]))
    return replace(
        groups, names=names, members=sparse.hstack([groups.members[:, kept], pooled], format="csr")
    )


def group_tables(base: Base, groups: Membership, reference: int | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`effects.group_shares`, with each tag set against the rows that lack it."""
    if not groups.overlapping:
        return effects.group_shares(
            base.amounts, groups.members.indices, base.controls, base.sample, reference
        )
    if not len(groups.names):
        raise InputError(f"None of these rows has a tag in {quoted(groups.column)}. Loosen the filters.")
    means, differences, tags = [], [], groups.members.tocsc()
    for tag in range(len(groups.names)):
        lacking = 1 - tags[:, tag].toarray().ravel()
        mean, difference = effects.group_shares(base.amounts, lacking, base.controls, base.sample, None)
        means.append(mean[mean["group"] == 0].assign(group=tag))
        differences.append(difference[mean["group"] == 0])
    return pd.concat(means, ignore_index=True), pd.concat(differences, ignore_index=True)


def check_identified(base: Base, estimates: pd.Series, what: str) -> None:
    if estimates.isna().all() and base.controls.shape[1]:
        raise InputError(f"The controls determine {what}, so the two cannot be told apart. Remove a control.")

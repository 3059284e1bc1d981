"""Who says what: groups compared with each other, and a wave with the one before."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis import effects
from ntma.corpus.wording import quoted, quoted_list
from ntma.errors import InputError
from ntma.study.columns import MOST_CATEGORIES, Filters, Membership
from ntma.study.findings.length import length_controls, marked_for_length
from ntma.study.findings.outcome import OutcomeRows
from ntma.study.observations import Base, Findings, Measure, Observations, with_best_count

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
    return _compare(Base(data, [by], measure, controls, filters, weighted), by, reference)


def compare_waves(
    data: Observations,
    wave: str | None = None,
    *,
    measure: Measure | None = None,
    controls: Sequence[str] = (),
    filters: Filters | None = None,
    weighted: bool = True,
) -> Findings:
    """A wave, by default the latest, against the one before it, among those that the filters keep."""
    column = data.wave_column
    if column is None:
        raise InputError("This study has one wave. Add the next file to it, and the two can be compared.")
    every = data.columns.membership(column)
    waves = every.among(np.flatnonzero(data.answered & data.columns.passing(filters)))
    if len(waves.names) < 2:
        raise InputError("The filters keep fewer than two waves. Loosen them.")
    position = len(waves.names) - 1 if wave is None else waves.position(wave)
    if position == 0:
        others = quoted_list(list(waves.names[1:]))
        raise InputError(f"{quoted(wave)} has no wave before it. Choose among: {others}.")
    start, end = waves.names[position - 1 : position + 1]
    earlier = data.columns.passing({column: [start]})
    later = data.columns.passing({column: [end]})
    base = Base(data, [column], measure, controls, filters, weighted, among=earlier | later)
    if empty := {start, end}.difference(every.among(base.rows).names):
        raise InputError(f"No answer of {quoted(min(empty))} has every value needed. Remove a control.")

    outcome = OutcomeRows.of(base, earlier | later)
    change = outcome.change(earlier, later) if outcome else None
    if change is not None:
        change = change.assign(start=start, early_until=start, late_from=end, end=end)
    return replace(_compare(base, column, start), question="waves", outcome_change=change)


def _compare(base: Base, by: str, reference: object) -> Findings:
    data = base.data
    everyone = few_groups(base, by)
    groups = everyone.among(base.rows)
    if reference is not None and groups.overlapping:
        raise InputError(f"A row can have several tags of {quoted(by)}, so each is compared with the rest.")
    position = None if reference is None else groups.position(reference)
    means, differences = group_tables(base, groups, position)
    check_identified(base, means["estimate"], quoted(by))
    tests = effects.corrected(differences)
    at_equal_length = None
    if tests["significant"].any() and (lengths := length_controls(base)).size:
        at_equal_length = effects.corrected(group_tables(base.controlling(lengths), groups, position)[1])
    tests = marked_for_length(base, tests, at_equal_length)
    table = means.join(tests.drop(columns="topic").rename(columns=_AS_DIFFERENCES))

    members = everyone.members[:, everyone.names.get_indexer(groups.names)]
    mentions, out_of = base.counts(members)
    table = table.assign(group=groups.names[table["group"]], mentions=mentions, out_of=out_of)
    if data.is_checked and base.measure == "mentions":
        table = _with_checks(base, table, members.tocsc(), everyone.known, position)
    n_others = len(base.rows) - table["n"] if position is None else groups.members[:, position].nnz
    solid = ~table["small_base"] & (n_others >= effects.SMALL_BASE) & (table["group"] != ALL_OTHERS)
    restates = data.restates_texts(by)
    table["headline"] = table["significant"] & solid & ~table["length"] & (not restates)

    reference = None if position is None else groups.names[position]
    against = "all other rows" if reference is None else quoted(reference)
    return base.findings(
        "groups",
        data.named(table, ["group"]),
        f"{MEASURED[base.measure]}, and its difference from {against}",
        table["p"].count(),
        column=by,
        reference=reference,
        ordered=data.columns.has_order(by),
        restates=restates,
    )


def _with_checks(
    base: Base, table: pd.DataFrame, members: sparse.csc_matrix, known: np.ndarray, reference: int | None
) -> pd.DataFrame:
    """Each group's count as its own random rows correct it, and the difference if both sides are checked."""

    def answers(group: int) -> np.ndarray:
        return base.counted & members[:, group].toarray().ravel()

    own = []
    others = []
    for group in range(members.shape[1]):
        own.append(_checked_rates(base, answers(group)))
        if not own[-1]["checked"].any():  # there will be no difference, so spare the work on the other side
            others.append(own[-1])
        elif reference is None:
            others.append(_checked_rates(base, base.counted & known & ~answers(group)))
        else:
            others.append(_checked_rates(base, answers(reference)))
    inside = pd.concat(own, ignore_index=True)
    outside = pd.concat(others, ignore_index=True)

    listed = inside["listed"] - outside["listed"]
    corrected = inside["rate"] - outside["rate"]
    margin = np.hypot(inside["margin"], outside["margin"])
    overstated = (listed - corrected) * np.sign(listed) > margin
    refuted = (corrected * listed <= 0) | (overstated & (corrected.abs() < margin))
    return with_best_count(table, inside).assign(checked_difference=corrected, refuted=refuted)


def _checked_rates(base: Base, among: np.ndarray) -> pd.DataFrame:
    checked = base.data.checked_counts(among)
    n = max(among.sum(), 1)
    return checked.assign(
        listed=among @ base.raised / n,
        rate=checked["estimate"] / n,
        margin=(checked["high"] - checked["low"]) / 2 / n,
    )


def few_groups(base: Base, column: str, most: int = MOST_CATEGORIES) -> Membership:
    """A column's groups over all rows. Where they are too many to compare, the smaller become one."""
    groups = base.data.columns.membership(column)
    sizes = groups.members[base.rows].getnnz(axis=0)
    n_groups = np.count_nonzero(sizes)
    if n_groups <= most:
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
    means = []
    differences = []
    tags = groups.members.tocsc()
    for tag in range(len(groups.names)):
        lacking = 1 - tags[:, tag].toarray().ravel()
        mean, difference = effects.group_shares(base.amounts, lacking, base.controls, base.sample, None)
        means.append(mean[mean["group"] == 0].assign(group=tag))
        differences.append(difference[mean["group"] == 0])
    return pd.concat(means, ignore_index=True), pd.concat(differences, ignore_index=True)


def check_identified(base: Base, estimates: pd.Series, what: str) -> None:
    if estimates.isna().all() and base.controls.shape[1]:
        raise InputError(f"The controls determine {what}, so the two cannot be told apart. Remove a control.")

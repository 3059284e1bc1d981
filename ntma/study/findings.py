"""What goes with the label, who says what, and what is changing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ntma.analysis import effects
from ntma.errors import InputError
from ntma.study.columns import Filters, check_few_levels, kind_of
from ntma.study.evidence import Evidence, Findings
from ntma.study.periods import in_periods
from ntma.study.results import has_label

if TYPE_CHECKING:
    from ntma.study.study import Study

AS_DIFFERENCES = {"estimate": "difference"} | {
    name: f"difference_{name}" for name in ("error", "low", "high")
}


def drivers(
    study: "Study", *, controls: Sequence[str] = (), filters: Filters | None = None, weighted: bool = True
) -> Findings:
    """The topics that go with each label, or with a higher or lower score."""
    if study.label_column is None:
        raise InputError("This study has no label, so nothing to find drivers of. Compare groups instead.")
    data = Evidence(study, [study.results["label"]], controls, filters, weighted)
    labels = study.results["label"].iloc[data.rows]
    if labels.nunique() < 2:
        raise InputError(
            "These rows all have the same label, so no topic can go with it. Loosen the filters."
        )
    measure = "The topic's share of text among a label's documents, minus its share among the rest"
    if study.task == "regression":
        table = effects.score_slopes(data.shares, labels.to_numpy(), data.controls, data.sample)
        table = table.assign(label=study.label_column, n=len(labels))
        measure = f"The difference in “{study.label_column}” that goes with 10 points more of the topic"
    elif study.task == "classification":
        levels = study.levels(study.label_column).iloc[data.rows].cat.remove_unused_categories()
        table = _against_rest(data, levels.cat.codes.to_numpy(np.int64), levels.cat.categories)
    else:
        tagged = {tag: has_label(labels, tag, study.task) for tag in study.classes}
        tables = [
            _against_rest(data, (~rows).astype(np.int64), pd.Index([tag]))
            for tag, rows in tagged.items()
            if 0 < rows.sum() < len(rows)
        ]
        if not tables:
            raise InputError("No tag that the model knows varies among these rows. Loosen the filters.")
        table = pd.concat(tables, ignore_index=True)
    _check_identified(table["estimate"], "the label")
    table = effects.corrected(table).assign(small_base=table["n"] < effects.SMALL_BASE)
    order = np.lexsort([-table["estimate"], pd.factorize(table["label"])[0]])
    return data.findings(data.named(table.iloc[order], ["label"]), measure)


def compare(
    study: "Study",
    by: str,
    *,
    controls: Sequence[str] = (),
    reference: str | None = None,
    filters: Filters | None = None,
    weighted: bool = True,
) -> Findings:
    """Each group's topic shares, tested against a reference level or else against all other rows."""
    data = Evidence(study, [study.levels(by)], controls, filters, weighted)
    levels = study.levels(by).iloc[data.rows].cat.remove_unused_categories()
    names = levels.cat.categories
    check_few_levels(by, len(names))
    if reference is not None and reference not in names:
        raise InputError(f"No row here has “{reference}” in “{by}”. Choose among: {', '.join(names[:10])}.")
    position = None if reference is None else names.get_loc(reference)
    codes = levels.cat.codes.to_numpy(np.int64)
    means, differences = effects.group_shares(data.shares, codes, data.controls, data.sample, position)
    _check_identified(means["estimate"], f"“{by}”")
    table = means.join(effects.corrected(differences).drop(columns="topic").rename(columns=AS_DIFFERENCES))
    table = data.named(table.assign(group=names[table["group"]]), ["group"])
    against = "all other rows" if reference is None else f"“{reference}”"
    return data.findings(table, f"Mean share of text, and its difference from {against}", reference)


def trend(
    study: "Study",
    column: str | None = None,
    *,
    period: str = "auto",
    by: str | None = None,
    controls: Sequence[str] = (),
    filters: Filters | None = None,
    weighted: bool = True,
) -> Findings:
    """Topic shares in each period, and a test of each topic's straight-line change."""
    column = column or study.corpus.roles.date
    if column is None:
        raise InputError("This study has no date column. Name the column that holds dates or years.")
    dates = _dates(study, column)
    groups = study.levels(by) if by else pd.Series("All", index=dates.index, dtype="category")
    data = Evidence(study, [dates, groups], controls, filters, weighted)
    dates, groups = dates.iloc[data.rows], groups.iloc[data.rows].cat.remove_unused_categories()
    periods, starts = in_periods(dates, period)
    if len(starts) < 2:
        raise InputError(
            f"These rows lie in one period of “{column}”. Choose a shorter period, or loosen the filters."
        )
    check_few_levels(f"{column} by {period}", len(starts))
    check_few_levels(str(by), len(groups.cat.categories))
    days = ((dates - dates.min()) / pd.Timedelta(days=1)).to_numpy()

    lines, slopes = [], []
    for code, group in enumerate(groups.cat.categories):
        at = np.flatnonzero(groups.cat.codes == code)
        shares, controlled, sample = data.shares[at], data.controls[at], data.sample.take(at)
        present, codes = np.unique(periods.cat.codes.to_numpy()[at], return_inverse=True)
        means = effects.group_shares(shares, codes, controlled, sample, None)[0]
        when = present[means["group"]]
        lines.append(means.assign(period=periods.cat.categories[when], time=starts[when], group=group))
        elapsed = days[at] / (np.ptp(days[at]) or 1)  # the group's own span: beyond it a line is a guess
        slopes.append(
            effects.share_slopes(shares, elapsed, controlled, sample).assign(group=group, n=len(at))
        )
    table, tests = (
        pd.concat(lines, ignore_index=True),
        effects.corrected(pd.concat(slopes, ignore_index=True)),
    )
    _check_identified(table["estimate"], f"“{column}”")
    tests = data.named(tests.assign(small_base=tests["n"] < effects.SMALL_BASE), ["group"])
    measure = (
        "Mean share of text in each period, and its straight-line change from the first date to the last"
    )
    return data.findings(data.named(table, ["period", "time", "group"]), measure, tests=tests)


def _against_rest(data: Evidence, codes: np.ndarray, names: pd.Index) -> pd.DataFrame:
    """Groups coded beyond `names` serve only as part of the rest."""
    means, differences = effects.group_shares(data.shares, codes, data.controls, data.sample, None)
    rest = means["estimate"] - differences["estimate"]
    table = differences.assign(share=means["estimate"], share_rest=rest, n=means["n"])
    group = means["group"][means["group"] < len(names)]
    return table.loc[group.index].assign(label=names[group])


def _dates(study: "Study", column: str) -> pd.Series:
    values = study.values(column)
    if kind_of(values) == "date":
        return values
    if kind_of(values) == "number" and values.dropna().isin(range(1000, 3000)).all():
        return pd.to_datetime(values.astype("Int64").astype("str"), format="%Y")
    raise InputError(f"“{column}” holds neither dates nor years. Compare its values as groups instead.")


def _check_identified(estimates: pd.Series, what: str) -> None:
    if estimates.isna().all():
        raise InputError(f"The controls determine {what}, so the two cannot be told apart. Remove a control.")

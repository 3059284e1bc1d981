"""What is changing: each topic by period, its trend, and the changes that a trend hides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis import effects
from ntma.analysis.changes import period_changes
from ntma.analysis.regression import LEVEL, Sample
from ntma.corpus.wording import quoted
from ntma.errors import InputError
from ntma.study.columns import MOST_CATEGORIES, Filters
from ntma.study.findings.groups import GROUPS_KEPT, MEASURED, check_identified, few_groups
from ntma.study.mentions import rating_of
from ntma.study.observations import MOST_ROWS, Base, Findings, Measure, Observations
from ntma.study.periods import PERIODS, in_periods, period_sizes, sensible_period

EVERYONE = "All"
MOST_LINES = 5  # groups or labels that one chart can tell apart
THIN = 0.25  # of the median period's rows
SHIFT_FROM = 0.1  # Cramér's V of a segment with the period, or the correlation of length with time
NAMES_THE_TIME = 0.95  # of rows have the same group as the row before them in time


def trend(
    data: Observations,
    column: str | None = None,
    *,
    measure: Measure | None = None,
    period: str = "auto",
    by: str | None = None,
    controls: Sequence[str] = (),
    filters: Filters | None = None,
    weighted: bool = True,
) -> Findings:
    """Each topic in each period, with tests of its straight-line change and of other shapes."""
    column = column or data.columns.roles.date
    if column is None:
        raise InputError("This study has no date column. Name the column that holds dates or years.")
    dates = data.columns.dates(column)
    base = Base(data, [column, by] if by else [column], measure, controls, filters, weighted)
    names, members = pd.Index([EVERYONE]), sparse.csc_matrix(np.ones((len(dates), 1), bool))
    if by:
        groups = few_groups(base, by)
        used = groups.members[base.rows].getnnz(axis=0) > 0
        names, members = groups.names[used], groups.members[:, used].tocsc()
    period = _period(base, dates.iloc[base.rows], period, len(names))
    levels, starts = in_periods(dates, period)
    periods = levels.cat.codes.to_numpy()
    if np.ptp(periods[base.rows]) == 0:
        raise InputError(
            f"These rows lie in one period of {quoted(column)}. Shorten the period, or loosen the filters."
        )
    days = ((dates - dates.min()) / pd.Timedelta(days=1)).to_numpy()[base.rows]

    fits = {
        group: _Fit(base, members[:, code].toarray().ravel(), levels, days)
        for code, group in enumerate(names)
    }
    table, tests, changes = (
        pd.concat(
            [part.assign(group=group) for part, group in zip(parts, names, strict=True)], ignore_index=True
        )
        for parts in zip(*(fit.tables(base.controls) for fit in fits.values()), strict=True)
    )
    check_identified(base, table["estimate"], quoted(column))
    table["time"] = starts[levels.cat.categories.get_indexer(table["period"])]
    tests, changes = _headlines(effects.corrected(tests), effects.corrected(changes))

    in_hand = {by, data.wave_column, *([controls] if isinstance(controls, str) else controls)}
    segments = [name for name in data.columns.roles.segments if name not in in_hand]
    shifting, alike = _shifts(base, periods, days, segments)
    tests, changes = _mark_changes_of_mix(base, fits, alike, tests, changes)
    if shifting:
        base.remarks.append(f"Over time there is a change in {shifting}, which can move topics with it.")
    return base.findings(
        "trend",
        data.named(table, ["period", "time", "group"]),
        f"{MEASURED[base.measure]} by period, and its straight-line change from the first date to the last",
        tests["p"].count(),
        column=column,
        by=by,
        period=period,
        shifting=shifting,
        tests=data.named(tests, ["group"]),
        changes=data.named(changes, ["group", "shape"]),
        outcome=None if column == data.outcome_name else _outcome_by_period(base, levels, starts, weighted),
    )


@dataclass(frozen=True)
class _Fit:
    """One group's course over time."""

    base: Base
    inside: np.ndarray  # over all rows, as are the periods
    periods: pd.Series
    days: np.ndarray  # of the base's rows

    def tables(self, controls: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
        """The periods' means, the straight lines and the other changes."""
        base, periods = self.base, self.periods.cat.codes.to_numpy()
        at = np.flatnonzero(self.inside[base.rows])
        amounts, days, sample = base.amounts[at], self.days[at], base.sample.take(at)
        present, codes = np.unique(periods[base.rows[at]], return_inverse=True)
        names = self.periods.cat.categories[present]
        means, changes = period_changes(amounts, codes, days, controls[at], sample)
        rows = np.flatnonzero(self.inside & (periods >= 0))
        shape = len(periods), len(self.periods.cat.categories)
        in_period = sparse.csr_matrix((np.ones(len(rows)), (rows, periods[rows])), shape)
        mentions, out_of = base.counts(in_period[:, present])
        # A line is a guess beyond the group's own span, and in the thin periods at its ends.
        sizes = np.bincount(codes)
        first, last = np.flatnonzero(sizes >= min(effects.SMALL_BASE, THIN * np.median(sizes)))[[0, -1]]
        elapsed = days / (np.ptp(days[(codes >= first) & (codes <= last)]) or np.ptp(days) or 1)
        lines = effects.share_slopes(amounts, elapsed, controls[at], sample)
        return (
            means.assign(period=names[means["group"]], mentions=mentions, out_of=out_of),
            lines.assign(
                start=names[first], end=names[last], n=len(at), small_base=len(at) < effects.SMALL_BASE
            ),
            changes.assign(**{end: names[changes[end]] for end in ("start", "first", "last", "end")}),
        )


def _shifts(
    base: Base, periods: np.ndarray, days: np.ndarray, segments: list[str]
) -> tuple[str, list[np.ndarray]]:
    """What changes over time besides the topics: in words, and as controls."""
    names = _shifting_segments(base, periods, days, segments)
    words = ["the mix of " + " and ".join(map(quoted, names))] if names else []
    controls = [base.data.columns.membership(name).members[base.rows].toarray() for name in names]
    length = np.log1p(base.data.results["n_tokens"].to_numpy(float)[base.rows])
    drift = abs(np.corrcoef(length, days)[0, 1]) if np.ptp(length) else 0
    # Longer answers raise more topics.
    if base.measure != "share" and drift > max(SHIFT_FROM, 3.3 / np.sqrt(len(days))):
        words.append("the length of answers")
        controls.append(length[:, None])
    return ", or ".join(words), controls


def _shifting_segments(base: Base, periods: np.ndarray, days: np.ndarray, segments: list[str]) -> list[str]:
    """Those whose groups answer side by side, but in proportions that differ from period to period."""
    from scipy.stats import contingency  # slow to import

    in_time = np.lexsort([np.random.default_rng(0).random(len(days)), days])
    shifting = []
    for name in segments:
        codes = base.data.columns.levels(name).cat.codes.to_numpy()[base.rows]
        counts = contingency.crosstab(periods[base.rows], codes).count
        # A column such as the quarter or the president is a name for the time itself.
        if not 1 < counts.shape[1] <= GROUPS_KEPT or (np.diff(codes[in_time]) == 0).mean() > NAMES_THE_TIME:
            continue
        if (
            contingency.chi2_contingency(counts).pvalue < 0.001
            and contingency.association(counts) > SHIFT_FROM
        ):
            shifting.append(name)
    return shifting


def _mark_changes_of_mix(
    base: Base, fits: dict[str, _Fit], alike: list[np.ndarray], tests: pd.DataFrame, changes: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`mix` marks a headline that halves, or is no longer clear, with these further controls."""
    tables = tests.assign(mix=False), changes.assign(mix=False)
    if not alike:
        return tables
    for group in {*tests["group"][tests["headline"]], *changes["group"][changes["headline"]]}:
        for table, held in zip(
            tables, fits[group].tables(np.hstack([base.controls, *alike]))[1:], strict=True
        ):
            own = table[table["group"] == group]
            held = held.set_axis(own.index)
            holds = (held["p"] < LEVEL) & (held["estimate"] / own["estimate"] > 0.5)
            holds &= held["start"] == own["start"]  # or it is another spike that holds
            table.loc[own.index, "mix"] = own["headline"] & ~holds
    return tables


def _period(base: Base, dates: pd.Series, asked: str, n_groups: int) -> str:
    if asked != "auto" and asked not in PERIODS:
        raise InputError(f"There is no period {asked!r}. Choose one of: auto, {', '.join(PERIODS)}.")
    n_periods = len(period_sizes(dates).get(asked, ()))
    if asked != "auto" and n_periods <= MOST_CATEGORIES:
        return asked
    period = sensible_period(dates, effects.SMALL_BASE * min(n_groups, MOST_LINES))
    if asked != "auto":
        base.remarks.append(
            f"By {asked} there are {n_periods:,} periods, too many to read, so this is by {period}."
        )
    return period


def _headlines(tests: pd.DataFrame, changes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Keep for each topic the descriptions that its other changes do not explain away."""
    clear, key = changes[changes["significant"]], ["group", "topic"]

    def of(shape: str, table: pd.DataFrame, column: str) -> pd.Series:
        found = clear[clear["shape"] == shape][[*key, column]]
        return table[key].merge(found, how="left", on=key)[column].set_axis(table.index)

    spike = of("spike", changes, "first")
    after_a_spike = (changes["shape"] == "latest") & (changes["start"] == spike)
    is_the_spike = (changes["shape"] == "turn") & spike.notna()
    bent = of("turn", tests, "estimate").notna() & of("spike", tests, "estimate").isna()
    outdone = np.fmax(of("spike", tests, "estimate"), of("latest", tests, "estimate").abs())
    straight = ~bent & ~(outdone.astype(float) > tests["estimate"].abs())
    return (
        tests.assign(headline=tests["significant"] & ~tests["small_base"] & straight),
        changes.assign(headline=changes["significant"] & ~after_a_spike & ~is_the_spike),
    )


def _outcome_by_period(
    base: Base, levels: pd.Series, starts: pd.DatetimeIndex, weighted: bool
) -> pd.DataFrame | None:
    """The mean score, or the commonest labels' shares. No topic is involved, so every row counts."""
    data, column = base.data, base.data.outcome_name
    if column is None:
        return None
    weights, periods = data.survey_weights(weighted), levels.cat.codes.to_numpy()
    rows = np.flatnonzero(base.passing & data.columns.known(column) & (weights > 0) & (periods >= 0))
    if len(rows) < 3:
        return None
    if len(rows) > MOST_ROWS:
        rows = np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False)
    present, codes = np.unique(periods[rows], return_inverse=True)
    sample = Sample(weights[rows], data.results["unit"].to_numpy()[rows])
    own, no_controls = np.eye(len(present)), np.empty((len(rows), 0))
    if (scores := rating_of(data)) is not None:
        names, n = pd.Index([column]), np.bincount(codes)
        table = effects.as_tests(effects.group_contrasts(scores[rows, None], codes, own, no_controls, sample))
        table = table.assign(group=np.arange(len(n)), n=n, small_base=n < effects.SMALL_BASE)
    else:
        labels = data.columns.membership(column).among(rows)
        largest = np.sort(np.argsort(-labels.members.getnnz(axis=0), kind="stable")[:MOST_LINES])
        names, has = labels.names[largest], labels.members[:, largest].toarray().astype(float)
        table = effects.mean_shares(
            effects.group_contrasts(has, codes, own, no_controls, sample), has, codes, sample
        )
    when = present[table["group"]]
    table = table.assign(period=levels.cat.categories[when], time=starts[when], label=names[table["topic"]])
    return table[["period", "time", "label", "estimate", "low", "high", "n", "small_base"]].assign(
        is_share=scores is None
    )

"""What is changing: each topic by period, its trend, and the changes that a trend hides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.analysis import effects
from ntma.analysis.changes import STRETCHES, end_stretches, period_changes
from ntma.analysis.regression import LEVEL
from ntma.corpus.wording import quoted
from ntma.errors import InputError
from ntma.study.columns import MOST_CATEGORIES, Filters
from ntma.study.findings.groups import GROUPS_KEPT, MEASURED, check_identified, few_groups
from ntma.study.findings.length import explained_away, length_controls, marked_for_length
from ntma.study.findings.outcome import OutcomeRows
from ntma.study.observations import Base, Findings, Measure, Observations
from ntma.study.periods import PERIODS, in_periods, period_sizes, sensible_period

EVERYONE = "All"
MOST_LINES = 5  # groups or labels that one chart can tell apart
THIN = 0.25  # of the median period's rows
SEEN_FROM = 1 / 3  # of a straight line's change must show between the first and last stretches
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
    groups = _groups(base, by)
    period = _period(base, dates.iloc[base.rows], period, len(groups))
    levels, starts = in_periods(dates, period)
    periods = levels.cat.codes.to_numpy()
    if np.ptp(periods[base.rows]) == 0:
        raise InputError(
            f"These rows lie in one period of {quoted(column)}. Shorten the period, or loosen the filters."
        )
    days = ((dates - dates.min()) / pd.Timedelta(days=1)).to_numpy()[base.rows]

    course = _Course(groups, levels, days)
    table, tests, changes = course.tables(base)
    check_identified(base, table["estimate"], quoted(column))
    table["time"] = starts[levels.cat.categories.get_indexer(table["period"])]

    in_hand = {by, data.wave_column, *base.control_names}
    segments = [name for name in data.columns.roles.segments if name not in in_hand]
    segments = _shifting_segments(base, periods, days, segments)
    tests, changes = _headlines(*_marked_for_length(base, course, tests, changes))
    tests, changes = _marked_for_mix(base, course, segments, tests, changes)
    shifting = _shifts_in_words(base, days, segments)
    if shifting:
        base.remarks.append(f"Over time there is a change in {shifting}, which can move topics with it.")

    outcome = None if column == data.outcome_name else OutcomeRows.of(base, periods >= 0)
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
        outcome=_outcome_by_period(outcome, levels, starts) if outcome else None,
        outcome_change=_outcome_change(outcome, levels) if outcome else None,
    )


def _groups(base: Base, by: str | None) -> dict[str, np.ndarray]:
    """A mask over all rows for each line."""
    if not by:
        return {EVERYONE: np.ones(len(base.counted), bool)}
    groups = few_groups(base, by)
    members = groups.members.tocsc()
    used = np.flatnonzero(groups.members[base.rows].getnnz(axis=0))
    return {groups.names[group]: members[:, group].toarray().ravel() for group in used}


class _Tables(NamedTuple):
    means: pd.DataFrame
    lines: pd.DataFrame
    changes: pd.DataFrame


@dataclass(frozen=True)
class _Course:
    """The groups' course over time."""

    groups: dict[str, np.ndarray]
    periods: pd.Series  # over all rows
    days: np.ndarray  # of the base's rows

    def tables(self, base: Base) -> _Tables:
        by_group = [
            [table.assign(group=group) for table in self._of_group(base, inside)]
            for group, inside in self.groups.items()
        ]
        means, lines, changes = (pd.concat(parts, ignore_index=True) for parts in zip(*by_group, strict=True))
        return _Tables(means, effects.corrected(lines), effects.corrected(changes))

    def _of_group(self, base: Base, inside: np.ndarray) -> _Tables:
        periods = self.periods.cat.codes.to_numpy()
        at = np.flatnonzero(inside[base.rows])
        amounts = base.amounts[at]
        controls = base.controls[at]
        days = self.days[at]
        sample = base.sample.take(at)
        present, codes = np.unique(periods[base.rows[at]], return_inverse=True)
        names = self.periods.cat.categories[present]

        means, changes = period_changes(amounts, codes, days, controls, sample)
        rows = np.flatnonzero(inside & (periods >= 0))
        shape = len(periods), len(self.periods.cat.categories)
        in_period = sparse.csr_matrix((np.ones(len(rows)), (rows, periods[rows])), shape)
        mentions, out_of = base.counts(in_period[:, present])

        sizes = np.bincount(codes)
        early, late = _ends(sizes)
        spanned = days[(codes >= early[0]) & (codes <= late[-1])]
        elapsed = days / (np.ptp(spanned) or np.ptp(days) or 1)
        rates = means["estimate"].to_numpy().reshape(len(sizes), -1)
        mass = np.bincount(codes, sample.weights)
        lines = effects.share_slopes(amounts, elapsed, controls, sample).assign(
            **_named_ends(names, early, late),
            before=np.average(rates[early], axis=0, weights=mass[early]),
            after=np.average(rates[late], axis=0, weights=mass[late]),
            n=len(at),
            small_base=min(sizes[early].sum(), sizes[late].sum()) < effects.SMALL_BASE,
        )
        return _Tables(
            means.assign(period=names[means["group"]], mentions=mentions, out_of=out_of),
            lines,
            changes.assign(**{end: names[changes[end]] for end in ("start", "first", "last", "end")}),
        )


def _ends(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last stretches of periods. Thin periods beyond them would make a line a guess."""
    thick = np.flatnonzero(sizes >= min(effects.SMALL_BASE, THIN * np.median(sizes)))
    early, late = end_stretches(sizes[thick[0] : thick[-1] + 1])
    return thick[0] + early, thick[0] + late


def _named_ends(names: pd.Index, early: np.ndarray, late: np.ndarray) -> dict[str, str]:
    return {
        "start": names[early[0]],
        "early_until": names[early[-1]],
        "late_from": names[late[0]],
        "end": names[late[-1]],
    }


def _shifts_in_words(base: Base, days: np.ndarray, segments: list[str]) -> str:
    """What changes over time besides the topics."""
    words = []
    if segments:
        words.append("the mix of " + " and ".join(map(quoted, segments)))
    lengths = length_controls(base)
    if lengths.size:
        drift = abs(np.corrcoef(lengths[:, 0], days)[0, 1])
        if drift > max(SHIFT_FROM, 3.3 / np.sqrt(len(days))):
            words.append("the length of answers")
    return ", or ".join(words)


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
        clear = contingency.chi2_contingency(counts).pvalue < 0.001
        # A code for the texts shifts because the topics do, and would explain every trend away.
        if clear and contingency.association(counts) > SHIFT_FROM and not base.data.restates_texts(name):
            shifting.append(name)
    return shifting


def _marked_for_length(
    base: Base, course: _Course, tests: pd.DataFrame, changes: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    lengths = length_controls(base)
    if not (lengths.size and (tests["significant"].any() or changes["significant"].any())):
        return marked_for_length(base, tests, None), marked_for_length(base, changes, None)
    again = course.tables(base.controlling(lengths))
    tests = marked_for_length(base, tests, again.lines)
    return tests, marked_for_length(base, changes, _same(changes, again.changes))


def _marked_for_mix(
    base: Base, course: _Course, segments: list[str], tests: pd.DataFrame, changes: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`mix` marks a headline that does not hold among those who are alike in these segments."""
    if not (segments and (tests["headline"].any() or changes["headline"].any())):
        return tests.assign(mix=False), changes.assign(mix=False)
    alike = [base.data.columns.membership(name).members[base.rows].toarray() for name in segments]
    again = course.tables(base.controlling(np.hstack([*alike, length_controls(base)])))

    def marked(table: pd.DataFrame, held: pd.DataFrame) -> pd.DataFrame:
        gone = explained_away(table["estimate"], held["estimate"], held["p"] < LEVEL)
        return table.assign(mix=table["headline"] & gone)

    return marked(tests, again.lines), marked(changes, _same(changes, again.changes))


def _same(changes: pd.DataFrame, again: pd.DataFrame) -> pd.DataFrame:
    """With further controls, a topic's best spike may be another one, which bears nothing out."""
    return again.assign(estimate=again["estimate"].where(again["start"] == changes["start"]))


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
    is_clear = changes["significant"] & ~changes["length"]
    clear = changes[is_clear]
    key = ["group", "topic"]

    def of(shape: str, table: pd.DataFrame, column: str) -> pd.Series:
        found = clear[clear["shape"] == shape][[*key, column]]
        return table[key].merge(found, how="left", on=key)[column].set_axis(table.index)

    spike = of("spike", changes, "first")
    after_a_spike = (changes["shape"] == "latest") & (changes["start"] == spike)
    is_the_spike = (changes["shape"] == "turn") & spike.notna()
    bent = of("turn", tests, "estimate").notna() & of("spike", tests, "estimate").isna()
    outdone = np.fmax(of("spike", tests, "estimate"), of("latest", tests, "estimate").abs())
    straight = ~bent & ~(outdone.astype(float) > tests["estimate"].abs())
    seen = (tests["after"] - tests["before"]) / tests["estimate"] > SEEN_FROM
    solid = tests["significant"] & ~tests["length"] & ~tests["small_base"]
    return (
        tests.assign(headline=solid & straight & seen),
        changes.assign(headline=is_clear & ~after_a_spike & ~is_the_spike),
    )


def _outcome_by_period(outcome: OutcomeRows, levels: pd.Series, starts: pd.DatetimeIndex) -> pd.DataFrame:
    """The mean score, or the commonest labels' shares."""
    table = outcome.means(levels.cat.codes.to_numpy())
    when = table.pop("group")
    return pd.DataFrame({"period": levels.cat.categories[when], "time": starts[when]}).join(table)


def _outcome_change(outcome: OutcomeRows, levels: pd.Series) -> pd.DataFrame | None:
    """From each earlier stretch to the last, in order of time: an outcome may rise and then fall back."""
    periods = levels.cat.codes.to_numpy()
    present, sizes = np.unique(periods[outcome.rows], return_counts=True)
    first, last = _ends(sizes)
    middle = np.array_split(np.arange(first[-1] + 1, last[0]), STRETCHES - 2)
    changes = []
    for stretch in filter(len, [first, *middle]):
        change = outcome.change(np.isin(periods, present[stretch]), np.isin(periods, present[last]))
        if change is not None:
            changes.append(change.assign(**_named_ends(levels.cat.categories[present], stretch, last)))
    return effects.corrected(pd.concat(changes, ignore_index=True)) if changes else None

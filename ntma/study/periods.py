"""Dates as named periods of a sensible length."""

from itertools import pairwise

import numpy as np
import pandas as pd

FEWEST_PERIODS = 4
MOST_PERIODS = 24
FREQUENCIES = {"day": "D", "week": "W", "month": "M", "quarter": "Q"}
YEARS = {"year": 1, "5 years": 5, "decade": 10}
PERIODS = (*FREQUENCIES, *YEARS)
FORMATS = {"day": "%Y-%m-%d", "week": "Week of %Y-%m-%d", "month": "%Y-%m"}


def in_periods(dates: pd.Series, period: str) -> tuple[pd.Series, pd.DatetimeIndex]:
    """Each date's period as an ordered categorical, and when each category starts."""
    codes, days = pd.factorize(dates.dt.normalize())
    period_of_day, starts = pd.factorize(_starts(days, period), sort=True)
    names = [_name(start, period) for start in starts]
    levels = pd.Categorical.from_codes(period_of_day, names, ordered=True).take(codes, allow_fill=True)
    return pd.Series(levels, name=dates.name).rename_axis("row"), starts


def period_sizes(dates: pd.Series) -> dict[str, np.ndarray]:
    """For each length of period, shortest first, the number of rows in each period that has any."""
    by_day = dates.dt.normalize().value_counts()
    days = pd.DatetimeIndex(by_day.index)
    # Dates that are all a first of January, or of a month, are years or months.
    shortest = next((name for name in ("year", "month") if (_starts(days, name) == days).all()), "day")
    return {
        name: np.bincount(pd.factorize(_starts(days, name))[0], by_day.to_numpy())
        for name in PERIODS[PERIODS.index(shortest) :]
    }


def sensible_period(dates: pd.Series, rows_wanted: int = 0) -> str:
    """The shortest that gives few periods, lengthened while most hold too few rows and a line remains."""
    sizes = period_sizes(dates)
    names = [name for name in sizes if len(sizes[name]) <= MOST_PERIODS] or [PERIODS[-1]]
    for name, longer in pairwise(names):
        if (
            not len(sizes[name])
            or np.median(sizes[name]) >= rows_wanted
            or len(sizes[longer]) < FEWEST_PERIODS
        ):
            return name
    return names[-1]


def _starts(days: pd.DatetimeIndex, period: str) -> pd.DatetimeIndex:
    if period in FREQUENCIES:
        return days.to_period(FREQUENCIES[period]).start_time
    years = days.year.to_numpy() // YEARS[period] * YEARS[period]
    return pd.DatetimeIndex((years - 1970).astype("datetime64[Y]"))


def _name(start: pd.Timestamp, period: str) -> str:
    if period in FORMATS:
        return start.strftime(FORMATS[period])
    year = start.year
    names = {"quarter": f"{year} Q{start.quarter}", "5 years": f"{year}–{year + 4}", "decade": f"{year}s"}
    return names.get(period, str(year))

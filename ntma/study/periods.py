"""Dates as named periods of a sensible length."""

import pandas as pd

from ntma.errors import InputError

MOST_PERIODS = 24
FREQUENCIES = {"day": "D", "week": "W", "month": "M", "quarter": "Q"}
YEARS = {"year": 1, "5 years": 5, "decade": 10}
PERIODS = (*FREQUENCIES, *YEARS)
FORMATS = {"day": "%Y-%m-%d", "week": "Week of %Y-%m-%d", "month": "%Y-%m"}


def in_periods(dates: pd.Series, period: str) -> tuple[pd.Series, pd.DatetimeIndex]:
    """Each date's period as an ordered categorical, and when each category starts."""
    codes, days = pd.factorize(dates.dt.normalize())
    if period == "auto":
        period = next((name for name in PERIODS if _starts(days, name).nunique() <= MOST_PERIODS), "decade")
        # Dates that are all a first of January, or of a month, are better named as years or months.
        same = [name for name in ("year", "month") if (_starts(days, name) == days).all()]
        period = max([period, *same], key=PERIODS.index)
    if period not in PERIODS:
        raise InputError(f"There is no period {period!r}. Choose one of: auto, {', '.join(PERIODS)}.")
    period_of_day, starts = pd.factorize(_starts(days, period), sort=True)
    names = [_name(start, period) for start in starts]
    levels = pd.Categorical.from_codes(period_of_day, names, ordered=True).take(codes, allow_fill=True)
    return pd.Series(levels, name=dates.name).rename_axis("row"), starts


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

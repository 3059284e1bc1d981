"""Dates as people write them. Which of day and month comes first is never assumed."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in range(3, len(name) + 1)
}
_TIME = re.compile(
    r"(?:t|\b)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap]|vor|nach)\.? ?m\b\.?)?"
    r" ?(?:z\b|utc|gmt|[a-z]{1,3}[sd]t\b|[cew]et|[mo]es?z)? ?(?:[-+]\d\d?:?(?:\d\d)?)?"
)
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:de|of|at|uhr)\b"
)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?)(?:(?: ?[-/.月월] ?)(\d\d?)[.日일]?|[月월])?")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[-/.](\d{4})")
_QUARTER = re.compile(r"(?=.*(\d{4}))(?:\d{4}[- ]?q([1-4])|q([1-4])[-/ ]?\d{4})")
_ISO = r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-9]{2}[-+.:0-9Z]*)?"
_EXCEL_EPOCH = datetime(1899, 12, 30)
_UNIX_EPOCH = datetime(1970, 1, 1)


def is_date(text: str) -> bool:
    return bool(parse_date(text, day_first=True) or parse_date(text, day_first=False))


def parse_date(text: str, *, day_first: bool) -> datetime | None:
    """The date and time as written, ignoring any time zone. A bare number is no date here."""
    if not 5 < len(text) < 60:
        return None
    text = text.lower()
    if not text.isascii():
        text = unicodedata.normalize(
            "NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
        )
    hour = 0
    minute = 0
    second = 0
    if clock := _TIME.search(text):
        hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
        if clock[4]:
            hour = hour % 12 + 12 * (clock[4] in ("p", "nach"))
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
    calendar_day = _calendar_day(_FILLER.sub(" ", text.strip()).strip(" ,"), day_first)
    try:
        moment = calendar_day and datetime(*calendar_day, hour, minute, second)
    except ValueError:
        return None
    return moment if moment and 1000 <= moment.year < 3000 else None


def parse_iso_dates(texts: Sequence[str]) -> np.ndarray:
    """What `parse_date` gives for ISO dates, at the speed that a million timestamps need. Others are NaT."""
    spelled = pd.Series(texts, dtype="str")
    iso = spelled.where(spelled.str.fullmatch(_ISO)).str[:19]
    return pd.to_datetime(iso, format="ISO8601", errors="coerce").to_numpy("datetime64[us]", copy=True)


def date_from_number(number: float) -> datetime | None:
    """A year, 20240131, a spreadsheet's day number, or Unix seconds or milliseconds."""
    if 1000 <= number < 3000:
        return datetime(int(number), 1, 1)
    if 10_000 <= number < 80_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    if 1e7 <= number < 3e7:
        return parse_date(
            f"{number // 10_000:.0f}-{number // 100 % 100:.0f}-{number % 100:.0f}", day_first=False
        )
    if 1e8 <= number < 5e12:
        return _UNIX_EPOCH + timedelta(seconds=number if number < 5e9 else number / 1000)
    return None


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """What the dates themselves prove, or None when they fit both orders or contradict each other."""
    proven = set()
    open_question = False
    for text in texts:
        if parts := _YEAR_LAST.match(text.strip()):
            first = int(parts[1])
            second = int(parts[3])
            if (first > 12) != (second > 12):
                proven.add(first > 12)
            elif first != second and parts[2] != ".":  # dotted dates put the day first everywhere
                open_question = True
    if len(proven) == 1:
        return proven.pop()
    return None if proven or open_question else True


def _calendar_day(text: str, day_first: bool) -> tuple[int, int, int] | None:
    if parts := _YEAR_FIRST.fullmatch(text):
        return int(parts[1]), int(parts[2]), int(parts[3] or 1)
    if parts := _YEAR_LAST.fullmatch(text):
        day, month = (parts[1], parts[3]) if day_first else (parts[3], parts[1])
        return _full_year(parts[4]), int(month), int(day)
    if parts := _MONTH_AND_YEAR.fullmatch(text):
        return int(parts[2]), int(parts[1]), 1
    if parts := _QUARTER.fullmatch(text):
        return int(parts[1]), 3 * int(parts[2] or parts[3]) - 2, 1
    words = re.findall(r"[^\W\d]+", text)
    digits = re.findall(r"\d+", text)
    if len(words) != 1 or words[0] not in _MONTHS or any(len(run) > 4 for run in digits):
        return None
    if len(digits) == 1 and len(digits[0]) == 4:
        return int(digits[0]), _MONTHS[words[0]], 1
    if len(digits) == 2:
        day, year = digits[::-1] if len(digits[0]) == 4 else digits
        return _full_year(year), _MONTHS[words[0]], int(day)
    return None


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) > 2:
        return year
    return year + (2000 if year < 69 else 1900)

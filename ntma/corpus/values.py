"""What one cell says: a category, a number (9,2 or $1,200), or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable

import regex

_INVISIBLE = re.compile("[\ufeff\u200b]")
# What stands in for a number or date that nobody gave. In a text, class or id these are ordinary values.
_NO_VALUE = regex.compile(
    r"[\s\p{Pd}.?]*|\s*(#?n[/.]?a\.?|nan|nat|null|none|nil|missing|\\n|#[a-z/0]+[!?])\s*", regex.I
)
_UNIT = r"(?:[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|kr\.?|zł)"
_DECORATED = regex.compile(rf"'?([-+(]?) ?{_UNIT}? ?([-+(]?)([\d.,' ]*\d[.,]?)([eE][-+]?\d+)? ?{_UNIT}?(\)?)")
_DIGITS = {
    mark: regex.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{2,3}})*[{group}' ]\d{{3}})(?:[{mark}](\d*))?")
    for mark, group in (".,", ",.")
}
_PLAIN = re.compile(r"-?\d+(\.(\d\d?|\d{4,}))?")
_LOOKALIKES = str.maketrans("−–’٫٬", "--'.,")


def tidy(value: str) -> str:
    return (value if value.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", value))).strip()


def fold(value: str) -> str:
    """The form in which two spellings of one label or name are equal."""
    plain = value if value.isascii() else unicodedata.normalize("NFKC", tidy(value))
    return " ".join(plain.casefold().split())


def is_no_value(text: str) -> bool:
    return len(text) < 20 and bool(_NO_VALUE.fullmatch(text))


def is_number(text: str) -> bool:
    return not math.isnan(parse_number(text, "."))


def parse_number(text: str, decimal: str) -> float:
    """NaN unless the text is a number. `decimal` settles only what reads both ways, such as 1,234."""
    readings = _readings(text)
    return readings.get(decimal, next(iter(readings.values()), math.nan))


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that most of the unambiguous numbers use, if there are any."""
    marks = [next(iter(readings)) for readings in map(_readings, texts) if len(readings) == 1]
    return max(".,", key=marks.count) if marks else None


def reads_two_ways(text: str) -> bool:
    return not _PLAIN.fullmatch(text) and len(set(_readings(text).values())) > 1


def _readings(text: str) -> dict[str, float]:
    if len(text) > 40:
        return {}
    if _PLAIN.fullmatch(text):
        return {".": float(text)} if "." in text else dict.fromkeys(".,", float(text))
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    parts = _DECORATED.fullmatch(text.strip())
    if not parts:
        return {}
    signs = parts[1] + parts[2] + parts[5]
    if signs not in ("", "+", "-", "()"):
        return {}
    readings = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(parts[3]):
            whole = "".join(filter(str.isdecimal, digits[1]))
            value = float(f"{whole}.{digits[2] or 0}{parts[4] or ''}")
            if math.isfinite(value):
                readings[mark] = -value if signs in ("-", "()") else value
    return readings

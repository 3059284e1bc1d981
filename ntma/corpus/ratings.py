"""Ratings written with stars or words."""

import math
import re

from ntma.corpus.columns import Column
from ntma.corpus.numbers import is_number, parse_number

_RATING = re.compile(r"(\d\d?(?:[.,]\d)?) ?(?:stars?|/ ?(?:5|10)|(?:out )?of \d+(?: stars)?)", re.I)
_WORDED_POINT = re.compile(r"(\d\d?)\s*[-–=:(\s]\s*[^\W\d]\D*|\D*[^\W\d]\s*[-–=(\s]\s*(\d\d?)\)?")


def parse_rating(value: str) -> float:
    """The number in 7, ★★★☆☆, 4/5, 4.0 out of 5 stars or 10 - Extremely likely."""
    value = value.strip().replace("\ufe0f", "")
    if value and not value.strip("★⭐☆"):
        return len(value) - value.count("☆")
    parts = _RATING.fullmatch(value) or (len(value) < 60 and _WORDED_POINT.fullmatch(value))
    return parse_number(parts[parts.lastindex or 0] if parts else value, ".")


def is_rating(column: Column) -> bool:
    """Stars, or a scale with words at its ends. Where every point has words they may be coded classes."""
    if column.stores_numbers or not 2 < len(column.filled) <= 50:
        return False
    points = [value.strip() for value in column.filled if not math.isnan(parse_rating(value))]
    worded = [value for value in points if _WORDED_POINT.fullmatch(value) and not _RATING.fullmatch(value)]
    return (
        len(points) >= max(3, len(column.filled) - 1)  # one may be "Don't know"
        and len(worded) <= min(3, len(points) - 2)
        and max(map(parse_rating, points)) <= 10
        and not all(map(is_number, points))
    )

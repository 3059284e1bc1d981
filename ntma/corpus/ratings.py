"""Ratings written with stars or words."""

import math
import re
from collections.abc import Collection

from ntma.corpus.values import is_number, parse_number
from ntma.scales import STARRED, step_of

_WORDED_POINT = re.compile(r"(\d\d?)\s*[-–=:(\s]\s*[^\W\d]\D*|\D*[^\W\d]\s*[-–=(\s]\s*(\d\d?)\)?")

_FEWEST_STEPS = 4  # good, neutral and bad are as well taken for classes


def parse_rating(value: str) -> float:
    """The number in 7, ★★★☆☆, 4/5, 4.0 out of 5 stars or 10 - Extremely likely."""
    value = value.strip().replace("\ufe0f", "")
    if value and not value.strip("★⭐☆"):
        return len(value) - value.count("☆")
    parts = STARRED.fullmatch(value) or (len(value) < 60 and _WORDED_POINT.fullmatch(value))
    return parse_number(parts[parts.lastindex or 0] if parts else value, ".")


def is_rating(values: Collection[str], *, named_so: bool = False) -> bool:
    """Stars, or numbered points with words. If all have words, like coded classes, it takes more to tell."""
    if not 2 < len(values) <= 50:
        return False
    points = [value.strip() for value in values if not math.isnan(parse_rating(value))]
    worded = [value for value in points if _WORDED_POINT.fullmatch(value) and not STARRED.fullmatch(value)]
    verdicts = sum(step_of(value) is not None for value in worded)
    return (
        len(points) >= max(3, len(values) - 1)  # one may be "Don't know"
        and (len(worded) <= min(3, len(points) - 2) or named_so or verdicts > len(worded) / 2)
        and max(map(parse_rating, points)) <= 10
        and not all(map(is_number, points))
    )


def worded_scale(answers: Collection[str]) -> list[str]:
    """The answers from worst to best, if each is another step of a familiar scale."""
    strengths = {step_of(answer): answer for answer in answers}
    steps = sorted(strength for strength in strengths if strength is not None)
    return [strengths[step] for step in steps] if _FEWEST_STEPS <= len(steps) == len(answers) else []

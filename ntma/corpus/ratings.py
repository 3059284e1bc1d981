"""Ratings written with stars or words."""

import math
import re
from collections.abc import Collection, Mapping

from ntma.corpus.values import fold, is_no_value, is_number, parse_number
from ntma.scales import STARRED, foot_below, opposite_of, step_of

_WORDED_POINT = re.compile(r"(\d\d?)\s*[-–=:(\s]\s*[^\W\d]\D*|\D*[^\W\d]\s*[-–=(\s]\s*(\d\d?)\)?")

_FEWEST_STEPS = 4  # good, neutral and bad are as well taken for classes
_MOST_STEPS = 7
_MOST_LABELS = 30
_MIDDLING = 0.3  # the strength of "Satisfactory"
_SPARE_CODES = frozenset((*range(-999, -3), 8, 9, *range(77, 100), *range(777, 1000), *range(9997, 10000)))
_OFF_SCALE = re.compile(
    r"(do not|don.?t|can.?t|cannot) (know|say|remember|recall|rate)|does(n.?t| not) apply|refus|unsure"
    r"|not (applic|stated|asked|answered|used|sure)|prefer not|rather not"
    r"|no (opinion|answer|response|experience|idea)"
    r"|wei(ß|ss) (ich )?nicht|keine angabe|ne sai[st] pas|sans (avis|opinion)|no sabe|no contesta|n[ãa]o sei"
    r"|n[ãa]o sabe|non so|weet (ik )?(het )?niet|geen mening|ve[dt] (ej|inte|ikke)|en osaa sanoa|nie wiem"
    r"|trudno powiedzieć|nevím|затрудняюсь|не знаю|bilmiyorum|tidak tahu|不知道|わからない|모름"
    r"|^(dk|idk|na|nsp|no s[eé]|n\.?[sc]|k\. ?a|n\.v\.t)\b",
    re.I,
)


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
    """The steps from worst to best, if each answer is another step of a familiar scale, or off any scale."""
    steps = _in_order([answer for answer in answers if not is_off_scale(answer)])
    return _completed(steps) if len(steps) >= _FEWEST_STEPS else []


def labelled_scale(labels: Mapping[float, str], *, is_ordered: bool) -> list[str]:
    """The steps among a variable's value labels, worst first where the words show it, and else by code."""
    if len(labels) > _MOST_LABELS:
        return []
    steps = _steps_among(labels)
    if len(set(map(fold, steps))) < max(len(steps), 3):
        return []
    known = [step for step in steps if step_of(step) is not None]
    familiar = _in_order(known)
    if len(familiar) == len(steps) and (is_ordered or len(steps) >= _FEWEST_STEPS):
        return familiar
    is_long = len(familiar) >= _FEWEST_STEPS
    is_whole = is_long and _strength(familiar[0]) == -_strength(familiar[-1])
    if is_whole and steps[: len(known)] == known:
        return familiar  # what follows both ends of a scale is no further step
    if not (is_ordered or is_long):
        return []
    if step_of(steps[-1]) == 0 and len(steps) in (5, 7):  # a midpoint that was added last
        steps.insert(len(steps) // 2, steps.pop())
    is_best_first = len(known) > 1 and _strength(known[0]) > _strength(known[-1])
    return steps[::-1] if is_best_first else steps


def _steps_among(labels: Mapping[float, str]) -> list[str]:
    """In the order of their codes. "Not sure" is a step where it stands in the very middle."""
    kept: dict[float, str] = {}
    for code, label in sorted(labels.items()):
        stands_apart = code in _SPARE_CODES and code - 1 not in kept
        if step_of(label) is not None or not stands_apart:
            kept[code] = label
    places = [place for place, label in enumerate(kept.values()) if not is_off_scale(label)]
    middle = (places[0] + places[-1]) / 2 if places else None
    return [label for place, label in enumerate(kept.values()) if place in (*places, middle)]


def is_off_scale(answer: str) -> bool:
    """Such as "Don't know". "None" and "Nothing" are the foot of many a scale."""
    is_blank = is_no_value(answer) and fold(answer) not in ("none", "nil")
    return step_of(answer) is None and (is_blank or bool(_OFF_SCALE.search(answer)))


def _strength(step: str) -> float:
    return step_of(step) or 0.0


def _in_order(answers: Collection[str]) -> list[str]:
    """Empty unless each is a familiar step, and no two are the same one."""
    strengths = set(map(step_of, answers)) - {None}
    return sorted(answers, key=_strength) if len(strengths) == len(answers) else []


def _completed(steps: list[str]) -> list[str]:
    """With the steps that nobody chose: a missing foot, or what one side of a midpoint shows of the other."""
    strengths = list(map(_strength, steps))
    lowest_verdict = next((step for step in steps if abs(_strength(step)) > _MIDDLING), steps[0])
    foot = foot_below(lowest_verdict)
    if foot and _strength(foot) < strengths[0]:
        return [foot, *steps]
    is_lopsided = sum(strength > 0 for strength in strengths) != sum(strength < 0 for strength in strengths)
    if 0 not in strengths or not is_lopsided:
        return steps
    mirrors = [opposite_of(step, steps) for step in steps if -_strength(step) not in strengths]
    whole = _in_order([*steps, *filter(None, mirrors)])
    return whole if all(mirrors) and 0 < len(whole) <= _MOST_STEPS else steps

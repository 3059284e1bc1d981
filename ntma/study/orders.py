"""The order of a column's groups: the user's, a scale's, or else that of their names."""

import calendar
import re
from collections.abc import Callable, Iterable, Sequence

from ntma.corpus.wording import quoted, quoted_list
from ntma.errors import InputError
from ntma.scales import step_of

MOST_STEPS = 30
LEAST_RANKED = 2 / 3  # of the groups. The rest, such as "Prefer not to say", come last
# Steps are parted by commas, and the names of one step by bars.
LADDERS = (
    "none|no experience, novice, beginner|basic, elementary, intermediate, proficient, advanced, expert",
    "none, very low, low, medium|moderate|middle|mid, high, very high, critical|urgent",
    "micro, very small, small, medium|mid-size, large, very large|enterprise",
    "never, rarely|seldom, occasionally, sometimes, often|frequently, very often|usually, always",
    "hourly, daily, weekly, fortnightly, monthly, quarterly, yearly|annually, less often, never",
    "not at all, slightly|a little, somewhat, moderately, very|a lot, extremely|a great deal",
    "intern|trainee, entry level|junior, mid|mid-level, senior, lead, manager, director, executive",
    "primary, secondary|high school, some college, bachelor's|bachelor|undergraduate, "
    "master's|master|postgraduate, doctorate|phd",
    "free, basic, standard, plus, premium, enterprise",
    "bronze, silver, gold, platinum, diamond",
    "economy, premium economy, business|business class, first|first class",
    "first, second, third, fourth, fifth",
    "detractor|detractors, passive|passives, promoter|promoters",
    "before|pre, during, after|post",
    "morning, afternoon, evening, night",
    "spring, summer, autumn|fall, winter",
    ", ".join(f"{day}|{day[:3]}".casefold() for day in calendar.day_name),
    ", ".join(f"{month}|{month[:3]}".casefold() for month in calendar.month_name[1:]),
)
_AMOUNT = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?)(k\b)?")
_BAND = re.compile(r"^\W*\d|^(?:under|over|below|above|(?:less|fewer|more) than|up to)\b")
_OPEN_BELOW = re.compile(r"^(?:<|under|below|less|fewer|up to)")
_OPEN_ABOVE = re.compile(r"^(?:>|over|above|more)")
_UNITS = {"day": 1, "week": 7, "month": 30, "year": 365}

Rank = Callable[[str], float | None]


def ranked(groups: Iterable[str]) -> list[str] | None:
    """In the order of the scale that their names are steps of; None if they are of none."""
    groups = by_name(groups)
    if len(groups) > MOST_STEPS:
        return None
    for rank in (*map(_place_on, LADDERS), step_of, _lower_end):
        ranks = {group: found for group in groups if (found := rank(group.casefold().strip())) is not None}
        if len(ranks) >= max(2, LEAST_RANKED * len(groups)):
            return first_these(sorted(ranks, key=ranks.__getitem__), groups)
    return None


def by_name(groups: Iterable[str]) -> list[str]:
    """Sorts "wave 2" before "wave 10"."""

    def key(text: str) -> list[tuple[float, str]]:
        parts = re.split(r"([0-9]+)", text.casefold())
        return [(float(part), "") if position % 2 else (0, part) for position, part in enumerate(parts)]

    return sorted(groups, key=key)


def first_these(order: Sequence[str], groups: Iterable[str]) -> list[str]:
    """Groups that the order does not name, such as a new wave's, follow as they are."""
    places = {name.casefold(): place for place, name in enumerate(order)}
    return sorted(groups, key=lambda group: places.get(group.casefold(), len(places)))


def checked_order(column: str, order: Sequence[str], groups: Sequence[str]) -> list[str]:
    """All of the column's groups, those of `order` first."""
    order = [order] if isinstance(order, str) else [str(name) for name in order]
    known = {group.casefold() for group in groups}
    if unknown := [name for name in order if name.casefold() not in known]:
        raise InputError(
            f"{quoted(column)} has no group {quoted(unknown[0])}. Its groups are {quoted_list(list(groups))}."
        )
    return first_these(list(dict.fromkeys(order)), groups)


def _place_on(ladder: str) -> Rank:
    return {name: place for place, step in enumerate(ladder.split(", ")) for name in step.split("|")}.get


def _lower_end(band: str) -> float | None:
    """Of a band such as "18–24", "under £20,000" or "6 to 12 months"."""
    amount = _AMOUNT.search(band)
    if amount is None or not _BAND.search(band):
        return None
    end = float(amount[1].replace(",", "")) * (1000 if amount[2] else 1)
    if unit := re.search("|".join(_UNITS), band):
        end *= _UNITS[unit[0]]
    if _OPEN_BELOW.search(band):
        return -1 / (1 + end)  # before every closed band
    return end + 1e-6 if _OPEN_ABOVE.search(band) else end

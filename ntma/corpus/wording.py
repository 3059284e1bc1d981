"""Phrases shared by the notes and error messages."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object]) -> str:
    *others, last = [str(item) for item in items] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def quoted(value: object) -> str:
    text = " ".join(str(value)[:200].split())
    return f"“{text[:59]}…”" if len(text) > 60 else f"“{text}”"


def quoted_list(values: Iterable[object], limit: int = 5) -> str:
    values = list(values)
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(quoted, values[:limit])) + rest

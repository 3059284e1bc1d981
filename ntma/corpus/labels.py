"""A label column as classes, numbers or tags."""

import ast
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from ntma.corpus.columns import Column, commonest_spellings
from ntma.corpus.ratings import parse_rating, worded_scale
from ntma.corpus.table import cell_text
from ntma.corpus.values import fold
from ntma.corpus.wording import quoted, quoted_list
from ntma.errors import InputError
from ntma.outcomes import MOST_CLASSES, TAG_SEPARATOR, Classes, Number, Tags, guess_task

_TAG_SEPARATORS = "|;,\n"
_FLAGS = {"0": False, "1": True, "False": False, "True": True, "false": False, "true": True}
_LONGEST_WORDED_SCALE = 30  # with every spelling of each step


def task_of(column: Column) -> str:
    """Stars, words and separators are read here. What the values then make is `guess_task`'s to say."""
    if column.holds_ticked_codes:
        return Tags.task
    if column.is_rating:
        return Number.task
    if column.holds_numbers:
        return guess_task(column.amounts(), column.name)
    cells = {fold(value) for value in column.filled}
    are_lists = bool(cells) and all(_list_items(value) is not None for value in column.filled)
    are_tags = are_lists or any(_separates_tags(cells, mark) for mark in _TAG_SEPARATORS)
    return Tags.task if are_tags else Classes.task


def scale_of(column: Column) -> list[str]:
    """The steps of a familiar worded rating, lowest first. "Don't know" is none of them."""
    if column.is_rating or not 0 < len(column.filled) <= _LONGEST_WORDED_SCALE:
        return []
    return worded_scale(set(commonest_spellings(column.filled.items()).values()))


def read_labels(
    column: Column, task: str | None, scale: Sequence[str] | None, decimal: Callable[[], str | None]
) -> np.ndarray:
    if task == Tags.task:
        return read_tags(column)
    if task == Classes.task:
        _check_class_count(column, len({fold(value) for value in column.filled}), "classes")
        return column.categories()
    if scale:
        points = {fold(step): point for point, step in enumerate(scale, start=1)}
        if points.keys().isdisjoint(map(fold, column.filled)):  # a later wave may hold the points' numbers
            points = {str(point): point for point in points.values()}
        amounts = _scale_points(column, lambda value: points.get(fold(value), math.nan))
    elif column.is_rating or (
        not column.holds_numbers and all(parse_rating(value) >= 0 for value in column.filled)
    ):
        amounts = _scale_points(column, parse_rating)
    else:
        amounts = column.numbers(decimal)
    if np.isnan(amounts).all() and column.filled:
        raise InputError(
            f"{quoted(column.name)} holds {quoted_list(column.filled, 3)}, which are not "
            f"{'on the scale' if scale else 'numbers'}. "
            "Treat them as classes, or list them in order as a scale."
        )
    return amounts


def _scale_points(column: Column, point: Callable[[str], float]) -> np.ndarray:
    amounts = column.by_row(map(point, column.values), float)
    column.note_unread(np.isnan(amounts), "on the scale")
    return amounts


def read_tags(column: Column, separator: str | None = None) -> np.ndarray:
    """A list of tags for each row, or None for a blank."""
    mark = separator or _separator_of(column)
    tags_of = {value: _cell_tags(value, mark) for value in column.filled}
    if _are_flags(list(tags_of.values())):
        column.notes.append(f"Each place in the lists of {quoted(column.name)} is a tag, numbered from 1.")
        tags_of = {value: _flagged(flags) for value, flags in tags_of.items()}
    counts: Counter[str] = Counter()
    for value, tags in tags_of.items():
        counts.update(dict.fromkeys(tags, column.filled[value]))
    usual = commonest_spellings(counts.items())
    _check_class_count(column, len(set(usual.values())), "tags")
    column.note_merged(usual)
    return column.by_row(
        list(dict.fromkeys(usual[tag] for tag in tags_of[value])) if value else None
        for value in column.values
    )


def _separator_of(column: Column) -> str:
    cells = {fold(value) for value in column.filled}
    present = [mark for mark in _TAG_SEPARATORS if any(mark in value for value in column.filled)]
    separating = [mark for mark in present if _separates_tags(cells, mark)]
    return (separating or present or [TAG_SEPARATOR])[0]


def _are_flags(lists: list[list[str]]) -> bool:
    """Lists such as [1, 0, 1, 1], which have a place for every tag."""
    lengths = set(map(len, lists))
    return len(lengths) == 1 and min(lengths) > 1 and all(item in _FLAGS for row in lists for item in row)


def _flagged(flags: list[str]) -> list[str]:
    return [f"Tag {place}" for place, flag in enumerate(flags, start=1) if _FLAGS[flag]]


def _cell_tags(value: str, mark: str) -> list[str]:
    items = _list_items(value)
    return [tag.strip() for tag in (value.split(mark) if items is None else items) if fold(tag)]


def _list_items(value: str) -> list[str] | None:
    """The items of a cell that holds a JSON or Python list."""
    value = value.strip()
    if not re.fullmatch(r"\[[^\[\]]{0,5000}\]", value):
        return None
    try:
        # NumPy prints its lists without commas.
        items = json.loads(value) if '{"' in value else ast.literal_eval(re.sub(r"'\s+'", "', '", value))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value[1:-1].split(",")
    return [cell_text(item.get("name", item) if isinstance(item, dict) else item) for item in items]


def _separates_tags(cells: set[str], mark: str) -> bool:
    """Tags recombine, so there are fewer of them than of distinct cells. "Yes, often" is one class."""
    combined = {part.strip() for cell in cells if mark in cell for part in cell.split(mark)} - {""}
    single = {cell for cell in cells if mark not in cell}
    return bool(combined) and (
        len(combined | single) < len(cells) or (mark in "|;" and bool(combined & single))
    )


def _check_class_count(column: Column, count: int, noun: str) -> None:
    rows = sum(column.filled.values())
    if count > MOST_CLASSES or (noun == "classes" and count > max(20, 0.95 * rows)):
        raise InputError(
            f"{quoted(column.name)} has {count:,} different values in {rows:,} rows, so it looks like an "
            f"id or free text. The limit is {MOST_CLASSES:,} {noun}, and above 20 they must "
            "repeat, so that there are at most 95 for every 100 rows. "
            f"Choose another label{', or treat it as a number' if column.holds_numbers else ''}."
        )

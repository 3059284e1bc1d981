"""Titles and export details above a table."""

from collections.abc import Sequence
from statistics import median

from ntma.corpus.headers import (
    Row,
    continues_header,
    filled,
    is_header,
    is_prompt,
    is_strong_header,
)
from ntma.corpus.names import is_field_name

_MAX_TITLE_ROWS = 40


def top_row(rows: Sequence[Row]) -> int:
    """The first row of the table proper. Rows are skipped only to reach a header or after a gap."""
    used = [number for number, row in enumerate(rows) if any(row)]
    if max(map(filled, rows), default=0) == 1:
        return _top_of_single_column(rows, used)
    for position, number in enumerate(used[:_MAX_TITLE_ROWS]):
        body = [rows[later] for later in used[position + 1 :]]
        gap_below = bool(body) and used[position + 1] > number + 1
        if not _is_title(rows[number], body, gap_below) and not _precedes_table(rows, used[position:]):
            gap_above = number > 0 and not any(rows[number - 1])
            short_above = all(len(rows[above]) < len(rows[number]) for above in used[:position])
            return number if gap_above or short_above or is_header(rows[number], body) else used[0]
    return used[0] if used else 0


def _top_of_single_column(rows: Sequence[Row], used: Sequence[int]) -> int:
    """Width cannot tell a title from a text here, so it takes a plain heading below a gap or a comment."""
    cells = ["".join(rows[number]) for number in used]
    for position, (number, cell) in enumerate(zip(used[:6], cells, strict=False)):
        set_apart = not position or number > used[position - 1] + 1 or cells[position - 1].startswith("#")
        if set_apart and is_field_name(cell):
            return number
        if is_prompt(cell, cells[position + 1 :]):
            break
    return used[0]


def _is_title(row: Row, body: Sequence[Row], gap_below: bool) -> bool:
    if not body or continues_header(row, body):
        return False
    width = median(map(filled, body))
    if filled(row) == 1:
        names_second_of_two = len(row) > 1 and bool(row[1]) and width <= 2 and bool(body[0][0])
        lone_heading = is_field_name("".join(row)) and not any(
            is_header(later, body[3:]) for later in body[:2]
        )
        return (
            max(width, filled(body[0]) * (len(body) < 4)) > 1 and not names_second_of_two and not lone_heading
        )
    key_and_value = filled(row) == 2 and next(filter(None, row)).endswith(":") and not row[1].endswith(":")
    if filled(row) > 3 or not (filled(row) < width or key_and_value):
        return False
    return (
        key_and_value
        or gap_below
        or any(is_strong_header(later, body[6:] or body[-1:]) for later in body[:6])
    )


def _precedes_table(rows: Sequence[Row], used: Sequence[int]) -> bool:
    """A block of details about the export, then a gap, then a clear header at least as wide."""
    for position in range(1, min(len(used) - 1, 12)):
        if used[position] > used[position - 1] + 1:
            first, below = rows[used[0]], rows[used[position]]
            body = [rows[number] for number in used[position + 1 :]]
            wider = filled(below) >= filled(first) + is_strong_header(first, body) * all(
                map(is_field_name, first)
            )
            return (
                wider and list(below) != list(first) and is_strong_header(below, body) and filled(first) <= 4
            )
    return False

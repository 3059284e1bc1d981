"""Titles and export details above a table."""

from collections.abc import Sequence
from statistics import median

from ntma.corpus.headers import Row, continues_header, filled, is_clear_header, is_header, is_prompt
from ntma.corpus.names import TEXT, is_field_name, mentions

_MAX_TITLE_ROWS = 40
_LOOK_AHEAD = 12


def top_row(rows: Sequence[Row]) -> int:
    """The first row of the table proper. Rows are skipped only to reach a header, a gap or wider rows."""
    used = [number for number, row in enumerate(rows) if any(row)]
    if max(map(filled, rows), default=0) == 1:
        return _top_of_single_column(rows, used)
    for position, number in enumerate(used[:_MAX_TITLE_ROWS]):
        row, body = rows[number], [rows[later] for later in used[position + 1 :]]
        after_gap = [not any(rows[later - 1]) for later in used[position + 1 :]]
        if not body or continues_header(row, body) or not _is_title(row, body, after_gap):
            gap_above = number > 0 and not any(rows[number - 1])
            short_above = all(len(rows[above]) < len(row) for above in used[:position])
            return number if gap_above or short_above or is_header(row, body) else used[0]
    return used[0] if used else 0


def _top_of_single_column(rows: Sequence[Row], used: Sequence[int]) -> int:
    """Width cannot tell a title from a text here, so it takes a plain heading below the title."""
    cells = ["".join(rows[number]) for number in used]
    for position, (number, cell) in enumerate(zip(used[:6], cells, strict=False)):
        set_apart = not position or number > used[position - 1] + 1 or cells[position - 1].startswith("#")
        if is_field_name(cell) and (set_apart or (position == 1 and mentions(cell, TEXT))):
            return number
        if is_prompt(cell, cells[position + 1 :]):
            break
    return used[0]


def _is_title(row: Row, body: Sequence[Row], after_gap: Sequence[bool]) -> bool:
    cells = [cell for cell in row if cell]
    width = median(map(filled, body))
    headers_below = [
        position
        for position, later in enumerate(body[:-1][:_LOOK_AHEAD])
        if list(later) != list(row)
        and filled(later) >= len(cells)
        and is_clear_header(later, body[position + 1 :])
    ]
    if len(cells) == 1:
        # pandas leaves the heading of its index blank, and a lone "text" may head ragged rows.
        is_heading = (bool(row[-1]) and len(row) == 2 and width <= 2) or is_field_name(cells[0])
        return bool(headers_below) or (max(width, filled(body[0])) > 1 and not is_heading)
    if len(cells) == 2 and cells[0].endswith(":") and not cells[1].endswith(":"):
        return True
    if any(after_gap[position] for position in headers_below):
        return True
    if len(cells) < width:
        return len(cells) <= 3 and (after_gap[0] or bool(headers_below))
    names_text = 0 in headers_below and any(is_field_name(cell) and mentions(cell, TEXT) for cell in body[0])
    return names_text and len(cells) <= 3 and not any(map(is_field_name, cells))

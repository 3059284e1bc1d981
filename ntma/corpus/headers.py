"""Whether a row of cells is a header, judged against the rows below it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest

from ntma.corpus.columns import fold
from ntma.corpus.dates import is_date
from ntma.corpus.names import is_field_name
from ntma.corpus.numbers import is_no_value, is_number

Row = Sequence[str]
PLACEHOLDERS = ("response", "open-ended response")  # SurveyMonkey's second row, under a one-column question
_PROMPTS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"[?:？：]\W*$|\? ",
        r"^(q\d|\d+[.)] |describe|tell us)",
        r"^(what|why|how|which|is there|any)\b.*\b(you think|you like|your|we|us|our)\b",
        r"^(please|any|other|further|main)\b[^.!]*\b(comment|feedback|reason|suggest|explain|describe)",
    )
]


def is_header(row: Row, body: Sequence[Row]) -> bool:
    if not any(row):
        return False
    if any(map(is_import_row, body[:2])):
        return True
    if len(row) > 1 and [cell for cell in row if cell] == [str(i) for i in range(filled(row))]:
        return True  # pandas numbers the columns that have no name
    apart, belong = evidence(row, body)
    words = [cell for cell in row if cell and not is_quantity(cell)]
    # Years may head columns too, as in `text,2023,2024`.
    only_names = len(words) == filled(row) or all(map(is_field_name, words))
    return apart >= belong or (apart > 0 and only_names)


def is_clear_header(row: Row, body: Sequence[Row]) -> bool:
    """Sure enough to skip the rows above it."""
    if filled(row) < 2 or any(map(is_quantity, row)):
        return False
    apart, belong = evidence(row, body)
    return apart > 2 * belong and (apart > 1 or any(map(is_field_name, row)))


def continues_header(header: Row, body: Sequence[Row]) -> bool:
    """SurveyMonkey's second row: the options under each question, with gaps in the first row above them."""
    pairs = list(zip_longest(header, body[0], fillvalue=""))
    if filled(header) < 2 or not any(name and not cell for name, cell in pairs):
        return False
    if any(fold(cell) in PLACEHOLDERS for _, cell in pairs):
        return True
    options_in_gaps = sum(bool(cell) and not name for name, cell in pairs[1:])
    no_id = bool(header[0]) and not body[0][0] and all(row[0] for row in body[1:])
    return options_in_gaps > 0 and no_id


def is_import_row(row: Row) -> bool:
    """Qualtrics' third header row."""
    return any(re.match(r"""\{\W*ImportId""", cell, re.I) for cell in row)


def evidence(row: Row, body: Sequence[Row]) -> tuple[int, int]:
    """How many cells stand apart from the column below them, and how many belong to it."""
    apart = belong = 0
    body = body[2:] if len(body) > 5 else body  # which may be more of the header
    for position, cell in enumerate(row[:100]):
        below = [other[position] for other in body[:100] if position < len(other) and other[position]]
        values = [value for value in below[:30] if not is_no_value(value)]
        if not cell or is_no_value(cell):
            continue
        if values and sum(map(is_quantity, values)) >= 0.8 * len(values):
            belong += is_quantity(cell)
            apart += not is_quantity(cell)
        elif fold(cell) in map(fold, below):
            belong += 1
        elif is_field_name(cell) or 0 < 8 * len(set(below)) <= len(below):  # none of a few categories
            apart += 1
        elif re.match(r"https?://|\S+@\S+\.", cell) or (_is_prose(cell) and not is_prompt(cell, below)):
            belong += 1
    return apart, belong


def filled(row: Row) -> int:
    return sum(map(bool, row))


@lru_cache(maxsize=4096)  # each candidate header is judged against the same cells
def is_quantity(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def is_prompt(cell: str, below: Sequence[str]) -> bool:
    """Worded like a survey question, in a way that the answers below mostly are not."""
    forms = (form for form in _PROMPTS if len(cell) < 400 and form.search(cell))
    return any(sum(bool(form.search(value)) for value in below) <= len(below) / 5 for form in forms)


def _is_prose(cell: str) -> bool:
    words = cell.split()
    ends_sentence = cell[-1] in ".!。！" and (len(words) > 2 or (len(cell) > 6 and not cell.isascii()))
    long_and_unspaced = len(cell) > 30 and not cell.isascii() and len(words) < 3
    return ends_sentence or long_and_unspaced or (len(words) > 4 and not cell.istitle())

"""Find the header in a grid of cells: under titles, over several rows, or not there at all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from ntma.corpus.columns import fold
from ntma.corpus.headers import (
    PLACEHOLDERS,
    Row,
    continues_header,
    evidence,
    filled,
    is_header,
    is_import_row,
    is_quantity,
)
from ntma.corpus.numbers import is_no_value
from ntma.corpus.table import unique_names
from ntma.corpus.titles import top_row
from ntma.corpus.wording import counted, listed

HEAD_ROWS = 200


@dataclass
class Layout:
    first_row: int  # where the data start
    header: list[str]  # as typed; empty without one
    names: list[str]
    descriptions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def find_layout(head: Sequence[Row]) -> Layout:
    rows = [[cell[:1000].strip() for cell in row] for row in head]
    top = top_row(rows)
    body = [row for row in rows[top + 1 :] if any(row)]
    titles = [" ".join(row) for row in rows[:top] if any(row)]
    notes = [f"Skipped {counted(len(titles), 'row')} above the table: {listed(titles, 3)}."] if titles else []
    header = rows[top] if rows else []
    if not is_header(header, body):
        notes.append("The first row looks like data, so the columns are numbered.")
        return Layout(top, [], [""] * len(header), notes=notes)

    extra = _extra_header_rows(header, body)
    names = list(header)
    questions: list[str] = []
    worded = extra and not _is_rule(body[0])
    if worded and continues_header(header, body):
        names, questions = _joined_header(header, body[0])
    elif worded and not is_import_row(body[0]):
        questions = body[0]
    if extra:
        notes.append(f"The header takes {extra + 1} rows.")
    following = [number for number in range(top, len(rows)) if any(rows[number])]
    pairs = zip(unique_names(names), questions, strict=False)
    descriptions = {name: " ".join(question.split()) for name, question in pairs if not is_no_value(question)}
    return Layout(following[extra] + 1, list(head[top]), names, descriptions, notes)


def _extra_header_rows(header: Row, body: Sequence[Row]) -> int:
    if body and _is_rule(body[0]):
        return 1
    for count, row in enumerate(body[:2], start=1):
        if is_import_row(row):
            return count
    return int(
        len(body) > 1
        and any(test(header, body) for test in (continues_header, _holds_questions, _holds_units))
    )


def _is_rule(row: Row) -> bool:
    """The line that SQL clients draw under the header. A shorter run of dashes may be somebody's answer."""
    return bool(re.fullmatch(r"[-+]{8,}", "".join(row))) and any(len(cell) > 3 for cell in row)


def _holds_questions(header: Row, body: Sequence[Row]) -> bool:
    """Qualtrics' second row: the question under each code."""
    row = body[0]
    if filled(row) < filled(header) or any(map(is_quantity, row)) or list(row) == list(header):
        return False
    pairs = list(zip(header, row, strict=False))
    respelled = any(name and "".join(fold(cell).split()) == fold(name) for name, cell in pairs)
    coded = sum(bool(re.fullmatch(r"[QV]\d\w*", name, re.I)) and "?" in cell for name, cell in pairs)
    apart, belong = evidence(row, body[1:])
    if respelled:
        return apart + coded > 0
    return apart > 0 and apart + coded > 1 + 2 * belong


def _holds_units(header: Row, body: Sequence[Row]) -> bool:
    """A row such as `,,%,(USD)`: no numbers, and nothing longer than a unit."""
    cells = [cell for cell in body[0] if not is_no_value(cell)]
    brief = all(len(cell) <= 3 or re.fullmatch(r"[(\[].{1,12}[)\]]", cell) for cell in cells)
    return (
        bool(cells)
        and brief
        and not any(map(is_quantity, cells))
        and evidence(body[0], body[1:]) == (len(cells), 0)
    )


def _joined_header(header: Row, options: Row) -> tuple[list[str], list[str]]:
    names, questions, question = [], [], ""
    for name, option in zip_longest(header, options, fillvalue=""):
        question = name or (question if option else "")
        names.append(f"{question} - {option}" if option and fold(option) not in PLACEHOLDERS else question)
        questions.append(question)
    return names, questions

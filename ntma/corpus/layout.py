"""Find the header in a grid of cells: under titles, over several rows, or not there at all."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from statistics import median

import numpy as np
import pandas as pd

from ntma.corpus.columns import fold
from ntma.corpus.dates import is_date
from ntma.corpus.names import is_field_name
from ntma.corpus.numbers import is_no_value, is_number
from ntma.corpus.table import Table, unique_names
from ntma.corpus.wording import counted, listed

Row = Sequence[str]
HEAD_ROWS = 200
_MAX_TITLE_ROWS = 40
_PLACEHOLDERS = ("response", "open-ended response")
_PROMPT = re.compile(
    r"[?:？：]\W*$|\? |^(q\d|\d+[.)] |please (tell|describe|explain|share|give|list)|describe|tell us)", re.I
)


@dataclass
class Layout:
    first_row: int  # where the data start
    header: list[str]  # as typed; empty without one
    names: list[str]
    descriptions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def find_layout(head: Sequence[Row]) -> Layout:
    rows = [[cell[:1000].strip() for cell in row] for row in head]
    top = _top_row(rows)
    body = [row for row in rows[top + 1 :] if any(row)]
    titles = [" ".join(row) for row in rows[:top] if any(row)]
    notes = [f"Skipped {counted(len(titles), 'row')} above the table: {listed(titles, 3)}."] if titles else []
    header = rows[top] if rows else []
    if not _is_header(header, body):
        notes.append("The first row looks like data, so the columns are numbered.")
        return Layout(top, [], [""] * len(header), notes=notes)

    extra = _extra_header_rows(header, body)
    names = list(header)
    questions: list[str] = []
    if extra and _continues_header(header, body):
        names, questions = _joined_header(header, body[0])
    elif extra and not _is_import_row(body[0]):
        questions = body[0]
    if extra:
        notes.append(f"The header takes {extra + 1} rows.")
    following = [number for number in range(top, len(rows)) if any(rows[number])]
    pairs = zip(unique_names(names), questions, strict=False)
    descriptions = {name: " ".join(question.split()) for name, question in pairs if question}
    return Layout(following[extra] + 1, list(head[top]), names, descriptions, notes)


def laid_out(layout: Layout, columns: Sequence[pd.Series], *, keep: Collection[int] = ()) -> Table:
    """Name the data's columns, and leave out unnamed empty columns, empty rows and repeats of the header."""
    wanted = [*layout.names, *[""] * (len(columns) - len(layout.names))]
    kept = [i for i, column in enumerate(columns) if wanted[i] or i in keep or column.notna().any()]
    names = unique_names(wanted)
    frame = pd.DataFrame({names[i]: columns[i] for i in kept})
    notes = list(layout.notes)
    if repeated := [names[i] for i in kept if wanted[i] and wanted[i] in wanted[:i]]:
        notes.append(f"Columns with a repeated name were numbered: {listed(repeated)}.")
    if len(kept) > 1:
        # In a single column an empty row is somebody's blank answer.
        empty = frame.isna().all(axis=1).to_numpy()
        if inside := int(np.trim_zeros(~empty).size - (~empty).sum()):
            notes.append(f"Skipped {counted(inside, 'empty row')}.")
        echoes = _header_repeats(layout.header, columns)
        if echoes.any():
            notes.append(f"Skipped {counted(int(echoes.sum()), 'repeat')} of the header.")
        if (empty | echoes).any():
            frame = frame[~(empty | echoes)].reset_index(drop=True)
    descriptions = {
        name: text for name, text in layout.descriptions.items() if name in frame and text != name
    }
    return Table(frame, notes, descriptions)


def _header_repeats(header: Row, columns: Sequence[pd.Series]) -> np.ndarray:
    same = np.full(len(columns[0]), sum(map(bool, header)) > 1)
    for name, column in zip(header, columns, strict=False):
        if name and same.any():
            same &= (column == name).to_numpy(dtype=bool, na_value=False)
    return same


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _top_row(rows: Sequence[Row]) -> int:
    """The first row of the table proper. Rows are skipped only to reach a header or after a gap."""
    used = [number for number, row in enumerate(rows) if any(row)]
    for position, number in enumerate(used[:_MAX_TITLE_ROWS]):
        body = [rows[later] for later in used[position + 1 :]]
        gap_below = bool(body) and used[position + 1] > number + 1
        if not _is_title(rows[number], body, gap_below) and not _precedes_table(rows, used[position:]):
            gap_above = number > 0 and not any(rows[number - 1])
            short_above = all(len(rows[above]) < len(rows[number]) for above in used[:position])
            return number if gap_above or short_above or _is_header(rows[number], body) else used[0]
    return used[0] if used else 0


def _is_title(row: Row, body: Sequence[Row], gap_below: bool) -> bool:
    if not body or _continues_header(row, body):
        return False
    width = median(map(_filled, body))
    if _filled(row) == 1:
        names_second_of_two = len(row) > 1 and bool(row[1]) and width <= 2 and bool(body[0][0])
        lone_heading = is_field_name("".join(row)) and not any(
            _is_header(later, body[3:]) for later in body[:2]
        )
        return (
            max(width, _filled(body[0]) * (len(body) < 4)) > 1
            and not names_second_of_two
            and not lone_heading
        )
    key_and_value = _filled(row) == 2 and next(filter(None, row)).endswith(":") and not row[1].endswith(":")
    if _filled(row) > 3 or not (_filled(row) < width or key_and_value):
        return False
    return (
        key_and_value
        or gap_below
        or any(_is_strong_header(later, body[6:] or body[-1:]) for later in body[:6])
    )


def _precedes_table(rows: Sequence[Row], used: Sequence[int]) -> bool:
    """A block of details about the export, then a gap, then a clear header at least as wide."""
    for position in range(1, min(len(used) - 1, 12)):
        if used[position] > used[position - 1] + 1:
            first, below = rows[used[0]], rows[used[position]]
            body = [rows[number] for number in used[position + 1 :]]
            wider = _filled(below) >= _filled(first) + _is_strong_header(first, body) * all(
                map(is_field_name, first)
            )
            return (
                wider
                and list(below) != list(first)
                and _is_strong_header(below, body)
                and _filled(first) <= 4
            )
    return False


def _evidence(row: Row, body: Sequence[Row]) -> tuple[int, int]:
    """How many cells stand apart from the column below them, and how many belong to it."""
    apart = belong = 0
    for position, cell in enumerate(row[:100]):
        below = [other[position] for other in body[:100] if position < len(other) and other[position]]
        values = [value for value in below[:30] if not is_no_value(value)]
        if not cell or is_no_value(cell):
            continue
        if values and sum(map(_is_quantity, values)) >= 0.8 * len(values):
            belong += _is_quantity(cell)
            apart += not _is_quantity(cell)
        elif fold(cell) in map(fold, below):
            belong += 1
        elif is_field_name(cell):
            apart += 1
        elif re.match(r"https?://|\S+@\S+\.", cell) or (_is_prose(cell) and not _is_prompt(cell, below)):
            belong += 1
    return apart, belong


def _is_header(row: Row, body: Sequence[Row]) -> bool:
    if not any(row):
        return False
    if len(row) > 1 and [cell for cell in row if cell] == [str(i) for i in range(_filled(row))]:
        return True  # pandas numbers the columns that have no name
    apart, belong = _evidence(row, body)
    if sum(map(is_field_name, row)) > 0 and apart > 0:
        return 4 * apart >= belong or all(map(_is_quantity, (c for c in row if c and not is_field_name(c))))
    typed_as_header = apart > 0 and not any(map(_is_quantity, row))
    return belong == 0 or apart >= belong or typed_as_header


def _is_strong_header(row: Row, body: Sequence[Row]) -> bool:
    apart, belong = _evidence(row, body)
    return _filled(row) > 1 and apart > belong and not any(map(_is_quantity, row))


def _is_quantity(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_prose(cell: str) -> bool:
    words = cell.split()
    ends_sentence = cell[-1] in ".!。！" and (len(words) > 2 or (len(cell) > 6 and not cell.isascii()))
    return ends_sentence or (len(words) > 4 and not cell.istitle())


def _is_prompt(cell: str, below: Sequence[str]) -> bool:
    return (
        bool(_PROMPT.search(cell)) and sum(bool(_PROMPT.search(value)) for value in below) <= len(below) / 4
    )


def _extra_header_rows(header: Row, body: Sequence[Row]) -> int:
    for count, row in enumerate(body[:2], start=1):
        if _is_import_row(row):
            return count
    return int(len(body) > 1 and (_continues_header(header, body) or _holds_questions(header, body)))


def _is_import_row(row: Row) -> bool:
    """Qualtrics' third header row."""
    return any(re.match(r"""\{\W*ImportId""", cell, re.I) for cell in row)


def _holds_questions(header: Row, body: Sequence[Row]) -> bool:
    """Qualtrics' second row: the question under each code."""
    row = body[0]
    if _filled(row) < _filled(header) or any(map(_is_quantity, row)) or list(row) == list(header):
        return False
    pairs = list(zip(header, row, strict=False))
    respelled = any(name and "".join(fold(cell).split()) == fold(name) for name, cell in pairs)
    coded = sum(bool(re.fullmatch(r"[QV]\d\w*", name, re.I)) and "?" in cell for name, cell in pairs)
    apart = _evidence(row, body[1:])[0]
    return apart + respelled + coded >= 3 or (respelled and apart + coded > 0) or (coded > 0 and apart > 0)


def _continues_header(header: Row, body: Sequence[Row]) -> bool:
    """SurveyMonkey's second row: the options under each question, with gaps in the first row above them."""
    pairs = list(zip_longest(header, body[0], fillvalue=""))
    if _filled(header) < 2 or not any(name and not cell for name, cell in pairs):
        return False
    if any(fold(cell) in _PLACEHOLDERS for _, cell in pairs):
        return True
    options_in_gaps = sum(bool(cell) and not name for name, cell in pairs[1:])
    no_id = bool(header[0]) and not body[0][0] and all(row[0] for row in body[1:])
    return options_in_gaps > 0 and no_id


def _joined_header(header: Row, options: Row) -> tuple[list[str], list[str]]:
    names, questions, question = [], [], ""
    for name, option in zip_longest(header, options, fillvalue=""):
        question = name or (question if option else "")
        names.append(f"{question} - {option}" if option and fold(option) not in _PLACEHOLDERS else question)
        questions.append(question)
    return names, questions

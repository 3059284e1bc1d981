"""Find the header in a grid of cells: under titles, over several rows, or not there at all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice, zip_longest
from statistics import median

from ntma.corpus.dates import is_date
from ntma.corpus.names import TEXT, has_word, is_field_name
from ntma.corpus.table import unique_names
from ntma.corpus.values import fold, is_no_value, is_number
from ntma.corpus.wording import counted, quoted_list

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 40
_LOOK_AHEAD = 12
_JUDGED_COLUMNS = 100
_MOST_LABEL_ROWS = 3
_FEWEST_JUDGED_ROWS = 5
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time|basket")
_ORANGE_FLAGS = re.compile(r"((class|meta|ignore|weight|[cmiw]|[\w-]+=\S+)( |$))*")
Row = Sequence[str]
_PLACEHOLDERS = ("response", "open-ended response")  # SurveyMonkey's second row, under a one-column question
_PROMPTS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"[?:？：]\W*$|\? ",
        r"^(q\d|\d+[.)] |describe|tell us)",
        r"^(what|why|how|which|is there|any)\b.*\b(you think|you like|your|we|us|our)\b",
        r"^((please|briefly|kindly|in (your own|a few) words),? )*"
        r"(tell us|describe|explain|specify|indicate|let us know"
        r"|(share|list|rate|write|provide)\b.*\byour?)\b",
        r"^(por favor,? |bitte |veuillez |merci de )?"
        r"(describa|explique|indique|cuéntenos|díganos|décri|précise|(beschreiben|erläutern|nennen) sie)",
        r"^(please|any|other|further|main)\b[^.!]*\b(comment|feedback|reason|suggest|explain|describe)",
    )
]


@dataclass
class Layout:
    first_row: int  # where the data start
    header: list[str]  # as typed; empty without one
    names: list[str]
    descriptions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    label: int | None = None  # the position of a column that the header marks as the outcome


def find_layout(head: Sequence[Row]) -> Layout:
    rows = [[cell[:5000].strip() for cell in row] for row in head]
    top = _top_row(rows)
    body = [row for row in rows[top + 1 :] if any(row)]
    titles = [" ".join(row) for row in rows[:top] if any(row)]
    notes = []
    if titles:
        notes.append(f"Skipped {counted(len(titles), 'row')} above the table: {quoted_list(titles, 3)}.")
    header = rows[top] if rows else []
    if _are_orange_rows(rows[top + 1 : top + 3]):
        flags = enumerate(rows[top + 2])
        label = next((place for place, cell in flags if {"class", "c"} & set(cell.split())), None)
        return Layout(top + 3, header, header, notes=[*notes, "The header takes 3 rows."], label=label)
    if not _is_header(header, body):
        notes.append("The first row looks like data, so the columns are numbered.")
        return Layout(top, [], [""] * len(header), notes=notes)

    extra = _extra_header_rows(header, body)
    names = list(header)
    questions: list[str] = []
    worded = extra and not _is_rule(body[0])
    if worded and _continues_header(header, body):
        names, questions = _joined_header(header, body[0])
    elif worded and not _is_import_row(body[0]):
        rows_below = zip_longest(*(row for row in body[:extra] if not _is_import_row(row)), fillvalue="")
        questions = [next(filter(None, cells), "") for cells in rows_below]
    if extra:
        notes.append(f"The header takes {extra + 1} rows.")
    following = [number for number in range(top, len(rows)) if any(rows[number])]
    pairs = zip(unique_names(names), questions, strict=False)
    descriptions = {name: " ".join(question.split()) for name, question in pairs if not is_no_value(question)}
    return Layout(following[extra] + 1, list(head[top]), names, descriptions, notes)


# Titles and export details above the table


def _top_row(rows: Sequence[Row]) -> int:
    """The first row of the table proper. Rows are skipped only to reach a header, a gap or wider rows."""
    used = [number for number, row in enumerate(rows) if any(row)]
    if max(map(_filled, rows), default=0) == 1:
        return _top_of_single_column(rows, used)
    for position, number in enumerate(used[:_MAX_TITLE_ROWS]):
        row = rows[number]
        body = [rows[later] for later in used[position + 1 :]]
        after_gap = [not any(rows[later - 1]) for later in used[position + 1 :]]
        if not body or _continues_header(row, body) or not _is_title(row, body, after_gap):
            gap_above = number > 0 and not any(rows[number - 1])
            short_above = all(len(rows[above]) < len(row) for above in used[:position])
            return number if gap_above or short_above or _is_header(row, body) else used[0]
    return used[0] if used else 0


def _top_of_single_column(rows: Sequence[Row], used: Sequence[int]) -> int:
    """Width cannot tell a title from a text here, so it takes a plain heading below the title."""
    cells = ["".join(rows[number]) for number in used]
    for position, (number, cell) in enumerate(zip(used[:6], cells, strict=False)):
        set_apart = not position or number > used[position - 1] + 1 or cells[position - 1].startswith("#")
        if is_field_name(cell) and (set_apart or (position == 1 and has_word(cell, TEXT))):
            return number
        if _is_prompt(cell, cells[position + 1 :]):
            break
    return used[0]


def _is_title(row: Row, body: Sequence[Row], after_gap: Sequence[bool]) -> bool:
    cells = [cell for cell in row if cell]
    width = median(map(_filled, body))
    headers_below = [
        position
        for position, later in enumerate(body[:-1][:_LOOK_AHEAD])
        if list(later) != list(row)
        and _filled(later) >= len(cells)
        and _is_clear_header(later, body[position + 1 :])
    ]
    if len(cells) == 1:
        # pandas leaves the heading of its index blank, and a lone "text" may head ragged rows.
        is_heading = (bool(row[-1]) and len(row) == 2 and width <= 2) or is_field_name(cells[0])
        return bool(headers_below) or (max(width, _filled(body[0])) > 1 and not is_heading)
    if len(cells) == 2 and cells[0].endswith(":") and not cells[1].endswith(":"):
        return True
    if headers_below[:1] == [0] and len(cells) >= width > 3:
        return False  # the variables' names, and under them their labels
    if any(after_gap[position] for position in headers_below):
        return True
    if len(cells) < width:
        return len(cells) <= 3 and (after_gap[0] or bool(headers_below))
    names_text = 0 in headers_below and any(is_field_name(cell) and has_word(cell, TEXT) for cell in body[0])
    return names_text and len(cells) <= 3 and not any(map(is_field_name, cells))


# Whether a row is a header, judged against the rows below it


def _is_header(row: Row, body: Sequence[Row]) -> bool:
    if not any(row):
        return False
    if any(map(_is_import_row, body[:2])):
        return True
    if len(row) > 1 and [cell for cell in row if cell] == [str(i) for i in range(_filled(row))]:
        return True  # pandas numbers the columns that have no name
    apart, belong = _evidence(row, body)
    words = [cell for cell in row if cell and not is_quantity(cell)]
    # Years may head columns too, as in `text,2023,2024`.
    only_names = len(words) == _filled(row) or all(map(is_field_name, words))
    return apart >= belong or (apart > 0 and only_names)


def _is_clear_header(row: Row, body: Sequence[Row]) -> bool:
    """Sure enough to skip the rows above it."""
    if _filled(row) < 2 or any(map(is_quantity, row)):
        return False
    apart, belong = _evidence(row, body)
    return apart > 2 * belong and (apart > 1 or any(map(is_field_name, row)))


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


def _is_import_row(row: Row) -> bool:
    """Qualtrics' third header row."""
    return any(re.match(r"""\{\W*ImportId""", cell, re.I) for cell in row)


def _evidence(row: Row, body: Sequence[Row]) -> tuple[int, int]:
    """How many cells stand apart from the column below them, and how many belong to it."""
    apart = 0
    belong = 0
    body = body[2:] if len(body) > 5 else body  # which may be more of the header
    asks = _filled(row) > 1 and any(cell.endswith(("?", "？")) for cell in row)
    for position, cell in enumerate(row[:_JUDGED_COLUMNS]):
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
        elif re.match(r"https?://|\S{1,64}@\S+\.", cell):
            belong += 1
        elif _is_prose(cell) and not asks and not _is_prompt(cell, below):
            # A statement to agree with stands over short answers that repeat.
            belong += not (len(below) > 1.5 * len(set(below)) and not any(map(_is_prose, below)))
    return apart, belong


def _filled(row: Row) -> int:
    return sum(map(bool, row))


@lru_cache(maxsize=4096)  # each candidate header is judged against the same cells
def is_quantity(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_prompt(cell: str, below: Sequence[str]) -> bool:
    """Worded like a survey question, in a way that the answers below mostly are not."""
    forms = (form for form in _PROMPTS if len(cell) < 400 and form.search(cell))
    return any(sum(bool(form.search(value)) for value in below) <= len(below) / 5 for form in forms)


def _is_prose(cell: str) -> bool:
    words = cell.split()
    ends_sentence = cell[-1] in ".!。！" and (len(words) > 2 or (len(cell) > 6 and not cell.isascii()))
    long_and_unspaced = len(cell) > 30 and not cell.isascii() and len(words) < 3
    return ends_sentence or long_and_unspaced or (len(words) > 4 and not cell.istitle())


# Headers of several rows


def _extra_header_rows(header: Row, body: Sequence[Row]) -> int:
    if body and _is_rule(body[0]):
        return 1
    for count, row in enumerate(body[:2], start=1):
        if _is_import_row(row):
            return count
    if len(body) < 2:
        return 0
    if _continues_header(header, body):
        return 1
    for count in range(_MOST_LABEL_ROWS, 0, -1):
        if _are_label_rows(header, body[:count], body[count:]):
            return count
    return int(_holds_questions(header, body) or _holds_units(header, body))


def _are_label_rows(header: Row, rows: Sequence[Row], data: Sequence[Row]) -> bool:
    """Questions and variable labels, which stand where no respondent could have written them."""
    if len(data) < _FEWEST_JUDGED_ROWS:
        return False
    columns = list(islice(zip_longest(*data[:30], fillvalue=""), _JUDGED_COLUMNS))
    if any(_looks_like_data(header, row, columns) for row in rows):
        return False
    return _has_labels(header, rows[-1], columns)


def _looks_like_data(header: Row, row: Row, columns: Sequence[Row]) -> bool:
    """It has a number, or an answer that others gave. A repeated header is dealt with later."""
    pairs = [(cell, below) for cell, below in zip(row, columns, strict=False) if not is_no_value(cell)]
    if not pairs or list(row) == list(header):
        return True
    return any(is_quantity(cell) or (cell in below and len(set(below)) > 1) for cell, below in pairs)


def _has_labels(header: Row, row: Row, columns: Sequence[Row]) -> bool:
    cells = {place: cell for place, cell in enumerate(row[: len(columns)]) if not is_no_value(cell)}
    asking = [place for place, cell in cells.items() if _is_prompt(cell, columns[place])]
    # Under "comment", a question is somebody's comment. Under "v_2" it is the wording.
    questions = sum(not is_field_name(name) for place, name in enumerate(header) if place in asking)
    # People write "refused" for their age, but no sentence, and nothing at all for their id.
    misplaced = sum(
        _are_stamps(columns[place]) or _is_wording(cell, columns[place]) for place, cell in cells.items()
    )
    if not misplaced:
        return (questions > 1 or questions == len(cells)) and any(map(_are_stamps, columns))
    echoes = sum(fold(cell.replace(" ", "_")) in map(fold, header) for cell in cells.values())
    return misplaced + questions + echoes > 1


def _are_stamps(cells: Row) -> bool:
    """The dates or ids that a survey tool gives to every respondent."""
    return all(map(is_date, cells)) or (all(map(is_number, cells)) and len(set(cells)) == len(cells))


def _is_wording(cell: str, below: Row) -> bool:
    """A sentence over numbers, or a question over a few options. A sentence there may specify "Other"."""
    if all(map(is_number, below)):
        return _is_prose(cell) or _is_prompt(cell, below)
    return all(below) and 3 * len(set(below)) <= len(below) and _is_prompt(cell, below)


def _are_orange_rows(rows: Sequence[Row]) -> bool:
    """Orange's types and flags. A type may also be a list of the column's values."""
    if len(rows) < 2 or not all(map(_ORANGE_FLAGS.fullmatch, rows[1])):
        return False
    types = [cell for cell in rows[0] if _ORANGE_TYPE.fullmatch(cell)]
    spelled_out = any(len(cell) > 1 for cell in (*types, *rows[1]))
    return spelled_out and bool(types) and (any(rows[1]) or len(types) == len(rows[0]) > 1)


def _is_rule(row: Row) -> bool:
    """The line that SQL clients draw under the header. A shorter run of dashes may be somebody's answer."""
    return bool(re.fullmatch(r"[-+]{8,}", "".join(row))) and any(len(cell) > 3 for cell in row)


def _holds_questions(header: Row, body: Sequence[Row]) -> bool:
    """Qualtrics' second row: the question under each code."""
    row = body[0]
    if _filled(row) < _filled(header) or any(map(is_quantity, row)) or list(row) == list(header):
        return False
    pairs = list(zip(header, row, strict=False))
    respelled = any(name and "".join(fold(cell).split()) == fold(name) for name, cell in pairs)
    coded = sum(bool(re.fullmatch(r"[QVF]_?\d\w*", name, re.I)) and "?" in cell for name, cell in pairs)
    apart, belong = _evidence(row, body[1:])
    if respelled:
        return apart + coded > 0
    return apart > 0 and apart + coded > 1 + 2 * belong


def _holds_units(header: Row, body: Sequence[Row]) -> bool:
    """A row such as `,,%,(USD)`: no numbers, and nothing longer than a unit."""
    cells = [cell for cell in body[0] if not is_no_value(cell)]
    if not cells:  # a dash alone, as the unit of a column of numbers
        dashes = [place for place, cell in enumerate(body[0]) if cell in ("-", "–", "—")]
        below = [[row[place] for row in body[1:30] if any(row[place : place + 1])] for place in dashes]
        over_numbers = any(column and all(map(is_number, column)) for column in below)
        return _filled(header) > 1 and len(dashes) == _filled(body[0]) and over_numbers
    brief = all(len(cell) <= 3 or re.fullmatch(r"[(\[].{1,12}[)\]]", cell) for cell in cells)
    return brief and not any(map(is_quantity, cells)) and _evidence(body[0], body[1:]) == (len(cells), 0)


def _joined_header(header: Row, options: Row) -> tuple[list[str], list[str]]:
    names = []
    questions = []
    question = ""
    for name, option in zip_longest(header, options, fillvalue=""):
        question = name or (question if option else "")
        names.append(f"{question} - {option}" if option and fold(option) not in _PLACEHOLDERS else question)
        questions.append(question)
    return names, questions

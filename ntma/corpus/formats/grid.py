"""The cells under a header, as a table."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from ntma.corpus.formats.chats import holds_chat, resaved_chat, whatsapp_table
from ntma.corpus.header import HEAD_ROWS, Layout, Row, find_layout
from ntma.corpus.names import TAG_SET, words_of
from ntma.corpus.table import Table, as_text, cell_text, check_size, typed_column, unique_names
from ntma.corpus.values import is_number
from ntma.corpus.wording import counted, quoted, quoted_list
from ntma.outcomes import TAG_SEPARATOR

_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum(me)?:?|gesamt:?|totaal|totale|合计|合計|итого", re.I)
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)")  # as SQL clients print it
_MAX_FOOTER_ROWS = 10


def read_grid(rows: Sequence[Sequence[Any]]) -> Table:
    """A sheet, an HTML table or a JSON list of lists."""
    check_size(len(rows), max(map(len, rows), default=0))
    if holds_chat(rows[:HEAD_ROWS]):
        return whatsapp_table(resaved_chat(rows))
    layout = find_layout([[cell_text(cell) for cell in row] for row in rows[:HEAD_ROWS]])
    return laid_out(layout, [typed_column(cells) for cells in zip_longest(*rows[layout.first_row :])])


def laid_out(layout: Layout, columns: Sequence[pd.Series], *, keep: Collection[int] = ()) -> Table:
    """Name the data's columns, and leave out unnamed empty columns and rows that are not data."""
    wanted = [*layout.names, *[""] * (len(columns) - len(layout.names))]
    kept = [i for i, column in enumerate(columns) if wanted[i] or i in keep or column.notna().any()]
    names = unique_names(wanted)
    cells = {i: columns[i] for i in kept}
    notes = list(layout.notes)
    _merge_tag_columns(cells, wanted, notes)
    if repeated := [names[i] for i in cells if wanted[i] and names[i].startswith(f"{wanted[i]} (")]:
        notes.append(f"Columns with a repeated name were numbered: {quoted_list(repeated)}.")
    frame = pd.DataFrame({names[i]: column for i, column in cells.items()}, copy=False)
    if len(cells) > 1:  # in a single column an empty row is somebody's blank answer
        named = np.array([bool(wanted[i]) or not layout.header for i in cells])
        frame = _data_rows(frame, named, _header_repeats(layout.header, columns), notes)
        emptied = [names[i] for i in cells if not (wanted[i] or i in keep or frame[names[i]].count())]
        frame = frame.drop(columns=emptied) if emptied else frame
    descriptions = {
        name: text for name, text in layout.descriptions.items() if name in frame and text != name
    }
    roles: dict[str, str | None] = {}
    if layout.label is not None and layout.label in cells:
        roles["label"] = names[layout.label]
    return Table(frame, notes, descriptions, roles=roles, lacks_null=True)


def _merge_tag_columns(cells: dict[int, pd.Series], names: Sequence[str], notes: list[str]) -> None:
    for name, copies in Counter(names[i] for i in cells).items():
        if copies > 1 and set(words_of(name)[:1]) & set(TAG_SET):
            first, *others = (i for i in cells if names[i] == name)
            rows = zip(as_text(cells[first]), *(as_text(cells.pop(i)) for i in others), strict=True)
            cells[first] = pd.Series([TAG_SEPARATOR.join(filter(None, r)) or None for r in rows], dtype="str")
            notes.append(f"The {copies} columns named {quoted(name)} are read as one set of tags.")


def _data_rows(frame: pd.DataFrame, named: np.ndarray, echoes: np.ndarray, notes: list[str]) -> pd.DataFrame:
    filled = frame.notna().to_numpy()
    data = np.asarray(filled.any(axis=1))
    if footer := _footer(filled, named, data):
        lines = quoted_list((cell_text(frame.iat[row, filled[row].argmax()]) for row in footer), 3)
        notes.append(f"Skipped {counted(len(footer), 'row')} below the table: {lines}.")
        data[footer] = False
    if inside := int(np.trim_zeros(data).size - data.sum()):
        notes.append(f"Skipped {counted(inside, 'empty row')}.")
    if echoes.any():
        notes.append(f"Skipped {counted(int(echoes.sum()), 'repeat')} of the header.")
        data &= ~echoes
    count = int(data.sum())  # a slice copies nothing, and mostly only the last rows go
    frame = frame.iloc[:count] if data[:count].all() else frame[data].reset_index(drop=True)
    if len(frame) and _is_total([cell_text(cell).strip() for cell in frame.iloc[-1]]):
        notes.append("Skipped a last row of totals.")
        frame = frame.iloc[:-1]
    return frame


def _footer(filled: np.ndarray, named: np.ndarray, data: np.ndarray) -> list[int]:
    """A few lines in the first column or beside the header's, set off below a table that has none such."""
    wide = np.asarray(filled[:, 1:][:, named[1:]].any(axis=1))
    end = int(np.append(wide, False).argmin())
    below = end + np.flatnonzero(data[end:])
    is_footer = (
        (named.sum() > 2 or not filled[below, 0].any()) and not wide[end:].any() and not data[end:][:1].any()
    )
    return below.tolist() if is_footer and len(below) <= min(_MAX_FOOTER_ROWS, end) else []


def _is_total(row: Row) -> bool:
    first, *others = [cell for cell in row if cell] or [""]
    if not others:
        return bool(_ROW_COUNT.fullmatch(first))
    return bool(_TOTAL.fullmatch(first)) and len(others) < len(row) - 1 and all(map(is_number, others))


def _header_repeats(header: Row, columns: Sequence[pd.Series]) -> np.ndarray:
    same = np.full(len(columns[0]), sum(map(bool, header)) > 1)
    for name, column in zip(header, columns, strict=False):
        if name and same.any():
            # Files joined end to end keep their byte-order marks, which also hide a first cell's quotes.
            spellings = [name, f"\ufeff{name}", f'\ufeff"{name}"']
            same &= np.any([(column == one).to_numpy(dtype=bool, na_value=False) for one in spellings], 0)
    return same

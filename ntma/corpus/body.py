"""The cells under a header, as a table."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from ntma.corpus.headers import (
    Row,
)
from ntma.corpus.layout import Layout
from ntma.corpus.numbers import is_number
from ntma.corpus.table import Table, cell_text, unique_names
from ntma.corpus.wording import counted, listed

_TOTAL = re.compile(r"((grand|sub) ?)?totals?:?|sum(me)?:?|gesamt:?|totaal|totale|合计|合計|итого", re.I)


def laid_out(layout: Layout, columns: Sequence[pd.Series], *, keep: Collection[int] = ()) -> Table:
    """Name the data's columns, and leave out unnamed empty columns and rows that are not data."""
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
        if len(frame) and _is_total([cell_text(cell).strip() for cell in frame.iloc[-1]]):
            notes.append("Skipped a last row of totals.")
            frame = frame.iloc[:-1]
    descriptions = {
        name: text for name, text in layout.descriptions.items() if name in frame and text != name
    }
    return Table(frame, notes, descriptions)


def _is_total(row: Row) -> bool:
    first, *others = [cell for cell in row if cell] or [""]
    return bool(_TOTAL.fullmatch(first)) and 0 < len(others) < len(row) - 1 and all(map(is_number, others))


def _header_repeats(header: Row, columns: Sequence[pd.Series]) -> np.ndarray:
    same = np.full(len(columns[0]), sum(map(bool, header)) > 1)
    for name, column in zip(header, columns, strict=False):
        if name and same.any():
            same &= (column == name).to_numpy(dtype=bool, na_value=False)
    return same

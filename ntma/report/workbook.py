"""Rows into Excel sheets, each cell written with its type stated, so that text is never a formula."""

import datetime
import math
import re
from typing import IO, TYPE_CHECKING, Any

import pandas as pd

from ntma.errors import InputError

if TYPE_CHECKING:
    from xlsxwriter import Workbook

MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_576, 16_384, 32_767
_CUT = " … [cut to fit an Excel cell]"
# Numbers that read back as typed: not 007 or 1.10, nor an id with more digits than Excel shows.
_PLAIN_NUMBER = r"-?(?:0|[1-9]\d{0,10})(?:\.0|\.\d*[1-9])?"


def workbook(file: IO[bytes]) -> "Workbook":
    from xlsxwriter import Workbook

    options = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    return Workbook(file, options | {"default_date_format": "yyyy-mm-dd"})


def _fitted(text: str) -> str:
    if len(text) * 2 <= MAX_CELL or len(units := text.encode("utf-16-le", "replace")) <= MAX_CELL * 2:
        return text
    return units[: (MAX_CELL - len(_CUT)) * 2].decode("utf-16-le", "ignore") + _CUT  # Excel counts in UTF-16


def _values(column: pd.Series) -> list[Any]:
    if isinstance(column.dtype, pd.StringDtype):
        typed = column[column.notna() & (column != "")]
        if typed.str.len().max() <= 16 and typed.str.fullmatch(_PLAIN_NUMBER).all():
            column = pd.to_numeric(column, errors="coerce")
    elif column.dtype == "float32":
        column = column.astype(str).astype(float)  # 0.1, and not 0.10000000149
    return column.astype(object).where(column.notna(), None).tolist()


def _width(name: str, values: list[Any]) -> int:
    longest = max((len(value) for value in values[:200] if isinstance(value, str)), default=0)
    return min(max(len(name) + 4, longest + 2, 11), 60)


class Sheet:
    """One table, continued on further sheets when it outgrows Excel's rows."""

    def __init__(self, book: "Workbook", name: str) -> None:
        self._book = book
        self._name = re.sub(r"[\[\]:*?/\\']", " ", name)[:26].strip() or "Table"
        self._row = 0
        self._sheet: Any = None

    def append(self, frame: pd.DataFrame) -> None:
        if frame.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"Excel holds {MAX_COLUMNS:,} columns, and this table has more. Use CSV instead."
            )
        names = [str(name) for name in frame.columns]
        columns = [_values(column) for _, column in frame.items()]
        if self._sheet is None:
            self._start(names, columns)
        for cells in zip(*columns, strict=True):
            if self._row == MAX_ROWS:
                self._start(names, columns)
            for place, cell in enumerate(cells):
                if cell is not None:
                    self._write(place, cell)
            self._row += 1
        self._sheet.autofilter(0, 0, self._row - 1, max(len(names) - 1, 0))

    def _start(self, names: list[str], columns: list[list[Any]]) -> None:
        taken = {sheet.name.lower() for sheet in self._book.worksheets()}
        titles = [self._name, *(f"{self._name} {number}" for number in range(2, len(taken) + 2))]
        self._sheet = self._book.add_worksheet(next(title for title in titles if title.lower() not in taken))
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_row(0, None, self._book.add_format({"bold": True, "bg_color": "#e4e8ec"}))
        self._row = 0
        for place, (name, values) in enumerate(zip(names, columns, strict=True)):
            self._sheet.set_column(place, place, _width(name, values))
            self._write(place, name)
        self._row = 1

    def _write(self, place: int, cell: Any) -> None:
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, place, cell)
        elif (isinstance(cell, float) and math.isfinite(cell)) or (
            isinstance(cell, int) and abs(cell) < 1e15
        ):
            self._sheet.write_number(self._row, place, cell)
        elif isinstance(cell, datetime.date) and cell.year >= 1900:  # Excel's calendar starts there
            self._sheet.write_datetime(self._row, place, cell)
        elif (text := _fitted(str(cell))).startswith("<r>"):
            # XlsxWriter takes such a string for its own markup, unless it comes in pieces.
            self._sheet.write_rich_string(self._row, place, text[0], text[1], text[2:])
        elif text:
            self._sheet.write_string(self._row, place, text)

"""Tables as an Excel workbook (Office Open XML), streamed a block of rows at a time.

Each cell states its type, and none is ever a formula. Building whole columns in Arrow is several times
faster than a library's call for every cell, which matters at a million topic shares.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ntma.errors import InputError
from ntma.report.templates import fill

MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_576, 16_384, 32_767
MAX_SHEET_BYTES = 1_500_000_000  # a member of a plain zip ends at 2 GB
_BLOCK_ROWS = 5000
_CUT = " … [cut to fit an Excel cell]"
_PLAIN, _HEADER, _WRAPPED, _DATE, _MOMENT = range(5)  # as listed in styles.xml
# Numbers that read back as typed: not 007 or 1.10, nor an id with more digits than Excel shows.
_PLAIN_NUMBER = r"-?(?:0|[1-9]\d{0,10})(?:\.0|\.\d*[1-9])?"
# What XML cannot hold is written as _xHHHH_, so text that looks like that needs the same treatment.
_UNWRITABLE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]|_x[0-9A-Fa-f]{4}"
_PARTS = {
    "[Content_Types].xml": "types.xml",
    "_rels/.rels": "package-links.xml",
    "xl/workbook.xml": "workbook.xml",
    "xl/_rels/workbook.xml.rels": "workbook-links.xml",
    "xl/styles.xml": "styles.xml",
}


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _joined(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*(pc.cast(part, pa.large_string()) for part in (*parts, "")))


def _fitted(text: str) -> str:
    units = text.encode("utf-16-le")  # Excel counts in UTF-16
    return (
        text
        if len(units) <= 2 * MAX_CELL
        else units[: 2 * (MAX_CELL - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
    )


def _texts(column: pd.Series, style: int) -> pa.Array:
    texts = column.astype("str").reset_index(drop=True)
    long, odd = texts.str.len() > MAX_CELL // 2, texts.str.contains(_UNWRITABLE, na=False)
    texts[long] = texts[long].map(_fitted)
    texts[odd] = [
        re.sub(_UNWRITABLE, lambda m: f"_x{ord(m[0][0]):04X}_{m[0][1:]}", text) for text in texts[odd]
    ]
    for letter, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        texts = texts.str.replace(letter, entity)
    return _joined(f' s="{style}" t="inlineStr"><is><t xml:space="preserve">', pa.array(texts), "</t></is>")


def _contents(column: pd.Series, text_style: int) -> pa.Array:
    """Each cell's XML after its address, or null for an empty one."""
    column = column.infer_objects()
    kind, filled = column.dtype.kind, column.dropna()
    if kind == "b":
        return _joined(' t="b"><v>', pa.array(column.astype("Int8")), "</v>")
    if (
        kind == "M" and (filled >= pd.Timestamp("1900-03-01", tz=column.dt.tz)).all()
    ):  # Excel's calendar starts there
        days = (column.dt.tz_localize(None) - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
        return _joined(f' s="{_MOMENT if (days % 1).any() else _DATE}"><v>', pa.array(days), "</v>")
    if kind == "f" or (kind in "iu" and (filled.abs() < 1e15).all()):
        return _joined("><v>", pa.array(column.mask(np.isinf(column.astype(float)))), "</v>")
    typed = filled.astype("str")
    if typed.str.len().max() <= 16 and typed.str.fullmatch(_PLAIN_NUMBER).all():
        return _joined("><v>", pa.array(column.astype("str")), "</v>")
    return _texts(column, text_style)


def _width(name: str, column: pd.Series) -> int:
    longest = (
        max((len(str(cell)) for cell in column.head(200)), default=0) if column.dtype.kind in "OM" else 0
    )
    return min(max(len(name) + 2, longest + 2, 11), 80)


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._sheet: IO[bytes] | None = None
        self._table = ""
        self._row = self._bytes = 0
        self.titles: list[str] = []

    def append(self, table: str, frame: pd.DataFrame, *, wrap: bool = False) -> None:
        """Add rows to the latest table, or begin another. A table runs on to a new sheet when one is full."""
        if frame.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"Excel holds {MAX_COLUMNS:,} columns, and this table has more. Use CSV instead."
            )
        if self._sheet is None or table != self._table:
            self._begin(table, frame)
        while len(frame):
            if self._row == MAX_ROWS or (self._row > 1 and self._bytes > MAX_SHEET_BYTES):
                self._begin(table, frame)
            count = min(_BLOCK_ROWS, MAX_ROWS - self._row, len(frame))
            style = _WRAPPED if wrap else _PLAIN
            self._write([_contents(column, style) for _, column in frame.iloc[:count].items()], count)
            frame = frame.iloc[count:]

    def _begin(self, table: str, frame: pd.DataFrame) -> None:
        self.end_sheet()
        stem = (
            re.sub(r"[\[\]:*?/\\'\x00-\x1f]|_x", " ", table)
            .encode("utf-16-le")[:52]
            .decode("utf-16-le", "ignore")
        )
        titles = [
            f"{stem.strip() or 'Table'} {number}".removesuffix(" 1")
            for number in range(1, len(self.titles) + 2)
        ]
        self.titles.append(
            next(title for title in titles if title.lower() not in map(str.lower, self.titles))
        )
        self._sheet = self._archive.open(f"xl/worksheets/sheet{len(self.titles)}.xml", "w")
        self._table, self._row, self._bytes = table, 0, 0
        widths = [_width(str(name), column) for name, column in frame.items()]
        self._sheet.write(fill("xlsx/sheet-start.xml", widths=widths).encode())
        header = _texts(pd.Series([str(name) for name in frame.columns], dtype="str"), _HEADER)
        self._write([header.slice(place, 1) for place in range(len(header))], 1)

    def _write(self, columns: list[pa.Array], count: int) -> None:
        assert self._sheet is not None
        rows = _joined(pa.array(np.arange(count) + self._row + 1))
        cells = [
            _joined(f'<c r="{_letters(i)}', rows, '"', cell, "</c>").fill_null("")
            for i, cell in enumerate(columns)
        ]
        self._bytes += self._sheet.write(
            "".join(_joined('<row r="', rows, '">', *cells, "</row>").to_pylist()).encode()
        )
        self._row += count

    def end_sheet(self) -> None:
        if self._sheet is not None:
            self._sheet.write(b"</sheetData></worksheet>")
            self._sheet.close()
            self._sheet = None


@contextmanager
def workbook(file: IO[bytes]) -> Iterator[Workbook]:
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        book = Workbook(archive)
        try:
            yield book
            if not book.titles:
                book.append("Table", pd.DataFrame())
        finally:
            book.end_sheet()
        for path, template in _PARTS.items():
            archive.writestr(path, fill(f"xlsx/{template}", titles=book.titles))

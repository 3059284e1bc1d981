"""Excel workbooks of any size. Each cell is written as its own type, so no text becomes a formula."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xlsxwriter
from pyarrow import feather
from xlsxwriter.exceptions import FileCreateError

from ntma.errors import InputError
from ntma.model.progress import Reporter

# Excel's limits
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL = 32_767

_BLOCK_ROWS = 10_000
_CUT = " … [cut to fit an Excel cell]"
# Numbers that read back as typed: not 007 or 1.10, nor an id with more digits than Excel shows.
_PLAIN_NUMBER = r"-?(?:0|[1-9]\d{0,10})(?:\.0|\.\d*[1-9])?"
_DAY_ZERO = np.datetime64("1899-12-30")
_DATE_FORMATS = {"date": "yyyy-mm-dd", "time": "yyyy-mm-dd hh:mm:ss"}
_WRAPPED = {"text_wrap": True, "valign": "top"}

Layout = Callable[[Any, Any], None]  # fills a sheet, given XlsxWriter's workbook and worksheet


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    units = text.encode("utf-16-le")  # Excel counts in UTF-16
    if len(units) > 2 * MAX_CELL:
        text = units[: 2 * (MAX_CELL - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own markup
        styles = [style] if style else []
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *styles)
    else:
        sheet.write_string(row, column, text, style)


def cell_kind(filled: pd.Series) -> str:
    """The kind of cell that holds these values faithfully."""
    match filled.dtype.kind:
        case "b":
            return "boolean"
        case "M" if (filled.dt.year > 1900).all():  # Excel's calendar starts there
            return "date" if filled.dt.normalize().equals(filled) else "time"
        case "i" | "u" if max(-int(filled.min()), int(filled.max())) < 1e15:
            return "number"
        case "f":
            return "number"
        case "O" if filled.str.len().max() <= 16 and filled.str.fullmatch(_PLAIN_NUMBER).all():
            return "number"
    return "text"


def _shared_kind(kinds: set[str]) -> str:
    if kinds == {"date", "time"}:
        return "time"
    if len(kinds) == 1:
        return next(iter(kinds))
    return "text"


def _values(kind: str, cells: pa.ChunkedArray) -> list[Any]:
    """None for a blank."""
    if kind == "boolean" or cells.null_count == len(cells):
        return cells.to_pylist()
    if kind == "text":
        texts = cells.to_pandas(integer_object_nulls=True).astype("str")
        return pa.array(texts).to_pylist()
    if kind in _DATE_FORMATS:
        times = cells.to_pandas().dt.tz_localize(None).to_numpy("datetime64[us]")
        numbers = (times - _DAY_ZERO) / np.timedelta64(1, "D")
    elif cells.type == pa.float32():  # through its digits, or 0.1 would show as 0.100000001
        numbers = cells.cast(pa.string()).cast(pa.float64()).to_numpy()
    else:
        numbers = cells.cast(pa.float64()).to_numpy()
    return pa.array(numbers, mask=~np.isfinite(numbers)).to_pylist()


def _width(name: str, cells: pd.Series) -> float:
    longest = max(map(len, map(str, cells)), default=0) if cells.dtype.kind in "OM" else 0
    return float(np.clip(max(min(len(name), 24), longest) + 2, 11, 80))


class _Rows:
    """A sheet's rows wait on disk, since a column's kind is known only after the last of them."""

    def __init__(self, table: str, frame: pd.DataFrame, stem: Path, wrap: bool, percent: Collection[str]):
        self.table = table
        self.n_rows = 1
        self._stem = stem
        self._wrap = wrap
        self._percent = percent
        self._names = [str(name) for name in frame.columns]
        self._widths = [_width(str(name), cells) for name, cells in frame.head(200).items()]
        self._kinds: list[set[str]] = [set() for _ in self._names]
        self._files: list[str] = []

    def add(self, block: pd.DataFrame) -> None:
        columns = {}
        for place, (_, cells) in enumerate(block.infer_objects().items()):
            if cells.dtype.kind not in "biufM":
                cells = cells.astype("str")
            if len(filled := cells.dropna()):
                self._kinds[place].add(cell_kind(filled))
            columns[str(place)] = cells
        self._files.append(f"{self._stem}-{len(self._files)}")
        feather.write_feather(pa.table(columns), self._files[-1])
        self.n_rows += len(block)

    def _style(self, name: str, kind: str) -> dict[str, Any]:
        if kind in _DATE_FORMATS:
            return {"num_format": _DATE_FORMATS[kind]}
        if name in self._percent:
            return {"num_format": "0.0%"}
        return _WRAPPED if self._wrap else {}

    def write(self, book: Any, sheet: Any) -> Iterator[int]:
        """Yields the number of rows in each block, once it is written."""
        kinds = list(map(_shared_kind, self._kinds))
        header = book.add_format(_WRAPPED | {"bold": True, "bottom": 1})
        for column, (name, kind) in enumerate(zip(self._names, kinds, strict=True)):
            sheet.set_column(column, column, self._widths[column], book.add_format(self._style(name, kind)))
            write_text(sheet, 0, column, name, header)
        sheet.freeze_panes(1, 0)
        by_kind = {"text": lambda *cell: write_text(sheet, *cell), "boolean": sheet.write_boolean}
        writers = [by_kind.get(kind, sheet.write_number) for kind in kinds]
        row = 0
        for file in self._files:
            block = feather.read_table(file)
            for values in zip(*map(_values, kinds, block.columns), strict=True):
                row += 1
                for column, value in enumerate(values):
                    if value is not None:
                        writers[column](row, column, value)
            yield len(block)


class Workbook:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._sheets: dict[str, _Rows | Layout] = {}

    def append(
        self, table: str, frame: pd.DataFrame, *, wrap: bool = False, percent: Collection[str] = ()
    ) -> None:
        """Add rows to the latest table, or begin another. A table runs on to a new sheet when one is full."""
        if frame.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"Excel holds {MAX_COLUMNS:,} columns, and this table has more. Use CSV instead."
            )
        while True:
            rows = next(reversed(self._sheets.values()), None)
            if not isinstance(rows, _Rows) or rows.table != table or rows.n_rows == MAX_ROWS:
                rows = _Rows(table, frame, self._scratch / str(len(self._sheets)), wrap, percent)
                self._sheets[self._free_title(table)] = rows
            block = frame.iloc[: min(_BLOCK_ROWS, MAX_ROWS - rows.n_rows)]
            rows.add(block)
            frame = frame.iloc[len(block) :]
            if not len(frame):
                return

    def lay_out(self, name: str, layout: Layout) -> None:
        """Add a sheet that is no plain table. Its rows must be written from the top down."""
        self._sheets[self._free_title(name)] = layout

    def _free_title(self, name: str) -> str:
        stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", name).encode("utf-16-le")[:52]
        title = stem.decode("utf-16-le", "ignore").strip() or "Table"
        taken = {other.lower() for other in self._sheets}
        titles = (title if number == 1 else f"{title} {number}" for number in count(1))
        return next(free for free in titles if free.lower() not in taken)

    def save(self, file: IO[bytes], report: Reporter) -> None:
        options = {"constant_memory": True, "use_zip64": True, "tmpdir": self._scratch}
        book = xlsxwriter.Workbook(file, options)
        total = sum(rows.n_rows for rows in self._sheets.values() if isinstance(rows, _Rows))
        done = 0
        for title, content in self._sheets.items():
            sheet = book.add_worksheet(title)
            if not isinstance(content, _Rows):
                content(book, sheet)
                continue
            for n_rows in content.write(book, sheet):
                done += n_rows
                report("Writing the cells", 0.6 * done / total)
        report("Compressing the file", 0.6)
        try:
            book.close()
        except FileCreateError as error:  # callers explain a full disk from the system's own error
            raise error.args[0] from None


@contextmanager
def workbook(file: IO[bytes], report: Reporter) -> Iterator[Workbook]:
    # After a failure XlsxWriter leaves its files open, and Windows cannot delete those.
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        book = Workbook(Path(scratch))
        yield book
        book.save(file, report)

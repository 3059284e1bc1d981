"""Excel workbooks of any size. Each cell is written as its own type, so no text becomes a formula."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather
from rustpy_xlsxwriter import Format, write_worksheets

from ntma.errors import InputError
from ntma.model.progress import Reporter

MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_576, 16_384, 32_767  # Excel's limits
MAX_SHEET_BYTES = 4 * 10**9  # a plain zip holds no larger member
_CELL_BYTES = 50  # of markup, with a number of full length
_BLOCK_ROWS = 10_000
_CUT = " … [cut to fit an Excel cell]"
# Numbers that read back as typed: not 007 or 1.10, nor an id with more digits than Excel shows.
_PLAIN_NUMBER = r"-?(?:0|[1-9]\d{0,10})(?:\.0|\.\d*[1-9])?"
_OS_FAULT = re.compile(r"(?:Os \{ code:|os error) (\d+)")
_DAY_ZERO = np.datetime64("1899-12-30")
_DATE_FORMATS = {"date": "yyyy-mm-dd", "time": "yyyy-mm-dd hh:mm:ss"}
_TYPES = {"text": pa.large_string(), "boolean": pa.bool_()}  # the other kinds are numbers


def _fitted(text: str) -> str:
    units = text.encode("utf-16-le")  # Excel counts in UTF-16
    if len(units) <= 2 * MAX_CELL:
        return text
    return units[: 2 * (MAX_CELL - len(_CUT))].decode("utf-16-le", "ignore") + _CUT


def _kind(filled: pd.Series) -> str:
    """The kind of Excel cell that holds these values faithfully."""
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
    return "time" if kinds == {"date", "time"} else next(iter(kinds)) if len(kinds) == 1 else "text"


def _as(kind: str, cells: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    wanted = _TYPES.get(kind, pa.float64())
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), wanted)
    if kind in _DATE_FORMATS:  # counted here, as the writer misplaces times before 1970
        times = cells.to_pandas().dt.tz_localize(None).to_numpy("datetime64[us]")
        return pa.array((times - _DAY_ZERO) / np.timedelta64(1, "D"), from_pandas=True)
    if kind == "text":
        texts = cells.to_pandas(integer_object_nulls=True).astype("str")
        is_long = texts.str.len().max() > MAX_CELL // 2
        return pa.array(texts.map(_fitted, na_action="ignore") if is_long else texts, wanted)
    # Through its digits, or a single-precision 0.1 would show as 0.100000001.
    return (cells.cast(pa.string()) if cells.type == pa.float32() else cells).cast(wanted)


def _width(name: str, cells: pd.Series) -> float:
    longest = max(map(len, map(str, cells)), default=0) if cells.dtype.kind in "OM" else 0
    return float(np.clip(max(min(len(name), 24), longest) + 2, 11, 80))


def _wrapped() -> Format:
    return Format().set_text_wrap().set_align("top")


class _Sheet:
    """Its rows wait on disk, since a column's kind is known only after the last of them."""

    def __init__(self, table: str, frame: pd.DataFrame, wrap: bool, stem: Path) -> None:
        self.table, self._wrap, self._stem = table, wrap, stem
        self._names = [_fitted(str(name)) for name in frame.columns]
        self.widths = [_width(str(name), cells) for name, cells in frame.head(200).items()]
        self._kinds: list[set[str]] = [set() for _ in self._names]
        self._files: list[str] = []
        self.n_rows, self.n_bytes = 1, 0

    def add(self, block: pd.DataFrame, n_bytes: int) -> None:
        columns = []
        for kinds, (_, cells) in zip(self._kinds, block.infer_objects().items(), strict=True):
            columns.append(column := cells if cells.dtype.kind in "biufM" else cells.astype("str"))
            if len(filled := column.dropna()):
                kinds.add(_kind(filled))
        self._files.append(f"{self._stem}-{len(self._files)}")
        feather.write_feather(pa.table(columns, names=list(map(str, range(len(columns))))), self._files[-1])
        self.n_rows, self.n_bytes = self.n_rows + len(block), self.n_bytes + n_bytes

    def formats(self) -> list[Format]:
        formats = {kind: Format().set_num_format(code) for kind, code in _DATE_FORMATS.items()}
        formats |= {"text": _wrapped()} if self._wrap else {}
        return [formats.get(_shared_kind(kinds), Format()) for kinds in self._kinds]

    def schema(self) -> pa.Schema:
        types = (_TYPES.get(_shared_kind(kinds), pa.float64()) for kinds in self._kinds)
        return pa.schema(zip(self._names, types, strict=True))

    def batches(self) -> Iterator[pa.RecordBatch]:
        for file in self._files:
            columns = map(_as, map(_shared_kind, self._kinds), feather.read_table(file).columns)
            yield from pa.table(list(columns), names=self._names).to_batches()


class Workbook:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._sheets: dict[str, _Sheet] = {}

    def append(self, table: str, frame: pd.DataFrame, *, wrap: bool = False) -> None:
        """Add rows to the latest table, or begin another. A table runs on to a new sheet when one is full."""
        if frame.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"Excel holds {MAX_COLUMNS:,} columns, and this table has more. Use CSV instead."
            )
        sheet = next(reversed(self._sheets.values()), None)
        if sheet is None or sheet.table != table:
            sheet = self._begin(table, frame, wrap)
        while len(frame):
            block = frame.iloc[: min(_BLOCK_ROWS, MAX_ROWS - sheet.n_rows)]
            n_bytes = _CELL_BYTES * block.size + 2 * int(
                block.select_dtypes(["str", object]).memory_usage(deep=True).sum()
            )
            if sheet.n_rows == MAX_ROWS or (sheet.n_bytes and sheet.n_bytes + n_bytes > MAX_SHEET_BYTES):
                sheet = self._begin(table, frame, wrap)
            else:
                sheet.add(block, n_bytes)
                frame = frame.iloc[len(block) :]

    def _begin(self, table: str, frame: pd.DataFrame, wrap: bool) -> _Sheet:
        stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", table).encode("utf-16-le")[:52]
        title = stem.decode("utf-16-le", "ignore").strip() or "Table"
        taken = {name.lower() for name in self._sheets}
        titles = (title if number == 1 else f"{title} {number}" for number in count(1))
        sheet = _Sheet(table, frame, wrap, self._scratch / str(len(taken)))
        self._sheets[next(free for free in titles if free.lower() not in taken)] = sheet
        return sheet

    def save(self, file: IO[bytes], report: Reporter) -> None:
        sheets, path = self._sheets, self._scratch / "book.xlsx"
        done, total = 0, sum(sheet.n_rows * len(sheet.widths) for sheet in sheets.values())
        stops: list[BaseException] = []

        def batches(sheet: _Sheet) -> Iterator[pa.RecordBatch]:
            nonlocal done
            try:
                for batch in sheet.batches():
                    report("Writing the cells", 0.5 * done / total)
                    yield batch
                    done += batch.num_rows * batch.num_columns
                if sheet is next(reversed(sheets.values())):
                    report("Compressing the file", 0.5)
            except BaseException as stop:
                stops.append(stop)
                raise

        try:
            write_worksheets(
                [
                    (name, pa.RecordBatchReader.from_batches(sheet.schema(), batches(sheet)))
                    for name, sheet in sheets.items()
                ],
                str(path),
                freeze_panes={name: {"row": 1} for name in sheets},
                header_format=dict.fromkeys(sheets, _wrapped().set_bold().set_border_bottom("thin")),
                column_widths={name: sheet.widths for name, sheet in sheets.items()},
                column_formats={name: sheet.formats() for name, sheet in sheets.items()},
            )
        except BaseException as error:  # the writer disguises Ctrl-C, and panics on a full disk
            if stops and not isinstance(stops[0], GeneratorExit):
                raise stops[0] from None
            if fault := _OS_FAULT.search(str(error)):
                code = int(fault[1])  # on Windows, the fourth argument replaces the first
                raise OSError(code, "The workbook could not be written", None, code) from error
            raise
        with path.open("rb") as saved:
            shutil.copyfileobj(saved, file)


@contextmanager
def workbook(file: IO[bytes], report: Reporter) -> Iterator[Workbook]:
    with TemporaryDirectory() as scratch:
        yield (book := Workbook(Path(scratch)))
        book.save(file, report)

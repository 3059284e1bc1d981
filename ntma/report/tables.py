"""Writing tables that spreadsheets open cleanly: accents intact, and no cell run as a formula."""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from pyarrow import csv

from ntma.errors import InputError
from ntma.files import check_output, replacing

Write = Callable[[pd.DataFrame], None]

MAX_ROWS, MAX_COLUMNS, MAX_CELL = 1_048_576, 16_384, 32_767  # Excel's limits
_BLOCK_ROWS = 5000
_CUT = " … [cut to fit an Excel cell]"
_FORMULA = r"\s*[=+\-@]|[\t\r]"
_SIGNED_NUMBER = r"\s*[+-](?:\d+(?:[.,]\d+)*|[.,]\d+)(?:[eE][+-]?\d+)?%?\s*"
# Numbers that read back as typed: not 007 or 1.10, nor an id with more digits than Excel shows.
_PLAIN_NUMBER = r"-?(?:0|[1-9]\d{0,10})(?:\.0|\.\d*[1-9])?"


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(level=named) if named else frame


def _one_value(cell: object) -> object:
    return "|".join(map(str, cell)) if isinstance(cell, list | tuple | np.ndarray) else cell


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """One plain value in each cell, as a spreadsheet needs."""
    frame = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if pd.api.types.is_object_dtype(dtype) or isinstance(dtype, pd.CategoricalDtype):
            frame.isetitem(place, frame.iloc[:, place].astype(object).map(_one_value))
    return frame


def _defused(cells: pd.Series) -> pd.Series:
    """An apostrophe before what a spreadsheet would calculate makes it text. Signed numbers need none."""
    texts = cells.astype("str").reset_index(drop=True)
    risky = texts.str.match(f"(?:{_FORMULA})", na=False)
    risky[risky] = ~texts[risky].str.fullmatch(_SIGNED_NUMBER)
    return texts.mask(risky, "'" + texts[risky]) if risky.any() else texts


def _same_columns(write: Write) -> Write:
    """Give every chunk the columns of the first, for formats whose header is written once."""
    header: list[pd.Index] = []

    def write_aligned(chunk: pd.DataFrame) -> None:
        if not header:
            header.append(chunk.columns)
        elif not chunk.columns.equals(header[0]):
            if len(late := chunk.columns.difference(header[0], sort=False)):
                raise InputError(
                    f"The column {late[0]!r} first appears part-way through the rows, after the header was "
                    "written. Write to a .jsonl file, where rows may differ."
                )
            chunk = chunk.reindex(columns=header[0])
        write(chunk)

    return write_aligned


@contextmanager
def _delimited(file: IO[bytes], separator: str = ",") -> Iterator[Write]:
    first = True

    def write(chunk: pd.DataFrame) -> None:
        nonlocal first
        columns = [
            cells if cells.dtype.kind in "fiu" else _defused(cells) for _, cells in _flat(chunk).items()
        ]
        if len(columns) == 1 and columns[0].hasnans:  # readers skip an empty line
            columns = [columns[0].astype("str").fillna("")]
        table = pa.table(columns, names=list(_defused(chunk.columns.to_series())))
        csv.write_csv(table, file, csv.WriteOptions(include_header=first, delimiter=separator, eol="\r\n"))
        first = False

    file.write(codecs.BOM_UTF8)  # Excel reads a file as UTF-8 only after this mark
    yield _same_columns(write)


def _fitted(text: str) -> str:
    units = text.encode("utf-16-le")  # Excel counts in UTF-16
    if len(units) <= 2 * MAX_CELL:
        return text
    return units[: 2 * (MAX_CELL - len(_CUT))].decode("utf-16-le", "ignore") + _CUT


def _typed(column: pd.Series) -> tuple[str, pd.Series]:
    """The kind of Excel cell that holds a column faithfully, and its values as such."""
    column = column.infer_objects()
    kind, filled = column.dtype.kind, column.dropna()
    if kind == "b":
        return "boolean", column
    if kind == "M" and (filled.dt.year > 1900).all():  # Excel's calendar starts there
        return "date" if filled.dt.normalize().equals(filled) else "time", column.dt.tz_localize(None)
    if kind in "iu" and (filled.abs() < 1e15).all():
        return "number", column
    if kind == "f":  # through its digits, or a single-precision 0.1 would show as 0.100000001
        column = column.astype("str").astype(float) if column.dtype.itemsize < 8 else column
        return "number", column.mask(np.isinf(column.astype(float)))
    texts = column.astype("str")
    if texts.str.len().max() <= 16 and texts.dropna().str.fullmatch(_PLAIN_NUMBER).all():
        return "number", texts.astype(float)
    return "text", texts.map(_fitted, na_action="ignore")


class _Workbook:
    """Each cell is written as its own type, so XlsxWriter takes none for a formula or a link."""

    def __init__(self, book: xlsxwriter.Workbook) -> None:
        self._book = book
        self._table: str | None = None
        self._row = 0
        self._formats = {
            "header": book.add_format({"bold": True, "bottom": 1, "text_wrap": True, "valign": "top"}),
            "wrapped": book.add_format({"text_wrap": True, "valign": "top"}),
            "date": book.add_format({"num_format": "yyyy-mm-dd"}),
            "time": book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }

    def append(self, table: str, frame: pd.DataFrame, *, wrap: bool = False) -> None:
        """Add rows to the latest table, or begin another. A table runs on to a new sheet when one is full."""
        if frame.shape[1] > MAX_COLUMNS:
            raise InputError(
                f"Excel holds {MAX_COLUMNS:,} columns, and this table has more. Use CSV instead."
            )
        if table != self._table:
            self._begin(table, frame)
        while len(frame):
            if self._row == MAX_ROWS:
                self._begin(table, frame)
            n_rows = min(_BLOCK_ROWS, MAX_ROWS - self._row)
            self._write(_flat(frame.iloc[:n_rows]), wrap)
            frame = frame.iloc[n_rows:]

    def _begin(self, table: str, frame: pd.DataFrame) -> None:
        stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", table).encode("utf-16-le")[:52]
        title = stem.decode("utf-16-le", "ignore").strip() or "Table"
        taken = {sheet.name.lower() for sheet in self._book.worksheets()}
        titles = (title if number == 1 else f"{title} {number}" for number in count(1))
        sheet = self._book.add_worksheet(next(free for free in titles if free.lower() not in taken))
        sheet.freeze_panes(1, 0)
        for place, (name, cells) in enumerate(frame.head(200).items()):
            longest = max(map(len, map(str, cells)), default=0) if cells.dtype.kind in "OM" else 0
            sheet.set_column(place, place, np.clip(max(min(len(str(name)), 24), longest) + 2, 11, 80))
            sheet.write_string(0, place, _fitted(str(name)), self._formats["header"])
        self._table, self._row = table, 1

    def _write(self, block: pd.DataFrame, wrap: bool) -> None:
        sheet = self._book.worksheets()[-1]
        writers: dict[str, tuple[Callable[..., object], Any]] = {
            "boolean": (sheet.write_boolean, None),
            "number": (sheet.write_number, None),
            "date": (sheet.write_datetime, self._formats["date"]),
            "time": (sheet.write_datetime, self._formats["time"]),
            "text": (sheet.write_string, self._formats["wrapped"] if wrap else None),
        }
        typed = [_typed(cells) for _, cells in block.items()]
        styles = [writers[kind] for kind, _ in typed]
        for cells in zip(
            *(values.astype(object).where(values.notna(), None) for _, values in typed), strict=True
        ):
            for place, cell in enumerate(cells):
                if cell is not None:
                    write, style = styles[place]
                    write(self._row, place, cell, style)
            self._row += 1


@contextmanager
def _workbook(file: IO[bytes]) -> Iterator[_Workbook]:
    with (
        TemporaryDirectory() as scratch,
        xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book,
    ):
        yield _Workbook(book)


@contextmanager
def _xlsx(file: IO[bytes]) -> Iterator[Write]:
    with _workbook(file) as book:
        yield _same_columns(partial(book.append, "Table"))


@contextmanager
def _json_lines(file: IO[bytes]) -> Iterator[Write]:
    def write(chunk: pd.DataFrame) -> None:
        if len(chunk):
            lines = chunk.to_json(orient="records", lines=True, force_ascii=False, date_format="iso")
            file.write(lines.encode())

    yield write


@contextmanager
def _parquet(file: IO[bytes]) -> Iterator[Write]:
    writers: list[pq.ParquetWriter] = []
    # A column that is blank throughout the first chunk has no type yet, and text can hold what follows.
    untyped = {pa.null(): pa.large_string(), pa.list_(pa.null()): pa.list_(pa.large_string())}

    def write(chunk: pd.DataFrame) -> None:
        table = pa.Table.from_pandas(chunk, preserve_index=False)
        if not writers:
            fields = [field.with_type(untyped.get(field.type, field.type)) for field in table.schema]
            writers.append(pq.ParquetWriter(file, pa.schema(fields)))
        writers[0].write_table(table.cast(writers[0].schema))

    try:
        yield _same_columns(write)
    finally:
        for writer in writers:
            writer.close()


_WRITERS: dict[str, Callable[[IO[bytes]], AbstractContextManager[Write]]] = {
    ".csv": _delimited,
    ".tsv": partial(_delimited, separator="\t"),
    ".xlsx": _xlsx,
    ".parquet": _parquet,
    ".jsonl": _json_lines,
}


@contextmanager
def table_writer(path: str | Path) -> Iterator[Write]:
    """Yield a function that appends rows. The file appears only once the block succeeds."""
    path = check_output(path, suffixes=list(_WRITERS))
    with replacing(path) as scratch, scratch.open("wb") as file, _WRITERS[path.suffix.lower()](file) as write:
        yield lambda chunk: write(with_named_index(chunk))


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    with table_writer(path) as write:
        write(frame)


def csv_bytes(frame: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    with _delimited(file) as write:
        write(with_named_index(frame))
    return file.getvalue()


def xlsx_bytes(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    file = io.BytesIO()
    with _workbook(file) as book:
        for name, frame in sheets.items():
            book.append(name, with_named_index(frame), wrap=frame.shape[1] <= 2)
    return file.getvalue()

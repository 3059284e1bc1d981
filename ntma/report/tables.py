"""Writing tables that spreadsheets open cleanly: accents intact, and no cell run as a formula."""

import codecs
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from ntma.errors import InputError
from ntma.files import check_output, replacing
from ntma.model.progress import Callback, Reporter
from ntma.report.workbook import workbook

Write = Callable[[pd.DataFrame], None]

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_SIGNED_NUMBER = r"\s*[+-](?:\d+(?:[.,]\d+)*|[.,]\d+)(?:[eE][+-]?\d+)?%?\s*"


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(level=named) if named else frame


def _one_value(cell: object) -> object:
    return "|".join(map(str, cell)) if isinstance(cell, list | tuple | np.ndarray) else cell


def flat(frame: pd.DataFrame) -> pd.DataFrame:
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
            cells if cells.dtype.kind in "fiu" else _defused(cells) for _, cells in flat(chunk).items()
        ]
        if len(columns) == 1 and columns[0].hasnans:  # readers skip an empty line
            columns = [columns[0].astype("str").fillna("")]
        table = pa.table(columns, names=list(_defused(chunk.columns.to_series())))
        csv.write_csv(table, file, csv.WriteOptions(include_header=first, delimiter=separator, eol="\r\n"))
        first = False

    file.write(codecs.BOM_UTF8)  # Excel reads a file as UTF-8 only after this mark
    yield _same_columns(write)


@contextmanager
def _xlsx(file: IO[bytes]) -> Iterator[Write]:
    with workbook(file, Reporter()) as book:
        yield _same_columns(lambda chunk: book.append("Table", flat(chunk)))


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


def xlsx_bytes(sheets: Mapping[str, pd.DataFrame], progress: Callback | None = None) -> bytes:
    file = io.BytesIO()
    with workbook(file, Reporter(progress)) as book:
        for name, frame in sheets.items():
            book.append(name, flat(with_named_index(frame)), wrap=frame.shape[1] <= 2)
    return file.getvalue()

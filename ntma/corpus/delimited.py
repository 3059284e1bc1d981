"""CSV, TSV and text with a document on each line."""

import codecs
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ntma.corpus.body import laid_out
from ntma.corpus.dialect import Records, sniff
from ntma.corpus.layout import HEAD_ROWS, find_layout
from ntma.corpus.names import mentions
from ntma.corpus.ragged import RowFitter
from ntma.corpus.sources import DELIMITED, File
from ntma.corpus.table import Table, check_size
from ntma.corpus.wording import counted

_BLOCK = 1 << 22
_LAST_BYTES = 1 << 16
_BATCH_ROWS = 20_000


class DelimitedFile:
    """The first rows settle the encoding, dialect and header. The rest is read whole or in chunks."""

    def __init__(self, file: File) -> None:
        self._file = file
        with file.open_text() as stream:
            self._dialect = sniff(stream, expect_table=file.suffix in DELIMITED)
        self._is_prose = self._dialect.is_single_column and file.suffix not in DELIMITED
        if self._is_prose:
            return
        with file.open_text() as stream:
            records = Records(stream, self._dialect)
            numbered = [(row, records.lines_read) for row in islice(records, HEAD_ROWS)]
        head = [row for row, _ in numbered]
        layout = find_layout(head)
        self._head = head[layout.first_row :]
        self._header_lines = numbered[layout.first_row - 1][1] if layout.first_row else 0
        self._layout = replace(layout, names=self._column_names(layout.names))
        self._width = len(self._layout.names)
        check_size(0, self._width)

    def read(self) -> Table:
        if self._is_prose:
            return self._lines()
        notes: list[str] = []
        columns = self._read_regular()
        if columns is None:
            batches = list(self._batches(_BATCH_ROWS, notes))
            columns = [pd.concat(parts, ignore_index=True) for parts in zip(*batches, strict=True)]
        table = laid_out(self._layout, columns)
        table.notes += notes + self._encoding_notes()
        return table

    def chunks(self, rows: int) -> Iterator[Table]:
        """Two passes, because every chunk needs the columns that any row uses."""
        if self._is_prose:
            yield self._lines()
            return
        notes = self._encoding_notes()
        used = np.array([bool(name) for name in (*self._layout.names, "")])
        for batch in self._batches(rows, notes):
            used |= [column.notna().any() for column in batch]
        for batch in self._batches(rows, []):
            table = laid_out(self._layout, batch, keep=set(np.flatnonzero(used)))
            table.notes += notes
            yield table

    def _column_names(self, header: list[str]) -> list[str]:
        rows = [row for row in self._head if any(row)]
        if not rows:
            return header or [""]
        widths = Counter(map(len, rows))
        if not any(header):
            return [""] * min(width for width, count in widths.items() if count >= max(widths.values()) / 2)
        # R writes row names without a heading above them.
        numbered = all(row[0] == str(number) and row[-1] for number, row in enumerate(rows, start=1))
        if (
            numbered
            and set(widths) == {len(header) + 1}
            and not mentions(header[0], ("id", "no", "nr", "row"))
        ):
            return ["", *header]
        return header

    def _lines(self) -> Table:
        with self._file.open_text() as stream:
            lines = [line.strip() for line in stream]
        texts = list(filter(None, lines))
        skipped = (
            f" Skipped {counted(len(lines) - len(texts), 'empty line')}." if len(texts) < len(lines) else ""
        )
        notes = [f"Each line is one document.{skipped}", *self._encoding_notes()]
        return Table(pd.DataFrame({"text": pd.Series(texts, dtype="str")}), notes)

    def _batches(self, size: int, notes: list[str]) -> Iterator[list[pd.Series]]:
        """Reads any file, mending as it goes. A spare last column takes surplus fields."""
        fitter = RowFitter(self._head, self._width, self._dialect.separator)
        with self._file.open_text() as stream:
            records = Records(islice(stream, self._header_lines, None), self._dialect, self._width)
            rows = map(fitter.fit, _without_trailing_blanks(iter(records)))
            batch = list(islice(rows, size))
            while True:
                check_size(len(batch), self._width)
                columns = zip(*batch, strict=True) if batch else [()] * (self._width + 1)
                yield [pd.Series([cell or None for cell in cells], dtype="str") for cells in columns]
                if not (batch := list(islice(rows, size))):
                    break
        notes += fitter.notes()
        if records.stray_quotes:
            notes.append(
                f"Unpaired quotation marks in {counted(records.stray_quotes, 'row')} were kept as text."
            )

    def _read_regular(self) -> list[pd.Series] | None:
        """Arrow's reader, several times faster, for a large file that needs no mending."""
        dialect = self._dialect
        if len(self._head) < HEAD_ROWS - 50 or dialect.escape or dialect.padded:
            return None
        with self._file.open_text() as stream:
            header = "".join(islice(stream, self._header_lines))
        data = self._utf8()[len(header.encode()) :]
        if not _quotes_pair_up(np.frombuffer(data, dtype=np.uint8), dialect.separator):
            return None
        ending = data[max(0, len(data) - _LAST_BYTES) :].to_pybytes()
        data = data[: len(data) - len(ending) + len(ending.rstrip(b"\r\n"))]
        names = [str(position) for position in range(self._width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                # Threads would scan the file twice, to find where its records end.
                pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=dialect.separator, newlines_in_values=True, ignore_empty_lines=self._width > 1
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        return [column.to_pandas() for column in table.columns]

    def _utf8(self) -> pa.Buffer:
        content, codec = self._file.content, codecs.lookup(self._file.encoding).name
        data = (
            pa.py_buffer(content) if isinstance(content, bytes) else pa.memory_map(str(content)).read_buffer()
        )
        if codec in ("utf-8", "utf-8-sig"):
            return data[len(codecs.BOM_UTF8) * (codec == "utf-8-sig") :]
        return pa.py_buffer(str(data, codec, "replace").encode())

    def _encoding_notes(self) -> list[str]:
        encoding = self._file.encoding
        if encoding.lower().startswith("utf"):
            return []
        return [f"The text encoding was detected as {encoding}. If accents look wrong, save it as UTF-8."]


def _without_trailing_blanks(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    blanks = 0
    for row in rows:
        if row and (len(row) == 1 or any(cell.strip() for cell in row)):
            yield from ([] for _ in range(blanks))
            blanks = 0
            yield row
        else:
            blanks += 1


def _quotes_pair_up(data: np.ndarray, separator: str) -> bool:
    """In a well-formed file, quotes alternate between following a cell boundary and preceding one."""
    boundary = np.zeros(256, dtype=bool)
    boundary[list(f'{separator}"\r\n'.encode())] = True
    seen = 0
    for start in range(0, len(data), 1 << 18):
        quotes = start + np.flatnonzero(data[start : start + (1 << 18)] == ord('"'))
        before, after = quotes[seen % 2 :: 2] - 1, quotes[1 - seen % 2 :: 2] + 1
        if not boundary[data[np.concatenate([before[before >= 0], after[after < len(data)]])]].all():
            return False
        seen += len(quotes)
    return seen % 2 == 0

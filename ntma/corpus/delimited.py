"""CSV, TSV and text with a document on each line."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import mode

import numpy as np
import pandas as pd

from ntma.corpus.body import laid_out
from ntma.corpus.bulk import BulkReader
from ntma.corpus.dialect import Records, is_blank, sniff
from ntma.corpus.layout import HEAD_ROWS, find_layout
from ntma.corpus.names import mentions
from ntma.corpus.ragged import RowFitter
from ntma.corpus.sources import DELIMITED, File
from ntma.corpus.table import Table, check_size
from ntma.corpus.wording import counted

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
        first_row = layout.first_row
        if len(layout.names) > 1 and head[first_row : first_row + 1] == [[]]:  # such as Markdown's rule
            first_row += 1
        self._head = head[first_row:]
        self._header_lines = numbered[first_row - 1][1] if first_row else 0
        self._layout = replace(layout, names=self._column_names(layout.names))
        self._width = len(self._layout.names)
        check_size(0, self._width)
        self._fields = mode([len(row) for row in self._head if len(row) > 1] or [self._width])

    def read(self) -> Table:
        if self._is_prose:
            return self._lines()
        notes: list[str] = []
        columns = self._read_in_bulk(notes)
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
            records = Records(islice(stream, self._header_lines, None), self._dialect, self._fields)
            rows = map(fitter.fit, _without_trailing_blanks(iter(records)))
            batch = list(islice(rows, size))
            while True:
                check_size(len(batch), self._width)
                columns = zip(*batch, strict=True) if batch else [()] * (self._width + 1)
                yield [pd.Series([cell or None for cell in cells], dtype="str") for cells in columns]
                if not (batch := list(islice(rows, size))):
                    break
        notes += _mending_notes(fitter, records.stray_quotes)

    def _read_in_bulk(self, notes: list[str]) -> list[pd.Series] | None:
        """The same columns many times faster, unless the file is small or Arrow lacks its dialect."""
        if sum(not is_blank(row) for row in self._head) < HEAD_ROWS // 4 or self._dialect.padded:
            return None
        fitter = RowFitter(self._head, self._width, self._dialect.separator)
        reader = BulkReader(self._dialect, self._fields, fitter)
        columns = reader.read(self._file.utf8(), self._header_lines)
        notes += _mending_notes(fitter, reader.stray_quotes)
        return columns

    def _encoding_notes(self) -> list[str]:
        encoding = self._file.encoding
        if encoding.lower().startswith("utf"):
            return []
        return [f"The text encoding was detected as {encoding}. If accents look wrong, save it as UTF-8."]


def _without_trailing_blanks(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    blanks = 0
    for row in rows:
        if not is_blank(row):
            yield from ([] for _ in range(blanks))
            blanks = 0
            yield row
        else:
            blanks += 1


def _mending_notes(fitter: RowFitter, stray_quotes: int) -> list[str]:
    stray = f"Unpaired quotation marks in {counted(stray_quotes, 'row')} were kept as text."
    return [*fitter.notes(), stray] if stray_quotes else fitter.notes()

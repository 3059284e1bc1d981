"""CSV and TSV, and text files that turn out to be tables."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa

from ntma.corpus.formats.dialect import Records, is_blank, sniff
from ntma.corpus.formats.grid import laid_out
from ntma.corpus.formats.lines import read_lines
from ntma.corpus.header import HEAD_ROWS, find_layout
from ntma.corpus.names import has_word
from ntma.corpus.sources import File, encoding_notes
from ntma.corpus.table import Table, check_size
from ntma.corpus.values import fold, is_number
from ntma.corpus.wording import counted, quoted_list

DELIMITED = (".csv", ".tsv", ".tab", ".psv")
_BATCH_CELLS = 200_000
_QUOTED_NA = "\0NA"  # stands for "NA" while a file is read, as the csv module does not tell it from a bare NA


class DelimitedFile:
    """The first rows settle the encoding, dialect and header. The rest is read whole or in chunks."""

    def __init__(self, file: File) -> None:
        self._file = file
        with file.open_text(newline="") as stream:
            self._dialect = sniff(stream, expect_table=file.suffix in DELIMITED)
        self._is_prose = self._dialect.is_single_column and file.suffix not in DELIMITED
        if self._is_prose:
            return
        with file.open_text(newline="") as stream:
            records = Records(stream, self._dialect)
            numbered = [(row, records.lines_read) for row in islice(records, HEAD_ROWS)]
        head = [row for row, _ in numbered]
        if head and all(len(row) < len(head[0]) for row in head[1:]):  # a question may have commas too
            usual = mode(map(len, head[1:] or head))
            head[0] = _punctuation_put_back(head[0], usual, self._dialect.separator) or head[0]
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
        self._has_quoted_na = False
        if self._width > 4 * self._fields:  # a small file of short rows would be padded to a huge table
            check_size(sum(1 for _ in self._records([])), self._width)

    def read(self) -> Table:
        if self._is_prose:
            return read_lines(self._file)
        notes: list[str] = []
        batches = list(self._batches(max(1_000, _BATCH_CELLS // self._width), notes, mark_quoted_na=True))
        columns = [pa.chunked_array(parts) for parts in zip(*batches, strict=True)]
        table = laid_out(self._layout, _series(columns))
        table.notes += notes + encoding_notes(self._file.encoding)
        self._declare_na(table)
        return table

    def chunks(self, rows: int) -> Iterator[Table]:
        """Two passes, because every chunk needs the columns that any row uses."""
        if self._is_prose:
            yield read_lines(self._file)
            return
        notes = encoding_notes(self._file.encoding)
        used = np.array([bool(name) for name in (*self._layout.names, "")])
        for batch in self._batches(rows, notes):
            used |= [column.null_count < len(column) for column in batch]
        for batch in self._batches(rows, []):
            table = laid_out(self._layout, _series(batch), keep=set(np.flatnonzero(used)))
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
            and not has_word(header[0], ("id", "no", "nr", "row"))
        ):
            return ["", *header]
        return header

    def _records(self, notes: list[str], *, mark_quoted_na: bool = False) -> Iterator[list[str]]:
        """The rows under the header, less blank ones at the end."""
        with self._file.open_text(newline="") as stream:
            lines: Iterable[str] = islice(stream, self._header_lines, None)
            if mark_quoted_na:
                lines = (self._marked(line) if '"NA"' in line else line for line in lines)
            records = Records(lines, self._dialect, self._fields)
            blanks = 0
            for row in records:
                if not (row and row[0].strip()) and is_blank(row):
                    blanks += 1
                    continue
                if blanks:
                    yield from ([] for _ in range(blanks))
                    blanks = 0
                yield row
        if records.stray_quotes:
            rows = counted(records.stray_quotes, "row")
            notes.append(f"Unpaired quotation marks in {rows} were kept as text.")

    def _batches(
        self, size: int, notes: list[str], *, mark_quoted_na: bool = False
    ) -> Iterator[list[pa.Array]]:
        """Columns, mended as they are read. A spare last one takes surplus fields."""
        fitter = _RowFitter(self._head, self._width, self._dialect.separator)
        rows = map(fitter.fit, self._records(notes, mark_quoted_na=mark_quoted_na))
        batch = list(islice(rows, size))
        while True:
            columns = zip(*batch, strict=True) if batch else [()] * (self._width + 1)
            yield [pa.array([cell or None for cell in cells], pa.large_string()) for cells in columns]
            if not (batch := list(islice(rows, size))):
                break
        notes += fitter.notes()

    def _marked(self, line: str) -> str:
        self._has_quoted_na = True
        mark = re.escape(self._dialect.separator)
        return re.sub(rf'(?<![^{mark}])"NA"(?![^{mark}\r\n])', f'"{_QUOTED_NA}"', line)

    def _declare_na(self, table: Table) -> None:
        """A quoted "NA" is a value. A bare one is missing in a file that quotes its strings, as R does."""
        from_r = re.match(r'"[^"\n]*"([,;\t]"[^"\n]*")+\n', self._file.text(10_000))
        mixed = []
        for name, cells in table.frame.items() if from_r or self._has_quoted_na else ():
            bare = cells == "NA"
            if self._has_quoted_na and cells.str.contains(_QUOTED_NA, regex=False).any():
                table.frame[name] = cells.mask(bare).str.replace(_QUOTED_NA, "NA")
                table.missing_codes[name] = []
                if bare.any():
                    mixed.append(name)
            elif from_r and bare.any():
                table.missing_codes[name] = ["NA"]
        if mixed:
            table.notes.append(f"In {quoted_list(mixed)}, a quoted “NA” is a value and a bare NA is blank.")


def _series(columns: Sequence[pa.Array]) -> list[pd.Series]:
    return [
        pd.Series(pd.arrays.ArrowStringArray(cells, dtype=pd.StringDtype(na_value=np.nan)))
        for cells in columns
    ]


def _punctuation_put_back(row: list[str], width: int, separator: str) -> list[str] | None:
    """A separator with a space after it is punctuation, if that accounts for all the surplus fields."""
    cells = row[:1]
    for cell in row[1:]:
        if cell.startswith(" ") and cell.strip():
            cells[-1] += separator + cell
        else:
            cells.append(cell)
    return cells if len(cells) == width else None


class _RowFitter:
    """Gives each row the header's width plus one spare cell.

    Surplus fields usually come from unquoted separators. Spaces may show which those are. If not, they go
    back into the text, unless the row's other cells fit their columns better as they are. Then the surplus
    goes in the spare cell.
    """

    def __init__(self, head: Sequence[Sequence[str]], width: int, separator: str) -> None:
        self.width = width
        self._separator = separator
        self._rejoined = 0
        self._spilled = 0
        self._unchecked = 0
        mended = (_punctuation_put_back(list(row), width, separator) or row for row in head)
        regular = [row for row in mended if len(row) >= width and not any(row[width:])]
        self._has_regular_rows = bool(regular)
        self._seen = [{fold(row[i][:100]) for row in regular} for i in range(width)]
        self._numeric = [any(seen) and all(map(is_number, filter(None, seen))) for seen in self._seen]
        spaces = [
            sum(row[i].strip().count(" ") for row in regular or head if i < len(row)) for i in range(width)
        ]
        self._prose = spaces.index(max(spaces))

    def fit(self, row: list[str]) -> list[str]:
        if len(row) == self.width:
            row.append("")
            return row
        while len(row) > self.width and not row[-1].strip():
            row.pop()
        surplus = len(row) - self.width
        if surplus <= 0:
            return row + [""] * (1 - surplus)
        if mended := _punctuation_put_back(row, self.width, self._separator):
            self._rejoined += 1
            return [*mended, ""]
        self._unchecked += not self._has_regular_rows
        start = self._prose
        end = start + surplus + 1
        rejoined = [*row[:start], self._separator.join(row[start:end]), *row[end:], ""]
        as_they_are = self._matches(row)
        put_back = self._matches(rejoined)
        looks_like_prose = end == len(row) or row[start + 1].startswith(" ")
        if put_back > as_they_are or (put_back == as_they_are and looks_like_prose):
            self._rejoined += 1
            return rejoined
        self._spilled += 1
        return [*row[: self.width], self._separator.join(row[self.width :])]

    def notes(self) -> list[str]:
        outcomes = {"put back into the text": self._rejoined, "kept in an extra column": self._spilled}
        notes = [
            f"{counted(rows, 'row')} had more fields than the header. The surplus was {outcome}."
            for outcome, rows in outcomes.items()
            if rows
        ]
        if self._unchecked:
            notes.append(
                "No row fits the header, so cells may have shifted into the wrong columns. Check the first "
                "rows. If they have, export the file again with quotation marks, or as xlsx."
            )
        return notes

    def _matches(self, row: Sequence[str]) -> int:
        return sum(
            is_number(row[i]) if self._numeric[i] else fold(row[i][:100]) in self._seen[i]
            for i in range(self._prose + 1, self.width)
        )

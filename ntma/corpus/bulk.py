"""Large delimited files. Arrow splits the regular records, and `Records` and `RowFitter` get the rest."""

import re
from collections.abc import Iterator
from itertools import islice, tee

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ntma.corpus.dialect import Dialect, Records, is_blank
from ntma.corpus.ragged import RowFitter

_BLOCK = 1 << 23
_WINDOW = 1 << 18  # fits the processor's cache
_LAST_BYTES = 1 << 16
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|\Z)")


class BulkReader:
    """Gives the rows that `Records` and `fitter` would, for records that mostly have `fields` fields."""

    def __init__(self, dialect: Dialect, fields: int, fitter: RowFitter) -> None:
        self.stray_quotes = 0
        self._dialect = dialect
        self._fields = fields
        self._fitter = fitter

    def read(self, utf8: memoryview, skip_lines: int) -> list[pd.Series]:
        start = max((line.end() for line in islice(_LINE.finditer(utf8), skip_lines)), default=0)
        blocks = map(self._columns, self._blocks(self._without_blank_end(utf8[start:])))
        return [pa.chunked_array(parts).to_pandas() for parts in zip(*blocks, strict=True)]

    def _columns(self, block: memoryview | bytes) -> list[pa.Array]:
        table, uneven = self._split(block)
        usual = np.ones(len(table) + len(uneven), dtype=bool)
        usual[list(uneven)] = False
        places = np.flatnonzero(usual)
        odd = uneven | {
            int(places[row]): [column[row].as_py() or "" for column in table.columns]
            for row in self._blank_or_overfull(table)
        }
        width = self._fitter.width
        columns = [column.chunk(0) for column in table.combine_chunks().columns[:width] if len(table)]
        columns += [pa.nulls(len(table), pa.large_string())] * (width + 1 - len(columns))
        if odd:
            order = np.cumsum(usual) - 1
            order[list(odd)] = len(table) + np.arange(len(odd))
            rows = [self._fitter.fit([] if is_blank(row) else row) for row in odd.values()]
            for position, cells in enumerate(zip(*rows, strict=True)):
                mended = pa.array([cell or None for cell in cells], pa.large_string())
                columns[position] = pa.concat_arrays([columns[position], mended]).take(order)
        return columns

    def _without_blank_end(self, data: memoryview) -> memoryview:
        end = len(data)
        for line in reversed(bytes(data[-_LAST_BYTES:]).splitlines(keepends=True)[1:]):
            if b'"' in line or not all(map(is_blank, Records([line.decode()], self._dialect))):
                break
            end -= len(line)
        return data[:end]

    def _blocks(self, data: memoryview) -> Iterator[memoryview | bytes]:
        """Whole records. One with a stray quote is rewritten, or Arrow would let it swallow rows."""
        dialect = self._dialect
        record = _pattern(dialect, many=False)
        regular = {spans: _pattern(dialect, multiline=spans) for spans in (True, False)}
        multiline = dialect.separator != "\t"  # whether a tab file's cells span lines is for `Records` to say
        position = 0
        while position < len(data):
            start, stop = position, min(position + _BLOCK // 2, len(data))
            while position < stop and not dialect.escape:
                if not (size := _plainly_regular(data[position : position + _WINDOW], dialect, multiline)):
                    break
                position += size
            pieces: list[memoryview | bytes] = [data[start:position]]
            while position < stop:
                if run := regular[multiline].match(data, position, position + _WINDOW):
                    pieces.append(data[position : run.end()])
                    position = run.end()
                    continue
                # Shown more lines, `Records` would follow an unclosed quote to the next, however far away.
                found = record.match(data, position) or next(_LINE.finditer(data, position))
                end = len(data) if dialect.escape else found.end()
                lines, read = tee(_LINE.finditer(data, position, end))
                records = Records((str(line[0], "utf-8") for line in lines), dialect, self._fields)
                pieces.append(self._written(next(iter(records))))
                position = max(line.end() for line in islice(read, records.lines_read))
                multiline |= records.has_multiline_cells
                self.stray_quotes += records.stray_quotes
            yield pieces[0] if len(pieces) == 1 else b"".join(pieces)

    def _written(self, row: list[str]) -> bytes:
        if escape := self._dialect.escape:
            row = [cell.replace(escape, escape * 2) for cell in row]
        cells = ('"' + cell.replace('"', '""') + '"' for cell in row)
        return f"{self._dialect.separator.join(cells)}\r\n".encode()

    def _split(self, block: memoryview | bytes) -> tuple[pa.Table, dict[int, list[str]]]:
        """The records with the usual number of fields, and the others by position."""
        uneven = {}

        def set_aside(row: pyarrow.csv.InvalidRow) -> str:
            uneven[row.number - 1] = row.text
            return "skip"

        names = [str(position) for position in range(self._fields)]
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            # With threads, Arrow does not number the rows that it sets aside.
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self._dialect.separator,
                escape_char=self._dialect.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        records = Records(uneven.values(), self._dialect, self._fields)
        return table, dict(zip(uneven, records, strict=True))

    def _blank_or_overfull(self, table: pa.Table) -> list[int]:
        """Rows of spaces alone, and rows with something beyond the header's last column."""
        blank, spaces = np.full(len(table), self._fields > 1), np.full(len(table), False)
        for column in table.columns:
            if blank.any():
                is_space = pc.utf8_is_space(column)
                blank &= is_space.fill_null(True).to_numpy()
                spaces |= is_space.fill_null(False).to_numpy()
        odd = blank & spaces
        for column in table.columns[self._fitter.width :]:
            odd |= column.is_valid().to_numpy()
        return np.flatnonzero(odd).tolist()


def _plainly_regular(window: memoryview, dialect: Dialect, multiline: bool) -> int:
    """A shortcut past `_pattern`: the length of some whole records if quotes alternate, else 0."""
    data = np.frombuffer(window, dtype=np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    edge = np.zeros(256, dtype=bool)
    edge[list(f'{dialect.separator}"\r\n'.encode())] = True
    neighbours = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    if (len(quotes) and not multiline) or not edge[data.take(neighbours, mode="clip")].all():
        return 0
    tail = len(data) * 3 // 4
    ends = tail + np.flatnonzero(data[tail:] == ord("\n"))
    return int(ends[quotes.searchsorted(ends) % 2 == 0].max(initial=-1)) + 1


def _pattern(dialect: Dialect, *, multiline: bool = True, many: bool = True) -> re.Pattern[bytes]:
    """One record, or many, in which each quote that opens a cell is closed at the cell's end."""
    edge, escape = rf"{re.escape(dialect.separator)}\r\n", re.escape(dialect.escape or "")
    escaped = f"|{escape}[^{edge}]" if escape else ""
    any_lines, one_line = f'[^"{escape}]*', rf'[^"{escape}\r\n]*'
    inside, outside = (any_lines if spans else one_line for spans in (multiline, many))
    quoted = f'"(?<![^{edge}]"){inside}+(?:(?:""{escaped}){inside}+)*"(?![^{edge}])'
    literal = f'"(?<=[^{edge}]"){escaped}'
    # Many records are matched within a block, whose end may cut a record or a CRLF in two.
    end = r"\n|\r(?=[^\n])" if many else r"\r\n?|\n|\Z"
    return re.compile(f"(?:{outside}+(?:{quoted}|{literal}))*{outside}(?:{end})".encode())

"""Split delimited text into records, and work out how it is delimited."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TextIO

from ntma.corpus.header import is_quantity
from ntma.corpus.names import is_field_name

_SEPARATORS = "\t;|,"  # a tie goes to the one that is rarer in prose
# Markdown's fence and table rule, Excel's separator hint, the end-of-file mark of DOS, or spaces alone.
_NOT_DATA = re.compile(r"```\w*|\|(?: ?:?---+:? ?\|)+|sep=.?|\x1a| *")
_NO_SEPARATOR = "\x1f"
_SAMPLE_RECORDS = 300
_SAMPLE_CHARACTERS = 1 << 18
_MAX_CELL = 2**31 - 1


@dataclass(frozen=True)
class Dialect:
    separator: str = _NO_SEPARATOR
    escape: str | None = None
    padded: bool = False  # a space follows each separator

    @property
    def is_single_column(self) -> bool:
        return self.separator == _NO_SEPARATOR


class Records:
    """The records of a text. A quote that never closes properly is a plain character and swallows no row."""

    def __init__(self, lines: Iterable[str], dialect: Dialect, width: int = 0) -> None:
        self.lines_read = 0
        self.stray_quotes = 0
        self._has_multiline_cells = False
        self._lines = iter(lines)
        self._dialect = dialect
        self._width = width
        self._learns_width = not width
        self._held: list[str] = []
        self._returned: deque[str] = deque()

    def __iter__(self) -> Iterator[list[str]]:
        csv.field_size_limit(_MAX_CELL)
        dialect = self._dialect
        held = self._held
        while True:
            reader = csv.reader(
                self._feed(),
                delimiter=dialect.separator,
                escapechar=dialect.escape,
                skipinitialspace=dialect.padded,
                strict=True,
            )
            try:
                for record in reader:
                    if len(record) == self._width > 1 and len(held) == 1 and held[0][0] != "|":  # nearly all
                        self.lines_read += 1
                        held.clear()
                        yield record
                        continue
                    if len(held) > 1 and self._swallowed_rows():
                        break
                    if len(record) == 1 and dialect.separator in record[0]:
                        record = self._unwrapped(record[0])
                    self.lines_read += len(held)
                    if self._learns_width:
                        self._width = len(record) or self._width
                    line = held[0]
                    held.clear()
                    yield [] if _NOT_DATA.fullmatch(line.rstrip("\r\n")) else record
                else:
                    return
            except csv.Error:
                pass
            line, *others = held
            self._returned.extendleft(reversed(others))
            held.clear()
            self.lines_read += 1
            self.stray_quotes += 1
            yield self._split_literally(line.rstrip("\r\n"))

    def _feed(self) -> Iterator[str]:
        while line := self._returned.popleft() if self._returned else next(self._lines, ""):
            self._held.append(line)
            yield line

    def _unwrapped(self, cell: str) -> list[str]:
        """Excel saves a whole row as one quoted cell if it opened the file with another separator."""
        inner = next(
            csv.reader([cell.replace("\r", " ").replace("\n", " ")], delimiter=self._dialect.separator)
        )
        is_header = not self._width and any(map(is_field_name, inner))
        is_prose = any(part.startswith(" ") for part in inner)
        return inner if (is_header or len(inner) == self._width) and not is_prose else [cell]

    def _swallowed_rows(self) -> bool:
        """Cells seldom hold tabs, so lines that each have a whole row's tabs are rows of their own."""
        if self._dialect.separator != "\t":
            return False
        widths = {line.count("\t") + 1 for line in self._held if line.strip()}
        self._has_multiline_cells |= widths != {self._width}
        return self._width > 1 and not self._has_multiline_cells

    def _split_literally(self, line: str) -> list[str]:
        mark = re.escape(self._dialect.separator)
        inside = f"[^{mark}]" if self._dialect.separator == "\t" else "."
        cells = re.findall(
            rf'(?:^|{mark})(?: ?"({inside}{{0,10000}}?)" ?(?={mark}(?! [^"])|$)|([^{mark}]*))',
            f" {line}" if line.startswith(self._dialect.separator) else line,
        )
        return [enclosed.replace('""', '"') or bare for enclosed, bare in cells]


def is_blank(record: list[str]) -> bool:
    """A lone `""` is a blank answer, and so is not a blank line."""
    return len(record) != 1 and not any(map(str.strip, record))


def sniff(stream: TextIO, *, expect_table: bool) -> Dialect:
    """The dialect under which the records agree best. Without `expect_table` they must agree closely."""
    sample = stream.read(_SAMPLE_CHARACTERS)
    if declared := re.match(rf'"?sep=([{_SEPARATORS}])"?[\r\n]', sample, re.I):
        return Dialect(declared[1])
    candidates = [Dialect(mark) for mark in _SEPARATORS if mark in sample]
    candidates += [replace(plain, padded=True) for plain in candidates if f'{plain.separator} "' in sample]
    candidates += [replace(plain, escape="\\") for plain in candidates if '\\"' in sample]
    scores = {dialect: _agreement(stream, dialect, expect_table) for dialect in candidates}
    best = max(scores, key=scores.__getitem__, default=Dialect())
    if scores.get(best, 0) < (0.5 if expect_table else 0.9):
        return Dialect()
    heading = next(line for line in sample.splitlines() if best.separator in line)
    spaced = heading.count(best.separator) == heading.count(f"{best.separator} ") and best.separator != "\t"
    return replace(best, padded=True) if spaced else best


def _agreement(stream: TextIO, dialect: Dialect, expect_table: bool) -> float:
    stream.seek(0)
    records = Records(stream, dialect)
    rows = []
    characters = 0
    for row in islice(filter(None, records), _SAMPLE_RECORDS):
        rows.append(row)
        characters += sum(map(len, row))
        if characters > _SAMPLE_CHARACTERS and len(rows) >= 20:
            break
    split = [row for row in rows if len(row) > 1]
    if not split or (len(split) == 1 and len(rows) > 1) or len(split) < len(rows) / 3:
        return 0.0
    titles = rows.index(split[0])
    usual = Counter(map(len, split)).most_common(1)[0][1]
    score = (len(split) + usual) / 2 / (len(rows) - 0.9 * titles)
    if dialect.separator != "\t":
        score -= 0.2 * records.stray_quotes / len(rows)
        # A space after it marks punctuation, unless a heading of short names is written that way too.
        spaced = sum(row[1].startswith(" ") or dialect.padded for row in split) / len(split)
        headed = all(len(cell.split()) <= 3 for cell in split[0]) and (not titles or usual == len(split) > 5)
        headed = headed and _has_names_or_numbers(split)
        enclosed = dialect.padded and not records.stray_quotes and usual == len(split)
        score -= 0.01 * spaced if (headed and len(split) == len(rows) - titles) or enclosed else 0.6 * spaced
        if dialect.separator == "," and not expect_table and len(split[0]) == 2 and not enclosed:
            has_classes = any(len({row[side] for row in split}) <= len(split) / 2 for side in (0, 1))
            score *= has_classes or _has_names_or_numbers(split)
    return score - (0.001 if dialect.escape else 0)


def _has_names_or_numbers(rows: list[list[str]]) -> bool:
    """What tells a table from lines such as "Good food, slow service"."""
    columns = islice(zip(*rows[1:30], strict=False), 30)
    numbers = (sum(is_quantity(cell.strip()) for cell in cells) > 0.8 * len(cells) for cells in columns)
    return any(map(is_field_name, rows[0])) or any(numbers)

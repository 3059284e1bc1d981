"""Rows with more fields than the header."""

from collections.abc import Sequence

from ntma.corpus.columns import fold
from ntma.corpus.numbers import is_number
from ntma.corpus.wording import counted


class RowFitter:
    """Gives each row the header's width plus one spare cell.

    Surplus fields usually come from unquoted separators in the text, and go back there unless the row's
    other cells fit their columns better as they are. Then the surplus goes in the spare cell.
    """

    def __init__(self, head: Sequence[Sequence[str]], width: int, separator: str) -> None:
        self.width = width
        self._separator = separator
        self._rejoined = self._spilled = 0
        regular = [row for row in head if len(row) >= width and not any(row[width:])]
        self._seen = [{fold(row[i][:100]) for row in regular} for i in range(width)]
        self._numeric = [any(seen) and all(map(is_number, filter(None, seen))) for seen in self._seen]
        spaces = [
            sum(row[i].strip().count(" ") for row in regular or head if i < len(row)) for i in range(width)
        ]
        self._prose = spaces.index(max(spaces))

    def fit(self, row: list[str]) -> list[str]:
        while len(row) > self.width and not row[-1].strip():
            row.pop()
        surplus = len(row) - self.width
        if surplus <= 0:
            return row + [""] * (1 - surplus)
        start, end = self._prose, self._prose + surplus + 1
        rejoined = [*row[:start], self._separator.join(row[start:end]), *row[end:], ""]
        as_they_are, put_back = self._matches(row), self._matches(rejoined)
        looks_like_prose = end == len(row) or row[start + 1].startswith(" ")
        if put_back > as_they_are or (put_back == as_they_are and looks_like_prose):
            self._rejoined += 1
            return rejoined
        self._spilled += 1
        return [*row[: self.width], self._separator.join(row[self.width :])]

    def notes(self) -> list[str]:
        outcomes = {"put back into the text": self._rejoined, "kept in an extra column": self._spilled}
        return [
            f"{counted(rows, 'row')} had more fields than the header. The surplus was {outcome}."
            for outcome, rows in outcomes.items()
            if rows
        ]

    def _matches(self, row: Sequence[str]) -> int:
        return sum(
            is_number(row[i]) if self._numeric[i] else fold(row[i][:100]) in self._seen[i]
            for i in range(self._prose + 1, self.width)
        )

"""What a report is made of. All text is plain; a format escapes it, and skips what it cannot show.

On slides, a "lead" paragraph titles the chart or table after it, and "note" paragraphs are its footer.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from ntma.report.drawing import Chart
from ntma.text.shading import Highlight


class Block:
    @property
    def kind(self) -> str:
        return type(self).__name__.lower()


@dataclass(frozen=True)
class Heading(Block):
    text: str


@dataclass(frozen=True)
class Paragraph(Block):
    text: str
    style: Literal["plain", "lead", "note", "warning", "code"] = "plain"


@dataclass(frozen=True)
class Bullets(Block):
    items: Sequence[str]


@dataclass(frozen=True)
class Table(Block):
    """A table to read, already formatted. The columns after the first `worded` hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    worded: int = 1

    @classmethod
    def of(cls, columns: dict[str, Iterable[object]], worded: int = 1) -> "Table":
        return cls(
            list(columns),
            [[str(cell) for cell in row] for row in zip(*columns.values(), strict=True)],
            worded,
        )


@dataclass(frozen=True)
class Figure(Block):
    chart: Chart
    interactive: Callable[[], Chart] | None = None  # takes the chart's place on a screen


@dataclass(frozen=True)
class Panels(Block):
    """Small charts, three to a row."""

    charts: Sequence[Chart]
    width: int = 240


@dataclass(frozen=True)
class Quote:
    highlight: Highlight
    source: str
    row: int


@dataclass(frozen=True)
class Card:
    title: str
    colour: str
    count: str
    words: str
    tone: str  # in words, for a format that leaves out the chart
    facts: Sequence[str]
    flags: Sequence[str]
    quotes: Sequence[Quote]
    chart: Callable[[], Chart]  # for a format that gives the topic a page of its own


@dataclass(frozen=True)
class Cards(Block):
    """Quotes take time to find, so a format makes only the cards that it shows."""

    topics: Sequence[int]
    card: Callable[[int], Card]
    main: Sequence[int]  # those that earn a slide
    guide: str  # how to read a card


@dataclass(frozen=True)
class Example(Block):
    title: str
    note: str
    highlight: Highlight
    row: int


@dataclass(frozen=True)
class Embedded(Block):
    page: str  # a whole HTML document


@dataclass(frozen=True)
class Data(Block):
    """A table to calculate with: a sheet of the workbook, or a file in the zip."""

    name: str
    description: str
    frame: Callable[[], pd.DataFrame]
    zip_only: bool = False
    own_columns: Sequence[str] = ()  # the user's, whose headings stay as typed


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: Sequence[Block]
    question: str = ""  # in a report of several studies
    appendix: bool = False

    @property
    def full_title(self) -> str:
        return f"{self.title}: {self.question}" if self.question else self.title


@dataclass(frozen=True)
class Contents:
    title: str
    byline: str
    scope: str  # the filter, in words
    language: str  # of the documents
    sections: Sequence[Section]
    warnings: list[str]  # for whoever makes the report; a format may add its own

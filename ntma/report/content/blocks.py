"""What a report is made of. All text is plain; a format escapes it, and skips what it cannot show.

On slides, a "lead" paragraph titles the chart or table after it, and its footer is the "base"
paragraph and then the "note" paragraphs.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from ntma.report.drawing import Chart
from ntma.report.workbook import Layout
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
    style: Literal["plain", "strong", "lead", "base", "note", "warning", "code"] = "plain"


@dataclass(frozen=True)
class Bullets(Block):
    items: Sequence[str]


@dataclass(frozen=True)
class Digest(Block):
    """For slides: each label, and the sentences that stand beside it."""

    points: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Table(Block):
    """A table to read, already formatted. The columns after the first `worded` hold numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    worded: int = 1
    strong: Collection[int] = ()  # the rows that head others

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
    specifics: Sequence[str]  # likewise
    summary: str  # model-written, and marked as such
    facts: Sequence[str]
    provenance: Sequence[str]  # where the topic came from, and how steady it is
    flags: Sequence[str]
    quotes: Sequence[Quote]
    chart: Callable[[], Chart]  # for a format that gives the topic a page of its own


@dataclass(frozen=True)
class Cards(Block):
    """Quotes take time to find, so a format makes only the cards that it shows."""

    topics: Sequence[int]
    card: Callable[[int], Card]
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
    leads: bool = False  # one of the few sheets that people read
    layout: Layout | None = None  # sets the sheet for print, in place of the plain table
    own_columns: Sequence[str] = ()  # the user's, whose headings stay as typed


class Plan(NamedTuple):
    """A section whose blocks have yet to be worked out. If there are none, it is left out."""

    key: str
    title: str
    blocks: Iterator[Block]
    question: str = ""
    appendix: bool = False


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
    template: bytes | None = None  # the user's, for slides

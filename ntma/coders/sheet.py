"""A sheet of codes, and how ntma's own is read when it comes back from Excel.

Each exported row has a key that holds its codes. So the cells that a person changed can be told after
sorting, deleted rows and whatever has happened in the study since.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import pandas as pd

from ntma.coders.language_model import TONES
from ntma.errors import InputError

Blanks = Literal["uncoded", "no topic"]  # what a row without a code means

KEY_COLUMN = "ntma_key"
_KEY = r"^ntma:(?P<study>\w+):(?P<row>\d{1,12}):(?P<text>\w+):(?P<outcome>[01]):(?P<codes>[\d a-z]*)$"
_HEADERS = (
    re.compile(r"(?P<question>(?:q\d+_)?)(?P<kind>mentions|tone)_(?P<topic>\d+)(?: (?P<name>.+))?"),
    re.compile(r"(?P<question>(?:Q\d+ )?)(?P<kind>Raises|Tone): (?P<name>.+?)(?: \(#(?P<topic>\d+)\))?"),
)
_TICKS = {"1": True, "x": True, "yes": True, "true": True, "0": False, "no": False, "false": False}


@dataclass(frozen=True)
class Found:
    """What a file says, before its names are matched with topics. Each table is rows by names."""

    ticks: pd.DataFrame  # missing where the file says nothing
    tones: pd.DataFrame = field(default_factory=pd.DataFrame)
    ids: dict[str, int] = field(default_factory=dict)  # of the names that this study exported
    are_changes: bool = False
    shows_outcome: bool = False
    columns: str = ""  # as they were read, where there was a choice
    other_columns: list[str] = field(default_factory=list)
    on: str | None = None
    blanks: Blanks | None = None
    hide_others: bool = False  # the topics that the file does not use
    notes: list[str] = field(default_factory=list)


class CodeColumn(NamedTuple):
    header: str
    question: str  # the prefix that the columns of one question share
    is_tone: bool
    topic: int | None  # None if a person added the column
    name: str


@dataclass(frozen=True)
class Stamps:
    """The keys of one question, by the sheet's row. A row without one is left out."""

    question: str
    table: pd.DataFrame  # study, row, text, outcome and codes

    def feelings(self, topic: int) -> pd.Series:
        """As exported: a tone, "" for a mention without one, and missing where the topic was not raised."""
        letters = self.table["codes"].str.extract(rf"\b{topic}([a-z]?)\b")[0]
        return letters.map({tone[0]: tone for tone in TONES} | {"": ""})


def stamp(study: str, texts: pd.Series, outcome_shown: bool, feelings: pd.DataFrame) -> pd.Series:
    """A key for each row. `feelings` is rows by topics, in the form that `Stamps.feelings` gives back."""
    codes = pd.Series("", texts.index, dtype="str")
    for topic, felt in feelings.items():
        codes += (f"{topic}" + felt.astype("str").str[:1] + " ").fillna("")
    rows = texts.index.to_series().astype("str")
    return f"ntma:{study}:" + rows + ":" + texts + f":{outcome_shown:d}:" + codes.str.rstrip()


def stamps_in(cells: pd.DataFrame) -> Iterator[Stamps]:
    """`cells` are text."""
    for header in cells:
        if header.endswith(KEY_COLUMN):
            table = cells[header].str.strip().str.extract(_KEY).dropna(subset="row")
            yield Stamps(header.removesuffix(KEY_COLUMN), table.astype({"row": int}))


def code_columns(cells: pd.DataFrame, labels: dict[str, str]) -> list[CodeColumn]:
    """Those that ntma writes. An SPSS file has the topics' names in its variables' `labels`."""
    columns = []
    for header in cells:
        for found in filter(None, (pattern.fullmatch(header) for pattern in _HEADERS)):
            name = found["name"] or re.sub(
                r"^(Q\d+ )?(Raises|Tone): | \(#\d+\)$", "", labels.get(header, header)
            )
            topic = int(found["topic"]) if found["topic"] else None
            columns.append(
                CodeColumn(header, found["question"], found["kind"].lower() == "tone", topic, name)
            )
    return columns


def added_columns(cells: pd.DataFrame, stamps: Stamps) -> list[CodeColumn]:
    """Columns of 0 and 1 that a person put straight after a question's key, each named for a new code."""
    added = []
    for header in cells.columns[cells.columns.get_loc(stamps.question + KEY_COLUMN) + 1 :]:
        typed = set(cells[header].str.strip().str.lower().unique()) - {""}
        if not typed or not typed <= _TICKS.keys() or code_columns(cells[[header]], {}):
            break
        added.append(CodeColumn(header, stamps.question, False, None, header))
    return added


def ticks(cells: pd.Series) -> pd.Series:
    """True, False, or missing where the cell is blank."""
    return _read(cells, _TICKS, "Type 1 or 0").astype("boolean")


def tones(cells: pd.Series) -> pd.Series:
    """A tone, or missing where the cell is blank."""
    return _read(cells, {tone: tone for tone in TONES}, "Type complaint, praise, mixed or neutral")


def _read(cells: pd.Series, meanings: dict[str, bool] | dict[str, str], remedy: str) -> pd.Series:
    typed = cells.str.strip().str.lower()
    if len(wrong := cells[~typed.isin([*meanings, ""])]):
        raise InputError(
            f"Row {wrong.index[0] + 2} of the sheet has “{wrong.iloc[0][:40]}” under “{cells.name}”. "
            f"{remedy}, then import it again."
        )
    return typed.map(meanings)

"""The columns that hold each row's codes: tags in one cell, Code 1 to Code n, or a 0/1 for each code."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import numpy as np
import pandas as pd

from ntma.corpus.columns import Column
from ntma.corpus.labels import read_tags
from ntma.corpus.names import CODE, has_word
from ntma.corpus.table import as_text
from ntma.corpus.values import fold, is_no_value, tidy
from ntma.outcomes import TAG_SEPARATOR

_TICKED = frozenset({"1", "1.0", "x", "yes", "y", "true", "checked", "selected", "quoted", "✓", "✔"})
_UNTICKED = frozenset({"0", "0.0", "no", "n", "false", "unchecked", "not selected", "not quoted"})
_MARKS = _TICKED | _UNTICKED
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
_NO_CODE = re.compile(r"0?|-\d*|NA")  # what fills Code 3 in a row that has two
_PROBED_ROWS = 200


@dataclass(frozen=True)
class CodeColumns:
    layout: Literal["tags", "numbered", "ticks"]
    columns: tuple[str, ...]  # with "ticks", each is named for its code
    separator: str | None = None  # of tags, where it need not be guessed

    @property
    def name(self) -> str:
        first, *others = self.columns
        return f"{first} to {others[-1]}" if others else first

    def read(self, frame: pd.DataFrame) -> list[list[str] | None]:
        """Each row's codes. A row whose cells are all blank was not coded, and gives None."""
        if self.layout == "tags":
            return read_tags(Column(frame[self.columns[0]]), self.separator).tolist()
        rows = zip(*(as_text(frame[name]).map(tidy).tolist() for name in self.columns), strict=True)
        return [None if all(map(is_no_value, cells)) else self._codes_in(cells) for cells in rows]

    def _codes_in(self, cells: tuple[str, ...]) -> list[str]:
        if self.layout == "ticks":
            return [name for name, cell in zip(self.columns, cells, strict=True) if fold(cell) in _TICKED]
        return list(dict.fromkeys(cell for cell in cells if not _NO_CODE.fullmatch(cell)))


def find_code_columns(frame: pd.DataFrame, topics: Collection[str] = ()) -> list[CodeColumns]:
    """Every set of columns that may hold codes, likeliest first.

    `topics` are the codes that are known already. A set that names more of them comes earlier.
    """
    known = {fold(topic) for topic in topics}
    ticks = {name for name, cells in frame.items() if _holds_ticks(cells)}
    numbered = list(_numbered_sets(frame, ticks))
    grouped = ticks.union(*(one.columns for one in numbered))
    tags = [_tag_set(frame[name], known) for name in frame if name not in grouped]
    found = [*numbered, *filter(None, tags), *_tick_sets(frame, ticks, known)]
    if known:
        found.sort(key=lambda one: -len(known & _names_in(one, frame)))
    return found


def code_columns_named(frame: pd.DataFrame, name: str) -> CodeColumns | None:
    """The set that a name such as "Code 1 to Code 3" stands for: one that is found, or else that run."""
    if " to " not in name:
        return None
    for found in find_code_columns(frame):
        if fold(found.name) == fold(name):
            return found
    places = {fold(column): place for place, column in enumerate(frame)}
    for word in re.finditer(" to ", name):
        first = places.get(fold(name[: word.start()]))
        last = places.get(fold(name[word.end() :]))
        if first is not None and last is not None and first < last:
            columns = tuple(frame.columns[first : last + 1])
            are_ticks = all(_holds_ticks(frame[column]) for column in columns)
            return CodeColumns("ticks" if are_ticks else "numbered", columns)
    return None


def _holds_ticks(cells: pd.Series) -> bool:
    """An empty column may be a code that nobody was given."""
    return all(_are_ticks(part.dropna()) for part in (cells.head(_PROBED_ROWS), cells))


def _are_ticks(cells: pd.Series) -> bool:
    return all(fold(str(value)) in _MARKS or is_no_value(str(value)) for value in cells.unique())


def _numbered_sets(frame: pd.DataFrame, ticks: set[str]) -> Iterator[CodeColumns]:
    """Such as Code 1, Code 2 or Q5_theme1, Q5_theme2. The first holds codes, and a later one may be empty."""
    by_stem = defaultdict(list)
    for name in frame:
        if _LAST_NUMBER.search(name) and has_word(name, CODE):
            by_stem[fold(_LAST_NUMBER.sub("", name))].append(name)
    for columns in by_stem.values():
        if len(columns) > 1 and columns[0] not in ticks:
            yield CodeColumns("numbered", tuple(columns))


def _tag_set(cells: pd.Series, known: set[str]) -> CodeColumns | None:
    """A column that is named for codes, or mostly holds known ones."""
    name = str(cells.name)
    probes = as_text(cells.dropna().head(_PROBED_ROWS)).tolist()
    for mark in f"{TAG_SEPARATOR};,\n":
        parts = [fold(part) for cell in probes for part in cell.split(mark)]
        if parts and np.mean([part in known for part in parts]) > 0.8:
            return CodeColumns("tags", (name,), mark)
    return CodeColumns("tags", (name,)) if has_word(name, CODE) and probes else None


def _tick_sets(frame: pd.DataFrame, ticks: set[str], known: set[str]) -> Iterator[CodeColumns]:
    """Those side by side. Runs that hold a known code are one set, though other columns part them."""
    runs = [list(run) for is_tick, run in groupby(frame, ticks.__contains__) if is_tick]
    familiar = [run for run in runs if known.intersection(map(fold, run))]
    if familiar:
        yield CodeColumns("ticks", tuple(name for run in familiar for name in run))
    for run in runs:
        used = [name for name in run if frame[name].notna().any()]
        if run not in familiar and len(used) > 1:
            yield CodeColumns("ticks", tuple(used))


def _names_in(found: CodeColumns, frame: pd.DataFrame) -> set[str]:
    if found.layout == "ticks":
        return set(map(fold, found.columns))
    cells = as_text(pd.concat([frame[name].dropna().head(_PROBED_ROWS) for name in found.columns]))
    return {fold(part) for cell in cells for part in cell.split(found.separator or TAG_SEPARATOR)}

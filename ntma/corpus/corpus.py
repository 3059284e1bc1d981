"""A table whose columns have roles."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from ntma.corpus.answers import text_status
from ntma.corpus.assigning import assign_roles, find_column
from ntma.corpus.columns import Column, tidy
from ntma.corpus.guessing import Guesser
from ntma.corpus.labels import read_labels
from ntma.corpus.roles import GUESS, RoleOptions, Roles
from ntma.corpus.table import Table, as_text
from ntma.corpus.wording import counted, quoted
from ntma.errors import InputError
from ntma.files import replacing


class Corpus:
    """`table` holds the cells as typed. The other attributes read them by role, one entry for every row."""

    def __init__(self, name: str, source: Table, roles: Roles, doubts: Sequence[str] = ()) -> None:
        self.name = name
        self.roles = roles
        self.table = source.frame
        self.descriptions = source.descriptions
        self.file_name = source.file_name
        self.sheets = source.sheets
        self.sheet = source.sheet
        self._source = source
        self._doubts = list(doubts)
        self._columns: dict[str, Column] = {}

    @classmethod
    def from_table(cls, name: str, source: Table, options: RoleOptions) -> "Corpus":
        """Assign the roles, and refuse now any that the values cannot play."""
        roles, doubts = assign_roles(source, options)
        corpus = cls(name, source, roles, doubts)
        try:
            _ = corpus.labels
        except InputError as error:
            if (
                options.get("label", GUESS) is not GUESS
                or options.get("task", GUESS) is not GUESS
                or roles.scale
            ):
                raise
            # Only the whole column shows that a guessed label has too many classes.
            corpus = cls(name, source, replace(roles, label=None, task=None), [*doubts, str(error)])
        _ = corpus.weights
        if options.get("date", GUESS) is not GUESS:
            _ = corpus.dates
        return corpus

    def with_roles(self, **options: Unpack[RoleOptions]) -> "Corpus":
        """Change the given roles. The others stay, unless their column now has another part to play."""
        kept: dict[str, Any] = asdict(self.roles)
        if options.get("label", self.roles.label) != self.roles.label:
            kept.update(task=GUESS, scale=None)
        if options.get("scale"):
            kept.update(task=GUESS)
        if "day_first" in options and self.roles.date is None and self.roles.day_first is None:
            kept.update(date=GUESS if options["day_first"] is not None else None)
        text, label = options.get("text"), options.get("label")
        claimed = [label, *(text if isinstance(text, list | tuple) else [text])]
        kept.update({role: None for role in ("label", "unit", "weight") if kept[role] in claimed})
        kept["label"] = None if kept["label"] == options.get("unit") else kept["label"]
        kept["segments"] = [name for name in self.roles.segments if name not in claimed]
        return Corpus.from_table(self.name, self._source, cast(RoleOptions, {**kept, **options}))

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return (
            f"Corpus({self.name!r}, rows={len(self)}, text={self.text_column!r}, label={self.roles.label!r})"
        )

    @property
    def text_column(self) -> str:
        return " + ".join(self.roles.text)

    @cached_property
    def text_series(self) -> pd.Series:
        """The texts without a Python string for each row. Blank ones are as typed."""
        first, *others = (as_text(self.table[name]) for name in self.roles.text)
        if not others:
            return first
        joined = pd.Series("", index=first.index, dtype="str")
        for part in (first, *others):
            answered = text_status(part, self.roles.non_answers) == "ok"
            shown = part.where(answered | (self.status == "non-answer"), "")
            joined = joined + shown.where((joined == "") | (shown == ""), "\n\n" + shown)
        return joined

    @cached_property
    def texts(self) -> list[str]:
        return self.text_series.where(self.status != "blank", "").tolist()

    @cached_property
    def status(self) -> np.ndarray:
        """For each row, "ok", "blank" or "non-answer". Joined columns count as an answer if any is one."""
        parts = np.array(
            [text_status(as_text(self.table[name]), self.roles.non_answers) for name in self.roles.text]
        )
        blank_or_not = np.where((parts == "blank").all(axis=0), "blank", "non-answer")
        return np.where((parts == "ok").any(axis=0), "ok", blank_or_not).astype(object)

    @cached_property
    def labels(self) -> np.ndarray | None:
        """Strings, floats or lists of tags, by `roles.task`; None or NaN where a row has no label."""
        if self.roles.label is None:
            return None
        column = self._column(self.roles.label)
        return read_labels(column, self.roles, self._decimal)

    @cached_property
    def dates(self) -> pd.Series | None:
        """A year is its first of January."""
        if self.roles.date is None:
            return None
        column = self._column(self.roles.date)
        dates = pd.Series(column.dates(self.roles.day_first), name=column.name)
        if dates.isna().all():
            raise InputError(f"{quoted(column.name)} holds no dates or years. Choose another date column.")
        return dates

    @cached_property
    def units(self) -> np.ndarray | None:
        """A row that names no unit is a unit of its own."""
        if self.roles.unit is None:
            return None
        column = Column(self.table[self.roles.unit])
        units = column.by_row(map(tidy, column.values))
        alone = np.flatnonzero(units == "")
        units[alone] = [f"(row {row + 1})" for row in alone]
        return units

    @cached_property
    def weights(self) -> np.ndarray | None:
        if self.roles.weight is None:
            return None
        column = self._column(self.roles.weight)
        weights = column.numbers(self._decimal)
        if (weights < 0).any() or not (weights > 0).any():
            raise InputError(
                f"{quoted(column.name)} cannot be the weight: choose a column of positive numbers."
            )
        if absent := int(np.isnan(weights).sum()):
            column.notes.append(
                f"{quoted(column.name)} has no weight for {counted(absent, 'row')}: they weigh 0."
            )
        return np.nan_to_num(weights)

    @cached_property
    def notes(self) -> list[str]:
        """How the file was read, and everything that was merged, skipped or assumed."""
        _ = self.labels, self.dates, self.weights, [self.column(name) for name in self.roles.segments]
        notes = [*self._source.notes, *self._doubts]
        for name in filter(
            None, (self.roles.label, self.roles.date, self.roles.weight, *self.roles.segments)
        ):
            notes += self._column(name).notes
        if damaged := int(self.text_series.str.contains("\ufffd", regex=False).sum()):
            notes.append(f"Characters that could not be decoded show as � in {counted(damaged, 'text')}.")
        return list(dict.fromkeys(notes))

    def column(self, name: str) -> pd.Series:
        """Any column as floats, dates, or strings with one spelling for each category."""
        column = self._column(find_column(self._source, name))
        if column.name == self.roles.label and self.roles.task == "regression":
            return pd.Series(self.labels, name=column.name)
        is_class = column.name in (self.roles.label, self.roles.unit)
        if column.holds_numbers and not is_class:
            return pd.Series(column.numbers(self._decimal), name=column.name)
        if column.holds_dates and not is_class and (self.roles.day_first, column.day_first) != (None, None):
            return pd.Series(column.dates(self.roles.day_first), name=column.name)
        return pd.Series(column.categories(), name=column.name, dtype="str")

    def save(self, folder: str | Path) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / "corpus.parquet") as scratch:
            self.table.to_parquet(scratch, index=False)
        source = {key: value for key, value in vars(self._source).items() if key != "frame"}
        with replacing(folder / "corpus.json") as scratch:
            saved = {"name": self.name, "roles": asdict(self.roles), "doubts": self._doubts, "source": source}
            scratch.write_text(json.dumps(saved, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path) -> "Corpus":
        try:
            saved = json.loads(Path(folder, "corpus.json").read_text(encoding="utf-8"))
            source = Table(pd.read_parquet(Path(folder, "corpus.parquet")), **saved["source"])
            return cls(saved["name"], source, Roles.from_json(saved["roles"]), saved["doubts"])
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"The saved corpus is missing or damaged ({error}). Read the file again."
            ) from error

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            coded = name == self.roles.label or name in self.roles.segments
            self._columns[name] = Column(self.table[name], self.roles.missing if coded else ())
        return self._columns[name]

    def _decimal(self) -> str | None:
        return self.roles.decimal or Guesser(self.table).decimal()

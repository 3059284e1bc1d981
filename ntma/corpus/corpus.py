"""A table whose columns have roles."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np
import pandas as pd

from ntma.corpus.answers import is_gibberish, text_status
from ntma.corpus.code_columns import code_columns_named
from ntma.corpus.columns import Column
from ntma.corpus.guessing import Guesser
from ntma.corpus.labels import read_labels
from ntma.corpus.missing import is_code
from ntma.corpus.roles import GUESS, RoleOptions, Roles, assign_roles, find_column, read_column
from ntma.corpus.table import Table, as_text
from ntma.corpus.values import fold, tidy
from ntma.corpus.wording import counted, quoted, quoted_list
from ntma.errors import InputError
from ntma.files import read_json, replacing, write_json
from ntma.outcomes import Number
from ntma.text.language import detect_languages, language_name, language_of_each

LANGUAGE_COLUMN = "Detected language"
_LANGUAGE_SAMPLE = 20_000
_ESCAPED_CONTROL = "_x00[01][0-9A-F]_"  # how a workbook stores a carriage return, left in by some exports

# The keys of corpus.json, each with the field that it fills. Released files use these: rename only fields.
_ROLE_KEYS = {
    "text": "text",
    "label": "label",
    "task": "task",
    "date": "date",
    "unit": "unit",
    "segments": "segments",
    "weight": "weight",
    "scale": "scale",
    "missing": "missing",
    "non_answers": "non_answers",
    "day_first": "day_first",
    "decimal": "decimal",
    "missing_guessed": "missing_guessed",  # from format 2, as is the next
    "label_guessed": "label_guessed",
    "by_old_rules": "by_old_rules",  # from format 3
}
_SOURCE_KEYS = {
    "notes": "notes",
    "descriptions": "descriptions",
    "sheets": "sheets",
    "sheet": "sheet",
    "file_name": "file_name",
    "roles": "roles",  # from format 2, as are the rest
    "scales": "scales",
    "missing_codes": "missing_codes",
    "lacks_null": "lacks_null",
    "language_of": "language_of",
}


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
        self.source = source
        self.doubts = list(doubts)
        self._columns: dict[str, Column] = {}

    @classmethod
    def from_table(cls, name: str, source: Table, options: RoleOptions) -> "Corpus":
        """Assign the roles, and refuse now any that the values cannot play."""
        segments = options.get("segments", GUESS)
        asks_language = isinstance(segments, list | tuple) and LANGUAGE_COLUMN in segments
        if asks_language and LANGUAGE_COLUMN not in source.frame:  # it is made once the text is known
            others = [name for name in cast(Sequence[str], segments) if name != LANGUAGE_COLUMN]
            options = options | {"segments": others}
        source, roles, doubts = assign_roles(source, options)
        corpus = cls(name, source, roles, doubts)
        if segments is GUESS or asks_language or source.language_of:
            corpus = corpus._with_language(as_segment=segments is GUESS or asks_language)
        try:
            _ = corpus.labels
        except InputError as error:
            is_guess = options.get("label", GUESS) is GUESS and options.get("task", GUESS) is GUESS
            if roles.scale or not is_guess:
                raise
            # Only the whole column shows that a guessed label has too many classes.
            unlabelled = replace(corpus.roles, label=None, task=None)
            corpus = cls(name, corpus.source, unlabelled, [*doubts, str(error)])
        _ = corpus.weights
        if options.get("date", GUESS) is not GUESS:
            _ = corpus.dates
        return corpus

    def with_roles(self, **options: Unpack[RoleOptions]) -> "Corpus":
        """Change the given roles. The others stay, unless their column now has another part to play."""
        kept = self.roles.options()
        if options.get("label", self.roles.label) != self.roles.label:
            del kept["task"], kept["scale"]
        if options.get("scale"):
            kept.update(task=GUESS)
        if "day_first" in options and self.roles.date is None and self.roles.day_first is None:
            kept.update(date=GUESS if options["day_first"] is not None else None)
        text = options.get("text")
        label = options.get("label")
        claimed = [label, *(text if isinstance(text, list | tuple) else [text])]
        kept.update({role: None for role in ("label", "unit", "weight") if kept[role] in claimed})
        kept["label"] = None if kept["label"] == options.get("unit") else kept["label"]
        kept["segments"] = [name for name in self.roles.segments if name not in claimed]
        if text and LANGUAGE_COLUMN not in self.table:
            kept["segments"].insert(0, LANGUAGE_COLUMN)  # in case the new text is in several
        changed = Corpus.from_table(self.name, self.source, cast(RoleOptions, {**kept, **options}))
        if "label" not in options:
            changed.roles = replace(changed.roles, label_guessed=self.roles.label_guessed)
        if "text" not in options:
            changed.roles = replace(changed.roles, text_guessed=self.roles.text_guessed)
        return changed

    def with_outcome(self, name: str | None, task: str | None, scale: Sequence[str] | None) -> "Corpus":
        """Make a trained model's outcome the label, read as the model's was. No other column stands in."""
        unlabelled = self.with_roles(label=None)
        if name is None or not self.has_column(name):
            return unlabelled
        try:
            return unlabelled.with_roles(label=name, task=task, scale=scale)
        except InputError as error:
            return Corpus(self.name, unlabelled.source, unlabelled.roles, [*unlabelled.doubts, str(error)])

    def has_column(self, name: str) -> bool:
        """By its name or its question, or as a run of code columns."""
        known = map(fold, (*self.table, *self.descriptions.values()))
        return fold(name) in known or code_columns_named(self.table, name) is not None

    def column_named(self, name: str) -> str:
        """The exact name of a column that is given loosely or by its question."""
        found = None if name in self.table else code_columns_named(self.table, name)
        return found.name if found else find_column(self.source, name)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return (
            f"Corpus({self.name!r}, rows={len(self)}, text={self.text_column!r}, label={self.roles.label!r})"
        )

    @property
    def label_guessed(self) -> bool:
        return self.roles.label is not None and self.roles.label_guessed

    @property
    def text_column(self) -> str:
        return " + ".join(self.roles.text)

    @cached_property
    def text_series(self) -> pd.Series:
        """The texts without a Python string for each row. Blank ones are as typed."""
        first, *others = self._text_parts
        if not others:
            return first
        joined = pd.Series("", index=first.index, dtype="str")
        for part in (first, *others):
            answered = self._status_of(part) == "ok"
            shown = part.where(answered | (self.status == "non-answer"), "")
            joined = joined + shown.where((joined == "") | (shown == ""), "\n\n" + shown)
        return joined

    @cached_property
    def texts(self) -> list[str]:
        return self.text_series.where(self.status != "blank", "").tolist()

    @cached_property
    def status(self) -> np.ndarray:
        """For each row, "ok", "blank" or "non-answer". Joined columns count as an answer if any is one."""
        parts = np.array([self._status_of(part) for part in self._text_parts])
        kinds = np.select([(parts == "ok").any(axis=0), (parts == "blank").all(axis=0)], [0, 1], 2)
        return np.array(["ok", "blank", "non-answer"], dtype=object)[kinds]

    @cached_property
    def languages(self) -> list[str]:
        """The codes of the languages that a real share of the texts use, commonest first."""
        sample = self.text_series.iloc[:: len(self) // _LANGUAGE_SAMPLE + 1]
        return detect_languages(sample[self._status_of(sample) == "ok"].tolist())

    @cached_property
    def text_columns(self) -> list[str]:
        """The columns that hold open answers: the text, and then the likeliest."""
        return list(dict.fromkeys((*self.roles.text, *Guesser(self.source).open_answers())))

    @cached_property
    def labels(self) -> np.ndarray | None:
        """Strings, floats or lists of tags, by `roles.task`; None or NaN where a row has no label."""
        if self.roles.label is None:
            return None
        column = self.read_column(self.roles.label)
        return read_labels(column, self.roles.task, self.roles.scale, self.decimal_mark)

    @cached_property
    def dates(self) -> pd.Series | None:
        """A year is its first of January."""
        if self.roles.date is None:
            return None
        column = self.read_column(self.roles.date)
        dates = pd.Series(column.dates(self.roles.day_first), name=column.name)
        if dates.isna().all():
            raise InputError(f"{quoted(column.name)} holds no dates or years. Choose another date column.")
        return dates

    @cached_property
    def units(self) -> np.ndarray | None:
        """A row that names no unit is a unit of its own."""
        if self.roles.unit is None:
            return None
        column = self.read_column(self.roles.unit)
        units = column.by_row(map(tidy, column.values))
        alone = np.flatnonzero(units == "")
        units[alone] = [f"(row {row + 1})" for row in alone]
        return units

    @cached_property
    def weights(self) -> np.ndarray | None:
        if self.roles.weight is None:
            return None
        column = self.read_column(self.roles.weight)
        weights = column.numbers(self.decimal_mark)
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
        roles = self.roles
        _ = self.labels, self.dates, self.units, self.weights, [self.column(name) for name in roles.segments]
        notes = [*self.source.notes, *self.doubts]
        for name in filter(None, (roles.label, roles.date, roles.unit, roles.weight, *roles.segments)):
            notes += self.read_column(name).notes
        if roles.missing_guessed and roles.missing:
            notes.append(
                f"Taken for no answer: {quoted_list(roles.missing)}. To keep such codes as values, clear the "
                "missing codes (--missing with none; missing=[] in Python)."
            )
        if self.source.language_of:
            shares = self.table[LANGUAGE_COLUMN].value_counts(normalize=True)
            mix = ", ".join(f"{name} {share:.0%}" for name, share in shares.items())
            notes.append(
                f"The texts are in several languages: {mix}. {quoted(LANGUAGE_COLUMN)} gives each one's."
            )
        if roles.scale and roles.task == Number.task:
            steps = ", ".join(f"{point} {quoted(step)}" for point, step in enumerate(roles.scale, start=1))
            notes.append(f"{quoted(roles.label)} is read as a scale: {steps}.")
        if damaged := int(self.text_series.str.contains("\ufffd", regex=False).sum()):
            notes.append(f"Characters that could not be decoded show as � in {counted(damaged, 'text')}.")
        return list(dict.fromkeys(notes))

    def column(self, name: str) -> pd.Series:
        """Any column as floats, dates, or strings with one spelling for each category."""
        column = self.read_column(find_column(self.source, name))
        if column.name == self.roles.label and self.roles.task == Number.task:
            return pd.Series(self.labels, name=column.name)
        is_class = column.name in (self.roles.label, self.roles.unit)
        if column.holds_numbers and not is_class:
            return pd.Series(column.numbers(self.decimal_mark), name=column.name)
        if column.holds_dates and not is_class and (self.roles.day_first, column.day_first) != (None, None):
            return pd.Series(column.dates(self.roles.day_first), name=column.name)
        return pd.Series(column.categories(), name=column.name, dtype="str")

    def save(self, folder: str | Path) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / "corpus.parquet") as scratch:
            self.table.to_parquet(scratch, index=False)
        saved = {
            "name": self.name,
            "roles": {key: getattr(self.roles, field) for key, field in _ROLE_KEYS.items()},
            "doubts": self.doubts,
            "source": {key: getattr(self.source, field) for key, field in _SOURCE_KEYS.items()},
        }
        write_json(folder / "corpus.json", saved)

    @classmethod
    def load(cls, folder: str | Path) -> "Corpus":
        """Reads every format. A key that an earlier one lacks leaves its field at the default."""
        try:
            saved = read_json(Path(folder, "corpus.json"))
            source = {_SOURCE_KEYS[key]: value for key, value in saved["source"].items()}
            roles: dict[str, Any] = {
                _ROLE_KEYS[key]: tuple(value) if isinstance(value, list) else value
                for key, value in saved["roles"].items()
            }
            frame = pd.read_parquet(Path(folder, "corpus.parquet"))
            roles.setdefault("by_old_rules", True)
            return cls(saved["name"], Table(frame, **source), Roles(**roles), saved["doubts"])
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"The saved corpus is missing or damaged ({error}). Read the file again."
            ) from error

    @cached_property
    def _text_parts(self) -> list[pd.Series]:
        parts = [as_text(self.table[name]) for name in self.roles.text]
        for place, part in enumerate(parts):
            if not self.roles.by_old_rules and part.str.contains("_x00", regex=False).any():
                parts[place] = part.str.replace(f"{_ESCAPED_CONTROL}\n?", "\n", regex=True)
        return parts

    def _status_of(self, texts: pd.Series) -> np.ndarray:
        roles = self.roles
        if roles.by_old_rules or not roles.non_answers:
            return text_status(texts, roles.non_answers)
        codes = set(self.source.missing_codes.get(str(texts.name), ()))
        if not roles.missing_guessed:
            codes.update(roles.missing)
        return text_status(
            texts, roles.non_answers, lambda text: text in codes or is_code(text) or is_gibberish(text)
        )

    def _with_language(self, *, as_segment: bool) -> "Corpus":
        """Where the texts are in several languages, a column gives each one's. It follows the text."""
        source = self.source
        roles = self.roles
        is_in_use = LANGUAGE_COLUMN in (*roles.text, roles.label, roles.unit)
        if is_in_use or (LANGUAGE_COLUMN in self.table and source.language_of in ([], list(roles.text))):
            return self
        if len(self.languages) > 1:
            frame = self.table.assign(**{LANGUAGE_COLUMN: self.language_column(self.languages)})
            source = replace(source, frame=frame, language_of=list(roles.text))
            segments = roles.segments
            if as_segment:
                segments = tuple(dict.fromkeys((LANGUAGE_COLUMN, *segments)))
        elif source.language_of:
            source = replace(source, frame=self.table.drop(columns=LANGUAGE_COLUMN), language_of=[])
            segments = tuple(name for name in roles.segments if name != LANGUAGE_COLUMN)
        else:
            return self
        return Corpus(self.name, source, replace(roles, segments=segments), self.doubts)

    def language_column(self, languages: Sequence[str]) -> pd.Series:
        """The name of each answer's language, among these."""
        codes = pd.Series(language_of_each(self.texts, languages))
        names = codes.map({code: language_name(code) for code in languages})
        return names.where(self.status == "ok").astype("str")

    def read_column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = read_column(self.source, name, self.roles)
        return self._columns[name]

    def decimal_mark(self) -> str | None:
        return self.roles.decimal or Guesser(self.source).decimal()

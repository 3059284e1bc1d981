"""Guess each column's role from its name and a sample of its values.

A wrong label or unit spoils a study, so those need a telling name or have to be the only candidate.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
import regex

import ntma.corpus.names as names
from ntma.corpus.code_columns import CodeColumns, code_columns_named, find_code_columns
from ntma.corpus.columns import Column
from ntma.corpus.labels import scale_of, task_of
from ntma.corpus.missing import missing_codes
from ntma.corpus.table import Table, cell_text
from ntma.corpus.values import decimal_mark, fold, parse_number
from ntma.corpus.wording import quoted, quoted_list
from ntma.errors import InputError
from ntma.outcomes import MOST_CLASSES, Number, Tags

_SAMPLE_RUNS = 50
_RUN_ROWS = 20
_SAMPLE_CHARACTERS = 200
_MAX_SEGMENTS = 8
_MAX_SEGMENT_LEVELS = 30
_MAX_RATING_POINTS = 11
_LONG_SCALE = 7
_RANGE = regex.compile(r"\d ?(?:[-–]|to) ?\d")
_MIN_UNITS = 20
_NARROW_TABLE = 8
_NEARLY_EMPTY = 0.1
_ENOUGH_LABELS = 100  # to learn from, however many rows have none
# Ann Lee, "Lee, Ann", A. van Lee, ann.lee, @ann or an e-mail address
_PERSON = regex.compile(
    r"(\p{Lu}[\p{Ll}'’.-]*\p{L}*,? ){1,2}((van|von|de[lnr]?|d[aio]|la) )*\p{Lu}(\.|[\p{L}'’-]*\p{Ll})"
    r"|\p{Ll}+\.\p{Ll}+|\S*@\S+"
)
_CATEGORY_WORDS = (*names.SEGMENT, *names.KIND, "class")  # "Business Class" is nobody
_SCORED_VALUES = 200
_LEAST_TEXT_SCORE = 1.0  # about three short answers
_LIST_SEPARATOR = regex.compile(r"[,;|\n]")
_UNSPACED_PAIR = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{1,2}")
_WORD = regex.compile(r"(?<!\S)\p{P}*(\p{L}[\p{L}\p{M}'’-]*)\p{P}*(?!\S)")


class Guesser:
    def __init__(self, table: Table, day_first: bool | None = None) -> None:
        self.doubts: list[str] = []
        self._table = table
        self._frame = table.frame
        self._day_first = day_first

    @cached_property
    def _sample(self) -> pd.DataFrame:
        frame = self._frame
        if len(frame) <= 2 * _SAMPLE_RUNS * _RUN_ROWS:
            return frame
        # Runs of rows, because picking single rows makes Arrow copy whole columns.
        starts = np.linspace(0, len(frame) - _RUN_ROWS, _SAMPLE_RUNS).astype(int)
        return pd.concat([frame[start : start + _RUN_ROWS] for start in starts], ignore_index=True)

    @cached_property
    def _columns(self) -> dict[str, Column]:
        columns = {}
        for name, cells in self._sample.items():
            texts = [cell_text(cell)[:_SAMPLE_CHARACTERS] for cell in cells.tolist()]
            column = Column(pd.Series(texts, name=name, dtype=object, copy=False))
            columns[name] = column.without(missing_codes(column, self._table))
        return columns

    def open_answers(self) -> list[str]:
        """The columns that hold running words, best first."""
        scores = {name: _text_score(column) for name, column in self._columns.items()}
        worded = [
            name
            for name, column in self._columns.items()
            if scores[name] > _LEAST_TEXT_SCORE
            and len(column.filled) > 0.5 * sum(column.filled.values())
            and not _holds_people(column)
        ]
        return sorted(worded, key=scores.__getitem__, reverse=True)

    def text(self, taken: Collection[str]) -> str:
        scores = {column.name: _text_score(column) for column in self._free(taken) if not _holds_ids(column)}
        if not any(scores.values()):
            raise InputError(
                f"No column holds words: the columns are {quoted_list(self._frame, 12)}. "
                "Check that this is the right file and sheet, or choose the text column yourself."
            )
        best = max(scores, key=scores.__getitem__)
        # Better an empty comment column, which says what is wrong, than topics of the region names.
        empty = [
            name for name in scores if names.has_word(name, names.TEXT) and self._frame[name].isna().all()
        ]
        mere_categories = _is_categorical(self._columns[best], 20) and not names.has_word(best, names.TEXT)
        if empty and mere_categories:
            return empty[0]
        if _holds_people(self._columns[best]) or not _could_be_prose(self._columns[best]):
            self.doubts.append(
                f"No column holds running text, so {quoted(best)} was taken as the text. "
                "Check that this is the right file and sheet."
            )
        return best

    def label(self, taken: Collection[str]) -> str | None:
        codes = self._code_columns(taken)
        if codes is None:
            return self._single_label(taken)
        single = self._single_label({*taken, *codes.columns})
        return single if single and self._rank(self._columns[single]) else codes.name

    def _single_label(self, taken: Collection[str]) -> str | None:
        candidates = [
            column
            for column in self._free(taken)
            if column.filled and not _is_split(column) and not names.has_word(column.name, names.NOT_LABEL)
        ]
        named = [column for column in candidates if self._rank(column) and _could_be_label(column)]
        for column in sorted(named, key=self._rank):
            rows = round(_filled_share(column) * len(self._frame))
            if _is_nearly_empty(column) and (rows < _ENOUGH_LABELS or len(named) > 1):
                self.doubts.append(f"{quoted(column.name)} is nearly empty, so it was not made the label.")
            elif len(column.filled) > 1 or self._frame[column.name].nunique() > 1 + len(column.missing):
                return column.name  # the sample may have missed a rare class
            else:
                self.doubts.append(f"{quoted(column.name)} has a single class, so it cannot be the label.")
        free = [column for column in candidates if len(column.filled) > 1 and not _is_nearly_empty(column)]
        plain = [column for column in free if _is_categorical(column, 100) and not _is_year(column)]
        if len(plain) != 1 or len(free) > _NARROW_TABLE:
            return None
        only = plain[0]
        if names.has_word(only.name, (*names.SEGMENT, *names.PERSONAL, *names.NOT_TEXT, *names.TEXT)):
            return None
        if names.has_word(self._table.descriptions.get(only.name, ""), names.SEGMENT) and not _is_score(only):
            return None
        has_rivals = (_is_sparse(only) and len(free) > 1) or (only.holds_numbers and len(free) > 2)
        return None if has_rivals or _numbers_something(only) or _names_speakers(only) else only.name

    def _rank(self, column: Column) -> tuple[int, ...]:
        """By its name, or by the question behind a name such as Q1."""
        question = self._table.descriptions.get(column.name, "")
        return _label_rank(column) or _question_rank(column, names.words_of(question))

    def _code_columns(self, taken: Collection[str]) -> CodeColumns | None:
        """Code 1 to Code n, or else 0/1 columns if they are all that the table has besides its texts."""
        sample = self._sample.drop(columns=list(taken), errors="ignore")
        for found in find_code_columns(sample):
            columns = [self._columns[name] for name in found.columns]
            if found.layout == "numbered":  # rows differ in how many codes they have, unlike "Zip code 2"
                counts = {len(codes) for codes in found.read(sample) if codes}
                are_codes = len(counts) > 1 and not any(amount % 1 for amount in columns[0].amounts())
            else:
                others = self._free({*taken, *found.columns})
                are_all = len(columns) > 2 and not any(_is_categorical(other, 100) for other in others)
                are_codes = are_all and not any(map(_asks_yes_or_no, columns))
            if are_codes:
                return code_columns_named(self._frame, found.name)
        return None

    def date(self, taken: Collection[str]) -> str | None:
        dated = [
            column
            for column in self._free(taken)
            if len(column.filled) > 1
            and not _is_nearly_empty(column)
            and not names.has_word(column.name, ("birth", "dob", "birthday", "version"))
            and (column.holds_dates or _is_year(column) or _is_day_number(column))
        ]
        dated.sort(key=lambda one: (_is_sparse(one), _is_year(one), not names.has_word(one.name, names.DATE)))
        if not dated:
            return None
        cells = self._frame[dated[0].name]
        if self._day_first is None and _may_swap(cells) and (column := Column(cells)).day_first is None:
            self.doubts.append(column.day_order_question())
            return None
        return dated[0].name

    def unit(self, taken: Collection[str]) -> str | None:
        for name in self._frame:
            words = [
                word for word in names.words_of(name) if word not in ("id", "name", "number", "no", "meta")
            ]
            if name not in taken and len(words) == 1 and words[0].removesuffix("id") in names.UNIT:
                sizes = self._frame[name].value_counts()
                sizes = sizes.drop(list(self._columns[name].missing), errors="ignore")
                many_and_small = len(sizes) >= _MIN_UNITS and 1 < sizes.iloc[0] <= sizes.sum() / 5
                if many_and_small and not _is_nearly_empty(self._columns[name]):
                    return name
        return None

    def segments(self, taken: Collection[str]) -> tuple[str, ...]:
        codes = self._code_columns(taken)  # comparing topics by the texts' own codes would say nothing
        groups = [
            column.name
            for column in self._free({*taken, *codes.columns} if codes else taken)
            if _is_categorical(column, _MAX_SEGMENT_LEVELS)
            and not (_is_sparse(column) or _is_split(column) or _is_year(column) or _holds_tags(column))
            # A report shows its segments, so none may name people.
            and not self._is_personal(column.name)
            and (not column.holds_numbers or names.has_word(column.name, names.SEGMENT))
        ]
        if people := [name for name in groups if _holds_people(self._columns[name])]:
            self.doubts.append(f"Not made groups to compare, as they may name people: {quoted_list(people)}.")
            groups = [name for name in groups if not _holds_people(self._columns[name])]
        groups.sort(key=lambda name: not names.has_word(name, names.SEGMENT))
        return tuple(groups[:_MAX_SEGMENTS])

    def decimal(self) -> str | None:
        """The decimal mark of the file's other numbers."""
        numeric = (column for column in self._columns.values() if column.holds_numbers)
        return decimal_mark(value for column in numeric for value in column.filled)

    def _is_personal(self, name: str) -> bool:
        """By its name, or by a short variable label such as "Respondent name"."""
        described = self._table.descriptions.get(name, "")
        is_heading = len(names.words_of(described)) <= 3 and not names.has_word(described, names.SEGMENT)
        return names.has_word(f"{name} {described}" if is_heading else name, names.PERSONAL)

    def _free(self, taken: Collection[str]) -> list[Column]:
        return [column for name, column in self._columns.items() if name not in taken]


def _text_score(column: Column) -> float:
    """How many rows say something new in running words.

    A phrase counts once, which sinks categories and tick-box lists. Links, codes and Capitalised Words
    dilute the score, which sinks references and names. Length soon stops counting.
    """
    heading = names.words_of(column.name)
    named_text = heading == ("text",) and bool(column.filled)
    if column.holds_numbers or column.holds_dates:
        return float(named_text)
    seen: set[str] = set()
    score = 0.0
    running = 0
    tokens = 0
    stride = len(column.filled) // _SCORED_VALUES + 1
    for value in list(column.filled)[::stride]:
        phrases = {phrase.strip() for phrase in _LIST_SEPARATOR.split(value)} - seen
        seen |= phrases
        new_words = 0
        for phrase in phrases:
            phrase = _UNSPACED_PAIR.sub(" x ", phrase.lower() if value.isupper() else phrase)
            words = _WORD.findall(phrase)
            new_words += len(words)
            running += sum(not word[0].isupper() for word in words)
            tokens += len(phrase.split())
        is_name = value.istitle() and " " in value
        running += new_words > 0 and value[0].isupper() and not value.isupper() and not is_name
        score += stride * new_words / (new_words + 5)
    score *= (0.1 + min(running / max(tokens, 1), 0.7)) ** 2
    if _is_nearly_empty(column):
        return score + named_text * 1e-9  # its name earns it nothing against a column that has words
    if named_text:
        return 100 * score + 1
    if len(heading) <= 3 and names.has_word(column.name, (*names.NOT_TEXT, *names.LABEL)):
        return score / 4
    return 3 * score if len(heading) <= 3 and names.has_word(column.name, names.TEXT) else score


def _is_categorical(column: Column, max_levels: int) -> bool:
    levels = len({fold(value) for value in column.filled})
    rows = sum(column.filled.values())
    repeats = 2 <= levels <= min(max_levels, 0.6 * rows)
    return repeats and max(map(len, column.filled)) <= 100 and not column.holds_dates


def _filled_share(column: Column) -> float:
    return sum(column.filled.values()) / max(1, column.counts.sum())


def _is_sparse(column: Column) -> bool:
    return _filled_share(column) < 0.5


def _is_nearly_empty(column: Column) -> bool:
    return _filled_share(column) < _NEARLY_EMPTY


def _holds_ids(column: Column) -> bool:
    is_named_so = any(word in names.IDENTIFIER for word in names.words_of(column.name)[-1:])
    return is_named_so and not any(" " in value.strip() for value in column.filled)


def _asks_yes_or_no(column: Column) -> bool:
    return "?" in column.name or any(fold(value) in ("yes", "y") for value in column.filled)


def _could_be_prose(column: Column) -> bool:
    if names.has_word(column.name, (*names.TEXT, *names.OTHER_FIELDS)):
        return True
    return any(len(value.split()) > 2 or _UNSPACED_PAIR.search(value) for value in column.filled)


def _numbers_something(column: Column) -> bool:
    """Whole numbers from 1 to past the usual scales, under a name such as "Bus route"."""
    is_named = any(len(word) > 3 and word != "column" for word in names.words_of(column.name))
    says_score = names.has_word(column.name, (*names.LABEL, *names.VERDICT)) or _RANGE.search(column.name)
    if not column.holds_numbers or not is_named or says_score:
        return False
    amounts = column.amounts()
    return all(amount.is_integer() for amount in amounts) and min(amounts) > 0 and max(amounts) > _LONG_SCALE


def _holds_people(column: Column) -> bool:
    """New York is written like a person too, so a name such as "city" outranks the values."""
    written = (value.title() if value.isupper() else value for value in column.filled)
    like_names = [value for value in written if _PERSON.fullmatch(value.strip(" :"))]
    people = sum("@" in value or not names.has_word(value, _CATEGORY_WORDS) for value in like_names)
    is_known = names.has_word(column.name, (*names.SEGMENT, *names.KIND)) or scale_of(column)
    return people >= 0.7 * len(column.filled) and not is_known


def _names_speakers(column: Column) -> bool:
    """Under a heading, classes such as "Billing Issue" are likelier than people."""
    return names.words_of(column.name) == ("column",) and _holds_people(column)


def _is_score(column: Column) -> bool:
    return task_of(column) == Number.task or bool(scale_of(column))


def _label_rank(column: Column) -> tuple[int, ...]:
    """Lower for a more telling name, and empty for a name that says nothing."""
    words = names.words_of(column.name)
    if len(words) > 3:
        return _question_rank(column, words)
    if not words or words[-1] not in names.LABEL:
        return ()
    if words[-1] == "tag":  # help desks export a few tags beside the real outcome
        return () if _is_sparse(column) else (3,)
    return len(words) > 1, names.LABEL.index(words[-1]), column.holds_numbers


def _question_rank(column: Column, words: Collection[str]) -> tuple[int, ...]:
    asked = [place for place, word in enumerate(names.VERDICT) if word in words]
    is_short = asked and len(column.filled) <= _MAX_RATING_POINTS + 1  # one may be a missing code
    return (2, asked[0]) if is_short and _is_score(column) else ()


def _could_be_label(column: Column) -> bool:
    few_and_short = len(column.filled) <= 10 and max(map(len, column.filled)) <= 40  # too few rows to repeat
    return (
        few_and_short or column.holds_numbers or _is_categorical(column, MOST_CLASSES) or _holds_tags(column)
    )


def _may_swap(cells: pd.Series) -> bool:
    """A quick look that spares a million ISO timestamps from being examined one by one."""
    return isinstance(cells.dtype, pd.StringDtype) and bool(cells.str.match(" *[0-9][0-9]?[-/.]").any())


def _holds_tags(column: Column) -> bool:
    return task_of(column) == Tags.task


def _is_split(column: Column) -> bool:
    named = names.has_word(column.name, names.SPLIT) and not names.has_word(column.name, names.LABEL)
    return named or {fold(value) for value in column.filled} <= set(names.SPLIT_VALUES)


def _is_year(column: Column) -> bool:
    return names.has_word(column.name, (*names.YEAR, *names.DATE)) and _within(column, 1000, 2200)


def _is_day_number(column: Column) -> bool:
    """20240131, a spreadsheet's day number or Unix time, under a name that says so."""
    if names.has_word(column.name, ("date", "datum")) and _within(column, 20_000, 60_000):
        return True
    spans = ((1.9e7, 2.1e7), (5e8, 4e9), (5e11, 4e12))
    return names.has_word(column.name, names.DATE) and any(_within(column, *span) for span in spans)


def _within(column: Column, low: float, high: float) -> bool:
    amounts = (parse_number(value, ".") for value in column.filled)
    return column.holds_numbers and not any(amount < low or amount > high for amount in amounts)

"""One column read as numbers, dates or categories. Each distinct value is parsed once."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from itertools import chain, compress, islice

import numpy as np
import pandas as pd

from ntma.corpus.dates import date_from_number, day_comes_first, is_date, parse_date, parse_iso_dates
from ntma.corpus.names import RATING, VERDICT, has_word
from ntma.corpus.ratings import is_rating, parse_rating
from ntma.corpus.table import cell_text
from ntma.corpus.values import decimal_mark, fold, is_no_value, is_number, parse_number, reads_two_ways, tidy
from ntma.corpus.wording import counted, quoted, quoted_list
from ntma.errors import InputError
from ntma.outcomes import MOST_CLASSES

_PROBES = 200
_MOSTLY = 0.9
_TICKED_CODES = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*", re.ASCII)
_PADDED_CODE = re.compile(r"0\d+")


def commonest_spellings(counts: Iterable[tuple[str, int]]) -> dict[str, str]:
    """Map each value to the commonest among those that differ from it only in case or spaces."""
    counts = list(counts)
    totals: Counter[str] = Counter()
    for value, count in counts:
        totals[tidy(value)] += count
    usual: dict[str, str] = {}
    for value in sorted(totals, key=lambda value: (-totals[value], value)):
        usual.setdefault(fold(value), value)
    return {value: usual[fold(value)] for value, _ in counts}


class Column:
    """`notes` grow as the column is read."""

    def __init__(self, cells: pd.Series, missing: Collection[str] = ()) -> None:
        self.name = str(cells.name)
        self.notes: list[str] = []
        self.stores_numbers = cells.dtype.kind in "iuf"  # and so need not be spelled out to be read
        self._cells = cells
        self.missing = missing
        plain = cells.to_numpy() if cells.dtype == object else cells  # spares an Index for each column
        self._codes, self._distinct = pd.factorize(plain, use_na_sentinel=False)
        self.counts = np.bincount(self._codes, minlength=len(self._distinct))

    def without(self, codes: Collection[str]) -> "Column":
        return Column(self._cells, [*self.missing, *codes]) if codes else self

    @cached_property
    def values(self) -> list[str]:
        """The distinct cells as text, "" where blank or missing."""
        distinct = self._distinct
        spelled = distinct.astype("str").fillna("") if self._cells.dtype.kind == "M" else distinct
        values = [text if text.strip() else "" for text in map(cell_text, spelled.tolist())]
        return self._blanked_out(values) if self.missing else values

    @cached_property
    def filled(self) -> dict[str, int]:
        return {value: count for value, count in zip(self.values, self.counts.tolist(), strict=True) if value}

    @cached_property
    def holds_numbers(self) -> bool:
        """007 is a code, though it reads as a number."""
        if self.stores_numbers and not self.missing:
            return bool(np.isfinite(self._cells.to_numpy(dtype=float, na_value=np.nan)).any())
        if not self._mostly(is_number) or self.holds_ticked_codes:
            return False
        return not any(map(_PADDED_CODE.fullmatch, self.filled))

    @cached_property
    def holds_ticked_codes(self) -> bool:
        """Boxes that were ticked, as in 1,3 or 2,3,4. They ascend, which decimals do only by chance."""
        values = [value.strip() for value in islice(self.filled, _PROBES) if not is_no_value(value)]
        if self.stores_numbers or not all(map(_TICKED_CODES.fullmatch, values)):
            return False
        lists = [list(map(int, value.split(","))) for value in values]
        several = [codes for codes in lists if len(codes) > 1]
        if any(len(codes) > 2 for codes in several):
            return True
        used = set(chain.from_iterable(lists))
        are_halves = all(last == 5 for _, last in several)
        ascend = all(first < last for first, last in several)
        return len(several) > 2 and ascend and not are_halves and max(used) <= len(used) + 1

    @cached_property
    def holds_dates(self) -> bool:
        return self._mostly(is_date)

    @cached_property
    def day_first(self) -> bool | None:
        return day_comes_first(self.filled)

    @cached_property
    def is_rating(self) -> bool:
        named_so = has_word(self.name, (*RATING, *VERDICT))
        return not self.stores_numbers and is_rating(self.filled, named_so=named_so)

    def amounts(self) -> Counter[float]:
        """The rows of each number. Where there are more than any set of classes has, of the first only."""
        rows: Counter[float] = Counter()
        for value, count in islice(self.filled.items(), 2 * MOST_CLASSES):
            if not math.isnan(amount := parse_rating(value)):
                rows[amount] += count
        return rows

    def by_row(self, parsed: Iterable[object], dtype: type | str = object) -> np.ndarray:
        """Spread one result for each of `values` over the rows."""
        return np.fromiter(parsed, dtype=dtype, count=len(self.values))[self._codes]

    def categories(self) -> np.ndarray:
        if len(set(map(fold, self.filled))) == len(self.filled):  # nothing to merge, as in a column of ids
            return self.by_row(tidy(value) or None for value in self.values)
        usual = commonest_spellings(self.filled.items())
        self.note_merged(usual)
        return self.by_row(usual.get(value) or None for value in self.values)

    def numbers(self, decimal: Callable[[], str | None]) -> np.ndarray:
        """`decimal` gives the mark to assume when the column's own numbers do not show which it uses."""
        if self.stores_numbers:
            parsed = self._cells.to_numpy(dtype=float, na_value=np.nan)
            given = self.by_row(map(bool, self.values), bool) if self.missing else True
            return np.where(given & np.isfinite(parsed), parsed, np.nan)
        unclear = next(filter(reads_two_ways, self.filled), None)
        mark = decimal_mark(self.filled) if unclear else "."
        if mark is None:
            mark = decimal() or "."
            self.notes.append(
                f"In {quoted(self.name)}, {quoted(unclear)} was read as "
                f"{parse_number(str(unclear), mark):.10g}. Set the decimal mark if that is wrong."
            )
        parsed = self.by_row((parse_number(value, mark) for value in self.values), float)
        self.note_unread(np.isnan(parsed), "a number")
        return parsed

    def dates(self, day_first: bool | None) -> np.ndarray:
        day_first = self.day_first if day_first is None else day_first
        if day_first is None:
            raise InputError(self.day_order_question())
        moments = parse_iso_dates(self.values)
        for position in np.flatnonzero(np.isnat(moments)):
            value = self.values[position]
            moments[position] = parse_date(value, day_first=day_first) or date_from_number(
                parse_number(value, ".")
            )
        parsed = moments[self._codes]
        self.note_unread(np.isnat(parsed), "a date")
        return parsed

    def day_order_question(self) -> str:
        unclear = (value for value in self.filled if day_comes_first([value]) is None)
        return (
            f"The dates in {quoted(self.name)}, such as {quoted(next(unclear, next(iter(self.filled))))}, "
            "do not show whether the day or the month comes first. To use them, say which "
            "(--day-first or --month-first; day_first= in Python)."
        )

    def note_merged(self, usual: dict[str, str]) -> None:
        spellings = Counter(usual.values())
        if merged := sorted(value for value, count in spellings.items() if value and count > 1):
            self.notes.append(
                f"In {quoted(self.name)}, values that differ only in case or spaces count as one: "
                f"{quoted_list(merged)}."
            )

    def note_unread(self, unread: np.ndarray, expected: str) -> None:
        codes = self._codes[unread & self.by_row(map(bool, self.values), bool)]
        if len(codes):
            found = quoted_list(self.values[code] for code in np.unique(codes))
            self.notes.append(
                f"In {quoted(self.name)}, what is not {expected} counts as missing "
                f"({counted(len(codes), 'row')}): {found}."
            )

    def _blanked_out(self, values: list[str]) -> list[str]:
        spellings = {fold(code) for code in self.missing}
        amounts = {parse_number(code, ".") for code in self.missing if is_number(code)}
        marked = [
            bool(value) and (fold(value) in spellings or parse_number(value, ".") in amounts)
            for value in values
        ]
        if any(marked):
            rows = counted(int(self.counts[marked].sum()), "row")
            found = quoted_list(compress(values, marked))
            self.notes.append(f"In {quoted(self.name)}, {found} counts as missing ({rows}).")
        return ["" if hit else value for value, hit in zip(values, marked, strict=True)]

    def _mostly(self, test: Callable[[str], bool]) -> bool:
        values = list(self.filled)
        probes = [value for value in values[:: len(values) // _PROBES + 1] if not is_no_value(value)]
        passed = sum(self.filled[value] for value in probes if test(value))
        return passed > 0 and passed >= _MOSTLY * sum(self.filled[value] for value in probes)

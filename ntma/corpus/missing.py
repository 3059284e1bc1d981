"""Values that are plainly codes for no answer: R's NA, 99 on a scale of five, -1 for unlabelled."""

import re
from collections import Counter
from itertools import islice

from ntma.corpus.columns import Column
from ntma.corpus.table import Table, cell_text
from ntma.corpus.values import is_number
from ntma.outcomes import Classes, guess_task

_NULLS = ("NA", "<NA>", "NaN", "nan", "NULL", "\\N", "#N/A")
# Beside these, or among codes of two letters, NA is North America, Namibia or somebody's id.
_OTHER_CODES = re.compile(r"EUR?|EMEA|APAC|APJ|LATAM|ANZ|MENA|OCE|Europe|Asia( Pacific)?|0\d+", re.I)
_NUMBER_CODES = {
    sign * (nines - less) for sign in (1, -1) for nines in (99, 999, 9999, 99999) for less in (0, 1, 2)
} | {77, 88, 777, 888, -66, -77, -88, -7, -8, -9}
_WRITTEN_CODES = dict.fromkeys(map(str, sorted(_NUMBER_CODES)))
_LONGEST_SCALE = 11
_PROBES = 200


def is_code(text: str) -> bool:
    """Whether a whole text is one of the numbers that survey tools write for no answer."""
    return len(text) < 10 and text.removesuffix(".0") in _WRITTEN_CODES


def null_codes(column: Column, table: Table) -> list[str]:
    """What the file declares for the column, or else the ways in which programs write a null."""
    if column.name in table.missing_codes:
        return table.missing_codes[column.name]
    if column.stores_numbers or not table.lacks_null:
        return []
    nulls = [null for null in _NULLS if null in column.filled]
    others = column.filled.keys() - nulls if "NA" in nulls else ()
    two_letters = len(others) > 1 and all(re.fullmatch("[A-Z]{2}", value) for value in others)
    if two_letters or any(map(_OTHER_CODES.fullmatch, others)):
        nulls.remove("NA")
    return nulls


def missing_codes(column: Column, table: Table) -> list[str]:
    """The nulls, and codes such as -77 in a column whose other values are words."""
    nulls = null_codes(column, table)
    if column.stores_numbers:
        return nulls
    codes = [code for code in _WRITTEN_CODES if code in column.filled and code not in nulls]
    others = [value for value in islice(column.filled, _PROBES) if value not in (*codes, *nulls)]
    words = [value for value in others if not is_number(value)]
    if len(words) <= len(others) / 2:
        return nulls
    if len(words) < len(others):  # beside other numbers, 99 may be one of them
        codes = [code for code in codes if code.startswith("-")]
    return [*nulls, *codes]


def number_codes(column: Column) -> list[str]:
    """Conventional codes that lie well outside the column's other numbers."""
    if not column.holds_numbers:
        return []
    rows = column.amounts()
    real = rows.keys() - _NUMBER_CODES - {-1}
    if len(real) < 2:
        return []
    low = min(real)
    high = max(real)
    reach = max(high, -low)
    is_scale = len(real) > (high - low) / 2
    codes = [
        code
        for code in sorted(rows.keys() & _NUMBER_CODES)
        if (is_scale and (abs(code) > 4 * reach or (code < 0 < low + 1 and len(real) <= _LONGEST_SCALE)))
        or abs(code) > max(990, 10 * reach)
    ]
    if real - {8} == {1, 2, 3, 4, 5, 9} and rows.total() >= 30:
        codes += sorted(real & {8, 9})
    if -1 in rows and is_scale and low >= 0 and _minus_one_is_apart(rows, real, column.name):
        codes.append(-1)
    return list(map(cell_text, codes))


def _minus_one_is_apart(rows: Counter[float], real: set[float], name: str) -> bool:
    """It is a real value in the sentiments -1, 0, 1, in halves and tenths, and in a long run of scores."""
    if max(real) < 2 or not all(amount.is_integer() for amount in real):
        return False
    if real == {0, 1, 2}:
        return rows[-1] == max(rows.values())
    return len(real) <= _LONGEST_SCALE or guess_task({x: rows[x] for x in real}, name) == Classes.task

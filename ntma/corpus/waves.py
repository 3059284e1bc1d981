"""Put a later file's column under an earlier one, so that both still read as they did apart."""

from collections.abc import Callable

import pandas as pd

from ntma.corpus.columns import Column, commonest_spellings
from ntma.corpus.table import as_text, cell_text
from ntma.corpus.values import decimal_mark, fold, reads_two_ways


def respelled(
    new: Column,
    old: Column,
    *,
    is_date: bool,
    day_first: bool | None,
    decimals: tuple[Callable[[], str | None], Callable[[], str | None]],
) -> pd.Series:
    """The new cells with ISO dates, and with the old column's decimal mark and spellings of categories.

    `day_first` is for new dates that do not show their order; `decimals` are the new and old files' marks.
    """
    cells = pd.Series(new.by_row(new.values), dtype="str")
    if is_date or new.holds_dates:
        order = day_first if new.day_first is None else new.day_first
        if order is not None or is_date:
            dates = pd.Series(new.dates(order))
            cells = as_text(dates).where(dates.notna(), cells)
    elif new.holds_numbers and old.holds_numbers:
        mark = decimal_mark(old.filled) or decimals[1]() or "."
        amounts = pd.Series(new.numbers(decimals[0]))
        cells = amounts.map({x: _written(x, mark) for x in amounts.dropna().unique()}).fillna(cells)
    else:
        usual = {fold(value): value for value in commonest_spellings(old.filled.items()).values()}
        cells = cells.map({value: usual.get(fold(value), value) for value in cells.unique()})
    return cells.astype("str").replace("", None)


def _written(amount: float, mark: str) -> str:
    text = cell_text(amount).replace(".", mark)
    return f"{text}0" if reads_two_ways(text) else text

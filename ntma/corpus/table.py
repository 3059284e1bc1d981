"""What every reader returns: columns of plain values, and notes on how they were read."""

import json
import math
import numbers
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ntma.errors import InputError
from ntma.files import json_default

MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000


@dataclass
class Table:
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)
    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    file_name: str | None = None  # of the one file or folder that was read
    # What the format itself says about its columns:
    roles: dict[str, str | None] = field(default_factory=dict)  # takes the place of a guess
    scales: dict[str, list[str]] = field(default_factory=dict)  # worded ratings, in the order of their codes
    missing_codes: dict[str, list[str]] = field(default_factory=dict)
    lacks_null: bool = False  # so that a missing value may be spelled out, as NA
    language_of: list[str] = field(default_factory=list)  # the text columns, if their language was added


def check_size(rows: int, columns: int) -> None:
    remedy = "Save only the rows and columns that you need."
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. {remedy}")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"The table spans {rows:,} rows and {columns:,} columns, and the limit is {MAX_CELLS:,} cells. "
            f"{remedy}"
        )


def unique_names(names: Iterable[object]) -> list[str]:
    """Name blank columns by their position, and number repeated names."""
    wanted = [" ".join(cell_text(name).replace("\ufeff", "").split()) for name in names]
    reserved = set(wanted)
    taken: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, name in enumerate(wanted, start=1):
        stem = name or f"Column {position}"
        candidate = stem
        while candidate in taken or (candidate != name and candidate in reserved):
            copies[stem] = copies.get(stem, 1) + 1
            candidate = f"{stem} ({copies[stem]})"
        taken[candidate] = None
    return list(taken)


def cell_text(cell: Any) -> str:
    """A cell as a person would type it: 5 and not 5.0, a list as JSON, and "" for no value."""
    if isinstance(cell, str):
        return cell if cell.isascii() else cell.encode("utf-8", "replace").decode()  # lone surrogates
    if _is_missing(cell):
        return ""
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "replace")
    if isinstance(cell, float | np.floating) and cell.is_integer() and abs(float(cell)) < 1e16:
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    if isinstance(cell, list | tuple | dict | set | frozenset | np.ndarray):
        return cell_text(json.dumps(cell, ensure_ascii=False, default=json_default, skipkeys=True))
    return str(cell)


def as_text(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.StringDtype):
        return column.fillna("")
    codes, values = pd.factorize(column)
    spelled = pd.array([*map(cell_text, values), ""], dtype="str")
    return pd.Series(spelled.take(codes), index=column.index, name=column.name)


def cell_kind(cell: Any) -> str | None:
    """The narrowest dtype that holds the cell, or None when it is blank."""
    if isinstance(cell, str):
        return "str" if cell else None
    if _is_missing(cell):
        return None
    if isinstance(cell, bool | np.bool_):
        return "boolean"
    if isinstance(cell, numbers.Integral):
        return "Int64" if abs(int(cell)) < 2**53 else "str"
    if isinstance(cell, float | np.floating | Decimal):
        is_whole = math.isfinite(cell) and abs(float(cell)) < 2**53 and cell == int(cell)
        return "Int64" if is_whole else "float64"
    return "datetime64[us]" if isinstance(cell, date) and not getattr(cell, "tzinfo", None) else "str"


def typed_column(cells: Sequence[Any], kinds: Collection[str | None] | None = None) -> pd.Series:
    """Cells of one kind keep it, and a mixture becomes text. `kinds` may come from a longer column."""
    found = set(map(cell_kind, cells) if kinds is None else kinds) - {None}
    if found == {"Int64", "float64"}:
        found = {"float64"}
    dtype = found.pop() if len(found) == 1 else "str"
    if dtype == "str":
        return pd.Series([cell_text(cell) or None for cell in cells], dtype="str")
    return pd.Series([cell if cell_kind(cell) else None for cell in cells], dtype=object).astype(dtype)


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return cell.is_nan()
    return pd.api.types.is_scalar(cell) and bool(pd.isna(cell))

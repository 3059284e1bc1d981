"""The corpus's other columns as levels to group by, filters and controls."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ntma.corpus import Corpus
from ntma.errors import InputError
from ntma.study.periods import in_periods
from ntma.study.results import has_label

if TYPE_CHECKING:
    from ntma.study.study import Study

MOST_CATEGORIES = 200
MOST_PLAIN_NUMBERS, BANDS = 12, 5
PROSE_LENGTH = 100


@dataclass(frozen=True)
class Between:
    """Numbers or dates from `low` to `high`, both included. None leaves that side open."""

    low: Any = None
    high: Any = None


Filters = Mapping[str, Sequence[str] | Between]


def parsed(corpus: Corpus, name: str) -> pd.Series:
    dates = corpus.dates if name == corpus.roles.date and name != corpus.roles.label else None
    return corpus.column(name) if dates is None else dates


def kind_of(values: pd.Series) -> str:
    return {"M": "date", "f": "number"}.get(values.dtype.kind, "category")


def describe_columns(corpus: Corpus) -> list[dict[str, Any]]:
    """The columns worth offering: not prose, not ids, and not the same in every row."""
    roles = corpus.roles
    role_of = dict.fromkeys(roles.segments, "segment") | {
        getattr(roles, role): role for role in ("weight", "unit", "date", "label")
    }
    described = []
    for name in corpus.table.columns.difference(roles.text, sort=False):
        role, cells = role_of.get(name, ""), corpus.table[name]
        if not role and cells.head(200).astype("str").str.len().mean() > PROSE_LENGTH:
            continue
        values = parsed(corpus, name)
        kind, n_values = kind_of(values), values.nunique()
        is_class = role == "label" and roles.task == "classification"
        if n_values > 1 and (kind != "category" or n_values <= MOST_CATEGORIES or is_class):
            described.append({"name": name, "kind": kind, "n_values": n_values, "role": role})
    return described


def levels_of(values: pd.Series, scale: Sequence[str] = ()) -> pd.Series:
    """An ordered categorical of strings: dates in periods, and numbers in fifths unless they are few."""
    kind = kind_of(values)
    if kind == "date":
        return in_periods(values, "auto")[0]
    if kind == "number" and values.nunique() > MOST_PLAIN_NUMBERS:
        levels = _bands(values.to_numpy())
    elif kind == "number":
        levels = pd.Categorical(values, ordered=True).rename_categories(_number)
    else:
        ranks = {level.casefold(): rank for rank, level in enumerate(scale)}
        order = sorted(
            values.dropna().unique(), key=lambda v: (ranks.get(v.casefold(), len(ranks)), _natural(v))
        )
        levels = pd.Categorical(values, order, ordered=True)
    return pd.Series(levels, name=values.name).rename_axis("row")


def passing(study: "Study", filters: Filters | None) -> np.ndarray:
    keep = np.ones(len(study.results), bool)
    for column, wanted in (filters or {}).items():
        if isinstance(wanted, Between):
            keep &= _within(study.values(column), wanted)
        elif chosen := [wanted] if isinstance(wanted, str) else [str(level) for level in wanted]:
            keep &= _among(study, column, chosen)
    return keep


def control_matrix(study: "Study", controls: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """Numbers and dates as straight lines, and categories as indicators."""
    parts = [np.empty((len(rows), 0))]
    for name in controls:
        values = study.values(name).iloc[rows]
        if kind_of(values) == "category":
            check_few_levels(name, values.nunique())
            parts.append(pd.get_dummies(values, drop_first=True, dtype=float).to_numpy())
        else:
            parts.append(
                values.astype("int64" if kind_of(values) == "date" else float).to_numpy(float)[:, None]
            )
    return np.hstack(parts)


def check_few_levels(name: str, n_levels: int) -> None:
    if n_levels > MOST_CATEGORIES:
        raise InputError(
            f"“{name}” has {n_levels:,} different values, and the limit is {MOST_CATEGORIES}. "
            "Choose a column with fewer, or filter the rows."
        )


def _among(study: "Study", column: str, chosen: list[str]) -> np.ndarray:
    levels = study.levels(column)
    keep = levels.isin(chosen).to_numpy()
    is_tags = study.task == "multilabel" and column == study.label_column
    for level in chosen:
        if is_tags and level in study.classes:
            keep = keep | has_label(study.results["label"], level, study.task)
        elif level not in levels.cat.categories:
            some = ", ".join(levels.cat.categories[:10])
            raise InputError(f"“{column}” has no level “{level}”. Its levels include: {some}.")
    return keep


def _within(values: pd.Series, limits: Between) -> np.ndarray:
    low, high = limits.low, limits.high
    if kind_of(values) == "category":
        raise InputError(f"“{values.name}” holds neither numbers nor dates. Filter it by a list of levels.")
    if kind_of(values) == "date":  # a year or a day as the upper limit runs to its end
        low = None if low is None else pd.Period(str(low)).start_time
        high = None if high is None else pd.Period(str(high)).end_time
    keep = values.notna()
    keep &= True if low is None else values >= low
    return (keep if high is None else keep & (values <= high)).to_numpy()


def _bands(values: np.ndarray) -> pd.Categorical:
    ordered = np.sort(values[~np.isnan(values)])
    starts = np.unique(ordered[np.arange(BANDS) * len(ordered) // BANDS])
    if len(starts) == 1:  # mostly one value: that value against the rest
        starts = np.unique(ordered)[:2]
    spans = [
        (ordered[a], ordered[b - 1]) for a, b in pairwise([*np.searchsorted(ordered, starts), len(ordered)])
    ]
    for digits in (4, 8, 17):
        names = [" to ".join(dict.fromkeys(_number(end, digits) for end in span)) for span in spans]
        if len(set(names)) == len(names):
            break
    codes = np.where(np.isnan(values), -1, np.searchsorted(starts, values, side="right") - 1)
    return pd.Categorical.from_codes(codes, names, ordered=True)


def _number(value: float, digits: int = 15) -> str:
    return f"{value:.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"


def _natural(text: str) -> list[tuple[float, str]]:
    """Sorts "wave 2" before "wave 10"."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [(float(part), "") if position % 2 else (0, part) for position, part in enumerate(parts)]

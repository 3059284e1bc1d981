"""The corpus's other columns as levels to group by, filters and controls."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.corpus import Corpus
from ntma.corpus.names import UNIT, words_of
from ntma.errors import InputError
from ntma.outcomes import Classes, Tags
from ntma.study.orders import by_name, first_these, ranked
from ntma.study.periods import in_periods, sensible_period

MOST_CATEGORIES = 200
MOST_PLAIN_NUMBERS = 12
BANDS = 5
PROSE_LENGTH = 100
_ID_WORDS = ("id", "no", "nr", "number", "index", "key", *UNIT)


@dataclass(frozen=True)
class Between:
    """Numbers or dates from `low` to `high`, both included. None leaves that side open."""

    low: Any = None
    high: Any = None


Filters = Mapping[str, Sequence[Any] | Between]


@dataclass(frozen=True)
class Membership:
    """The groups that a column puts each row in: one level, or any number of tags."""

    column: str
    names: pd.Index
    members: sparse.csr_matrix  # bool (rows, groups)
    known: np.ndarray  # a row with no tag may still be known to have none
    overlapping: bool

    def among(self, rows: np.ndarray) -> "Membership":
        """For these rows alone, and the groups that hold any of them."""
        members = self.members[rows]
        used = members.getnnz(axis=0) > 0
        return Membership(self.column, self.names[used], members[:, used], self.known[rows], self.overlapping)

    def position(self, level: object) -> int:
        """A level may be given as the table holds it, such as True or 2020."""
        written = _number(level) if isinstance(level, float) else str(level)
        for found in (self.names == written, self.names.str.casefold() == written.casefold()):
            if found.any():
                return int(found.argmax())
        raise InputError(
            f"“{self.column}” has no level “{level}” here. Its levels include: {', '.join(self.names[:10])}."
        )


class Columns:
    """`derived` are columns that the file does not hold, such as each row's language."""

    def __init__(self, corpus: Corpus, derived: Mapping[str, pd.Series] | None = None) -> None:
        self.corpus = corpus
        self.roles = corpus.roles
        self._orders: dict[str, Sequence[str]] = {}
        self._reordered: Columns | None = None
        self._values = {name: values.rename(name) for name, values in (derived or {}).items()}
        self._levels: dict[str, pd.Series] = {}
        self._memberships: dict[str, Membership] = {}

    def in_order(self, orders: Mapping[str, Sequence[str]]) -> "Columns":
        """With the groups of some columns in the user's order. Nothing is parsed again."""
        if orders == self._orders:
            return self
        if self._reordered is None or self._reordered._orders != orders:
            reordered = copy(self)
            reordered._orders = dict(orders)
            reordered._reordered = None
            reordered._levels = {}
            reordered._memberships = {}
            self._reordered = reordered
        return self._reordered

    def values(self, name: str) -> pd.Series:
        """A column as numbers, dates or cleaned categories."""
        if name not in self._values:
            self._values[name] = parsed(self.corpus, name)
        return self._values[name]

    def levels(self, name: str) -> pd.Series:
        """A column as the ordered categories that groups, filters and colours use."""
        if name not in self._levels:
            scale = self.roles.scale if name == self.roles.label else None
            self._levels[name] = self._as_ordered(name, levels_of(self.values(name), scale or ()))
        return self._levels[name]

    def _as_ordered(self, name: str, levels: pd.Series) -> pd.Series:
        if name not in self._orders:
            return levels
        return levels.cat.reorder_categories(first_these(self._orders[name], levels.cat.categories))

    def has_order(self, name: str) -> bool:
        """Whether the order of its groups means something, and so must be kept."""
        values = self.values(name)
        if name in self._orders or kind_of(values) != "category" or values.dtype == "category":
            return True
        return ranked(self.membership(name).names) is not None

    def membership(self, name: str) -> Membership:
        if name not in self._memberships:
            tags = tags_of(self.corpus, self.values(name))
            if tags is None:
                levels = self.levels(name)
                rows = np.arange(len(levels))
                known = levels.notna().to_numpy()
            else:
                each = tags.explode().dropna().astype("str")
                levels = self._as_ordered(name, levels_of(each))
                rows = each.index.to_numpy()
                known = tags.notna().to_numpy()
            codes = levels.cat.codes.to_numpy()
            names = levels.cat.categories.astype("str")
            marks = (rows[codes >= 0], codes[codes >= 0])
            members = sparse.csr_matrix((np.ones(len(marks[0]), bool), marks), (len(self.corpus), len(names)))
            self._memberships[name] = Membership(name, names, members, known, tags is not None)
        return self._memberships[name]

    def known(self, name: str) -> np.ndarray:
        values = self.values(name)
        return self.membership(name).known if kind_of(values) == "category" else values.notna().to_numpy()

    def dates(self, name: str) -> pd.Series:
        values = self.values(name)
        if kind_of(values) == "date":
            return values
        if kind_of(values) == "number" and values.dropna().isin(range(1000, 3000)).all():
            return pd.to_datetime(values.astype("Int64").astype("str"), format="%Y")
        raise InputError(f"“{name}” holds neither dates nor years. Compare its values as groups instead.")

    def passing(self, filters: Filters | None) -> np.ndarray:
        keep = np.ones(len(self.corpus), bool)
        for name, wanted in (filters or {}).items():
            if isinstance(wanted, Between):
                keep &= _within(self.values(name), wanted)
            elif chosen := [wanted] if np.isscalar(wanted) else list(wanted):
                groups = self.membership(name)
                keep &= groups.members[:, [groups.position(level) for level in chosen]].getnnz(axis=1) > 0
        return keep

    def control_matrix(self, controls: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """Numbers and dates as straight lines, and categories as indicators."""
        parts = [np.empty((len(rows), 0))]
        for name in controls:
            values = self.values(name).iloc[rows]
            if kind_of(values) != "category":
                numbers = values.astype("int64" if kind_of(values) == "date" else float)
                parts.append(numbers.to_numpy(float)[:, None])
                continue
            groups = self.membership(name).among(rows)
            if len(groups.names) > MOST_CATEGORIES:
                raise InputError(
                    f"“{name}” has {len(groups.names):,} different values, and a control may have "
                    f"{MOST_CATEGORIES}. Choose a column with fewer, or filter the rows."
                )
            parts.append(groups.members[:, 0 if groups.overlapping else 1 :].toarray())
        return np.hstack(parts)


def parsed(corpus: Corpus, name: str) -> pd.Series:
    dates = corpus.dates if name == corpus.roles.date and name != corpus.roles.label else None
    return corpus.column(name) if dates is None else dates


def kind_of(values: pd.Series) -> str:
    return {"M": "date", "f": "number"}.get(values.dtype.kind, "category")


def tags_of(corpus: Corpus, values: pd.Series) -> pd.Series | None:
    """Each row's list of tags, if the column is a tagged outcome or a "tick all that apply" question."""
    if values.name == corpus.roles.label:
        return pd.Series(corpus.labels) if corpus.roles.task == Tags.task else None
    cells = values.dropna().unique() if values.dtype == "str" else []
    parts = {cell: [tag.strip() for tag in re.split("[|;]", cell) if tag.strip()] for cell in cells}
    recombine = len({tag for tags in parts.values() for tag in tags}) < len(parts)
    return values.astype(object).map(parts) if recombine else None


def describe_columns(corpus: Corpus) -> list[dict[str, Any]]:
    """The columns worth offering: not prose, not ids, and not the same in every row."""
    roles = corpus.roles
    role_of = dict.fromkeys(roles.segments, "segment") | {
        getattr(roles, role): role for role in ("weight", "unit", "date", "label")
    }
    described = []
    for name in corpus.table.columns.difference(roles.text, sort=False):
        role = role_of.get(name, "")
        cells = corpus.table[name]
        if not role and cells.head(200).astype("str").str.len().mean() > PROSE_LENGTH:
            continue
        values = parsed(corpus, name)
        kind = kind_of(values)
        tags = tags_of(corpus, values)
        n_values = values.nunique() if tags is None else tags.explode().nunique()
        if role == "segment" or (role == "label" and roles.task in (Classes.task, Tags.task)):
            offered = True
        elif kind == "category":
            offered = n_values <= MOST_CATEGORIES
        else:
            offered = bool(role) or not _is_id(values)
        if offered and n_values > 1:
            described.append({"name": name, "kind": kind, "n_values": n_values, "role": role})
    return described


def levels_of(values: pd.Series, scale: Sequence[str] = ()) -> pd.Series:
    """An ordered categorical of strings: dates in periods, and numbers in fifths unless they are few."""
    kind = kind_of(values)
    if kind == "date":
        return in_periods(values, sensible_period(values))[0]
    if kind == "number" and values.nunique() > MOST_PLAIN_NUMBERS:
        levels = _bands(values.to_numpy())
    elif kind == "number":
        levels = pd.Categorical(values, ordered=True).rename_categories(_number)
    elif isinstance(values.dtype, pd.CategoricalDtype):
        levels = values.array.as_ordered()
    else:
        groups = values.dropna().unique()
        order = first_these(scale, ranked(groups) or by_name(groups))
        levels = pd.Categorical(values, order, ordered=True)
    return pd.Series(levels, name=values.name).rename_axis("row")


def _is_id(values: pd.Series) -> bool:
    """Whole numbers that are named as an id is, or that count the rows."""
    numbers = values.dropna()
    if kind_of(values) != "number" or numbers.nunique() <= MOST_PLAIN_NUMBERS or (numbers % 1).any():
        return False
    named = any(word in _ID_WORDS for word in words_of(str(values.name))[-1:])
    in_sequence = numbers.is_monotonic_increasing or numbers.max() - numbers.min() < 2 * len(numbers)
    return named or (numbers.is_unique and in_sequence)


def _within(values: pd.Series, limits: Between) -> np.ndarray:
    if kind_of(values) == "category":
        raise InputError(f"“{values.name}” holds neither numbers nor dates. Filter it by a list of levels.")
    is_date = kind_of(values) == "date"
    keep = values.notna()
    if limits.low is not None:
        keep &= values >= (pd.Period(str(limits.low)).start_time if is_date else limits.low)
    if limits.high is not None:  # a year or a day runs to its end
        keep &= values <= (pd.Period(str(limits.high)).end_time if is_date else limits.high)
    return keep.to_numpy()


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

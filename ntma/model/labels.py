"""From a user's labels to an outcome of the right kind."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ntma.errors import InputError
from ntma.outcomes import MOST_CLASSES, TAG_SEPARATOR, Classes, Number, Outcome, Tags, guess_task, is_missing

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def tag_columns(y: Any) -> list[Any] | None:
    """The tags of a table with a column for each; None if `y` is no such table."""
    if isinstance(y, list) and y and all(isinstance(row, list) and len(row) == len(y[0]) > 1 for row in y):
        y = np.array(y) if {cell for row in y for cell in row} <= {0, 1} else None
    if getattr(y, "ndim", 1) != 2 or y.shape[1] < 2:
        return None
    return [_plain(name) for name in getattr(y, "columns", range(y.shape[1]))]


def as_labels(y: Any, n_texts: int, task: str) -> list[Any]:
    """Plain Python values, with None for a missing one."""
    if isinstance(y, str | bytes):
        raise InputError("Expected one label for each text, not one string. Pass the column itself.")
    if (columns := tag_columns(y)) is not None:
        y = _tags_in_table(y, columns)
    elif getattr(y, "ndim", 1) == 2:
        y = np.asarray(y, dtype=object)[:, 0]
    labels = [_plain(label) for label in y]
    if len(labels) != n_texts:
        raise InputError(
            f"There are {n_texts:,} texts but {len(labels):,} labels. Use None where one is missing."
        )
    if task == Tags.task:
        return [
            _plain([*map(str.strip, label.split(TAG_SEPARATOR))]) if isinstance(label, str) else label
            for label in labels
        ]
    return labels


def _tags_in_table(y: Any, columns: list[Any]) -> list[list[Any] | None]:
    table = pd.DataFrame(y.toarray() if sparse.issparse(y) else y)
    marks = table.eq(1).fillna(False).to_numpy(bool)
    missing = table.isna().to_numpy()
    if not (marks | missing | table.eq(0).fillna(False).to_numpy(bool)).all():
        raise InputError(
            f"The labels are a table of {len(columns)} columns. Pass one column, lists of tags, "
            "or a table of 0s and 1s with a column for each tag."
        )
    return [
        None if absent else list(compress(columns, row))
        for row, absent in zip(marks, missing.all(1), strict=True)
    ]


def _plain(label: Any) -> Any:
    if isinstance(label, _COLLECTIONS):
        return sorted({_plain(tag) for tag in label} - {None}, key=str)
    label = float(label) if isinstance(label, Decimal | Fraction) else label
    if is_missing(label):
        return None
    label = label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
    return label if isinstance(label, str | int | float) else str(label)


def task_of(labels: list[Any], column: str | None = None) -> str:
    given = [tuple(label) if isinstance(label, list) else label for label in labels if label is not None]
    integers = not any(isinstance(label, float) for label in given)
    return guess_task(Counter(given), column or "", typed_as_integers=integers)


def outcome_for(
    labels: list[Any], task: str, number_sigma: float | None = None, column: str | None = None
) -> Outcome:
    given = [label for label in labels if label is not None]
    if not given:
        raise InputError("No text has a label. Leave the labels out to find topics alone.")
    task = task_of(labels, column) if task == "auto" else task
    if task == Tags.task:
        lists = [label if isinstance(label, list) else [label] for label in given]
        names = _names({tag for tags in lists for tag in tags}, "tag")
        return Tags(names, column, at_least_one=all(lists))
    if any(isinstance(label, list) for label in given):
        raise InputError(f"The labels are lists of tags, which task {task!r} cannot take. Use 'multilabel'.")
    if task == Number.task:
        return _number(given, number_sigma, column)
    return Classes(_names(set(given), "class"), column)


def _names(distinct: set[Any], noun: str) -> list[Any]:
    names = sorted(distinct, key=lambda name: (isinstance(name, str), name))
    if len(names) < 2:
        only = f"only one {noun}, “{names[0]}”" if names else f"no {noun}"
        raise InputError(
            f"The training rows have {only}, so there is nothing to predict. Choose another label."
        )
    if len(names) > MOST_CLASSES:
        raise InputError(
            f"The label has {len(names):,} different values, and the limit is {MOST_CLASSES:,}. "
            "It may be an id: choose another label, or predict it as a number."
        )
    return names


def _number(given: list[Any], sigma: float | None, column: str | None) -> Number:
    try:
        values = np.sort(np.array(given, dtype=float))
    except ValueError as error:
        raise InputError(f"Regression needs numbers, but {error}. Predict the labels as classes.") from None
    if not np.abs(values).max() < 1e150:
        raise InputError(
            "Some labels are infinite or too large to work with. Correct them, or set them to None."
        )
    if values[0] == values[-1]:
        raise InputError(
            f"Every label is {values[0]:g}, so there is nothing to predict. Choose another label."
        )
    spread = float(values.std())
    low = float(values[0])
    high = float(values[-1])
    standard_sigma = 1.0 if sigma is None else sigma * (high - low) / spread
    return Number(
        column=column, centre=float(values.mean()), spread=spread, sigma=standard_sigma, low=low, high=high
    )

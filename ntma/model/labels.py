"""From a user's labels to an outcome of the right kind."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from ntma.errors import InputError
from ntma.network.outcomes import OUTCOMES, Classes, Number, Outcome, Tags, is_missing

MOST_CLASSES = 1_000
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def as_labels(y: Iterable[Any], n_texts: int) -> list[Any]:
    """Plain Python values, with None for a missing one. In a table of 0s and 1s, the columns are tags."""
    if isinstance(y, str | bytes):
        raise InputError("Expected one label for each text, not one string. Pass the column itself.")
    if getattr(y, "ndim", 1) == 2:
        table = np.asarray(y)
        if table.shape[1] > 1 and table.dtype.kind in "biuf" and np.isin(table, (0, 1)).all():
            names = np.array(getattr(y, "columns", range(table.shape[1])))
            y = [names[row > 0] for row in table]
        else:
            y = table[:, 0] if table.shape[1] == 1 else table
    labels = [_plain(label) for label in y]
    if len(labels) != n_texts:
        raise InputError(
            f"There are {n_texts:,} texts but {len(labels):,} labels. Use None where one is missing."
        )
    return labels


def _plain(label: Any) -> Any:
    if isinstance(label, _COLLECTIONS):
        return sorted({_plain(tag) for tag in label} - {None}, key=str)
    if is_missing(label):
        return None
    label = label.item() if isinstance(label, np.generic) else label
    return (
        label
        if isinstance(label, str | int | float)
        else float(label)
        if isinstance(label, Real)
        else str(label)
    )


def guess_task(labels: list[Any]) -> str:
    given = [label for label in labels if label is not None]
    kinds = set(map(type, given))
    if list in kinds:
        return Tags.task
    if not all(issubclass(kind, Real) for kind in kinds):
        return Classes.task
    values = set(given)
    if all(issubclass(kind, Integral) for kind in kinds):  # codes repeat; amounts hardly do
        return Number.task if len(values) > max(20, min(len(given) / 5, 200)) else Classes.task
    return Classes.task if values <= {0, 1} else Number.task


def outcome_for(labels: list[Any], task: str, number_sigma: float | None) -> Outcome:
    given = [label for label in labels if label is not None]
    if not given:
        raise InputError("No text has a label. Leave the labels out to find topics alone.")
    if task != "auto" and task not in OUTCOMES:
        raise InputError(f"There is no task {task!r}. Use 'auto', {', '.join(map(repr, OUTCOMES))}.")
    task = guess_task(given) if task == "auto" else task
    if task == Tags.task:
        lists = [label if isinstance(label, list) else [label] for label in given]
        names = _names({tag for tags in lists for tag in tags}, "tag")
        return Tags(names, thresholds=[0.0] * len(names), at_least_one=all(lists))
    if any(isinstance(label, list) for label in given):
        raise InputError(f"The labels are lists of tags, which task {task!r} cannot take. Use 'multilabel'.")
    return _number(given, number_sigma) if task == Number.task else Classes(_names(set(given), "class"))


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


def _number(given: list[Any], sigma: float | None) -> Number:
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
    scale = float(values.std())
    on_scale = 1.0 if sigma is None else sigma * float(values[-1] - values[0]) / scale
    return Number(["value"], centre=float(values.mean()), scale=scale, sigma=on_scale)

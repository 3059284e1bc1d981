"""What a model makes of every row of a corpus, with nothing invented for rows that it cannot read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from ntma.model import Inference, TopicModel

STATUSES = ("ok", "blank", "non-answer", "no known words", "no topic words")
TAG_SEPARATOR = "|"


@dataclass(frozen=True)
class Results:
    rows: pd.DataFrame  # status, n_tokens, n_terms, n_known; with a task also prediction and confidence
    shares: np.ndarray  # NaN where a row has no topics
    probabilities: np.ndarray | None  # NaN where it has no prediction


def classes_of(model: "TopicModel") -> list[str]:
    return [] if model.task_ in (None, "regression") else [str(name) for name in model.classes_]


def results_of(task: str | None, inference: "Inference", corpus_status: np.ndarray) -> Results:
    no_terms = inference.n_terms == 0
    unknown = no_terms & (inference.n_known == 0) if task else no_terms
    readable = np.select([unknown, no_terms], [3, 4], 0)
    status = np.where(corpus_status == "ok", np.array(STATUSES, dtype=object)[readable], corpus_status)
    counts = {name: getattr(inference, name).astype(np.int32) for name in ("n_tokens", "n_terms", "n_known")}
    rows = pd.DataFrame({"status": pd.array(status, dtype="str")} | counts).rename_axis("row")
    shares = _blanked(inference.shares, status == "ok")
    if task is None:
        return Results(rows, shares, None)

    predicted = (status == "ok") | (status == "no topic words")
    rows["prediction"] = as_cells(task, inference.predictions).where(predicted)
    if inference.probabilities is None or inference.confidence is None:
        return Results(rows.assign(confidence=np.nan), shares, None)
    rows["confidence"] = np.where(predicted, inference.confidence, np.nan)
    return Results(rows, shares, _blanked(inference.probabilities, predicted))


def as_cells(task: str, values: Iterable[Any]) -> pd.Series:
    """Labels or predictions as one cell a row: a number, a class, or joined tags."""
    if task == "regression":
        return pd.Series(values, dtype=float)
    if task == "multilabel":
        values = [None if tags is None else TAG_SEPARATOR.join(map(str, tags)) for tags in values]
    return pd.Series(values, dtype="str")


def has_label(cells: pd.Series, label: str, task: str | None) -> np.ndarray:
    if task == "multilabel":
        edged = TAG_SEPARATOR + cells + TAG_SEPARATOR
        return edged.str.contains(f"{TAG_SEPARATOR}{label}{TAG_SEPARATOR}", regex=False, na=False).to_numpy()
    return (cells == label).to_numpy()


def mistakes(
    outcome: Any, labels: Sequence[Any], scores: np.ndarray, probabilities: np.ndarray | None
) -> dict:
    """`error` and `doubt`, how surely the model disagrees with the label, for rows that have both."""
    targets, decided = outcome.encode(labels)[0], outcome.decide(scores)
    if probabilities is None:
        error = decided[:, 0].astype(float) - np.asarray(labels, dtype=float)
        return {"error": error, "doubt": np.abs(error) / (targets.std() or 1)}
    both, either = (targets * decided).sum(axis=1), np.maximum(targets, decided).sum(axis=1)
    if outcome.task == "multilabel":
        doubt = (np.abs(probabilities - targets) * (decided != targets)).max(axis=1)
    else:
        doubt = (probabilities * (decided - targets)).sum(axis=1)
    return {"error": (either - both) / either.clip(1), "doubt": doubt}


def _blanked(values: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """In place where it can be: a million rows of shares are too many to copy."""
    values = values.astype(np.float32, copy=False)
    values[~keep] = np.nan
    return values

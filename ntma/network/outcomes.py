"""The three kinds of outcome. Each knows its loss, link and metrics, so no other code asks which it has.

Targets are (n, C) arrays: one-hot classes, 0/1 tags, or one column of numbers in the label's own units.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy.special import expit, logit, softmax
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from ntma.errors import InputError

_CALIBRATION_BINS = 15


def is_missing(label: object) -> bool:
    if isinstance(label, str):
        return not label.strip()
    # pandas' NA and NaT are known by name, since this package does without pandas.
    return (
        label is None
        or (isinstance(label, float | np.floating) and bool(np.isnan(label)))
        or type(label).__name__ in ("NAType", "NaTType")
    )


@dataclass(frozen=True)
class Outcome:
    task: ClassVar[str]
    metric: ClassVar[str]
    hinge: ClassVar[bool] = True  # word evidence is an SVM, not a ridge regression
    exclusive: ClassVar[bool] = False  # the outputs compete, so only their differences matter

    names: list[Any] = field(default_factory=list)
    # The network sees (target − centre) / scale, and scores go back the other way.
    centre: float = 0.0
    scale: float = 1.0

    def encode(self, y: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Targets, and which rows have a label. A name that training never saw sets no column."""
        labels = list(y)
        labelled = np.array([not is_missing(label) for label in labels], dtype=bool)
        targets = np.zeros((len(labels), len(self.names)), dtype=np.float32 if self.hinge else np.float64)
        self._fill(targets, [(row, labels[row]) for row in np.flatnonzero(labelled).tolist()])
        return targets, labelled

    def _fill(self, targets: np.ndarray, labels: list[tuple[int, Any]]) -> None:
        columns = {name: column for column, name in enumerate(self.names)}
        cells = [
            (row, columns[name]) for row, label in labels for name in self._names_in(label) if name in columns
        ]
        targets[tuple(np.array(cells, dtype=np.int64).reshape(-1, 2).T)] = 1

    def _names_in(self, label: Any) -> Iterable[Any]:
        return (label,)

    def standardise(self, targets: np.ndarray) -> np.ndarray:
        return targets if self.hinge else (targets - self.centre) / self.scale

    def restore(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.hinge else scores.astype(np.float64) * self.scale + self.centre

    def column_of(self, label: Any) -> int:
        for column, name in enumerate(self.names):
            if name == label or str(name) == str(label):
                return column
        shown = ", ".join(map(str, self.names[:12])) + ", …" * (len(self.names) > 12)
        raise InputError(
            f"The model has no label “{label}”. "
            + (f"It has: {shown}." if self.hinge else "It predicts a number.")
        )

    def as_words(self, targets: np.ndarray) -> np.ndarray:
        """Standardised targets as non-negative columns that can stand beside word counts."""
        return targets

    def relevance(self, sums: np.ndarray, documents: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """How much each feature says about the label, from the targets summed over its documents."""
        prior = (targets.sum(0) + 0.5) / (targets.sum() + 0.5 * targets.shape[1])
        posterior = (sums + 2 * prior) / (sums.sum(1, keepdims=True) + 2)
        return (posterior * np.log(posterior / prior)).sum(1).clip(min=0) + 0.02

    def score(self, targets: np.ndarray, scores: np.ndarray) -> float:
        return self.metrics(targets, scores)[self.metric]

    def tuned(self, targets: np.ndarray, scores: np.ndarray) -> Self:
        """With its decision rule fitted to validation scores."""
        return self

    def from_margins(self, margins: np.ndarray) -> np.ndarray:
        """Scores under which `decide` follows a linear model's own standardised outputs."""
        return self.restore(margins)

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        """Each row's negative log-likelihood, up to a constant, on the standardised scale."""
        raise NotImplementedError

    def prior(self, targets: np.ndarray) -> np.ndarray:
        """The best constant scores, on the scale of the targets."""
        raise NotImplementedError

    def probabilities(self, scores: np.ndarray) -> np.ndarray | None:
        return None

    def decide(self, scores: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def decode(self, scores: np.ndarray) -> np.ndarray:
        """Predictions in the form that the labels came in."""
        raise NotImplementedError

    def confidence(self, scores: np.ndarray) -> np.ndarray | None:
        return None

    def metrics(self, targets: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        raise NotImplementedError


@dataclass(frozen=True)
class Classes(Outcome):
    task = "classification"
    metric = "accuracy"
    exclusive = True

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(scores, targets, reduction="none")

    def prior(self, targets: np.ndarray) -> np.ndarray:
        logs = np.log(targets.sum(0) + 0.5)
        return logs - logs.mean()

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores.astype(np.float64), axis=1)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return (scores.argmax(1)[:, None] == np.arange(scores.shape[1])).astype(np.float32)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return name_array(self.names)[scores.argmax(1)]

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        return self.probabilities(scores).max(1)

    def metrics(self, targets: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        decided, confidence = self.decide(scores), self.confidence(scores)
        right = (targets * decided).sum(1)
        bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
        error = np.abs(np.bincount(bins, weights=confidence - right)).sum() / len(right)
        return {"accuracy": float(right.mean()), "macro_f1": _macro_f1(targets, decided), "ece": float(error)}


@dataclass(frozen=True)
class Tags(Outcome):
    task = "multilabel"
    metric = "micro_f1"

    thresholds: list[float] = field(default_factory=list)  # on each tag's score
    at_least_one: bool = False  # every training row had a tag

    def _names_in(self, label: Any) -> Iterable[Any]:
        return (label,) if np.isscalar(label) else label

    def as_words(self, targets: np.ndarray) -> np.ndarray:
        return targets / np.sqrt(targets.sum(1, keepdims=True).clip(min=1))

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(scores, targets, reduction="none").sum(1)

    def prior(self, targets: np.ndarray) -> np.ndarray:
        return logit((targets.sum(0) + 0.5) / (len(targets) + 1))

    def tuned(self, targets: np.ndarray, scores: np.ndarray) -> Self:
        """One cut for all tags: the scores are calibrated, and most tags are too rare to tune their own."""
        rules = [
            replace(self, thresholds=[float(cut)] * len(self.names))
            for cut in logit(np.arange(0.5, 0.19, -0.025))
        ]
        f1 = np.array([rule.score(targets, scores) for rule in rules])
        return rules[int(np.convolve(np.pad(f1, 2, mode="edge"), np.ones(5), mode="valid").argmax())]

    def from_margins(self, margins: np.ndarray) -> np.ndarray:
        return margins + np.array(self.thresholds, dtype=np.float32)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores.astype(np.float64))

    def decide(self, scores: np.ndarray) -> np.ndarray:
        chosen = scores > np.array(self.thresholds)
        if self.at_least_one:
            chosen[np.arange(len(scores)), scores.argmax(1)] = True
        return chosen.astype(np.float32)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        lists = ([self.names[column] for column in np.flatnonzero(row)] for row in self.decide(scores))
        return np.fromiter(lists, dtype=object, count=len(scores))

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        """The probability of the least sure of the row's yes-or-no decisions."""
        chances = self.probabilities(scores)
        return np.where(self.decide(scores) > 0, chances, 1 - chances).min(1)

    def metrics(self, targets: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        decided = self.decide(scores)
        micro = 2 * (targets * decided).sum() / max(targets.sum() + decided.sum(), 1)
        return {"micro_f1": float(micro), "macro_f1": _macro_f1(targets, decided)}


@dataclass(frozen=True)
class Number(Outcome):
    task = "regression"
    metric = "r2"
    hinge = False

    sigma: float = 1.0  # of the Gaussian, on the standardised scale

    def _fill(self, targets: np.ndarray, labels: list[tuple[int, Any]]) -> None:
        targets[[row for row, _ in labels], 0] = [float(label) for _, label in labels]

    def as_words(self, targets: np.ndarray) -> np.ndarray:
        return np.hstack([targets, -targets]).clip(0, 3)

    def relevance(self, sums: np.ndarray, documents: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (np.abs(sums) / (documents + 10) + 0.05)[:, 0]

    def loss(self, scores: Tensor, targets: Tensor) -> Tensor:
        return torch.square((scores - targets) / self.sigma).sum(1) / 2

    def prior(self, targets: np.ndarray) -> np.ndarray:
        return targets.mean(0)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0].astype(np.float64)

    def metrics(self, targets: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        errors = (scores - targets).astype(np.float64)
        squared, spread = float(np.mean(errors**2)), float(targets.var(dtype=np.float64))
        r2 = 1 - squared / spread if spread else 0.0
        return {"r2": r2, "mae": float(np.abs(errors).mean()), "rmse": squared**0.5}


OUTCOMES: dict[str, type[Outcome]] = {kind.task: kind for kind in (Classes, Number, Tags)}


def name_array(names: list[Any]) -> np.ndarray:
    """Numbers keep their type; strings stay Python strings."""
    return np.array(names, dtype=object if any(isinstance(name, str) for name in names) else None)


def _macro_f1(targets: np.ndarray, decided: np.ndarray) -> float:
    uses = targets.sum(0) + decided.sum(0)
    return float(np.mean(2 * (targets * decided).sum(0)[uses > 0] / uses[uses > 0])) if uses.any() else 0.0

"""The three kinds of outcome. Each knows its loss, metrics and wording, so no other code asks which it has.

Targets and scores are (n, C) arrays: one-hot classes, 0/1 tags, or one column of numbers in the label's own
units. A cell is a label as a table holds it: a class, joined tags, or a number. Nothing here imports torch.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from ntma.errors import InputError
from ntma.scales import is_step

if TYPE_CHECKING:
    from torch import Tensor

MOST_CLASSES = 1_000
TAG_SEPARATOR = "|"
_CALIBRATION_BINS = 15
_FEW_CODES = 20
_MOST_SENTIMENTS = 3
_LONGEST_SCALE = 11
_MOSTLY_STEPS = 0.6  # of a scale's classes; the rest are "Don't know" or words that are not familiar
_CODE_NAME = re.compile(
    r"(label|class|category|categorie|intent|topic|cluster|code|type|id|target|kategorie|klasse)(e?s)?"
)

Total = Callable[[np.ndarray], Any]  # sums an (n, ·) array: over all of it, or once for each resample


def guess_task(counts: Mapping[Any, int], name: str = "", *, typed_as_integers: bool = False) -> str:
    """The one rule, for files and for Python. `counts` holds each distinct label, with tags as tuples.

    Numbers are amounts. Whole ones are class codes if there are just two, or if the column's name or an
    integer type says so and they repeat as codes do.
    """
    if any(isinstance(label, tuple) for label in counts):
        return Tags.task
    if any(isinstance(label, str) for label in counts):
        return Classes.task
    if not all(float(label).is_integer() for label in counts):
        return Number.task
    if len(counts) <= 2:
        return Classes.task
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold())
    if not (typed_as_integers or words[:1] == ["y"] or any(map(_CODE_NAME.fullmatch, words[-1:]))):
        return Number.task
    n_rows = sum(counts.values())
    span = max(counts) - min(counts)
    if len(counts) <= _FEW_CODES:
        return Classes.task if len(counts) <= max(5, n_rows / 2) else Number.task
    like_ages = min(counts) > 1 and 2 * len(counts) > span
    from_zero = min(counts) in (0, 1) and 2 * len(counts) > span
    repeat = len(counts) <= (min(n_rows / 2, MOST_CLASSES) if from_zero else min(n_rows / 5, 200))
    return Classes.task if repeat and not like_ages else Number.task


def is_missing(label: object) -> bool:
    return not label.strip() if isinstance(label, str) else label is None or pd.isna(label) is True


def name_array(names: list[Any]) -> np.ndarray:
    """Numbers keep their type; strings stay Python strings."""
    return np.array(names, dtype=object if any(isinstance(name, str) for name in names) else None)


@dataclass(frozen=True)
class Outcome:
    task: ClassVar[str]
    metric: ClassVar[str]
    has_classes: ClassVar[bool] = True  # classes or tags, which have names and probabilities
    exclusive: ClassVar[bool] = False  # a document has exactly one class, so only scores' differences matter

    # Wording
    title: ClassVar[str]
    description: ClassVar[str]
    noun: ClassVar[str]
    metric_name: ClassVar[str]
    constant_guess: ClassVar[str]
    label_lead: ClassVar[str] = "Its label is"
    linear_model: ClassVar[str] = "a linear support vector machine"

    names: list[Any] = field(default_factory=list)  # of the outputs, in the labels' own type
    column: str | None = None  # what the training data called the outcome
    scale: list[str] | None = None  # a worded scale's steps, lowest first, which count from 1

    def to_json(self) -> dict[str, Any]:
        return {"task": self.task} | asdict(self)

    @staticmethod
    def from_json(saved: Mapping[str, Any]) -> "Outcome":
        return OUTCOMES[saved["task"]](**{key: value for key, value in saved.items() if key != "task"})

    @property
    def classes(self) -> list[str]:
        """The classes or tags as cells spell them; none for a number."""
        return [str(name) for name in self.names] if self.has_classes else []

    @property
    def names_subjects(self) -> bool:
        """As queues and tags do. A rating or a sentiment would part a subject's praise from its blame."""
        return self.has_classes

    def output_of(self, label: Any) -> int:
        for output, name in enumerate(self.names):
            if name == label or str(name) == str(label):
                return output
        shown = ", ".join(self.classes[:12]) + (", …" if len(self.classes) > 12 else "")
        instead = f"It has: {shown}." if shown else "It predicts a number."
        raise InputError(f"The model has no label “{label}”. {instead}")

    # Labels

    def encode(self, y: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Targets, and which rows have a label. A name that training never saw sets no column."""
        labels = list(y)
        outputs = {name: output for output, name in enumerate(self.names)}
        labelled = np.array([not is_missing(label) for label in labels], dtype=bool)
        marks = [
            (row, outputs[name])
            for row in np.flatnonzero(labelled).tolist()
            for name in ((labels[row],) if np.isscalar(labels[row]) else labels[row])
            if name in outputs
        ]
        targets = np.zeros((len(labels), len(self.names)), dtype=np.float32)
        targets[tuple(np.array(marks, dtype=np.int64).reshape(-1, 2).T)] = 1
        return targets, labelled

    def cells(self, labels: Iterable[Any]) -> pd.Series:
        """Labels or predictions as one cell a row."""
        return pd.Series(labels, dtype="str")

    def labels_in(self, cell: Any) -> list[str]:
        """The classes or tags that one cell holds."""
        return [str(cell)] if self.has_classes and not is_missing(cell) else []

    def has_label(self, cells: pd.Series, label: Any) -> np.ndarray:
        return (cells == label).to_numpy()

    # Training

    def standardise(self, targets: np.ndarray) -> np.ndarray:
        """On the scale that the network and the linear models see."""
        return targets

    def restore(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def as_words(self, targets: np.ndarray) -> np.ndarray:
        """Standardised targets as non-negative columns that can stand beside word counts."""
        return targets

    def relevance(self, sums: np.ndarray, documents: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """How much each feature says about the label, from the targets summed over its documents."""
        prior = (targets.sum(0) + 0.5) / (targets.sum() + 0.5 * targets.shape[1])
        posterior = (sums + 2 * prior) / (sums.sum(1, keepdims=True) + 2)
        return (posterior * np.log(posterior / prior)).sum(1).clip(min=0) + 0.02

    def loss(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        """Each row's negative log-likelihood, up to a constant, on the standardised scale."""
        raise NotImplementedError

    def prior(self, targets: np.ndarray) -> np.ndarray:
        """The best constant scores, on the scale of the targets."""
        raise NotImplementedError

    def tuned(self, targets: np.ndarray, scores: np.ndarray) -> Self:
        """With its decision rule fitted to validation scores."""
        return self

    # Predictions

    @property
    def unit(self) -> float:
        """One step of the standardised scale, in the label's own."""
        return 1.0

    @property
    def cut(self) -> np.ndarray:
        """The score above which a tag is given. Other outcomes have 0."""
        return np.zeros((), dtype=np.float32)

    def from_margins(self, margins: np.ndarray) -> np.ndarray:
        """Scores under which `decide` follows a linear model's own standardised outputs."""
        return self.restore(margins) + self.cut

    def probabilities(self, scores: np.ndarray) -> np.ndarray | None:
        return None

    def confidence(self, scores: np.ndarray) -> np.ndarray | None:
        return None

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Predictions in the form of targets."""
        raise NotImplementedError

    def decode(self, scores: np.ndarray) -> np.ndarray:
        """Predictions in the form that the labels came in."""
        raise NotImplementedError

    # Judging

    def metric_from(self, total: Total, targets: np.ndarray, decided: np.ndarray) -> Any:
        """The main metric from sums over rows alone, so that a bootstrap can weigh the rows."""
        raise NotImplementedError

    def score(self, targets: np.ndarray, scores: np.ndarray) -> float:
        return float(self.metric_from(_total, targets, self.decide(scores)))

    def metrics(self, targets: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        decided = self.decide(scores)
        uses = targets.sum(0) + decided.sum(0)
        f1 = 2 * (targets * decided).sum(0)[uses > 0] / uses[uses > 0]
        return {self.metric: self.score(targets, scores), "macro_f1": float(f1.mean()) if len(f1) else 0.0}

    def mistakes(self, labels: Sequence[Any], scores: np.ndarray) -> dict[str, np.ndarray]:
        """`error`, and `doubt`: how surely the model disagrees with the label. Every row must have one."""
        targets = self.encode(labels)[0]
        decided = self.decide(scores)
        both = (targets * decided).sum(1)
        either = np.maximum(targets, decided).sum(1)
        return {"error": (either - both) / either.clip(1), "doubt": self._doubt(targets, decided, scores)}

    def _doubt(self, targets: np.ndarray, decided: np.ndarray, scores: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def is_wrong(self, mistakes: pd.DataFrame) -> np.ndarray:
        """From the columns of `mistakes`."""
        return (mistakes["error"] > 0).to_numpy()

    def calibration(self, targets: np.ndarray, decided: np.ndarray, probabilities: Any) -> pd.DataFrame:
        """What was predicted against what was observed, in up to ten bins."""
        judged = decided > 0 if self.exclusive else np.ones(targets.shape, dtype=bool)
        return _binned(
            probabilities[judged], targets[judged], (probabilities[judged] * 10).astype(int).clip(max=9)
        )

    def write_score(self, value: float) -> str:
        return f"{value:z,.3f}".replace("-", "−") if np.isfinite(value) else "–"

    def toward(self, label: Any) -> str:
        """What a positive contribution does."""
        return f"pushes toward “{label}”"


@dataclass(frozen=True)
class Classes(Outcome):
    task = "classification"
    metric = "accuracy"
    exclusive = True
    title = "Categories"
    description = "one class a document"
    noun = "the class"
    metric_name = "Accuracy"
    constant_guess = "the commonest class"

    @property
    def names_subjects(self) -> bool:
        n_numbers = pd.to_numeric(pd.Series(self.classes), "coerce").notna().sum()
        n_steps = n_numbers + sum(map(is_step, self.classes))
        is_scale = n_numbers <= _LONGEST_SCALE and n_steps >= _MOSTLY_STEPS * len(self.names)
        return len(self.names) > _MOST_SENTIMENTS and not is_scale

    def loss(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        return -(scores.log_softmax(1) * targets).sum(1)

    def prior(self, targets: np.ndarray) -> np.ndarray:
        logs = np.log(targets.sum(0) + 0.5)
        return logs - logs.mean()

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores.astype(np.float64), axis=1)

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        return self.probabilities(scores).max(1)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return (scores.argmax(1)[:, None] == np.arange(scores.shape[1])).astype(np.float32)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return name_array(self.names)[scores.argmax(1)]

    def metric_from(self, total: Total, targets: np.ndarray, decided: np.ndarray) -> Any:
        return total(targets * decided) / total(np.ones((len(targets), 1)))

    def metrics(self, targets: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        right = (targets * self.decide(scores)).sum(1)
        confidence = self.confidence(scores)
        bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
        error = np.abs(np.bincount(bins, weights=confidence - right)).sum() / len(right)
        return super().metrics(targets, scores) | {"ece": float(error)}

    def _doubt(self, targets: np.ndarray, decided: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return (self.probabilities(scores) * (decided - targets)).sum(1)

    def write_score(self, value: float) -> str:
        return f"{value:z.1%}" if np.isfinite(value) else "–"


@dataclass(frozen=True)
class Tags(Outcome):
    task = "multilabel"
    metric = "micro_f1"
    title = "Several tags"
    description = "any number of tags"
    noun = "the tags"
    metric_name = "Micro-F1"
    constant_guess = "the commonest tags"
    label_lead = "It is tagged"

    threshold: float = 0.0  # on every tag's score: most are too rare to tune their own
    at_least_one: bool = False  # every training row had a tag

    def cells(self, labels: Iterable[Any]) -> pd.Series:
        return super().cells(
            [None if tags is None else TAG_SEPARATOR.join(map(str, tags)) for tags in labels]
        )

    def labels_in(self, cell: Any) -> list[str]:
        return [] if is_missing(cell) else str(cell).split(TAG_SEPARATOR)

    def has_label(self, cells: pd.Series, label: Any) -> np.ndarray:
        edged = TAG_SEPARATOR + cells + TAG_SEPARATOR
        return edged.str.contains(f"{TAG_SEPARATOR}{label}{TAG_SEPARATOR}", regex=False, na=False).to_numpy()

    def as_words(self, targets: np.ndarray) -> np.ndarray:
        return targets / np.sqrt(targets.sum(1, keepdims=True).clip(min=1))

    def loss(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        return (scores.logaddexp(scores.new_zeros(())) - scores * targets).sum(1)

    def prior(self, targets: np.ndarray) -> np.ndarray:
        return logit((targets.sum(0) + 0.5) / (len(targets) + 1))

    def tuned(self, targets: np.ndarray, scores: np.ndarray) -> Self:
        rules = [replace(self, threshold=float(cut)) for cut in logit(np.arange(0.5, 0.19, -0.025))]
        f1 = np.array([rule.score(targets, scores) for rule in rules])
        return rules[int(np.convolve(np.pad(f1, 2, mode="edge"), np.ones(5), mode="valid").argmax())]

    @property
    def cut(self) -> np.ndarray:
        return np.array(self.threshold, dtype=np.float32)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores.astype(np.float64))

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        """The probability of the least sure of the row's yes-or-no decisions."""
        chances = self.probabilities(scores)
        return np.where(self.decide(scores) > 0, chances, 1 - chances).min(1)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        chosen = scores > self.cut
        if self.at_least_one:
            chosen[np.arange(len(scores)), scores.argmax(1)] = True
        return chosen.astype(np.float32)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        lists = ([self.names[output] for output in np.flatnonzero(row)] for row in self.decide(scores))
        return np.fromiter(lists, dtype=object, count=len(scores))

    def metric_from(self, total: Total, targets: np.ndarray, decided: np.ndarray) -> Any:
        return 2 * total(targets * decided) / np.maximum(total(targets + decided), 1)

    def _doubt(self, targets: np.ndarray, decided: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return (np.abs(self.probabilities(scores) - targets) * (decided != targets)).max(1)


@dataclass(frozen=True)
class Number(Outcome):
    task = "regression"
    metric = "r2"
    has_classes = False
    title = "A number"
    description = "a number"
    noun = "the number"
    metric_name = "R²"
    constant_guess = "the mean"
    linear_model = "a ridge regression"

    names: list[Any] = field(default_factory=lambda: ["value"])
    centre: float = 0.0
    spread: float = 1.0  # the training labels' standard deviation
    sigma: float = 1.0  # of the Gaussian, on the standardised scale
    low: float | None = None  # predictions stay within the training labels' range; scores need not
    high: float | None = None

    def encode(self, y: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
        values = np.array([np.nan if is_missing(label) else float(label) for label in y])
        labelled = ~np.isnan(values)
        return np.where(labelled, values, 0.0)[:, None], labelled

    def cells(self, labels: Iterable[Any]) -> pd.Series:
        return pd.Series(labels, dtype=float)

    def standardise(self, targets: np.ndarray) -> np.ndarray:
        return (targets - self.centre) / self.spread

    @property
    def unit(self) -> float:
        return self.spread

    def restore(self, scores: np.ndarray) -> np.ndarray:
        return scores.astype(np.float64) * self.spread + self.centre

    def as_words(self, targets: np.ndarray) -> np.ndarray:
        return np.hstack([targets, -targets]).clip(0, 3)

    def relevance(self, sums: np.ndarray, documents: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (np.abs(sums) / (documents + 10) + 0.05)[:, 0]

    def loss(self, scores: "Tensor", targets: "Tensor") -> "Tensor":
        return ((scores - targets) / self.sigma).square().sum(1) / 2

    def prior(self, targets: np.ndarray) -> np.ndarray:
        return targets.mean(0)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores if self.low is None else scores.clip(self.low, self.high)

    def decode(self, scores: np.ndarray) -> np.ndarray:
        return self.decide(scores)[:, 0].astype(np.float64)

    def metric_from(self, total: Total, targets: np.ndarray, decided: np.ndarray) -> Any:
        """NaN for rows whose labels are all the same."""
        centred = targets - targets.mean(dtype=float)
        variation = total(centred**2) - total(centred) ** 2 / total(np.ones_like(centred))
        variation = np.where(variation > 1e-9 * np.max(variation), variation, np.nan)
        return 1 - total((targets - decided) ** 2) / variation

    def score(self, targets: np.ndarray, scores: np.ndarray) -> float:
        return float(np.nan_to_num(super().score(targets, scores)))

    def metrics(self, targets: np.ndarray, scores: np.ndarray) -> dict[str, float]:
        errors = (self.decide(scores) - targets).astype(np.float64)
        mae = float(np.abs(errors).mean())
        rmse = float(np.mean(errors**2) ** 0.5)
        return {"r2": self.score(targets, scores), "mae": mae, "rmse": rmse}

    def mistakes(self, labels: Sequence[Any], scores: np.ndarray) -> dict[str, np.ndarray]:
        """`doubt` is the error in standard deviations of these labels."""
        targets = self.encode(labels)[0]
        error = (self.decide(scores) - targets)[:, 0]
        return {"error": error, "doubt": np.abs(error) / (targets.std() or 1)}

    def is_wrong(self, mistakes: pd.DataFrame) -> np.ndarray:
        return (mistakes["doubt"] > 1).to_numpy()

    def calibration(self, targets: np.ndarray, decided: np.ndarray, probabilities: Any) -> pd.DataFrame:
        predicted = decided.ravel()
        return _binned(predicted, targets.ravel(), predicted.argsort().argsort() * 10 // len(predicted))

    def toward(self, label: Any) -> str:
        return "raises the prediction"


OUTCOMES: dict[str, type[Outcome]] = {kind.task: kind for kind in (Classes, Number, Tags)}


def _total(values: np.ndarray) -> float:
    return values.sum(dtype=float)


def _binned(predicted: np.ndarray, observed: np.ndarray, bins: np.ndarray) -> pd.DataFrame:
    grouped = pd.DataFrame({"predicted": predicted, "observed": observed}, dtype=float).groupby(bins)
    return grouped.mean().assign(n=grouped.size()).reset_index(drop=True)

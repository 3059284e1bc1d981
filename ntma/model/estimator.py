"""`TopicModel`, the scikit-learn face of TAM."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TransformerTags

from ntma.errors import InputError
from ntma.model.explanation import Explanation, explain
from ntma.model.fitted import Fitted
from ntma.model.fitting import Fit
from ntma.model.inference import Inference, infer
from ntma.model.labels import as_labels, tag_columns
from ntma.model.plan import MOST_TOPICS
from ntma.model.request import Progress, Request
from ntma.model.storage import read_model, write_model
from ntma.model.training_set import prepare
from ntma.model.word_choices import WordChoices
from ntma.network.config import config_for
from ntma.network.hardware import pick_device, side_by_side
from ntma.network.processes import agreed, join_torchrun
from ntma.outcomes import Outcome, name_array
from ntma.text.encoded import Encoded
from ntma.text.tokens import Texts, tokenize


class TopicModel(BaseEstimator):
    """A topic model that also predicts a class, a number or tags, and says which words drove it.

    `n_topics=None` suits the number to the corpus. With `shape_topics=False` the labels train the predictor
    but leave the topics alone. `settings` changes fields of the preset's `Config`. See docs/model.md.
    """

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        preset: str = "default",
        task: str = "auto",
        device: str = "auto",
        random_state: int | None = 0,
        shape_topics: bool = True,
        language: str = "auto",
        ignore_words: Sequence[str] | None = None,
        keep_words: Sequence[str] | None = None,
        seed_words: Sequence[Sequence[str]] | None = None,
        vocabulary: Sequence[str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.n_topics = n_topics
        self.preset = preset
        self.task = task
        self.device = device
        self.random_state = random_state
        self.shape_topics = shape_topics
        self.language = language
        self.ignore_words = ignore_words
        self.keep_words = keep_words
        self.seed_words = seed_words
        self.vocabulary = vocabulary
        self.settings = settings

    def fit(
        self,
        texts: Texts,
        y: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        *,
        progress: Callable[[Progress], object] | None = None,
    ) -> Self:
        """Rows of one group, such as a respondent, stay on one side of the validation split."""
        self._fit(texts, y, groups, progress)
        return self

    def fit_and_infer(
        self,
        texts: Texts,
        rows: np.ndarray,
        y: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        *,
        progress: Callable[[Progress], object] | None = None,
    ) -> Inference:
        """Fit on `rows`, to which `y` and `groups` belong, then read every text. None is encoded twice."""
        tokens = tokenize(texts)
        order, encoded = self._fit(tokens.take(rows), y, groups, progress)
        seen = np.asarray(rows)[order]
        rest = np.setdiff1d(np.arange(len(tokens)), seen)
        return infer(self._fitted, encoded).joined(
            self.infer(tokens.take(rest)), np.concatenate([seen, rest]).argsort()
        )

    def _fit(
        self,
        texts: Texts,
        y: Iterable[Any] | None,
        groups: Iterable[Any] | None,
        progress: Callable[[Progress], object] | None,
    ) -> tuple[np.ndarray, Encoded]:
        request = self._request(progress or (lambda _: None))
        request.progress(Progress("Reading the texts", 0.0))
        tokens = tokenize(texts)
        labels = None if y is None else as_labels(y, len(tokens), self.task)
        units = (
            None
            if groups is None
            else list(np.asarray(groups).ravel() if hasattr(groups, "ndim") else groups)
        )
        if units is not None and len(units) != len(tokens):
            raise InputError(
                f"There are {len(tokens):,} texts but {len(units):,} groups. Give one for each text."
            )
        request.progress(Progress("Choosing the vocabulary", 0.03))
        data = prepare(tokens, labels, units, request)
        data.facts["tag_columns"] = tag_columns(y)
        del texts, tokens  # a large corpus needs the room
        with side_by_side(request.device) as pool, torch.enable_grad():
            fit = Fit(data, request, pool)
            self._adopt(fit.run())
        return data.order, fit.encoded

    def _request(self, progress: Callable[[Progress], object]) -> Request:
        n_topics, seed = self.n_topics, self.random_state
        if n_topics is not None and not (
            isinstance(n_topics, Integral) and 1 <= int(n_topics) <= MOST_TOPICS
        ):
            raise InputError(
                f"The number of topics must be a whole number from 1 to {MOST_TOPICS}, not {n_topics!r}."
            )
        if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
            raise InputError(f"The seed must be a whole number from 0 to {2**32 - 1:,}, not {seed!r}.")
        device = join_torchrun(pick_device(self.device))
        return Request(
            n_topics and int(n_topics),
            self.task,
            self.shape_topics,
            WordChoices.typed(
                self.language, self.ignore_words, self.keep_words, self.seed_words, self.vocabulary
            ),
            config_for(self.preset, self.settings or {}),
            agreed(int(np.random.default_rng().integers(2**32) if seed is None else seed)),
            device,
            progress,
        )

    def _adopt(self, fitted: Fitted) -> Self:
        self.fitted_ = fitted
        self.outcome_, self.task_ = fitted.outcome, fitted.outcome.task if fitted.outcome else None
        self.__dict__.pop("classes_", None)
        if fitted.outcome and fitted.outcome.has_classes:
            self.classes_ = name_array(fitted.outcome.names)
        self.components_ = np.ascontiguousarray(fitted.topics.cpu().numpy().T)
        self.n_topics_, self.terms_ = len(self.components_), fitted.vocabulary.terms
        self.device_ = str(fitted.device)
        facts = fitted.facts
        self.term_counts_, self.topic_shares_ = (
            np.array(facts["term_counts"]),
            np.array(facts["topic_shares"]),
        )
        self.language_, self.removed_words_ = facts["language"], facts["removed_words"]
        self.notes_, self.summary_ = facts["notes"], facts["summary"]
        return self

    def infer(self, texts: Texts, *, evidence_words: int = 0) -> Inference:
        """Shares, scores and predictions in one pass, and up to `evidence_words` words behind each."""
        return infer(
            self._fitted, self._fitted.vocabulary.encode(tokenize(texts)), evidence_words=evidence_words
        )

    def transform(self, texts: Texts) -> np.ndarray:
        """Topic shares t, (n, K)."""
        return infer(self._fitted, self._fitted.vocabulary.encode(tokenize(texts)), predict=False).shares

    def fit_transform(self, texts: Texts, y: Iterable[Any] | None = None, **keywords: Any) -> np.ndarray:
        tokens = tokenize(texts)
        return self.fit(tokens, y, **keywords).transform(tokens)

    def predict(self, texts: Texts) -> np.ndarray:
        """In the form that the labels came in: for tags, lists or a table of 0s and 1s."""
        self._outcome()
        predictions, columns = self.infer(texts).predictions, self._fitted.facts.get("tag_columns")
        if columns is None:
            return predictions
        return np.array([[name in tags for name in columns] for tags in predictions], dtype=int).reshape(
            -1, len(columns)
        )

    def predict_proba(self, texts: Texts) -> np.ndarray:
        """(n, C), in the order of `classes_`."""
        self._outcome()
        if (probabilities := self.infer(texts).probabilities) is None:
            raise InputError("This model predicts a number, which has no class probabilities. Use predict.")
        return probabilities

    def score(self, texts: Texts, y: Iterable[Any]) -> float:
        """Accuracy, R² or micro-F1, over the rows that have a label."""
        outcome, tokens = self._outcome(), tokenize(texts)
        targets, labelled = outcome.encode(as_labels(y, len(tokens), outcome.task))
        if not labelled.any():
            raise InputError("No text has a label to score against.")
        return outcome.score(targets[labelled], self.infer(tokens).scores[labelled])

    def explain(self, text: str, label: Any = None) -> Explanation:
        """Each token's part in the score of `label`, or else of the predicted one."""
        return explain(self._fitted, text, label)

    def top_words(self, n: int = 10) -> list[list[str]]:
        terms = self._fitted.vocabulary.terms
        return [[terms[term] for term in np.argsort(-row, kind="stable")[:n]] for row in self.components_]

    def count_terms(self, texts: Texts) -> sparse.csr_matrix:
        """The document-term matrix over `terms_`."""
        return self._fitted.vocabulary.encode(tokenize(texts)).term_counts

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array(
            [f"topic_{topic}" for topic in range(self._fitted.network.sizes.n_topics)], dtype=object
        )

    def save(self, path: str | Path) -> None:
        write_model(path, self.get_params(), self._fitted)

    @property
    def _fitted(self) -> Fitted:
        if "fitted_" not in vars(self):
            raise NotFittedError("This TopicModel is not trained yet. Call fit, or ntma.load a saved one.")
        return self.fitted_

    def _outcome(self) -> Outcome:
        if self._fitted.outcome is None:
            raise InputError("This model was trained without labels, so it predicts none. Use transform.")
        return self._fitted.outcome

    def __sklearn_tags__(self) -> Tags:
        """A classifier unless known to be otherwise, so that scikit-learn stratifies classes."""
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        task = getattr(self, "task_", self.task)
        if task == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        elif task in ("auto", "classification"):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


def load(source: str | Path | bytes, *, device: str = "auto") -> TopicModel:
    """Open a saved model on any device, wherever it was trained."""

    def build(parameters: dict[str, Any], fitted: Fitted) -> TopicModel:
        return TopicModel(**parameters).set_params(device=device)._adopt(fitted)

    return read_model(source, pick_device(device), build)

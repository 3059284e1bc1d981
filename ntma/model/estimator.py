"""`TopicModel`, the scikit-learn face of TAM."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TransformerTags

from ntma.errors import InputError
from ntma.memory import return_free_memory
from ntma.model.encoding import HELD_WORDS, MOST_WORDS, is_encoded, phrases_with_states, with_states
from ntma.model.explanation import Explanation, explain
from ntma.model.fitting import fit_model
from ntma.model.inference import Fitted, Inference, infer
from ntma.model.labels import as_labels
from ntma.model.mentioning import features_in
from ntma.model.progress import Callback, Reporter
from ntma.model.settings import check_device, check_parameters
from ntma.model.storage import Saved, read_model, write_model
from ntma.model.texts import Texts, TokenisedTexts
from ntma.model.training_set import AMPLE_TOKENS, prepare
from ntma.network.hardware import agreed, join_torchrun, naming_device_faults, pick_device, side_by_side
from ntma.outcomes import Outcome, name_array
from ntma.topics.features import PassageFeatures
from ntma.topics.frame import CodeFrame
from ntma.topics.sources import ScoredPassages

_FITTED_AT = 0.85  # of the progress of a fit that goes on to read every text


class TopicModel(BaseEstimator):
    """A topic model that also predicts a class, a number or tags, and says which words drove it.

    `n_topics=None` suits the number to the corpus. With `shape_topics=False` the labels train the predictor
    but leave the topics alone. `settings` changes the preset's values. See docs/model.md.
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
        language: str | Sequence[str] = "auto",
        ignore_words: Sequence[str] | None = None,
        keep_words: Sequence[str] | None = None,
        seed_words: Sequence[Sequence[str]] | None = None,
        vocabulary: Sequence[str] | None = None,
        code_frame: Sequence[str | Sequence[str]] | None = None,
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
        self.code_frame = code_frame
        self.settings = settings

    def fit(
        self,
        texts: Texts,
        y: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        *,
        progress: Callback | None = None,
    ) -> Self:
        """Rows of one group, such as a respondent, stay on one side of the validation split."""
        report = Reporter(progress)
        self._fit(texts, y, groups, report)
        report("Done", 1.0)
        return self

    def fit_and_infer(
        self,
        texts: Texts,
        rows: np.ndarray,
        y: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        *,
        progress: Callback | None = None,
    ) -> Inference:
        """Fit on `rows`, to which `y` and `groups` belong, then read every text. None is encoded twice."""
        report = Reporter(progress)
        texts = TokenisedTexts.of(texts)
        fitted_at = _FITTED_AT * self._share_of_the_fit(len(texts.ids))
        texts = self._fit(texts, y, groups, Reporter(report.part(0, fitted_at)), rows)
        return_free_memory()
        inference = self.infer(texts, progress=report.part(fitted_at, 1))
        return_free_memory()
        encoder = self._fitted.pretrained
        return replace(inference, texts=texts if encoder and is_encoded(texts, encoder) else None)

    def _share_of_the_fit(self, n_words: int) -> float:
        """In the time of a fit that goes on to read every text. Past its sample, only the reading grows."""
        if check_parameters(**self.get_params()).settings.pretrained.encoder and n_words <= MOST_WORDS:
            return min(1.4 * HELD_WORDS["cpu"] / max(n_words, 1), 1)
        return (AMPLE_TOKENS / max(n_words, AMPLE_TOKENS)) ** 0.4

    def check(
        self, texts: Texts, y: Iterable[Any] | None = None, groups: Iterable[Any] | None = None
    ) -> None:
        """Raise what `fit` would raise about the parameters and the data. Trains and downloads nothing."""
        parameters = check_parameters(**self.get_params())
        pick_device(self.device)
        prepare(TokenisedTexts.of(texts), y, groups, parameters, parameters.seed or 0)

    def _fit(
        self,
        texts: Texts,
        y: Iterable[Any] | None,
        groups: Iterable[Any] | None,
        report: Reporter,
        rows: np.ndarray | None = None,
    ) -> TokenisedTexts:
        """Gives back all the texts, with their states if the fit encoded them."""
        parameters = check_parameters(**self.get_params())
        device, notes = pick_device(self.device)
        device = join_torchrun(device)
        seed = parameters.seed
        if seed is None:
            seed = int(np.random.default_rng().integers(2**32))
        seed = agreed(seed)
        texts = TokenisedTexts.of(texts, report=report.counting("Reading the texts", 0, 0.03))
        report("Choosing the vocabulary", 0.03)
        # A fit may prepare its rows twice, which would use up an iterator.
        y = list(y) if isinstance(y, Iterator) else y
        groups = list(groups) if isinstance(groups, Iterator) else groups
        training_set = partial(prepare, texts, y, groups, parameters, seed, rows)
        with naming_device_faults(), side_by_side(device) as pool, torch.enable_grad():
            fitted, texts = fit_model(texts, training_set, parameters, seed, device, pool, report)
            self._device_notes = notes
            self._adopt(fitted)
        self.curation_: dict[str, Any] = {}
        return texts

    def describe(
        self,
        *,
        column: str | None = None,
        scale: Sequence[str] | None = None,
        text_columns: Sequence[str] = (),
    ) -> Self:
        """Record what the training file called the outcome and the texts, and a worded scale's steps."""
        fitted = self._fitted
        outcome = fitted.outcome and replace(
            fitted.outcome, column=column, scale=list(scale) if scale else None
        )
        return self._adopt(
            replace(fitted, outcome=outcome, facts=fitted.facts | {"text_columns": [*text_columns]})
        )

    def _adopt(self, fitted: Fitted) -> Self:
        self.fitted_ = fitted
        self.outcome_ = fitted.outcome
        self.task_ = fitted.outcome.task if fitted.outcome else None
        self.__dict__.pop("classes_", None)
        if fitted.outcome and fitted.outcome.has_classes:
            self.classes_ = name_array(fitted.outcome.names)
        self.components_ = np.ascontiguousarray(fitted.beta.cpu().numpy().T)
        self.n_topics_ = len(self.components_)
        self.terms_ = fitted.vocabulary.terms
        self.device_ = str(fitted.device)
        facts = fitted.facts
        self.term_counts_ = np.array(facts["term_counts"])
        self.topic_shares_ = np.array(facts["topic_shares"])
        self.language_ = facts["language"]
        self.removed_words_ = facts["removed_words"]
        self.notes_ = [*facts["notes"], *self._device_notes]
        self.summary_ = facts["summary"]
        self.text_columns_ = facts.get("text_columns", [])
        self.detectors_ = fitted.mentions.detectors if fitted.mentions else None
        self.headings_ = np.array(fitted.mentions.headings) if fitted.mentions else None
        self.languages_ = facts["languages"]
        self.encoder_ = facts["method"]["encoder"]
        self.blend_weights_ = fitted.blend.weights if fitted.outcome else {}
        self.method_ = facts["method"] | {
            "has_attention": fitted.outcome is not None,
            "has_word_evidence": fitted.evidence is not None,
            "weights": self.blend_weights_,
        }
        return self

    def infer(
        self,
        texts: Texts,
        *,
        evidence_words: int = 0,
        passages: bool = True,
        progress: Callback | None = None,
    ) -> Inference:
        """Shares, scores, predictions and passages in one pass, with up to `evidence_words` words each."""
        return infer(
            self._fitted, texts, passages=passages, evidence_words=evidence_words, report=Reporter(progress)
        )

    def mentions(self, texts: Texts) -> np.ndarray:
        """Whether each text raises each topic, (n, K). A study's model gives its visible topics."""
        saved = self.curation_.get("frame")
        frame = CodeFrame.from_json(saved) if saved else CodeFrame.unedited(self.n_topics_)
        parts = []
        for block in self._fitted.tokenise(texts).blocks():
            found = infer(self._fitted, block, predict=False, passages=True)
            scored = ScoredPassages.of(
                found, block.digests, found.n_tokens > 0, block.strings(), found.detectors
            )
            parts.append(frame.mentioned(scored))
        return np.vstack(parts)

    def read_passages(self, texts: Texts) -> PassageFeatures:
        """The texts as the topics' detectors see them."""
        fitted = self._fitted
        if fitted.mentions is None:
            raise InputError("This model is from an earlier ntma, and reads no passages. Train it again.")
        with naming_device_faults(), side_by_side(fitted.device) as pool:
            texts = fitted.tokenise(texts)
            if fitted.mentions.space.kind == "meaning":
                texts = with_states(texts, fitted.pretrained, pool)
            return features_in(fitted.mentions.space, fitted.vocabulary, texts)

    def read_phrases(self, phrases: list[str]) -> PassageFeatures:
        """Like `read_passages`, for short lists that are read again and again."""
        fitted = self._fitted
        with naming_device_faults(), side_by_side(fitted.device) as pool:
            return self.read_passages(phrases_with_states(phrases, fitted.pretrained, pool))

    def read(self, texts: Texts) -> TokenisedTexts:
        """Tokenised and, unless they are too many to hold, encoded.

        They can stand for texts in any call of this model or a clone.
        """
        fitted = self._fitted
        texts = fitted.tokenise(texts)
        if len(texts.ids) > HELD_WORDS[fitted.device.type]:
            return texts
        with naming_device_faults(), side_by_side(fitted.device) as pool:
            return with_states(texts, fitted.pretrained, pool, rough=True)

    def transform(self, texts: Texts) -> np.ndarray:
        """Topic shares t, (n, K)."""
        return infer(self._fitted, texts, predict=False).shares

    def fit_transform(
        self,
        texts: Texts,
        y: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        *,
        progress: Callback | None = None,
    ) -> np.ndarray:
        report = Reporter(progress)
        shares = self.transform(self._fit(texts, y, groups, report))
        report("Done", 1.0)
        return shares

    def predict(self, texts: Texts) -> np.ndarray:
        """In the form that the labels came in: for tags, lists or a table of 0s and 1s."""
        self._outcome()
        predictions = self.infer(texts, passages=False).predictions
        columns = self._fitted.facts.get("tag_columns")
        if columns is None:
            return predictions
        marks = [[name in tags for name in columns] for tags in predictions]
        return np.array(marks, dtype=int).reshape(-1, len(columns))

    def predict_proba(self, texts: Texts) -> np.ndarray:
        """(n, C), in the order of `classes_`."""
        self._outcome()
        if (probabilities := self.infer(texts, passages=False).probabilities) is None:
            raise InputError("This model predicts a number, which has no class probabilities. Use predict.")
        return probabilities

    def score(self, texts: Texts, y: Iterable[Any]) -> float:
        """Accuracy, R² or micro-F1, over the rows that have a label."""
        outcome = self._outcome()
        tokens = self._fitted.tokenise(texts)
        targets, labelled = outcome.encode(as_labels(y, len(tokens), outcome.task))
        if not labelled.any():
            raise InputError("No text has a label to score against.")
        return outcome.score(targets[labelled], self.infer(tokens, passages=False).scores[labelled])

    def explain(self, text: str, label: Any = None, *, masking: bool = True) -> Explanation:
        """Each token's part in the score of `label`, or else of the predicted one.

        With an encoder, `masking` reads the text again without each strong token. That is truer, and slower.
        """
        return explain(self._fitted, text, label, masking)

    def top_words(self, n: int = 10) -> list[list[str]]:
        terms = self._fitted.vocabulary.terms
        return [[terms[term] for term in np.argsort(-row, kind="stable")[:n]] for row in self.components_]

    def count_terms(self, texts: Texts) -> sparse.csr_matrix:
        """The document-term matrix over `terms_`."""
        return self._fitted.vocabulary.encode(self._fitted.tokenise(texts)).term_counts

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array(
            [f"topic_{topic}" for topic in range(self._fitted.network.sizes.n_topics)], dtype=object
        )

    def save(self, path: str | Path, *, encoder_store: Path | None = None) -> Path | None:
        """Self-contained, unless the encoder is shared in `encoder_store`. Then gives its file there."""
        fitted = self._fitted
        return write_model(path, Saved(self.get_params(), fitted, self.curation_), encoder_store)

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
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        task = getattr(self, "task_", self.task)
        if task == "regression":
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags()
        elif task in ("auto", "classification"):
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags()
        return tags


def load(
    source: str | Path | bytes, *, device: str = "auto", encoder_store: Path | None = None
) -> TopicModel:
    """Open a saved model on any device, wherever it was trained."""

    def build(saved: Saved) -> TopicModel:
        model = TopicModel(**saved.parameters).set_params(device=device)
        model.curation_ = saved.curation
        model._device_notes = notes
        return model._adopt(saved.fitted)

    check_device(device)
    chosen, notes = pick_device(device)
    model = read_model(source, build, encoder_store)
    with naming_device_faults():
        return model._adopt(model.fitted_.on(chosen))

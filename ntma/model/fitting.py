"""A fit from start to finish: the topics, then the predictor, then its calibration.

There are two ways to the topics. Usually they are found first, and made into detectors that the network
only reads (`_fit_on_detectors`). Or TAM learns them by its ELBO, and detectors follow (`_fit_by_elbo`).
"""

import math
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse

from ntma.errors import TrainingError
from ntma.memory import return_free_memory
from ntma.model.embeddings import word_vectors
from ntma.model.encoding import HELD_WORDS, Encoders, open_encoders, with_states_of_rows, word_pieces
from ntma.model.first_topics import Sample, beta_of_documents, topics_of_articles, topics_of_passages
from ntma.model.inference import Fitted, batcher_of, infer
from ntma.model.linear.blend import fit_blend
from ntma.model.linear.evidence import CrossFitted, fit_evidence
from ntma.model.linear.features import most_linear_rows
from ntma.model.mentioning import MentionModel, features_in
from ntma.model.progress import Reporter
from ntma.model.settings import Parameters, Settings
from ntma.model.texts import TokenisedTexts
from ntma.model.training_set import TrainingSet
from ntma.network.batches import Batcher, Detected
from ntma.network.hardware import on_cpu_if_full
from ntma.network.settings import TrainingSettings
from ntma.network.tam import TAM, FrozenTAM, Network, Sizes
from ntma.network.training import History, Objective, Schedule, Supervision, train
from ntma.text.tokens import block_bounds
from ntma.text.vocabulary import Encoded
from ntma.topics.attention import token_logits
from ntma.topics.finding import SAMPLE_TOKENS, is_by_document, topics_from_beta
from ntma.topics.shares import words_by_topic

_SIDE_BY_SIDE_TOKENS = 5_000_000
_FULL_EPOCHS_UP_TO = 10_000  # documents
_AMPLE_STEPS = 250
_LEAST_BATCH_SIZE = 32
_HEALTH_ROWS = 1_000
_HEALTH_TOKENS = 100_000
_WORSE_THAN_NO_TOPICS = 0.7  # nats a word
_LEAST_VARIATION = 0.005
_REMEDY = "Return to the default settings, or try another seed."


@dataclass(frozen=True)
class Fit:
    """What is settled before any topic is found."""

    texts: TokenisedTexts  # with those that will only be scored
    data: TrainingSet
    encoded: Encoded  # the training rows, with the frozen encoder's states if there is one
    parameters: Parameters
    settings: Settings  # those of the preset "offline", if the default does without its encoder
    encoders: Encoders
    by_document: bool  # topics come from whole documents, not from passages
    seed: int
    device: torch.device
    pool: Executor

    def training_texts(self, rows: np.ndarray | slice = slice(None)) -> TokenisedTexts:
        return self.texts.take(self.data.rows[rows])

    @property
    def blocks(self) -> list[slice]:
        """Of training rows. These are in a random order, so the first block is a fair sample."""
        return [slice(*bounds) for bounds in block_bounds(self.encoded.lengths, SAMPLE_TOKENS)]

    @property
    def sample(self) -> Sample:
        texts = self.training_texts(self.blocks[0])
        return Sample(texts, self.data, self.parameters, self.encoders.frozen, self.pool, self.seed)

    @property
    def learns_topics(self) -> bool:
        """Whether they are weights of the network, which TAM's ELBO can train."""
        if not _uses_passages(self.settings):
            return True
        return self.by_document and self.encoders.frozen is None

    @property
    def labels_shape_topics(self) -> bool:
        supervision = self.data.supervision
        if supervision is None or not self.parameters.shape_topics:
            return False
        if not self.learns_topics and not self.settings.start.start_label_weight:
            return False
        return self.by_document or supervision.outcome.names_subjects

    @property
    def shaping_labels(self) -> np.ndarray | None:
        """As columns beside the words, zero for the validation rows."""
        supervision = self.data.supervision
        if supervision is None or not self.labels_shape_topics or not self.settings.start.start_label_weight:
            return None
        return supervision.outcome.as_words(supervision.targets) * supervision.training[:, None]

    @property
    def topic_steps(self) -> int:
        return min(self.settings.training.topic_steps, self.settings.training.max_steps)

    @property
    def n_embedded(self) -> int:
        settings = self.settings.network
        return 1 + min(self.encoded.count_frequent(settings.min_count), settings.n_embedded)

    @property
    def predictor_input(self) -> Encoded:
        """An encoder that is being fine-tuned gives its states step by step instead."""
        return self.data.encoded if self.encoders.fine_tuned else self.encoded


def fit_model(
    texts: TokenisedTexts,
    prepare: Callable[[int | None], TrainingSet],
    parameters: Parameters,
    seed: int,
    device: torch.device,
    pool: Executor,
    report: Reporter,
) -> tuple[Fitted, TokenisedTexts]:
    """`prepare` gives a training set of at most so many words. The texts come back with their states."""
    wants_encoder = parameters.settings.pretrained.encoder is not None
    data = prepare(HELD_WORDS[device.type] if wants_encoder else None)
    by_document = not _uses_passages(parameters.settings)
    by_document = by_document or (not parameters.code_frame and is_by_document(data.encoded))
    encoders = open_encoders(
        parameters,
        data.facts["languages"],
        device,
        Reporter(report.part(0.04, 0.1)),
        has_labels=data.supervision is not None,
        n_words=len(texts.ids),
        by_document=by_document,
    )
    if encoders.frozen:
        reading = report.counting("Reading the texts for meaning", 0.1, 0.75)
        texts = with_states_of_rows(texts, data.rows, encoders.frozen, pool, reading)
        encoded = replace(data.encoded, states=texts.take(data.rows).states)
        settings = parameters.settings
        report = Reporter(report.part(0.75, 1))
    else:
        if wants_encoder and data.is_sample:
            data = prepare(None)  # there is room for more without the states
        encoded = data.encoded
        settings = parameters.fallback or parameters.settings
        report = Reporter(report.part(0.1, 1))
    fit = Fit(texts, data, encoded, parameters, settings, encoders, by_document, seed, device, pool)
    fitted = _fit_by_elbo(fit, report) if fit.learns_topics else _fit_on_detectors(fit, report)
    return fitted, texts


def _uses_passages(settings: Settings) -> bool:
    return settings.network.warm_start and settings.start.passages


def _fit_on_detectors(fit: Fit, report: Reporter) -> Fitted:
    beside = _Beside(fit)
    if fit.by_document:
        report("Finding topics in whole documents", 0)
        mentions, beta = topics_of_articles(fit.sample, _beta_of_documents(fit))
    else:
        report("Grouping passages into topics", 0)
        mentions, beta = topics_of_passages(fit.sample, fit.shaping_labels)
    network = FrozenTAM(_sizes(fit, len(beta)), fit.settings.network)
    fitted = _started(fit, network, beta, mentions)
    if fit.data.supervision:
        detected = _detected(fit, mentions, report.counting("Counting the topics", 0.08, 0.15))
        batcher = batcher_of(fit.predictor_input, network, fit.device, detected)
        fitted = _with_predictor(fit, fitted, batcher, beside, report)
    return _finished(fit, fitted, report)


def _fit_by_elbo(fit: Fit, report: Reporter) -> Fitted:
    beside = _Beside(fit)
    report("Finding topics in whole documents", 0)
    beta = _beta_of_documents(fit) if fit.settings.network.warm_start else None
    n_topics = fit.data.n_document_topics if beta is None else len(beta)
    network = TAM(_sizes(fit, n_topics), fit.settings.network)
    fitted = _started(fit, network, beta, None)
    batcher = batcher_of(fit.predictor_input, network, fit.device)

    training = fit.settings.training
    steps = fit.topic_steps
    if steps and not fit.labels_shape_topics:  # or else they learn beside the predictor
        schedule = Schedule(steps, training.batch_size, learn_topics=True, keep_beta=bool(fit.data.seeds))
        objective = Objective(network, batcher, None, training, fit.seed)
        stage = "Training the topics by TAM’s ELBO"
        if fit.data.supervision:  # only one kind of loss goes on a curve
            history = _train(objective, schedule, stage, Reporter(report.part(0.1, 0.2, stage)))
        else:
            history = _train(objective, schedule, stage, Reporter(report.part(0.5, 0.92)))
        fitted = _with_summary(fitted, steps=history.steps, losses=history.losses)
    if fit.data.supervision:
        fitted = _with_predictor(fit, fitted, batcher, beside, report)
    return _finished(fit, fitted, report)


def _beta_of_documents(fit: Fit) -> np.ndarray:
    weight = fit.settings.start.start_label_weight
    return beta_of_documents(fit.data, fit.shaping_labels, weight, fit.seed, fit.device)


def _sizes(fit: Fit, n_topics: int) -> Sizes:
    supervision = fit.data.supervision
    n_outputs = supervision.targets.shape[1] if supervision else 0
    context_dim = fit.encoders.frozen.dim if fit.encoders.frozen and supervision else 0
    return Sizes(n_topics, fit.encoded.n_terms, fit.n_embedded, n_outputs, context_dim)


def _started(fit: Fit, network: Network, beta: np.ndarray | None, mentions: MentionModel | None) -> Fitted:
    network.initialise(torch.Generator().manual_seed(fit.seed), None if beta is None else torch.tensor(beta))
    network.to(fit.device)
    facts = fit.data.facts | {"summary": {"steps": 0, "losses": []}}
    vocabulary = fit.data.vocabulary
    return Fitted(fit.settings, vocabulary, network, facts, mentions=mentions, pretrained=fit.encoders.frozen)


def _detected(fit: Fit, mentions: MentionModel, report: Callable[[float], object]) -> Detected:
    vocabulary = fit.data.vocabulary

    def topic_words(block: slice) -> np.ndarray:
        features = features_in(mentions.space, vocabulary, fit.training_texts(block))
        return words_by_topic(features.passages, mentions.detectors.scores(features))

    blocks = fit.blocks
    parts = []
    for part in (fit.pool.map if len(blocks) > 1 else map)(topic_words, blocks):
        parts.append(part)
        report(len(parts) / len(blocks))
    logits = token_logits(mentions.space, mentions.detectors, fit.encoded, vocabulary.words)
    return Detected(np.vstack(parts), logits)


# The predictor


class _Beside:
    """The first embeddings and word evidence, which are worked out in the pool while the topics are found."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._evidence = None
        if fit.data.supervision is None:
            return
        network = fit.settings.network
        method = fit.settings.start.word_vectors
        self.word_vectors = fit.pool.submit(
            word_vectors, fit.encoded, fit.n_embedded, network.word_dim, method, fit.seed
        )
        if len(fit.encoded.words) <= _SIDE_BY_SIDE_TOKENS:
            self._evidence = fit.pool.submit(_fit_evidence, fit)

    def evidence(self) -> Future[CrossFitted | None]:
        """On a large corpus it starts only now, so that its peak of memory does not add to the topics'."""
        if self._evidence is None:
            return_free_memory()
            self._evidence = self._fit.pool.submit(_fit_evidence, self._fit)
        return self._evidence


def _with_predictor(fit: Fit, fitted: Fitted, batcher: Batcher, beside: _Beside, report: Reporter) -> Fitted:
    supervision = fit.data.supervision
    predictor = fitted.network.predictor
    fine_tuned = fit.encoders.fine_tuned
    assert supervision is not None and predictor is not None
    evidence = beside.evidence()
    prior = supervision.outcome.prior(supervision.targets[supervision.training])
    predictor.start_from(torch.as_tensor(beside.word_vectors.result()), torch.as_tensor(prior))
    if fine_tuned:
        batcher.context = word_pieces(fit.training_texts(), fine_tuned).states_at

    training = fit.settings.training
    learn_topics = fit.learns_topics and fit.labels_shape_topics
    if not learn_topics:
        training = replace(training, share_head_weight=0.0)
    lengths = batcher.lengths[supervision.training]
    steps, batch_size = _label_steps(lengths, training, fit.settings.network.window, fine_tuned is not None)
    schedule = Schedule(steps, batch_size, learn_topics, keep_beta=bool(fit.data.seeds))
    backbone = fine_tuned.backbone if fine_tuned else None
    objective = Objective(fitted.network, batcher, supervision, training, fit.seed, backbone)
    stage = "Training the topics and the predictor" if learn_topics else "Training the predictor"
    history = _train(objective, schedule, stage, Reporter(report.part(0.2, 0.92)))
    if supervision.outcome.exclusive:  # a shift of all classes' scores means nothing, so none is shown
        for weights in predictor.output.parameters():
            weights.data -= weights.data.mean(0)

    report("Calibrating", 0.93)
    fitted = replace(fitted, outcome=supervision.outcome, fine_tuned=fine_tuned)
    fitted = _with_summary(fitted, steps=history.steps, losses=history.losses)
    return _calibrated(fit, fitted, supervision, evidence.result())


def _train(objective: Objective, schedule: Schedule, stage: str, report: Reporter) -> History:
    return train(objective, schedule, partial(report, stage))


def _label_steps(
    lengths: np.ndarray, settings: TrainingSettings, window: int, fine_tune: bool
) -> tuple[int, int]:
    """Steps and batch size for documents of these lengths."""
    rows = len(lengths) * settings.epochs
    batch_size = settings.batch_size
    if fine_tune and settings.fit_schedule:  # an encoder needs few passes, in small batches
        rows *= 0.7
        batch_size = max(batch_size // 4, 1)
    elif settings.fit_schedule:
        if lengths.mean() <= window:  # short texts cost less, and gain more
            rows *= 3
        rows *= min(1, (_FULL_EPOCHS_UP_TO / len(lengths)) ** 0.55)  # a large corpus needs fewer passes
        # A step samples a little of each text, so a few long ones take more passes to be read through.
        rows = max(rows, min(1.2 * lengths.sum() / settings.train_tokens, _AMPLE_STEPS * batch_size))
        batch_size = min(max(round(rows / _AMPLE_STEPS), _LEAST_BATCH_SIZE), batch_size)
    return min(max(math.ceil(rows / batch_size), settings.min_steps), settings.max_steps), batch_size


def _fit_evidence(fit: Fit) -> CrossFitted | None:
    supervision = fit.data.supervision
    if supervision is None or not fit.settings.evidence.word_evidence:
        return None
    encoded = fit.predictor_input
    folds = fit.data.folds
    most = most_linear_rows(encoded.lengths[folds < 0], supervision.targets.shape[1])
    rows = np.flatnonzero((folds >= 0) | ((folds < 0) & (np.cumsum(folds < 0) <= most)))
    on_device = partial(
        fit_evidence,
        encoded if len(rows) == len(folds) else encoded.take(rows),
        fit.data.vocabulary.words,
        supervision.targets[rows],
        folds[rows],
        supervision.outcome,
        fit.settings.evidence,
    )
    found = on_cpu_if_full(on_device, fit.device)
    return replace(found, unseen_scores=found.unseen_scores[np.searchsorted(rows, supervision.validation)])


def _calibrated(fit: Fit, alone: Fitted, supervision: Supervision, words: CrossFitted | None) -> Fitted:
    """Blend attention, which is all that `alone` has, with word evidence."""
    outcome = supervision.outcome
    targets = supervision.targets[supervision.validation]
    attention = outcome.standardise(infer(alone, fit.training_texts(supervision.validation)).scores)
    evidence = words.unseen_scores if words else None
    blend = fit_blend(attention, evidence, words.power if words else 0.0, targets, outcome)
    fitted = _with_summary(alone, n_trained=int(supervision.training.sum()), n_validation=len(targets))
    if len(targets):
        scores = blend.scores(attention, 0.0 if evidence is None else evidence)
        outcome = outcome.tuned(targets, scores)
        score = outcome.score(outcome.restore(targets), outcome.restore(scores))
        fitted = _with_summary(fitted, validation_score=score)
    return replace(fitted, outcome=outcome, evidence=words.evidence if words else None, blend=blend)


def _with_summary(fitted: Fitted, **figures: Any) -> Fitted:
    return replace(fitted, facts=fitted.facts | {"summary": fitted.facts["summary"] | figures})


# The end


def _finished(fit: Fit, fitted: Fitted, report: Reporter) -> Fitted:
    """Checked, with its detectors, and with the facts that describe it."""
    report("Checking the model", 0.96)
    if not all(bool(torch.isfinite(weight).all()) for weight in fitted.network.parameters()):
        raise TrainingError(f"Training diverged: some weights are not finite. {_REMEDY}")
    counts = fit.data.encoded.term_counts
    rows = np.flatnonzero(np.diff(counts.indptr))[:_HEALTH_ROWS]
    rows = rows[: max(20, int(np.searchsorted(np.cumsum(fit.encoded.lengths[rows]), _HEALTH_TOKENS)))]
    shares = infer(fitted, fit.training_texts(rows), predict=False).shares
    mentions = fitted.mentions
    if mentions is None:
        beta = fitted.beta.cpu().numpy().T
        _check_learned_topics(counts[rows], shares, beta)
        sample = fit.sample.texts
        found = topics_from_beta(beta, fitted.vocabulary.encode(sample), sample.passages, fitted.vocabulary)
        mentions = MentionModel.of(found, guides_network=False)

    if not fit.by_document:
        start = str(mentions.space.kind)
    elif fit.settings.network.warm_start:
        start = "words"
    else:
        start = "random"
    encoders = fit.encoders
    method = {
        "start": start,
        "attention": "learned" if fit.learns_topics else "detectors",
        "trained_by_elbo": fit.learns_topics and bool(fit.labels_shape_topics or fit.topic_steps),
        "encoder": encoders.frozen and encoders.frozen.name,
        "fine_tuned": encoders.fine_tuned is not None,
        "labels_shaped_topics": fit.labels_shape_topics,
        "by_words_only": encoders.failure,
    }
    notes = list(fitted.facts["notes"])
    if encoders.failure:
        notes.append(f"{encoders.failure} So the topics were found by words only.")
    facts = {
        "method": method,
        "notes": notes,
        "term_counts": (counts.T @ np.ones(counts.shape[0])).tolist(),
        "topic_shares": shares.mean(0).tolist(),
    }
    return replace(fitted, mentions=mentions, facts=fitted.facts | facts)


def _check_learned_topics(counts: sparse.csr_matrix, shares: np.ndarray, beta: np.ndarray) -> None:
    """`counts` and `shares` belong to some training documents that have terms."""
    cells = counts.tocoo()
    likelihoods = np.einsum("ik,ik->i", shares[cells.row], beta.T[cells.col])
    overall = np.bincount(cells.col, cells.data)[cells.col] / cells.data.sum()
    gain = np.average(np.log(likelihoods.clip(1e-30) / overall), weights=cells.data)
    if not gain > -_WORSE_THAN_NO_TOPICS:
        raise TrainingError(
            f"Training diverged: the topics fit the texts worse than no topics would. {_REMEDY}"
        )
    if len(beta) > 1 and min(_variation(shares), _variation(beta)) < _LEAST_VARIATION:
        raise TrainingError(
            "Training collapsed: the topics, or the documents' shares of them, are all alike. "
            f"The texts may differ too little. {_REMEDY}"
        )


def _variation(distributions: np.ndarray) -> float:
    return float(np.abs(distributions - distributions.mean(0)).sum(1).mean() / 2)
